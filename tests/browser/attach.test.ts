// The SDK beside live editors in jsdom, when tokens, answers and edits do not come as planned.
import { connectWithAssistant, openProseMirror, openWithAssistant } from './support/live.ts'
import type { EditorView } from '@tiptap/pm/view'
import { YforkError } from '@yfork/client'
import { expect, test } from 'vitest'
import { undo } from 'y-prosemirror'
import { add, newDoc, readDoc, TestFork, update } from '../forks/support.ts'
import { useServer } from '../support/server.ts'

const server = useServer()
const SPELLING = { builtin: 'spelling' } as const

const inserted = ({ dom }: EditorView) =>
  [...dom.querySelectorAll('.yfork-inserted')].map(({ textContent }) => textContent)

test('plain ProseMirror shows, accepts and undoes a draft', async () => {
  const doc = await newDoc(server, '<p>Teh end</p>')
  const { assistant } = await connectWithAssistant(server, doc)
  const view = openProseMirror(assistant)

  await assistant.ask(SPELLING)
  await expect.poll(() => [assistant.state.status, ...inserted(view)]).toEqual(['user-reviewing', 'The'])
  await assistant.accept()
  expect(view.dom.textContent).toBe('The end')
  undo(view.state)
  await expect.poll(() => readDoc(server, doc)).toContain('Teh end')
})

test('a draft stays live when the token behind its socket and its events expires', async () => {
  const doc = await newDoc(server)
  const fork = await TestFork.open(server, doc)
  const [title, oars] = await fork.ids()
  await fork.suggest([update(title, '<h1>Early</h1>')])
  let issued = 0
  const token = () => server.token('alice', issued++ === 0 ? { exp: Math.ceil(Date.now() / 1000) + 2 } : {})
  const { editor, assistant } = await openWithAssistant(server, 'tiptap', doc, { token })
  await expect.poll(() => inserted(editor.view)).toEqual(['Early'])
  await expect.poll(() => issued).toBe(2)
  await fork.suggest([add(oars, '<p>Late</p>')])
  await expect.poll(() => inserted(editor.view)).toEqual(['Early', 'Late'])
  await expect.poll(() => assistant.state.suggestions).toHaveLength(2)
  expect(issued).toBe(2)
})

test('an accept whose answer is lost applies once, and can be undone', async () => {
  const doc = await newDoc(server, '<p>Teh end</p>')
  const { editor, assistant } = await openWithAssistant(server, 'tiptap', doc)
  await assistant.ask(SPELLING)
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')
  const post = assistant.api.post.bind(assistant.api)
  assistant.api.post = async (...request) => {
    assistant.api.post = post
    await post(...request)
    throw new YforkError('network', 'unreachable', 'The answer was lost.')
  }
  expect((await assistant.accept()).accepted).toHaveLength(1)
  await expect.poll(() => editor.view.dom.textContent).toBe('The end')
  editor.undo()
  expect(editor.view.dom.textContent).toBe('Teh end')
})

test('a request about a selection waits for the selected text to reach the server', async () => {
  const { editor, assistant, client } = await openWithAssistant(
    server,
    'tiptap',
    await newDoc(server, '<p>Teh start</p>'),
  )
  client.provider.disconnect()
  editor.tiptap.chain().insertContentAt(11, '<p>Teh end</p>').setTextSelection({ from: 12, to: 15 }).run()
  const post = assistant.api.post.bind(assistant.api)
  assistant.api.post = (...request) =>
    post<any>(...request).catch(async (error) => {
      client.provider.connect()
      await client.saved()
      throw error
    })
  await assistant.ask(SPELLING)
  await expect.poll(() => assistant.state.suggestions.map(({ after }) => after)).toEqual(['<p>The end</p>'])
})
