// `PUT ?replace=true`: a live document comes to read as the body does, and all that is unchanged keeps its items.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { docBytes, errorOf, newDoc, readDoc, retype, TestFork, texts } from '../forks/support.ts'
import { useServer } from '../support/server.ts'
import { edited, textOf, type, typed } from '../support/socket.ts'

const server = useServer()
const replace = (doc: string, body: string | Uint8Array, mediaType = 'text/html', query = '') =>
  server.request('PUT', `/v1/docs/${doc}?replace=true${query}`, { body: body as BodyInit, headers: { 'content-type': mediaType } })
const fixture = (name: string) => readFileSync(new URL(`../fixtures/documents/${name}`, import.meta.url))
const YJS = 'application/octet-stream'

test('clients get one small edit, and an offline edit and a draft in unchanged text survive', async () => {
  const doc = await newDoc(server)
  const [alice, offline] = [await server.connect(doc), await server.connect(doc, { user: 'bob' })]
  offline.provider.disconnect()
  texts(offline.ydoc)[2].insert(4, 'last ')
  const fork = await TestFork.open(server, doc)
  const [title] = (await fork.request('GET', '/blocks')).body.blocks
  await fork.request('POST', '/operations', { json: { operations: [{ type: 'update', id: title.id, block: '<h1>Boat notes</h1>' }] } })
  const [updates, items] = [[] as Uint8Array[], texts(alice.ydoc)]
  alice.ydoc.on('update', (update) => updates.push(update))

  const body = '<h1>Notes</h1><p>The oars are in the <strong>loft</strong>.</p><p>New.</p><p>The ferry leaves at seven.</p>'
  expect(await replace(doc, body)).toMatchObject({ status: 200, body: { name: doc, dropped: [] } })
  await alice.saved()
  expect([updates.length, texts(alice.ydoc).filter((text) => items.includes(text)).length]).toEqual([1, 3])
  offline.provider.connect()
  await offline.saved()
  expect((await fork.request('POST', '/accept')).status).toBe(200)
  expect(await readDoc(server, doc)).toMatch(/^Boat notes\s+The oars are in the loft.\s+New.\s+The last ferry leaves at seven.\s*$/)
  const { versions } = (await server.request('GET', `/v1/docs/${doc}/versions`)).body
  const before = versions.find(({ kind }: any) => kind === 'replace')
  expect((await server.request('GET', `/v1/docs/${doc}?format=text&version=${before.id}`)).body).toContain('shed')
})

test('it creates what is missing, does once what is sent twice, and leaves all alone after a bad body', async () => {
  const answers = await Promise.all([1, 2, 3].map(() => replace('twice', '<p>One</p>')))
  expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 200, 201])
  await Promise.all([1, 2, 3].map(() => replace('twice', '\ufeffOne\r\n\r\nTwo\r\n', 'text/markdown')))
  expect(await readDoc(server, 'twice')).toMatch(/^One\s+Two\s*$/)
  const stored = await docBytes(server, 'twice')
  expect((await replace('twice', '{"type": "doc", "content": [{"type": "text"}]}', 'application/json')).status).toBe(400)
  expect((await replace('twice', Uint8Array.of(9, 9, 9), YJS)).status).toBe(400)
  const reader = server.token('bob', { docs: { '*': 'suggest' } })
  expect(errorOf(await server.request('PUT', '/v1/docs/twice?replace=true', { token: reader }))).toEqual([403, 'forbidden'])
  expect(await docBytes(server, 'twice')).toEqual(stored)
})

test.each(['tiptap-rich', 'blocknote-rich'])("%s: a document's own export changes nothing, and one word in it changes only that", async (name) => {
  for (const [format, mediaType] of [['html', 'text/html'], ['markdown', 'text/markdown'], ['json', 'application/json']]) {
    const doc = await newDoc(server, fixture(`${name}.ydoc`))
    const read = async (as: string) => (await server.fetch('GET', `/v1/docs/${doc}?format=${as}`)).text()
    const [stored, json, exported] = [await docBytes(server, doc), await read('json'), await read(format)]
    expect((await replace(doc, exported, mediaType)).status).toBe(200)
    expect(await docBytes(server, doc), format).toEqual(stored)
    const [word] = /[A-Za-z]{5,}/.exec(await read('text'))!
    expect((await replace(doc, exported.replace(word, 'Replaced'), mediaType)).status).toBe(200)
    expect(JSON.parse(await read('json')), format).toEqual(JSON.parse(json.replace(word, 'Replaced')))
  }
})

test.each(['tiptap', 'blocknote'])('%s: after any series of replacements, it reads as a fresh import of the last', async (editor) => {
  let seed = 7
  const pick = <T>(choices: T[]): T => choices[(seed = (seed * 48271) % 2147483647) % choices.length]
  const words = () => Array.from({ length: pick([1, 3, 6]) }, () => pick(['oar', 'shed', '<em>ferry</em>', '<a href="https://example.com/">pier</a>', 'é😀'])).join(' ')
  const list = (depth: number): string => {
    const tag = pick(['ul', 'ol'])
    return `<${tag}>${Array.from({ length: pick([1, 2, 3]) }, () => `<li><p>${words()}</p>${depth > 0 && pick([true, false]) ? list(depth - 1) : ''}</li>`).join('')}</${tag}>`
  }
  const table = (columns: number) => `<table>${Array.from({ length: pick([1, 3]) }, () => `<tr>${Array.from({ length: columns }, () => `<td>${words()}</td>`).join('')}</tr>`).join('')}</table>`
  const block = () =>
    pick([() => `<p>${words()}</p>`, () => `<h2>${words()}</h2>`, () => `<h3>${words()}</h3>`, () => list(2), () => table(pick([1, 2, 3])), () => '<hr>', () => '<pre><code>a\nb</code></pre>'])()
  const blocks = [block()]
  const doc = await newDoc(server, blocks.join(''), editor)
  for (let round = 0; round < 40; round++) {
    blocks.splice(pick([...blocks.keys(), blocks.length]), pick([0, 1, 2]), ...Array.from({ length: pick([0, 1, 2]) }, block))
    if (round % 9 === 0) blocks.reverse()
    const body = blocks.join('')
    expect(await replace(doc, body, 'text/html', '&extensions=table')).toMatchObject({ status: 200 })
    expect(await readDoc(server, doc, 'html'), body).toBe(await readDoc(server, await newDoc(server, body, editor), 'html'))
  }
})

test('a Yjs update replaces every root, whether or not it shares the history', async () => {
  const doc = await newDoc(server, typed('first'))
  const alice = await server.connect(doc)
  const earlier = Y.encodeStateAsUpdate(alice.ydoc)
  type(alice, ' and second')
  alice.ydoc.getMap('m').set('key', 1)
  await alice.saved()
  await replace(doc, earlier, YJS)
  await alice.saved()
  expect([textOf(alice), alice.ydoc.getMap('m').toJSON()]).toEqual(['first', {}])
  await replace(doc, edited((ydoc) => ydoc.getMap('m').set('key', 2)), YJS)
  await alice.saved()
  expect([textOf(alice), alice.ydoc.getMap('m').toJSON()]).toEqual(['', { key: 2 }])
})

test('a title that a read put before the body goes back to its own fragment, edited or not', async () => {
  const doc = await newDoc(server, '<p>Body</p>')
  const parts = () => Promise.all(['title', 'default'].map((fragment) => readDoc(server, doc, `html&fragment=${fragment}`)))
  await replace(doc, '<h1>Title</h1>', 'text/html', '&fragment=title')
  await replace(doc, '<h1>Title</h1><p>Second body</p>')
  expect(await parts()).toEqual(['<h1>Title</h1>', '<p>Second body</p>'])
  await replace(doc, '# New title\n\nThird body', 'text/markdown')
  expect(await parts()).toEqual(['<h1>New title</h1>', '<p>Third body</p>'])
  await replace(doc, '<p>A body alone</p>')
  expect(await parts()).toEqual(['<h1>New title</h1>', '<p>A body alone</p>'])
})

test('plain text keeps its line endings, and an offline edit in an unchanged line', async () => {
  const doc = await newDoc(server, typed('one 😀\r\ntwo\r\nthree\r\n'))
  const offline = await server.connect(doc)
  offline.provider.disconnect()
  offline.ydoc.getText('t').insert(1, '-')
  expect((await replace(doc, '\ufeffone 😀\n2\n\nthree\nfour', 'text/plain')).status).toBe(200)
  offline.provider.connect()
  await expect.poll(() => textOf(offline)).toBe('o-ne 😀\r\n2\r\n\r\nthree\r\nfour')
})

test('what a client retypes later still merges', async () => {
  const doc = await newDoc(server)
  const alice = await server.connect(doc)
  await replace(doc, 'Only this.', 'text/plain')
  await alice.saved()
  await retype(alice, 'this', 'that')
  expect((await readDoc(server, doc)).trim()).toBe('Only that.')
})
