// What the server records of who wrote what, and where that must last.
import { join } from 'node:path'
import * as prng from 'lib0/prng'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { add, draftedFork, newDoc, retype, TestFork, texts, update } from '../forks/support'
import { STORES, useStores } from '../operating/stores'
import { yfork } from '../support/binary'
import type { Client } from '../support/client'
import { openEditor } from '../support/editors'
import { useServer } from '../support/server'
import { newTree, visit } from '../trees/support'
import { authoredBlocks, credits } from './support'

const server = useServer()
const { newStore } = useStores()

const post = (doc: string, user: string, bytes: Uint8Array) => server.request('POST', `/v1/docs/${doc}/updates`, { user, body: bytes as BodyInit })
const updatedBy = async (doc: string, of = server) => (await of.request('GET', '/v1/docs?limit=1000')).body.docs.find(({ name }: any) => name === doc).updatedBy
const entries = async (doc: string, of = server) => Object.values((await of.request('GET', `/v1/docs/${doc}/authors/items`)).body.clients).flat().length

/** The updates that `edit` makes, in a copy of the client's document that writes under `clientID`. */
function offline({ ydoc }: Client, clientID: number, edit: (text: Y.XmlText) => void): Uint8Array[] {
  const [copy, updates] = [new Y.Doc(), [] as Uint8Array[]]
  Y.applyUpdate(copy, Y.encodeStateAsUpdate(ydoc))
  copy.clientID = clientID
  copy.on('update', (bytes) => updates.push(bytes))
  edit(texts(copy)[0])
  return updates
}

async function inTiptap(html: string) {
  const doc = await newDoc(server, html)
  const bob = await server.connect(doc, { user: 'bob' })
  const editor = await openEditor('tiptap', bob.ydoc)
  onTestFinished(() => editor.destroy())
  return { doc, bob, editor }
}

describe('an item is its deliverer’s', () => {
  test('even under the client id of someone else, whose own items stay theirs', async () => {
    const doc = await newDoc(server, '<p>Go.</p>')
    const bob = await server.connect(doc, { user: 'bob' })
    await retype(bob, '.', ' now.')
    const [forged] = offline(bob, bob.ydoc.clientID, (text) => text.insert(7, ' I resign.'))
    // Yjs would answer by changing bob's id, which his provider cannot follow.
    bob.provider.disconnect()
    await post(doc, 'mallory', forged)
    expect(await credits(server, doc)).toEqual(['alice:Go|bob: now.|mallory: I resign.'])
  })

  test('and sending the document again takes nothing over, and is no edit', async () => {
    const doc = await newDoc(server, '<p>Go now.</p>')
    const bob = await server.connect(doc, { user: 'bob' })
    await retype(bob, 'now', 'later')
    await post(doc, 'carol', Y.encodeStateAsUpdate(bob.ydoc))
    await (await server.connect(doc, { user: 'dave', ydoc: bob.ydoc })).saved()
    expect([await credits(server, doc), await updatedBy(doc)]).toEqual([['alice:Go |bob:later|alice:.'], 'bob'])
  })

  test('when it was held until another user brought what it builds on', async () => {
    const doc = await newDoc(server, '<p>Go</p>')
    const [first, second] = offline(await server.connect(doc), 77, (text) => (text.insert(2, ' one'), text.insert(6, ' two 🙂')))
    expect((await post(doc, 'mallory', second)).status).toBe(409)
    await post(doc, 'bob', first)
    expect(await credits(server, doc)).toEqual(['alice:Go|bob: one|mallory: two 🙂'])
  })
})

describe('text that an editor copies keeps its author', () => {
  test('on Enter, where the halves begin alike', async () => {
    const { doc, bob, editor } = await inTiptap('<p>The cat sleeps.</p>')
    editor.tiptap.commands.insertContentAt(16, 'The dog barks.')
    editor.tiptap.commands.setTextSelection(16)
    editor.tiptap.commands.splitBlock()
    await bob.saved()
    expect(await credits(server, doc)).toEqual(['alice:The cat sleeps.', 'bob:The dog barks.'])
  })

  test('on Enter and a word that arrive as one update', async () => {
    const { doc, bob, editor } = await inTiptap('<p>First half, second half.</p>')
    editor.tiptap.chain().setTextSelection(13).splitBlock().insertContent('my ').run()
    await bob.saved()
    expect(await credits(server, doc)).toEqual(['alice:First half, ', 'bob:my |alice:second half.'])
  })

  test('on Enter before the last character', async () => {
    const { doc, bob, editor } = await inTiptap('<p>Go now.</p>')
    editor.tiptap.chain().setTextSelection(7).splitBlock().run()
    await bob.saved()
    expect(await credits(server, doc)).toEqual(['alice:Go now', 'alice:.'])
  })

  test.each(['before', 'after'])('on Enter, and letters that are typed inside its words %s it in the same update', async (when) => {
    const { doc, bob, editor } = await inTiptap('<p>First half, a secnd half of it. Nw</p>')
    const type = (shift: number) => {
      for (const [at, text] of [[34, 'o'], [18, 'o'], [14, ' long']] as const) editor.view.dispatch(editor.view.state.tr.insertText(text, at + shift))
    }
    bob.provider.disconnect()
    const known = Y.encodeStateVector(bob.ydoc)
    if (when === 'before') type(0)
    editor.tiptap.chain().setTextSelection(13).splitBlock().run()
    if (when === 'after') type(2)
    await post(doc, 'bob', Y.encodeStateAsUpdate(bob.ydoc, known))
    expect(await credits(server, doc)).toEqual(['alice:First half, ', 'alice:a |bob:long |alice:sec|bob:o|alice:nd half of it. N|bob:o|alice:w'])
  })

  test('when the authors are read between the edits, and the log is replaced', async () => {
    const sentence = 'The ferry leaves at seven every day.'
    const { doc, bob, editor } = await inTiptap(`<p>One, two, three.${sentence}</p>`)
    const after = async (edit: () => unknown) => (await edit(), await bob.saved(), (await credits(server, doc)).join('/'))
    const enter = (at: number) => () => editor.tiptap.chain().setTextSelection(at).splitBlock().run()
    expect(await after(() => editor.tiptap.commands.deleteRange({ from: 17, to: 17 + sentence.length }))).toBe('alice:One, two, three.')
    expect(await after(enter(11))).toBe('alice:One, two, /alice:three.')
    expect(await after(() => editor.tiptap.commands.insertContentAt(1, sentence))).toBe(`alice:${sentence}One, two, /alice:three.`)
    await server.request('DELETE', `/v1/docs/${doc}/history`)
    for (const at of [17, 11, 5]) await (enter(at)(), bob.saved())
    expect(await after(() => {})).toBe('alice:The /alice:ferry /alice:leaves/alice: at seven every day.One, two, /alice:three.')
  })

  test('on a drag, which rewrites both paragraphs in place', async () => {
    const { doc, bob, editor } = await inTiptap('<p>The cat.</p>')
    editor.tiptap.commands.insertContentAt(10, '<p>The dog.</p>')
    await bob.saved()
    const { state } = editor.view
    editor.view.dispatch(state.tr.delete(10, 20).insert(0, state.doc.child(1)))
    await bob.saved()
    expect(await credits(server, doc)).toEqual(['bob:The dog.', 'alice:The cat.'])
  })

  test('when a deletion is undone or a sentence is cut and pasted, but not when a word is typed again', async () => {
    const sentence = 'The ferry leaves at seven every day.'
    const { doc, bob, editor } = await inTiptap(`<p>Bring oars and rope</p><p>${sentence}</p>`)
    const steps = [
      () => editor.tiptap.commands.deleteRange({ from: 7, to: 11 }),
      () => editor.undo(),
      () => editor.tiptap.commands.deleteRange({ from: 16, to: 20 }),
      () => editor.tiptap.commands.insertContentAt(16, 'rope'),
      () => editor.tiptap.commands.deleteRange({ from: 22, to: 22 + sentence.length }),
      () => editor.tiptap.commands.insertContentAt(1, sentence),
    ]
    for (const step of steps) await (step(), bob.saved())
    expect(await credits(server, doc)).toEqual([`alice:${sentence}Bring oars and |bob:rope`])
  })

  test('when an accept changes its block’s type, while what the accept inserts is the draft’s', async () => {
    const doc = await newDoc(server, '<p>The oars are in the shed.</p>')
    const fork = await TestFork.open(server, doc, {}, { token: server.token('bob', { act: { sub: 'bot' } }) })
    await fork.suggest([update((await fork.ids())[0], '<h2>The oars are in the loft.</h2>')], '?model=small')
    await fork.by({ user: 'bob' }).post('accept')
    expect((await authoredBlocks(server, doc))[0].spans).toMatchObject([
      { text: 'The oars are in the ', user: 'alice', agent: null, model: null, acceptedBy: null },
      { text: 'loft', user: 'bob', agent: 'bot', model: 'small', acceptedBy: 'bob' },
      { text: '.', user: 'alice' },
    ])
  })

  test.each(['lexical', 'slate'] as const)('in %s, where a comment follows its words too', async (editor) => {
    const doc = await newTree(server, editor, '<p>The oars are <b>in the</b> old shed.</p><p>The ferry leaves at seven.</p>')
    const [{ person, look }, fork] = [await visit(server, editor, doc), await TestFork.open(server, doc)]
    await fork.post('comments', { text: 'Which?', block: (await fork.ids())[0], find: 'old shed' })
    for (const [action, at] of [['type', 'ferry'], ['enter', 'old'], ['format', 'shed'], ['retype', 'ferry'], ['move', 'ferry']] as const) {
      person.act(action, prng.create(1), 'red', at)
      await look()
    }
    expect(await credits(server, doc)).toEqual(['alice:The oars are in the ', 'alice:The |bob: red |alice:ferry leaves at seven.', 'alice:old shed.'])
    expect((await fork.get()).comments).toMatchObject([{ block: (await fork.ids())[2], outdated: false }])
  })

  test('when the document is copied, or its content is replaced', async () => {
    const { doc, bob, editor } = await inTiptap('<p>First half, second half.</p>')
    editor.tiptap.chain().setTextSelection(13).splitBlock().run()
    await bob.saved()
    await server.request('POST', `/v1/docs/${doc}/copy`, { json: { to: 'copied' }, user: 'carol' })
    expect(await credits(server, 'copied')).toEqual(['alice:First half, ', 'alice:second half.'])
    editor.tiptap.chain().setTextSelection(22).splitBlock().run()
    await bob.saved()
    const replacement = { body: '<p>First half,</p><p>second</p><h2>half.</h2><p>More</p>', headers: { 'content-type': 'text/html' } }
    await server.request('PUT', `/v1/docs/${doc}?replace=true`, { ...replacement, user: 'carol' })
    expect(await credits(server, doc)).toEqual(['alice:First half,', 'alice:second', 'alice:half.', 'carol:More'])
  })

  test('when the log is compacted while the document is being copied', async () => {
    for (const round of [1, 2, 3]) {
      const doc = await newDoc(server, `<p>The cat.</p>${'<hr>'.repeat(2000)}`)
      const bob = await server.connect(doc, { user: 'bob' })
      const paragraph = new Y.XmlElement('paragraph')
      paragraph.insert(0, [new Y.XmlText('The dog.')])
      bob.ydoc.getXmlFragment('default').insert(1, [paragraph])
      await bob.saved()
      // A drag, as an editor writes it.
      bob.ydoc.transact(() => texts(bob.ydoc).forEach((text, index) => (text.delete(4, 3), text.insert(4, ['dog', 'cat'][index]))))
      await bob.saved()
      const to = `dragged-${round}`
      await Promise.all([server.request('POST', `/v1/docs/${doc}/copy`, { json: { to } }), server.request('DELETE', `/v1/docs/${doc}/history`)])
      expect(await credits(server, to, '&limit=1000')).toEqual(['bob:The dog.', 'alice:The cat.'])
    }
  })

  test('when an uploaded update brings it back, while what that adds is its sender’s', async () => {
    const doc = await newDoc(server, '<p>Go</p><p>Stay</p>')
    const [bob, upload] = [await server.connect(doc, { user: 'bob' }), new Y.Doc()]
    Y.applyUpdate(upload, Y.encodeStateAsUpdate(bob.ydoc))
    texts(upload)[0].insert(2, ' now')
    bob.ydoc.getXmlFragment('default').delete(0)
    await bob.saved()
    const headers = { 'content-type': 'application/octet-stream' }
    await server.request('PUT', `/v1/docs/${doc}?replace=true`, { body: Y.encodeStateAsUpdate(upload) as BodyInit, headers, user: 'carol' })
    expect(await credits(server, doc)).toEqual(['alice:Go|carol: now', 'alice:Stay'])
  })

  test('when a version is restored, after the log was compacted too', async () => {
    const { doc, bob, editor } = await inTiptap('<p>First half, second half.</p>')
    editor.tiptap.commands.setTextSelection(13)
    editor.tiptap.commands.splitBlock()
    editor.tiptap.commands.insertContent('my ')
    await bob.saved()
    const [then, { id }] = [await credits(server, doc), (await server.request('POST', `/v1/docs/${doc}/versions`, { json: {} })).body]
    expect(then).toEqual(['alice:First half, ', 'bob:my |alice:second half.'])
    for (const time of [1, 2]) {
      editor.tiptap.commands.setContent('<h1>Gone</h1>')
      // Enough churn to have the log compacted.
      if (time === 2) for (const digit of '123') await (bob.ydoc.getMap('files').set('a', digit.repeat(200_000)), bob.saved())
      await bob.saved()
      await server.request('POST', `/v1/docs/${doc}/versions/${id}/restore`, { user: 'carol' })
      await bob.saved()
      expect([time, await credits(server, doc), await updatedBy(doc)]).toEqual([time, then, 'carol'])
    }
  })
})

test.each(['tiptap', 'text'])('one accept in %s gives each word its own model, through a rebase and an edit by hand', async (editor) => {
  const [doc, lines] = [`models-${editor}`, ['red apples and pears', 'green limes', 'blue plums']]
  const markup = (line: string) => (editor === 'text' ? `${line}\n` : `<p>${line}</p>`)
  const headers = { 'content-type': editor === 'text' ? 'text/plain' : 'text/html' }
  await server.request('PUT', `/v1/docs/${doc}?editor=${editor}`, { body: lines.map(markup).join(''), headers })
  const [fork, bob] = [await TestFork.open(server, doc), await server.connect(doc, { user: 'bob' })]
  const [ids, { fragment }] = [await fork.ids(), await fork.get()]
  const textWith = (word: string) => (editor === 'text' ? bob.ydoc.getText(fragment) : texts(bob.ydoc).find((it) => String(it).includes(word))!)
  const byHand = (word: string, text: string) => {
    const at = (offset: number) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(textWith(word), String(textWith(word)).indexOf(word) + offset))
    return fork.post('proposals', { text, selection: { anchor: at(0), head: at(word.length) } })
  }
  const [rebased] = await fork.suggest([{ type: 'replace', id: ids[1], find: 'green', with: 'sour' }], '?model=small')
  await fork.suggest([{ type: 'replace', id: ids[0], find: 'red', with: 'ripe' }, add(ids[2], markup('figs').trim())], '?model=large')
  await byHand('blue', 'dark')
  await byHand('pears', 'nuts')
  textWith('green').insert(String(textWith('green')).indexOf('green') + 2, 'x')
  await bob.saved()
  await fork.post('rebase', { suggestions: [rebased] })
  expect((await fork.post('accept')).status).toBe(200)
  const drafted = (await authoredBlocks(server, doc)).flatMap(({ spans }) => spans).filter(({ acceptedBy }) => acceptedBy)
  const models = Object.fromEntries(drafted.map(({ text, model }) => [text.trim(), model]))
  expect(models).toMatchObject({ ripe: 'large', sour: 'small', dark: null, figs: 'large' })
})

test('a block’s spans are its plain text, under the id that a fork reads', async () => {
  const html = '<ul><li>one</li><li>two<br>more</li></ul><table><tr><td>a</td><td>b</td></tr><tr><td>c</td><td>d</td></tr></table><hr><p>end</p>'
  for (const editor of ['tiptap', 'blocknote']) {
    const doc = await newDoc(server, html, editor)
    const blocks = await authoredBlocks(server, doc, '&limit=2')
    expect(blocks.map(({ id }) => id)).toEqual(await (await TestFork.open(server, doc)).ids())
    expect((await credits(server, doc)).join('\n').replaceAll('alice:', '')).toBe('one\ntwo\nmore\na\tb\nc\td\nend')
  }
})

test('each value of a JSON document is a block, under its path', async () => {
  const [ann, bob] = await Promise.all(['ann', 'bob'].map((user) => server.connect('board', { user })))
  const card = new Y.Map<unknown>([['id', 'c1'], ['votes', 1], ['title', new Y.Text('Buy oars')]])
  ann.ydoc.getArray('cards').push([card])
  await (await ann.saved(), bob.saved())
  const theirs = bob.ydoc.getArray<Y.Map<any>>('cards').get(0)
  theirs.set('votes', 2)
  theirs.get('title').insert(8, ' today')
  await bob.saved()
  const blocks = await authoredBlocks(server, 'board', '&limit=2')
  expect(Object.fromEntries(blocks.map(({ id, spans }) => [id, spans.map(({ user, text }) => `${user}:${text}`).join('|')]))).toEqual({
    '/cards/c1/id': 'ann:c1',
    '/cards/c1/votes': 'bob:2',
    '/cards/c1/title': 'ann:Buy oars|bob: today',
  })
})

test('it takes read access, a document and a block that exist', async () => {
  const doc = await newDoc(server)
  const status = async (path: string, docs: object) => (await server.request('GET', `/v1/docs/${path}`, { token: server.token('eve', { docs }) })).status
  for (const route of ['authors', 'authors/items']) {
    expect([await status(`${doc}/${route}`, { [doc]: 'read' }), await status(`${doc}/${route}`, {}), await status(`none/${route}`, { none: 'read' })]).toEqual([200, 403, 404])
  }
  expect((await server.request('GET', `/v1/docs/${doc}/authors?after=none`)).body.error.code).toBe('unknown_block')
})

test('a version names those who edited since the one before, and takes over the users of one that is deleted', async () => {
  const doc = await newDoc(server)
  const name = async (key: string) => (await server.request('POST', `/v1/docs/${doc}/versions`, { json: {}, headers: { 'idempotency-key': key } })).body
  const bob = await server.connect(doc, { token: server.token('bob', { name: 'Bob Ray' }) })
  await retype(bob, 'shed', 'loft')
  const first = await name('first')
  await server.connect(doc, { user: 'idle' })
  await retype(await server.connect(doc, { user: 'carol' }), 'seven', '')
  await retype(bob, 'loft', 'barn')
  const second = await name('second')
  expect([first.users, second.users, await name('second')]).toEqual([['bob'], ['carol', 'bob'], second])
  const list = async () => (await server.request('GET', `/v1/docs/${doc}/versions`)).body
  await retype(bob, 'barn', 'hut')
  expect(await list()).toMatchObject({ recentUsers: ['bob'], versions: [second, first, { kind: 'automatic', users: ['alice'] }], names: { bob: 'Bob Ray' } })
  await server.request('DELETE', `/v1/docs/${doc}/versions/${first.id}`)
  expect((await list()).versions.map(({ users }: any) => users.toSorted())).toEqual([['bob', 'carol'], ['alice']])
})

test.each(STORES)('in %s the record grows with client ids, lasts through a backup, and forgets an erased user', async (kind) => {
  const [store, other] = [await newStore(kind), await newStore(kind === 'SQLite' ? 'PostgreSQL' : 'SQLite')]
  const own = await store.serve()
  const leaver = { token: own.token('leaver-17', { name: 'Leaving User' }) }
  const { doc, fork } = await draftedFork(own, leaver)
  await fork.post('accept')
  const [bob, leaving] = [await own.connect(doc, { user: 'bob' }), await own.connect(doc, leaver)]
  const editor = await openEditor('tiptap', bob.ydoc)
  onTestFinished(() => editor.destroy())
  editor.tiptap.chain().setTextSelection(17).splitBlock().run()
  await bob.saved()
  await leaving.saved()
  await retype(leaving, 'Notes', 'Plans')
  const typeKeys = async () => {
    for (const key of 'abcdefgh') for (const client of [bob, leaving]) await (texts(client.ydoc)[0].insert(0, key), client.saved())
    await own.request('DELETE', `/v1/docs/${doc}/history`)
    return entries(doc, own)
  }
  const size = await typeKeys()
  await own.restart()
  expect(await typeKeys()).toBe(size)

  const before = await credits(own, doc)
  expect(before.slice(1)).toEqual(['alice:The oars ', 'alice:are in the |leaver-17:loft|alice:.', 'alice:The ferry leaves at |leaver-17:eight|alice:.'])
  expect((await own.request('GET', `/v1/docs/${doc}/authors`)).body.names).toEqual({ 'leaver-17': 'Leaving User' })
  await yfork('backup', join(own.data, 'backup'), ...store.flags)
  await yfork('restore', join(own.data, 'backup'), ...other.flags)
  const restored = await other.serve()
  expect([await credits(restored, doc), await updatedBy(doc, restored)]).toEqual([before, 'leaver-17'])

  await retype(bob, 'Plans', 'Notes')
  await retype(leaving, 'Notes', 'Plans')
  await own.request('DELETE', '/v1/users/leaver-17', { token: own.token('root', { admin: true }) })
  expect([await credits(own, doc), await updatedBy(doc, own)]).toEqual([before.map((line) => line.replaceAll('leaver-17', 'null')), null])
  await own.kill('SIGTERM')
  const dump = await store.dump()
  expect([dump.includes('leaver-17'), dump.includes('Leaving User'), (await yfork('check', ...store.flags)).status]).toEqual([false, false, 0])
})
