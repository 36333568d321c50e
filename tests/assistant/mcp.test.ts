import { describe, expect, test } from 'vitest'
import { errorOf, newDoc, readDoc, retype, TestFork, update } from '../forks/support'
import { connectMcp } from '../support/mcp'
import { useServer } from '../support/server'
import { LOFT } from './support'

const server = useServer()
const agentToken = (name = 'release-bot', claims = {}) => server.token('alice', { act: { sub: name }, ...claims })

const connect = (token = agentToken(), headers = {}, options = {}) => connectMcp(server, token, headers, options)

describe.each([
  ['the handshake of 2025', {}],
  ['the protocol of 2026', { versionNegotiation: { mode: { pin: '2026-07-28' } } }],
])('with %s', (_, options) => {
  test('the tools say what they may change, and none accepts', async () => {
    const { tools } = await (await connect(undefined, {}, options)).client.listTools()
    const kind = ({ readOnlyHint, destructiveHint }: any) => (readOnlyHint ? 'reads' : destructiveHint ? 'destroys' : 'adds')
    expect(Object.fromEntries(tools.map(({ name, annotations }) => [name, kind(annotations)]))).toEqual({
      list_documents: 'reads',
      read_document: 'reads',
      find: 'reads',
      search: 'reads',
      open_batch: 'adds',
      batch_status: 'reads',
      discard_batch: 'destroys',
      open_draft: 'adds',
      suggest: 'adds',
      draft_status: 'reads',
      discard_draft: 'destroys',
    })
  })

  test('an agent drafts, and only its person accepts', async () => {
    const doc = await newDoc(server)
    const { use } = await connect(undefined, {}, options)
    expect((await use('list_documents')).docs).toContainEqual(expect.objectContaining({ name: doc }))
    expect((await use('read_document', { doc, format: 'markdown' })).blocks[0].block).toBe('# Notes')

    const { draft, reviewUrl } = await use('open_draft', { doc, title: 'Where the oars are' })
    expect(reviewUrl).toBe(`${server.url}/#doc=${doc}&fork=${draft}`)
    const { blocks, base } = await use('find', { draft, text: 'SHED' })
    await retype(await server.connect(doc, { user: 'bob' }), 'oars', 'sails')
    const suggested = await use('suggest', { draft, base, operations: [update(blocks[0].id, LOFT), { type: 'delete', id: 'invented$' }] })
    expect(suggested).toMatchObject({ isError: false, results: [{ ok: true }, { error: { code: 'unknown_block' } }] })

    const fork = new TestFork(server, doc, draft)
    expect(errorOf(await fork.by({ token: agentToken() }).post('accept'))).toEqual([403, 'forbidden'])
    expect(await readDoc(server, doc)).not.toContain('loft')
    const { forks } = (await server.request('GET', `/v1/docs/${doc}/forks`)).body
    expect(forks).toMatchObject([{ id: draft, agent: 'release-bot', title: 'Where the oars are', status: 'reviewing' }])
    expect((await fork.post('accept')).status).toBe(200)
    expect(await readDoc(server, doc)).toContain('The sails are in the loft.')
    expect((await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toMatchObject([{ user: 'alice', agent: 'release-bot' }])
    expect(await use('draft_status', { draft })).toMatchObject({ status: 'closed', suggestions: [{ status: 'accepted' }] })
  })
})

test('ids from a read with no draft work in a later draft, which can be discarded', async () => {
  const doc = await newDoc(server)
  const { use } = await connect()
  const [{ id }] = (await use('find', { doc, text: 'shed' })).blocks
  const { draft } = await use('open_draft', { doc })
  await use('suggest', { draft, format: 'markdown', operations: JSON.stringify([update(id, 'In the **loft**.')]) })
  expect((await use('draft_status', { draft })).suggestions).toMatchObject([{ after: '<p>In the <strong>loft</strong>.</p>' }])
  expect(await use('discard_draft', { draft })).toMatchObject({ status: 'closed' })
  expect(await readDoc(server, doc)).toContain('shed')
})

test('a long document comes in pages that a model can take', async () => {
  const doc = await newDoc(server, Array.from({ length: 100 }, (_, n) => `<p>${n} ${'word '.repeat(300)}end</p>`).join(''))
  const { use } = await connect()
  const pages = [await use('read_document', { doc })]
  while (pages.at(-1).next) pages.push(await use('read_document', { doc, after: pages.at(-1).next }))
  expect(pages).toHaveLength(4)
  expect(pages.flatMap(({ blocks }) => blocks.map(({ block }: any) => parseInt(block.slice(3))))).toEqual([...Array(100).keys()])
})

test('a token reaches only what it grants', async () => {
  const [readable, hidden] = [await newDoc(server), await newDoc(server)]
  const { use } = await connect(agentToken('reader', { docs: { [readable]: 'read' } }))
  expect((await use('list_documents')).docs).toMatchObject([{ name: readable }])
  expect((await use('read_document', { doc: readable })).blocks).toHaveLength(3)
  expect(await use('read_document', { doc: hidden })).toMatchObject({ isError: true, error: { code: 'forbidden' } })
  expect(await use('open_draft', { doc: readable })).toMatchObject({ isError: true, error: { code: 'forbidden' } })
  const { id: draft } = await TestFork.open(server, readable)
  for (const tool of ['read_document', 'draft_status', 'discard_draft']) {
    expect(await use(tool, { draft })).toMatchObject({ isError: true, error: { code: 'not_found' } })
  }
  expect((await server.request('POST', '/mcp', { token: null, json: {} })).status).toBe(401)
})

test('a review link behind a proxy has its address, and the name encoded', async () => {
  const doc = 'team/a&b #1'
  await (await server.connect(encodeURIComponent(doc))).saved()
  const { use } = await connect(agentToken(), { 'x-forwarded-proto': 'https', 'x-forwarded-host': 'docs.example.com' })
  const link = new URL((await use('open_draft', { doc, editor: 'blocknote' })).reviewUrl)
  expect([link.origin, new URLSearchParams(link.hash.slice(1)).get('doc')]).toEqual(['https://docs.example.com', doc])
})

describe('a page stays under 50,000 characters', () => {
  async function allPages(tool: string, input: Record<string, unknown>): Promise<any[]> {
    const { use } = await connect()
    const pages = [await use(tool, input)]
    while (pages.at(-1).next) pages.push(await use(tool, { ...input, after: pages.at(-1).next }))
    expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(50_000)
    return pages
  }

  test('with many short blocks, and with their suggestions', async () => {
    const doc = await newDoc(server, '<p>"</p>'.repeat(2000))
    const ids = (await allPages('read_document', { doc, limit: 2000 })).flatMap(({ blocks }) => blocks.map(({ id }: any) => id))
    const { use } = await connect()
    const { draft } = await use('open_draft', { doc })
    await use('suggest', { draft, operations: ids.slice(0, 600).map((id) => update(id, LOFT)) })
    expect([new Set(ids).size, (await allPages('draft_status', { draft })).flatMap(({ suggestions }) => suggestions).length]).toEqual([2000, 600])
  })

  test('with one long list, which comes in pieces and is searched to its end', async () => {
    const list = `<ul>${Array.from({ length: 400 }, (_, n) => `<li>Item ${n} ${'"船" '.repeat(60)}end</li>`).join('')}</ul>`
    const doc = await newDoc(server, `<p>Top</p>${list}<p>End</p>`)
    const read = (await allPages('read_document', { doc })).flatMap(({ blocks }) => blocks.map(({ block }: any) => block))
    expect(read.join('')).toBe(`<p>Top</p>${list}<p>End</p>`)
    expect((await allPages('find', { doc, text: 'item 395 ' }))[0].blocks[0].block).toMatch(/^<li>Item 395 /)
    const found = (await allPages('find', { doc, text: 'item 395 ', nested: true })).flatMap(({ blocks }) => blocks)
    expect(found.at(-1)).toMatchObject({ block: expect.stringMatching(/^<li>Item 395 [^<]*<\/li>$/), parent: found[0].id })
  })
})

test('a web page of a foreign origin gets 403, unless it is listed', async () => {
  const statusFrom = async (origin: string) => {
    const headers = { origin, accept: 'application/json, text/event-stream' }
    return (await server.request('POST', '/mcp', { headers, json: { jsonrpc: '2.0', id: 1, method: 'tools/list' } })).status
  }
  expect([await statusFrom('https://app.example.com'), await statusFrom('null')]).toEqual([403, 403])
  await server.restart({ args: ['--allow-origin', 'https://app.example.com'] })
  expect([await statusFrom('https://app.example.com'), await statusFrom('https://other.example.com')]).toEqual([200, 403])
})
