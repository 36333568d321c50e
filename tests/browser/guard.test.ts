// An editor with the SDK deletes nothing that its schema lacks. Live editors in jsdom.
import { connectWithAssistant, openProseMirror, openWithAssistant } from './support/live.ts'
import { Editor } from '@tiptap/core'
import { Collaboration } from '@tiptap/extension-collaboration'
import { StarterKit } from '@tiptap/starter-kit'
import { yforkExtension as forTiptap } from '@yfork/client/tiptap'
import { mountPanel } from '@yfork/client/ui'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { docBytes, newDoc, readDoc, TestFork, texts, update } from '../forks/support.ts'
import { openEditor, schemaOf } from '../support/editors.ts'
import { useServer } from '../support/server.ts'

const server = useServer()

type Host = 'tiptap' | 'blocknote' | 'prosemirror'

const fragmentOf = (host: Host) => (host === 'blocknote' ? 'prosemirror' : 'default')
const createDoc = (host: Host) =>
  newDoc(server, '<p>First words</p><p>Last words</p>', host === 'blocknote' ? host : 'tiptap')

/** A stock editor with the SDK. */
async function open(host: Host, doc: string) {
  const opened = await (host === 'prosemirror'
    ? connectWithAssistant(server, doc)
    : openWithAssistant(server, host, doc, { rich: false }))
  const view = 'editor' in opened ? opened.editor.view : openProseMirror(opened.assistant)
  const type = (text: string) => view.dispatch(view.state.tr.insertText(text, host === 'blocknote' ? 3 : 1))
  return { ...opened, view, type }
}

function element(name: string, attributes: object, ...children: (Y.XmlElement | string)[]) {
  const made = new Y.XmlElement(name)
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value)
  made.insert(
    0,
    children.map((child) => (typeof child === 'string' ? new Y.XmlText(child) : child)),
  )
  return made
}

const paragraphOf = (text: Y.XmlText) => text.parent as Y.XmlElement

/** Adds a block after the first, in either layout. */
function addBlock(text: Y.XmlText, block: Y.XmlElement) {
  const parent = paragraphOf(text).parent as Y.XmlElement
  if (parent.nodeName !== 'blockContainer') parent.insert(1, [block])
  else (parent.parent as Y.XmlElement).insert(1, [element('blockContainer', { id: 'added' }, block)])
}

/** What a richer editor writes beside the first text, and the name under which it is reported. */
const FOREIGN: [string, (text: Y.XmlText) => void][] = [
  ['callout', (text) => addBlock(text, element('callout', {}, element('paragraph', {}, 'Mind the gap')))],
  ['mention', (text) => paragraphOf(text).push([element('mention', { id: 'bob' })])],
  ['highlight', (text) => text.format(0, 5, { highlight: { color: 'yellow' } })],
  ['comment', (text) => text.format(0, 5, { 'comment--SAwSRdls': { threadId: 't1' } })],
  ['paragraph.indent', (text) => paragraphOf(text).setAttribute('indent', '2')],
  ['bold.weight', (text) => text.format(0, 5, { bold: { weight: 900 } })],
  ['paragraph > heading', (text) => paragraphOf(text).push([element('heading', { level: 1 }, 'Inside')])],
  ['embed', (text) => text.insertEmbed(5, { image: 'a.png' })],
]

describe.each(['tiptap', 'blocknote', 'prosemirror'] as const)('%s', (host) => {
  describe.each(['at the first sync', 'later'])('content that comes %s', (when) => {
    test.each(FOREIGN)('%s is kept and named, and editing resumes once it is gone', async (name, write) => {
      const doc = await createDoc(host)
      const early = when === 'later' && (await open(host, doc))
      const bob = await server.connect(doc, { user: 'bob' })
      const history = new Y.UndoManager(bob.ydoc.getXmlFragment(fragmentOf(host)))
      write(texts(bob.ydoc, fragmentOf(host))[0])
      await bob.saved()
      const before = await docBytes(server, doc)
      const { client, assistant, view, type } = early || (await open(host, doc))

      await expect.poll(() => assistant.state.unsupported).toEqual([name])
      expect(view.editable).toBe(false)
      expect(view.dom.querySelector('[role=status]')!.textContent).toContain(name)
      expect(view.state.doc.textContent).toMatch(
        name === 'callout' ? /First wordsMind the gapLast/ : /First.* words.*Last/,
      )
      type('Lost')
      await client.saved()
      expect(await docBytes(server, doc)).toEqual(before)

      bob.ydoc.transact(() => texts(bob.ydoc, fragmentOf(host)).at(-1)!.insert(0, 'Live '), 'untracked')
      await expect.poll(() => view.state.doc.textContent).toContain('Live Last')
      history.undo()
      await expect.poll(() => view.editable).toBe(true)
      expect([assistant.state.unsupported, view.dom.querySelector('[role=status]')]).toEqual([[], null])
      type('Mine ')
      await expect.poll(() => readDoc(server, doc)).toMatch(/^Mine First words\s+Live Last words\s*$/)
    })
  })

  test('a draft is drawn and accepted past a block that the editor lacks', async () => {
    const doc = await createDoc(host)
    const bob = await server.connect(doc, { user: 'bob' })
    FOREIGN[0][1](texts(bob.ydoc, fragmentOf(host))[0])
    texts(bob.ydoc, fragmentOf(host)).at(-1)!.insert(0, 'recieve ')
    await bob.saved()
    const { assistant, view, client } = await open(host, doc)
    await assistant.ask({ builtin: 'spelling' })
    await expect.poll(() => view.dom.querySelector('del')?.textContent).toBe('recieve')
    await expect.poll(() => assistant.state.status).toBe('user-reviewing')
    await assistant.accept()
    await client.saved()
    expect(await readDoc(server, doc)).toMatch(/Mind the gap\s+receive Last words/)
  })
})

test('what two valid edits merge into is repaired as before, and stops nobody', async () => {
  const doc = await newDoc(server, '<ul><li>one</li><li>two</li></ul><p>End</p>')
  const { view } = await open('tiptap', doc)
  const bob = await server.connect(doc, { user: 'bob' })
  ;(bob.ydoc.getXmlFragment('default').get(0) as Y.XmlElement).delete(0, 2)
  await expect.poll(() => view.state.doc.textContent).toBe('End')
  expect(view.editable).toBe(true)
})

test('a list item whose paragraphs were deleted by two people stops nobody either', async () => {
  const doc = await newDoc(
    server,
    '<ul><li><p>one</p><p>two</p><ul><li>three</li></ul></li><li>four</li></ul><p>End</p>',
  )
  const { view } = await open('tiptap', doc)
  const bob = await server.connect(doc, { user: 'bob' })
  ;(paragraphOf(texts(bob.ydoc)[0]).parent as Y.XmlElement).delete(0, 2)
  await expect.poll(() => view.state.doc.textContent).not.toContain('one')
  expect(view.editable).toBe(true)
})

test('two people who retype one BlockNote block at once can both go on editing', async () => {
  const doc = await createDoc('blocknote')
  const people = [await open('blocknote', doc), await open('blocknote', doc)]
  for (const [index, { view }] of people.entries())
    view.dispatch(view.state.tr.setNodeMarkup(2, view.state.schema.nodes[['heading', 'quote'][index]]))
  for (const { client } of [...people, ...people]) await client.saved()
  expect(people.map(({ view }) => view.editable)).toEqual([true, true])
})

test("Tiptap's content check still hears of it", async () => {
  const doc = await createDoc('tiptap')
  const { ydoc, assistant } = await connectWithAssistant(server, doc)
  const errors: string[] = []
  const editor = new Editor({
    extensions: [
      StarterKit.configure({ undoRedo: false }),
      Collaboration.configure({ document: ydoc }),
      forTiptap(assistant),
    ],
    enableContentCheck: true,
    onContentError: ({ error }) => void errors.push(error.message),
  })
  onTestFinished(() => editor.destroy())
  FOREIGN[0][1](texts(ydoc)[0])
  expect(errors).toEqual([expect.stringContaining('callout')])
})

test("an accept is refused, with the reason, when the draft has a mark that the reviewer's editor lacks", async () => {
  const doc = await createDoc('tiptap')
  const rich = await openEditor('tiptap', new Y.Doc(), { rich: true })
  onTestFinished(rich.destroy)
  const fork = await TestFork.open(server, doc, { schema: schemaOf(rich) })
  await fork.suggest([
    update((await fork.ids())[0], '<p>First <span data-mark="glossary" data-term="x">terms</span></p>'),
  ])
  const { assistant } = await open('tiptap', doc)
  const panel = mountPanel(assistant)
  onTestFinished(panel.destroy)
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')
  const before = await docBytes(server, doc)

  await expect(assistant.accept()).rejects.toMatchObject({ code: 'unsupported' })
  expect(panel.element.querySelector('.yfork-error')!.textContent).toMatch(/^This editor does not support.*glossary/)
  expect(assistant.state).toMatchObject({ canRetry: false, suggestions: [{ status: 'pending' }] })
  expect(await docBytes(server, doc)).toEqual(before)
})
