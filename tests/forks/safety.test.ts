// What a fork may never do: write what an editor would delete, lose text in silence, or outgrow the server.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { ownServer, useServer } from '../support/server'
import { add, docBytes, errorOf, newDoc, readDoc, retype, TestFork, update } from './support'

const server = useServer()
const fixture = (path: string) => JSON.parse(readFileSync(new URL(`../fixtures/${path}`, import.meta.url), 'utf8'))
const starter = fixture('schemas/tiptap-starter.json')
const withHighlight = { ...starter, marks: { ...starter.marks, highlight: {} } }

function element(name: string, children: (Y.XmlElement | Y.XmlText)[] = [], attributes: Record<string, string> = {}) {
  const made = new Y.XmlElement(name)
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value)
  made.insert(0, children)
  return made
}

function text(...delta: object[]) {
  const made = new Y.XmlText()
  made.applyDelta(delta)
  return made
}

function encode(...blocks: Y.XmlElement[]) {
  const ydoc = new Y.Doc()
  ydoc.getXmlFragment('default').push(blocks)
  return Y.encodeStateAsUpdate(ydoc)
}

const paragraph = (words: string) => element('paragraph', [text({ insert: words })])

describe('a schema', () => {
  const HIGHLIGHTED = '<p>The <mark>oars</mark> are in the shed.</p>'

  test('that is stored limits a fork with a wider one, and the result says what was dropped', async () => {
    const doc = await newDoc(server)
    await server.request('PUT', `/v1/docs/${doc}/schema`, { json: starter })
    const fork = await TestFork.open(server, doc, { schema: withHighlight })
    const { body } = await fork.post('operations', { operations: [update((await fork.ids())[1], HIGHLIGHTED.replace('shed', 'loft'))] })
    expect(body.results).toMatchObject([{ ok: true, dropped: [{ what: expect.stringContaining('highlight'), count: 1 }] }])
    await fork.post('accept')
    expect(await readDoc(server, doc, 'html')).toContain('<p>The oars are in the loft.</p>')
  })

  test('that is stored after a suggestion makes it stale if it does not fit', async () => {
    const fork = await TestFork.open(server, await newDoc(server), { schema: withHighlight })
    const [title, oars] = await fork.ids()
    await fork.suggest([update(oars, HIGHLIGHTED), add(title, HIGHLIGHTED), update(title, '<h1>Boats</h1>')])
    await server.request('PUT', `/v1/docs/${fork.doc}/schema`, { json: starter })
    expect(await fork.get()).toMatchObject({ suggestions: [{ status: 'stale' }, { status: 'stale' }, { status: 'pending' }] })
    expect(errorOf(await fork.post('accept'))).toEqual([409, 'stale'])
  })

  test("of the reviewer's refuses an accept that their editor could not show", async () => {
    const fork = await TestFork.open(server, await newDoc(server), { schema: withHighlight })
    await fork.suggest([update((await fork.ids())[1], HIGHLIGHTED)])
    const before = await docBytes(server, fork.doc)
    const refused = await fork.post('accept', { schema: starter })
    expect([...errorOf(refused), refused.body.error.message]).toEqual([422, 'unsupported', expect.stringContaining('highlight')])
    expect(await docBytes(server, fork.doc)).toEqual(before)
    expect((await fork.post('accept', { schema: withHighlight })).status).toBe(200)
  })
})

describe('an update keeps', () => {
  const link = { link: { href: 'file://nas/plan.pdf' } }
  const image = () => element('image', [], { src: 'file://nas/map.png', alt: 'map' })

  test.each([
    ['a link to a local file', () => element('paragraph', [text({ insert: 'Open teh ' }, { insert: 'plan', attributes: link })])],
    ['a local image in its text', () => element('paragraph', [text({ insert: 'Open teh' }), image(), text({ insert: ' map' })])],
    ['a local image among its blocks', () => element('blockquote', [paragraph('Open teh map'), image(), paragraph('Soon')])],
  ])('%s, which reads hide', async (_, block) => {
    const fork = await TestFork.open(server, await newDoc(server, encode(block(), paragraph('End'))))
    const [{ id, block: shown }] = (await fork.blocks()).blocks
    expect(shown).not.toContain('file:')
    expect(await fork.suggest([update(id, shown)])).toEqual([])
    await fork.suggest([update(id, shown.replace('teh', 'the'))])
    const bob = await server.connect(fork.doc, { user: 'bob' })
    const before = bob.ydoc.getXmlFragment('default').toString()
    await fork.post('accept')
    await expect.poll(() => bob.ydoc.getXmlFragment('default').toString()).toBe(before.replace('teh', 'the'))
  })

  test('a comment when its paragraph becomes a list', async () => {
    const comment = { 'comment--ocC4ydZQ': { threadId: 't1' } }
    const doc = await newDoc(server, encode(element('paragraph', [text({ insert: 'Bring ' }, { insert: 'rope', attributes: comment })]), paragraph('End')))
    const fork = await TestFork.open(server, doc)
    await fork.suggest([update((await fork.ids())[0], '<ul><li>Bring rope</li><li>and tar</li></ul>')])
    await fork.post('accept')
    const { ydoc } = await server.connect(doc)
    expect(ydoc.getXmlFragment('default').toString()).toMatch(/<listitem><paragraph>Bring <comment--ocC4ydZQ threadId="t1">rope</)
  })
})

describe('an agent that reads a document before it opens a draft', () => {
  async function agent(name: string) {
    const client = new Client({ name: 'test', version: '1' })
    const requestInit = { headers: { authorization: `Bearer ${server.token('alice', { act: { sub: name } })}` } }
    await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', server.url), { requestInit }))
    onTestFinished(() => client.close())
    return async (tool: string, input: Record<string, unknown>): Promise<any> => (await client.callTool({ name: tool, arguments: input })).structuredContent
  }

  test('keeps what was typed in between, whoever else has read it since', async () => {
    const [doc, use, other] = [await newDoc(server), await agent('first'), await agent('second')]
    const bob = await server.connect(doc, { user: 'bob' })
    const { blocks } = await use('read_document', { doc })
    await retype(bob, 'oars', 'oars and nets')
    await other('read_document', { doc })
    const { draft } = await use('open_draft', { doc })
    await use('suggest', { draft, operations: [update(blocks[1].id, '<p>The oars are in the loft.</p>')] })
    await new TestFork(server, doc, draft).post('accept')
    expect(await readDoc(server, doc)).toContain('The oars and nets are in the loft.')
  })

  test('is asked to read again when the server no longer knows what it saw', async () => {
    const doc = await newDoc(server)
    const { blocks } = await (await agent('first'))('read_document', { doc })
    await server.restart()
    const use = await agent('first')
    const { draft } = await use('open_draft', { doc })
    const operations = [update(blocks[1].id, '<p>Gone.</p>'), { type: 'delete', id: blocks[2].id }, add(blocks[0].id, '<p>New.</p>')]
    const { results } = await use('suggest', { draft, operations })
    expect(results.map(({ ok, error }: any) => ok || error.code)).toEqual(['base_required', 'base_required', true])
  })
})

describe('the paragraphs in columns', () => {
  async function columns() {
    const doc = `columns-${crypto.randomUUID()}`
    await server.request('PUT', `/v1/docs/${doc}`, { json: fixture('documents/blocknote-columns.json') })
    return TestFork.open(server, doc)
  }
  const columnTexts = async (doc: string) => {
    const { ydoc } = await server.connect(doc)
    const all = [...ydoc.getXmlFragment('prosemirror').createTreeWalker((node) => (node as Y.XmlElement).nodeName === 'column')]
    return all.map((column) => (column as Y.XmlElement).toArray().map((block) => block.toString().replace(/<[^>]*>/g, '')))
  }

  test('are blocks that can be read, changed, added beside and moved', async () => {
    const fork = await columns()
    expect((await fork.blocks()).blocks).toMatchObject(['top$', 'l1$', 'r1$', 'end$'].map((id) => ({ id, editable: true })))
    await fork.suggest([
      { type: 'replace', id: 'l1$', find: 'recieve', with: 'receive' },
      add('l1$', '<h2>Oars</h2>'),
      { type: 'move', id: 'end$', referenceId: 'r1$', position: 'before' },
    ])
    await fork.post('accept')
    expect(await columnTexts(fork.doc)).toEqual([['We receive oars here.', 'Oars'], ['End.', 'Rope goes there.']])
  })

  test('leave an empty paragraph when the last is deleted, since an editor deletes an empty column', async () => {
    const fork = await columns()
    await fork.suggest([{ type: 'delete', id: 'r1$' }])
    await fork.post('accept')
    expect(await columnTexts(fork.doc)).toEqual([['We recieve oars here.'], ['']])
  })
})

describe('limits', () => {
  test('an accept that would pass the size of a document writes nothing', async () => {
    const small = await ownServer({ args: ['--max-document-size', '20000'] })
    const fork = await TestFork.open(small, await newDoc(small))
    const [title, oars] = await fork.ids()
    const [long, short] = await fork.suggest([add(title, `<p>${'word '.repeat(5000)}</p>`), update(oars, '<p>The oars are here.</p>')])
    const before = await docBytes(small, fork.doc)
    expect(errorOf(await fork.post('accept', { suggestions: [long] }))).toEqual([413, 'too_large'])
    expect(await docBytes(small, fork.doc)).toEqual(before)
    expect((await fork.post('accept', { suggestions: [short] })).status).toBe(200)
  })

  test('an operation with too many nodes ends its call', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const [title] = await fork.ids()
    const operations = [add(title, 'Kept.'), add(title, `|a|b|\n|-|-|\n${'|1|2|\n'.repeat(100_000)}`)]
    const answer = await fork.post('operations?format=markdown', { operations })
    expect([...errorOf(answer), answer.body.results[0].ok]).toEqual([413, 'too_large', true])
  })

  test('the name of a fragment is short', async () => {
    const json = { fragment: 'n'.repeat(257), editor: 'tiptap' }
    expect(errorOf(await server.request('POST', `/v1/docs/${await newDoc(server)}/forks`, { json }))).toEqual([400, 'invalid_request'])
  })

  test('reading a long table and typing in it, over and over, stores little', async () => {
    const row = (at: number) => element('tableRow', [element('tableCell', [paragraph(`row ${at} of the table`)])])
    const doc = await newDoc(server, encode(element('table', Array.from({ length: 1000 }, (_, at) => row(at))), paragraph('End')))
    const [fork, bob] = [await TestFork.open(server, doc), await server.connect(doc, { user: 'bob' })]
    const dataBytes = () => readdirSync(server.data).reduce((sum, file) => sum + statSync(join(server.data, file)).size, 0)
    const [first, before] = [await fork.blocks(), dataBytes()]
    for (let round = 0; round < 30; round++) {
      await retype(bob, `row ${round} `, `line ${round} `)
      await fork.blocks()
    }
    await server.restart()
    expect(dataBytes() - before).toBeLessThan(6 << 20)
    await fork.suggest([update(first.blocks[0].id, first.blocks[0].block.replace('row 999', 'last row'))], `?base=${first.base}`)
    expect((await fork.get()).suggestions[0]).toMatchObject({ status: 'pending', after: expect.stringMatching(/line 29 .*last row/) })
  })
})

test('a change is accepted by its own id, also twice, and a closed fork keeps none of its text', async () => {
  const fork = await TestFork.open(server, await newDoc(server))
  await fork.suggest([update((await fork.ids())[1], '<p>The nets are in the loft.</p>')])
  const [nets, loft] = (await fork.get()).suggestions[0].changes
  expect([nets, loft]).toMatchObject([{ status: 'pending', before: 'oars', after: 'nets' }, { before: 'shed', after: 'loft' }])
  await fork.post('reject', { suggestions: [nets.id] })
  const { body } = await fork.post('accept', { suggestions: [loft.id] })
  expect(body.fork).toMatchObject({ status: 'closed', suggestions: [{ changes: [{ status: 'rejected', after: null }, { status: 'accepted' }] }] })
  expect((await fork.post('accept', { suggestions: [loft.id] })).body).toEqual(body)
  expect((await fork.post('reject', { suggestions: [nets.id] })).status).toBe(200)
  expect(await readDoc(server, fork.doc)).toContain('The oars are in the loft.')
})
