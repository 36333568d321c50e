// The SDK beside live editors in jsdom, when tokens, answers and edits do not come as planned.
import { connectWithAssistant, openProseMirror, openWithAssistant } from './support/live.ts'
import type { EditorView } from '@tiptap/pm/view'
import { YforkError } from '@yfork/client'
import { expect, test, vi } from 'vitest'
import { undo } from 'y-prosemirror'
import * as Y from 'yjs'
import { narrowWhenPopped } from '../../client/src/editors/shared/undo.ts'
import { add, newDoc, readDoc, TestFork, update } from '../forks/support.ts'
import { useServer } from '../support/server.ts'

const server = useServer()
const SPELLING = { builtin: 'spelling' } as const
const lost = (): YforkError => new YforkError('network', 'unreachable', 'The answer was lost.')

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
    throw lost()
  }
  expect((await assistant.accept()).accepted).toHaveLength(1)
  await expect.poll(() => editor.view.dom.textContent).toBe('The end')
  editor.undo()
  expect(editor.view.dom.textContent).toBe('Teh end')
})

test('an accept that applied with all its answers lost is finished when the server is heard again, and can be undone', async () => {
  const doc = await newDoc(server, '<p>Teh end</p>')
  const { editor, assistant } = await openWithAssistant(server, 'tiptap', doc)
  const { id } = await assistant.ask(SPELLING)
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')
  const post = vi.spyOn(assistant.api, 'post').mockRejectedValue(lost())
  await expect(assistant.accept()).rejects.toThrow('lost')
  const [[path, body]] = post.mock.calls
  // The request gets through late, and its merge arrives by sync before the accept can be repeated.
  post.mockImplementation(async () => {
    await expect.poll(() => editor.view.dom.textContent).toBe('The end')
    post.mockRestore()
    return assistant.api.post(path, body)
  })
  await server.request('POST', `/v1/forks/${id}/accept`, { json: body })
  await expect.poll(() => assistant.state.status).toBe('closed')
  editor.undo()
  expect([editor.view.dom.textContent, assistant.options.ydoc.gc]).toEqual(['Teh end', true])
})

test('"Accept again" after the merge has arrived by sync leaves an undo that brings the old words back', async () => {
  const doc = await newDoc(server, '<p>Teh end</p>')
  const { editor, assistant } = await openWithAssistant(server, 'tiptap', doc)
  const { id } = await assistant.ask(SPELLING)
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')
  const post = vi.spyOn(assistant.api, 'post').mockRejectedValue(new YforkError('request', 'busy', 'Try later.', 503))
  await expect(assistant.accept()).rejects.toThrow('later')
  await server.request('POST', `/v1/forks/${id}/accept`, { json: post.mock.calls[0][1] })
  await expect.poll(() => [editor.view.dom.textContent, assistant.state.drafts, assistant.state.acceptFailed]).toEqual(['The end', [], true])
  post.mockRestore()
  await assistant.retry()
  editor.undo()
  expect(editor.view.dom.textContent).toBe('Teh end')
})

test("undoing an attribute leaves alone an accept's step that is further down the stack", () => {
  const [ydoc, teammate] = [new Y.Doc(), new Y.Doc()]
  const sync = (from: Y.Doc, to: Y.Doc) => Y.applyUpdate(to, Y.encodeStateAsUpdate(from), 'remote')
  const manager = new Y.UndoManager(ydoc.getMap(), { captureTimeout: 0 })
  ydoc.getMap().set('level', 1)
  ydoc.transact(() => ['level', 'own'].forEach((key) => ydoc.getMap().set(key, 2)))
  sync(ydoc, teammate)
  teammate.getMap().set('level', 4)
  sync(teammate, ydoc)
  const narrow = vi.fn((_transaction, whole) => whole)
  narrowWhenPopped(manager.undoStack[0], manager, narrow)
  manager.undo()
  expect(ydoc.getMap().toJSON()).toEqual({ level: 4 })
  expect(narrow).not.toHaveBeenCalled()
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
