// Undoing an accept while a teammate edits what it added, with live editors in jsdom.
import { openWithAssistant } from './support/live.ts'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { newDoc, TestFork } from '../forks/support.ts'
import { useServer } from '../support/server.ts'
import { type Kind, type LiveEditor, openEditor } from '../support/editors.ts'

const server = useServer()

const text = ({ view: { state } }: LiveEditor) =>
  state.doc.textBetween(0, state.doc.content.size, ' ').trim().replace(/ +/g, ' ')

function find({ view }: LiveEditor, wanted: string): number {
  let at = -1
  view.state.doc.descendants((node, position) => {
    if (node.text?.includes(wanted)) at = position + node.text.indexOf(wanted)
  })
  expect(at).not.toBe(-1)
  return at
}

const typeIn = (editor: LiveEditor, word: string) =>
  editor.view.dispatch(editor.view.state.tr.insertText('BOB', find(editor, word) + 1))

/** Alice and Bob on "First" and "Last", and Alice's draft of one operation on "First". */
async function drafted(kind: Kind, operation: (id: string) => object, first = 'First') {
  const doc = await newDoc(server, `<p>${first}</p><p>Last</p>`, kind)
  const { client: mine, editor: alice, assistant } = await openWithAssistant(server, kind, doc)
  const theirs = await server.connect(doc, { user: 'bob' })
  const bob = await openEditor(kind, theirs.ydoc, { rich: true })
  onTestFinished(bob.destroy)
  const fork = await TestFork.open(server, doc, assistant.editor!.forkFields())
  await fork.suggest([operation((await fork.ids())[0])])
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')

  /** Both editors come to read this, and neither had to repair anything. */
  const bothRead = async (expected: string) => {
    for (const editor of [alice, bob]) await expect.poll(() => text(editor)).toBe(expected)
    for (const editor of [alice, bob]) editor.view.state.doc.check()
  }
  const history = assistant.editor!.undoManager()!
  return { alice, bob, assistant, history, bothRead, mine, theirs }
}

const add = (html: string) => (id: string) => ({ type: 'add', referenceId: id, position: 'after', blocks: [html] })

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test.each([
    ['a paragraph', '<p>one <strong>two</strong> three</p>'],
    ['a heading', '<h2>one two three</h2>'],
    ['a code block', '<pre><code>one two three</code></pre>'],
    ['a nested list', '<ul><li>one<ul><li>two</li><li>three</li></ul></li></ul>'],
    ['a table', '<table><tr><td>one</td><td></td></tr><tr><td>two</td><td>three</td></tr></table>'],
  ])("undo keeps only a teammate's typing in %s, and redo brings the rest back", async (_name, html) => {
    const { bob, assistant, history, bothRead } = await drafted(kind, add(html))
    await assistant.accept()
    await bothRead('First one two three Last')
    typeIn(bob, 'two')
    for (let round = 0; round < 2; round++) {
      await bothRead('First one tBOBwo three Last')
      history.undo()
      await bothRead('First BOB Last')
      history.redo()
    }
    await bothRead('First one tBOBwo three Last')
  })

  test("undoing a retype keeps a teammate's typing in the new block", async () => {
    const { bob, assistant, history, bothRead } = await drafted(kind, (id) => ({
      type: 'update',
      id,
      block: '<h2>First</h2>',
    }))
    await assistant.accept()
    await expect.poll(() => bob.view.dom.querySelector('h2')).not.toBeNull()
    typeIn(bob, 'First')
    await bothRead('FBOBirst Last')
    history.undo()
    await expect.poll(() => text(bob)).toMatch(/^(FBOBirst|First BOB|BOB First) Last$/)
    bob.view.state.doc.check()
  })

  test('an accept that formats words and adds to them is undone too', async () => {
    const { assistant, history, bothRead, bob } = await drafted(kind, (id) => ({
      type: 'update',
      id,
      block: '<p><b>First of all</b></p>',
    }))
    await assistant.accept()
    await bothRead('First of all Last')
    history.undo()
    await bothRead('First Last')
    expect(bob.view.dom.querySelector('strong')).toBeNull()
  })

  test('an accept is a step of its own, between edits of the same moment', async () => {
    const { alice, assistant, history, bothRead } = await drafted(kind, add('<h2>one two three</h2>'))
    alice.view.dispatch(alice.view.state.tr.insertText('!', find(alice, 'Last') + 4))
    await assistant.accept()
    await bothRead('First one two three Last!')
    alice.view.dispatch(alice.view.state.tr.delete(find(alice, 'two'), find(alice, 'three')))
    for (const expected of ['First one two three Last!', 'First Last!', 'First Last']) {
      history.undo()
      await bothRead(expected)
    }
    expect(alice.view.dom.querySelector('h2')).toBeNull()
  })

  /** Alice accepts a retype while she lacks Bob's latest words in that block. */
  async function acceptedAhead() {
    const draft = await drafted(kind, (id) => ({ type: 'update', id, block: '<h2>First</h2>' }))
    const { bob, assistant, history, mine, theirs } = draft
    mine.provider.disconnect()
    bob.view.dispatch(bob.view.state.tr.insertText(' of all', find(bob, 'First') + 5))
    await theirs.saved()
    const missed = Y.encodeStateAsUpdate(theirs.ydoc)
    await assistant.accept()
    expect(history.canUndo()).toBe(false)
    return { ...draft, missed }
  }

  test('an accept that overtook an edit becomes undoable when that arrives', async () => {
    const { bob, history, bothRead, mine, missed } = await acceptedAhead()
    Y.applyUpdate(mine.ydoc, missed, mine.provider)
    mine.provider.connect()
    await expect.poll(() => bob.view.dom.querySelector('h2')).not.toBeNull()
    history.undo()
    await expect.poll(() => bob.view.dom.querySelector('h2')).toBeNull()
    await bothRead('First of all Last')
    expect(mine.ydoc.gc).toBe(true)
  })

  test('an accept gets no undo that would lose text which this browser never held', async () => {
    const { history, bothRead, mine } = await acceptedAhead()
    mine.provider.connect()
    await expect.poll(() => mine.ydoc.gc).toBe(true)
    expect(history.canUndo()).toBe(false)
    await bothRead('First of all Last')
  })
})

describe.each(['tiptap', 'blocknote'] as const)("%s, when a teammate's edit copies the accepted text", (kind) => {
  const BEFORE = 'First we met, then the big old boat left the quay.'
  const lines = ({ view: { state } }: LiveEditor) => state.doc.textBetween(0, state.doc.content.size, '¶').split('¶')
  const words = (editor: LiveEditor) => lines(editor).join('')

  function pressEnter({ view, tiptap }: LiveEditor, position: number) {
    tiptap.commands.setTextSelection(position)
    view.someProp('handleKeyDown', (handle) => handle(view, new window.KeyboardEvent('keydown', { key: 'Enter' })))
  }

  async function accepted(after: string) {
    const html = (text: string) => text.replace('old', '<em>old</em>')
    const draft = await drafted(kind, (id) => ({ type: 'update', id, block: `<p>${html(after)}</p>` }), html(BEFORE))
    await draft.assistant.accept()
    await expect.poll(() => words(draft.bob)).toBe(`${after}Last`)
    return draft
  }

  test.each([
    ['replacements', 'First we talked, then the big new ship left the quay.'],
    ['a deletion', 'First we met, then the boat left the quay.'],
    ['an insertion', 'First we met, then the big old boat slowly left the quay.'],
  ])('undo and redo of %s follow an Enter at any place', async (_name, after) => {
    for (let offset = 0; offset <= after.length; offset += 4) {
      const { alice, bob, history } = await accepted(after)
      pressEnter(bob, find(bob, 'First') + offset)
      await expect.poll(() => lines(alice)).toHaveLength(3)
      history.undo()
      const italics = [...alice.view.dom.querySelectorAll('em')].map(({ textContent }) => textContent).join('')
      expect([offset, words(alice), italics]).toEqual([offset, `${BEFORE}Last`, 'old'])
      history.redo()
      expect([offset, words(alice)]).toEqual([offset, `${after}Last`])
      await expect.poll(() => lines(bob)).toEqual(lines(alice))
    }
  })

  test('undo follows a retype', async () => {
    const { alice, bob, history, bothRead } = await accepted(BEFORE.replace('boat', 'ship'))
    const at = find(bob, 'First')
    bob.view.dispatch(bob.view.state.tr.setBlockType(at, at, bob.view.state.schema.nodes.heading, { level: 2 }))
    await expect.poll(() => alice.view.dom.querySelector('h2')).not.toBeNull()
    history.undo()
    await bothRead(`${BEFORE} Last`)
  })

  test("undo leaves words that a teammate has rewritten, and does not go on to the user's own typing", async () => {
    const draft = await drafted(kind, (id) => ({ type: 'replace', id, find: 'boat', with: 'ship' }), BEFORE)
    const { alice, bob, assistant, history, bothRead } = draft
    alice.view.dispatch(alice.view.state.tr.insertText('!', find(alice, 'Last') + 4))
    await assistant.accept()
    await bothRead(`${BEFORE.replace('boat', 'ship')} Last!`)
    bob.view.dispatch(bob.view.state.tr.insertText('ferry', find(bob, 'ship'), find(bob, 'ship') + 4))
    await bothRead(`${BEFORE.replace('boat', 'ferry')} Last!`)
    history.undo()
    expect(text(alice)).toBe(`${BEFORE.replace('boat', 'ferry')} Last!`)
  })
})
