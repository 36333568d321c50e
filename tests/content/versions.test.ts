import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { openEditor } from '../support/editors'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import type { Client } from '../support/client'
import { type TestServer, startServer } from '../support/server'
import { useDocuments } from './support'

const { server, create, get, getUpdate } = useDocuments()

const list = async (doc: string, on: TestServer = server) => (await on.request('GET', `/v1/docs/${doc}/versions`)).body.versions
const restore = (doc: string, id: string) => server.request('POST', `/v1/docs/${doc}/versions/${id}/restore`)
const firstText = ({ ydoc }: Client) => (ydoc.getXmlFragment('default').get(0) as Y.XmlElement).get(0) as Y.XmlText

async function name(doc: string, json: object = {}): Promise<string> {
  const named = await server.request('POST', `/v1/docs/${doc}/versions`, { json })
  expect(named).toMatchObject({ status: 201, body: { kind: 'named', ...json } })
  return named.body.id
}

test('a version reads in every format, after compaction and a crash', async () => {
  const doc = await create('text/html', '<p>one</p>')
  const alice = await server.connect(doc)
  const texts = new Map<string, string>()
  for (const word of [' two', ' three', ' four']) {
    // Enough churn to have the log compacted between the versions.
    for (let round = 0; round < 3; round++) {
      firstText(alice).insert(0, 'x'.repeat(100_000))
      await alice.saved()
      firstText(alice).delete(0, 100_000)
    }
    firstText(alice).insert(firstText(alice).length, word)
    await alice.saved()
    texts.set(await name(doc, { name: word }), String(firstText(alice)))
  }
  firstText(alice).delete(0, 4)
  await alice.saved()
  await server.restart()
  for (const [id, text] of texts) expect(await get(doc, `text&version=${id}`)).toBe(text)
  const [first] = texts.keys()
  expect(await get(doc, `html&version=${first}`)).toBe('<p>one two</p>')
  const old = new Y.Doc()
  Y.applyUpdate(old, await getUpdate(doc, `&version=${first}`))
  expect(String(old.getXmlFragment('default'))).toBe('<paragraph>one two</paragraph>')
})

test('the state before the first edit and before each accept is kept, and nothing of a draft', async () => {
  const doc = await create('text/html', '<p>Teh cat</p>')
  expect(await list(doc)).toEqual([])
  const alice = await server.connect(doc)
  for (const letter of 's!') firstText(alice).insert(firstText(alice).length, letter)
  await alice.saved()
  const { id } = (await server.request('POST', `/v1/docs/${doc}/forks`)).body
  const [block] = (await server.request('GET', `/v1/forks/${id}/blocks`)).body.blocks
  await server.request('POST', `/v1/forks/${id}/operations`, { json: { operations: [{ type: 'replace', id: block.id, find: 'Teh', with: 'The' }] } })
  await name(doc)
  for (const _repeated of [1, 2]) await server.request('POST', `/v1/forks/${id}/accept`)

  const read = async (version: any) => [version.kind, await get(doc, `text&version=${version.id}`)]
  expect(await Promise.all((await list(doc)).map(read))).toEqual([
    ['accept', 'Teh cats!'],
    ['named', 'Teh cats!'],
    ['automatic', 'Teh cat'],
  ])
  expect(await get(doc, 'text')).toBe('The cats!')
})

test('a restore reaches clients for a document of any shape, keeps what is unchanged, and can be undone', async () => {
  const [alice, bob] = [await server.connect('shapes'), await server.connect('shapes', { user: 'bob' })]
  const [map, array, text] = [alice.ydoc.getMap<any>('map'), alice.ydoc.getArray<any>('array'), alice.ydoc.getText('text')]
  const shape = ({ ydoc }: Client) => {
    const inner = ydoc.getMap<any>('map').get('inner')
    const values = ydoc.getArray<any>('array').map((value) => (value instanceof Y.Doc ? [value.guid, value.meta] : value))
    return [ydoc.getMap('map').toJSON(), inner?.get('note').toDelta(), values, ydoc.getText('text').toDelta(), ydoc.getMap('later').toJSON()]
  }
  map.set('kept', 1)
  map.set('changed', { deep: [1.5, null] })
  map.set('inner', new Y.Map([['note', new Y.Text('hello')]])).get('note').format(1, 2, { bold: true })
  array.push([1, { big: 2n ** 60n }, new Uint8Array([7]), new Y.Doc({ guid: 'sub', meta: { a: 1 } }), 'last'])
  text.insert(0, 'the 👩‍🔬 stays', { italic: true })
  text.insertEmbed(3, { image: 'a.png' })
  await alice.saved()
  const [before, id] = [shape(alice), await name('shapes')]
  const cursor = Y.createRelativePositionFromTypeIndex(text, 13)

  map.set('changed', 2)
  map.set('added', 3)
  map.delete('inner')
  array.delete(1, 3)
  array.insert(1, ['new'])
  text.delete(2, 8)
  text.format(0, 4, { italic: null })
  alice.ydoc.getMap('later').set('a', 1)
  await alice.saved()
  const after = shape(alice)

  const restored = await restore('shapes', id)
  for (const client of [alice, bob, await server.connect('shapes')]) await expect.poll(() => shape(client)).toEqual(before)
  expect(Y.createAbsolutePositionFromRelativePosition(cursor, alice.ydoc)?.index).toBe(13)
  await restore('shapes', restored.body.before)
  await expect.poll(() => shape(bob)).toEqual(after)
})

describe.each([
  ['tiptap', 'tiptap-ids'],
  ['blocknote', 'blocknote'],
] as const)('%s', (editor, kind) => {
  test('an open editor shows the restored version, with nothing to repair, even if it is asked for twice at once', async () => {
    const doc = await create('application/octet-stream', fixture(`documents/${editor}-rich.ydoc`))
    const [id, json, alice] = [await name(doc), await get(doc, 'json'), await server.connect(doc)]
    const { tiptap, destroy } = await openEditor(kind, alice.ydoc, { rich: true })
    onTestFinished(destroy)
    const original = tiptap.getJSON()
    tiptap.chain().setTextSelection({ from: 30, to: 60 }).toggleMark('bold').run()
    tiptap.chain().setTextSelection(8).splitBlock().insertContent('typed').run()
    tiptap.commands.deleteRange({ from: 70, to: 400 })
    await alice.saved()
    expect(await get(doc, 'json')).not.toEqual(json)

    const judge = (await Judge.open(kind, { rich: true })).follow((await server.connect(doc)).ydoc)
    onTestFinished(() => judge.destroy())
    await Promise.all([restore(doc, id), restore(doc, id)])
    await alice.saved()
    expect(await get(doc, 'json')).toEqual(json)
    const unordered = (value: unknown) => JSON.stringify(value).replace(/"t[12]"/g, '"t"')
    for (const shown of [tiptap, judge.editor.tiptap]) await expect.poll(() => unordered(shown.getJSON())).toEqual(unordered(original))
    expect(judge.faults).toEqual([])
  })
})

test('a restore makes a suggestion stale if it changes its text', async () => {
  const doc = await create('text/html', '<p>in the barn</p>')
  const [version, alice] = [await name(doc), await server.connect(doc)]
  firstText(alice).delete(7, 4)
  firstText(alice).insert(7, 'shed')
  await alice.saved()
  const { id } = (await server.request('POST', `/v1/docs/${doc}/forks`)).body
  const [block] = (await server.request('GET', `/v1/forks/${id}/blocks`)).body.blocks
  await server.request('POST', `/v1/forks/${id}/operations`, { json: { operations: [{ type: 'update', id: block.id, block: 'in the loft' }] } })
  await restore(doc, version)
  expect((await server.request('POST', `/v1/forks/${id}/accept`)).body.error.code).toBe('stale')
  expect(await get(doc, 'text')).toBe('in the barn')
})

test('versions are paged, guarded by access, and deleted singly or with their document', async () => {
  const [doc, other] = [await create('text/html', '<p>a</p>'), await create('text/html', '<p>b</p>')]
  const ids = [await name(doc), await name(doc), await name(doc)]
  const path = `/v1/docs/${doc}/versions`
  const page = (await server.request('GET', `${path}?limit=2`)).body
  expect(page).toMatchObject({ versions: [{ id: ids[2] }, { id: ids[1] }], next: ids[1] })
  expect((await server.request('GET', `${path}?after=${page.next}`)).body).toMatchObject({ versions: [{ id: ids[0] }], next: null })

  const status = async (method: string, target: string, access = 'write', json?: object) =>
    (await server.request(method, target, { token: server.token('bob', { docs: { '*': access } }), json })).status
  expect(await status('GET', path, 'none')).toBe(403)
  for (const [method, target] of [['POST', path], ['POST', `${path}/${ids[0]}/restore`], ['DELETE', `${path}/${ids[0]}`]]) {
    expect(await status(method, target, 'suggest')).toBe(403)
  }
  expect(await status('POST', path, 'write', { name: 'x'.repeat(201) })).toBe(400)
  expect(await status('GET', `/v1/docs/${other}?version=${ids[0]}`)).toBe(404)
  expect(await status('POST', `${path}/%00/restore`)).toBe(404)
  expect(await status('GET', `${path}?after=%00`)).toBe(404)

  expect([await status('DELETE', `${path}/${ids[0]}`), await status('DELETE', `${path}/${ids[0]}`)]).toEqual([204, 404])
  await server.request('DELETE', `/v1/docs/${doc}`)
  expect(await status('GET', path)).toBe(404)
  await server.request('PUT', `/v1/docs/${doc}`)
  expect(await list(doc)).toEqual([])
})

test('automatic versions follow the interval and expire, and named ones stay', async () => {
  const brief = await startServer({ args: ['--version-interval', '100ms', '--version-retention', '4s'] })
  onTestFinished(() => brief.stop())
  const alice = await brief.connect('notes')
  const { id } = (await brief.request('POST', '/v1/docs/notes/versions')).body
  const typeAndCount = async () => {
    alice.ydoc.getText('t').insert(0, 'a')
    await alice.saved()
    return (await list('notes', brief)).length
  }
  await expect.poll(typeAndCount).toBeGreaterThan(2)
  await expect.poll(() => list('notes', brief)).toMatchObject([{ id }])
})

test('sockets can be kept from creating documents', async () => {
  const strict = await startServer({ args: ['--sockets-create-documents', 'false'] })
  onTestFinished(() => strict.stop())
  await expect(strict.connect('notes')).rejects.toThrow('4404')
  expect((await strict.request('PUT', '/v1/docs/notes')).status).toBe(201)
  await (await strict.connect('notes')).saved()
})
