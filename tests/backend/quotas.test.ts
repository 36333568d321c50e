// One user's limits, which leave everyone else alone.
import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { errorOf, listen, newDoc, TestFork } from '../forks/support.ts'
import { connectMcp } from '../support/mcp.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer } from '../support/server.ts'
import { RawSocket, type, typed } from '../support/socket.ts'

const noise = (bytes: number) => randomBytes(bytes / 2).toString('hex')

test.skipIf(ON_CLUSTER)("a user's sockets and event streams are counted, and a closed one makes room", async () => {
  const server = await ownServer({ args: ['--max-user-connections', '2'] })
  const first = await server.connect('a')
  // Node closes a response that nobody reads once it has collected it.
  await listen(server)
  expect(await (await RawSocket.open(server, '/sync/b')).closed).toEqual({ code: 1013, reason: expect.stringContaining('--max-user-connections') })
  expect(errorOf(await server.request('GET', '/v1/events'))).toEqual([429, 'too_many_connections'])
  await server.connect('b', { user: 'bob' })
  first.close()
  await server.connect('b')
})

test.skipIf(ON_CLUSTER)('new documents are counted by every way to make one, and across a restart', async () => {
  const server = await ownServer({ args: ['--max-user-new-documents', '3'] })
  await server.request('PUT', '/v1/docs/a')
  expect((await server.request('PUT', '/v1/docs/a')).status).toBe(409)
  await (await server.connect('b')).saved()
  expect((await server.request('POST', '/v1/docs/a/copy', { json: { to: 'c' } })).status).toBe(201)
  expect(errorOf(await server.request('PUT', '/v1/docs/d'))).toEqual([429, 'too_many_documents'])
  await server.restart()
  expect(errorOf(await server.request('POST', '/v1/docs/a/copy', { json: { to: 'd' } }))).toEqual([429, 'too_many_documents'])
  expect((await (await RawSocket.open(server, '/sync/d')).closed).reason).toContain('--max-user-new-documents')
  await server.connect('a')
  expect((await server.request('PUT', '/v1/docs/d', { user: 'bob' })).status).toBe(201)
  expect((await server.request('PUT', '/v1/docs/e', { token: server.token('alice', { admin: true }) })).status).toBe(201)
})

test('a user who has filled their room can still read and delete, which gives it back', async () => {
  const server = await ownServer({ args: ['--max-user-storage', '1MiB'] })
  const put = (name: string, as = {}) =>
    server.request('PUT', `/v1/docs/${name}`, { body: Buffer.from(typed(noise(300_000))), headers: { 'content-type': 'application/octet-stream' }, ...as })
  for (const name of ['a', 'b', 'c']) expect((await put(name)).status).toBe(201)
  expect(errorOf(await put('d'))).toEqual([413, 'storage_full'])
  await server.restart()
  const alice = await server.connect('a')
  type(alice, noise(300_000))
  await expect.poll(() => alice.closes[0]).toEqual({ code: 4413, reason: expect.stringContaining('--max-user-storage') })
  expect((await put('d', { user: 'bob' })).status).toBe(201)
  await server.request('DELETE', '/v1/docs/b')
  expect((await put('e')).status).toBe(201)
})

test('a user who has no room left can still take back a shared draft', async () => {
  const server = await ownServer()
  const fork = await TestFork.open(server, await newDoc(server))
  await fork.post('share', { users: ['bob'] })
  await server.restart({ args: ['--max-user-storage', '1000'] })
  expect(errorOf(await server.request('POST', `/v1/docs/${fork.doc}/forks`))).toEqual([413, 'storage_full'])
  expect((await fork.post('share', { users: [] })).status).toBe(200)
  expect((await server.request('GET', `/v1/forks/${fork.id}`, { user: 'bob' })).status).toBe(404)
})

test("an agent's drafts over MCP take up its user's room, and it can still read and discard", async () => {
  const server = await ownServer({ args: ['--max-user-storage', '1MiB'] })
  const { use } = await connectMcp(server, server.token('alice', { act: { sub: 'bot' } }))
  const { draft } = await use('open_draft', { doc: 'welcome' })
  const [{ id }] = (await use('read_document', { draft })).blocks
  const suggest = async (draft: string) =>
    (await use('suggest', { draft, operations: [{ type: 'add', referenceId: id, position: 'after', blocks: [`<p>${noise(400_000)}</p>`] }] })).error?.code
  expect([await suggest(draft), await suggest(draft), await suggest(draft)]).toEqual([undefined, undefined, 'storage_full'])
  expect(await use('read_document', { doc: 'welcome' })).not.toHaveProperty('error')
  expect(await use('discard_draft', { draft })).toMatchObject({ status: 'closed' })
  expect(await suggest((await use('open_draft', { doc: 'welcome' })).draft)).toBeUndefined()
})
