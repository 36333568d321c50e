// What a token may not see or do, and what ends it.
import { expect, test } from 'vitest'
import { errorOf, newDoc, TestFork, update } from '../forks/support.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer, useServer, type TestServer } from '../support/server.ts'
import { RawSocket } from '../support/socket.ts'

const server = useServer()
const earlier = { iat: Math.floor(Date.now() / 1000) - 10 }
const revoke = (to: TestServer, json: object) => to.request('POST', '/v1/revocations', { json, token: to.token('ops', { admin: true }) })
const statuses = (to: TestServer, token: string, docs: string[]) =>
  Promise.all(docs.map(async (doc) => (await to.request('GET', `/v1/docs/${encodeURIComponent(doc)}`, { token })).status))

test('a revocation by prefix ends sockets, requests and lists there, and lasts', async () => {
  const own = await ownServer()
  const [bob, carol] = ['bob', 'carol'].map((user) => own.token(user, earlier))
  const docs = ['hr/pay', 'hr/deep/plan', 'hrm']
  const sockets = await Promise.all(docs.map((doc) => own.connect(doc, { token: bob })))
  await Promise.all(sockets.map((socket) => socket.saved()))
  const events = (await own.fetch('GET', '/v1/events', { token: bob })).text()
  expect(await revoke(own, { user: 'bob', doc: 'hr/*' })).toMatchObject({ status: 200, body: { user: 'bob', doc: 'hr/*' } })
  await expect.poll(() => sockets.map(({ closes }) => closes[0]?.code)).toEqual([4403, 4403, undefined])
  await events
  await own.restart()
  expect([await statuses(own, bob, docs), await statuses(own, carol, docs)]).toEqual([[403, 403, 200], [200, 200, 200]])
  expect((await own.request('GET', '/v1/docs', { token: bob })).body.docs.map(({ name }: any) => name)).toEqual(['hrm', 'welcome'])
  expect(await statuses(own, own.token('bob', { iat: Date.now() / 1000 + 1 }), docs)).toEqual([200, 200, 200])
})

test('a revocation with no user ends everyone in its documents, and one that names nothing is refused', async () => {
  const [doc, other] = [await newDoc(server), await newDoc(server)]
  expect((await revoke(server, { doc })).status).toBe(200)
  for (const user of ['bob', 'carol']) expect(await statuses(server, server.token(user, earlier), [doc, other])).toEqual([403, 200])
  for (const json of [{}, { doc: 'hr/*/pay' }, { doc: 'hr/**' }, { user: '' }, { user: '', doc }]) expect(errorOf(await revoke(server, json))).toEqual([400, 'invalid_request'])
})

test('deleted text is only for writers, through versions and through reverts', async () => {
  const doc = await newDoc(server, '<p>The code is 4711.</p>')
  const fork = await TestFork.open(server, doc)
  await fork.suggest([update((await fork.ids())[0], '<p>The code is gone.</p>')])
  await fork.post('accept')
  const [version] = (await server.request('GET', `/v1/docs/${doc}/versions`)).body.versions
  const [merge] = (await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges
  const attempts = async (claims: object) => {
    const token = server.token('bob', { ...claims })
    const reads = ['html', 'yjs'].map((format) => server.request('GET', `/v1/docs/${doc}?version=${version.id}&format=${format}`, { token }))
    const answers = await Promise.all([...reads, server.request('POST', `/v1/docs/${doc}/merges/${merge.id}/revert`, { token })])
    return answers.map(({ status, body }) => [status, JSON.stringify(body).includes('4711')])
  }
  for (const claims of [{ docs: { '*': 'read' } }, { docs: { '*': 'suggest' } }, { act: { sub: 'bot' } }]) {
    expect(await attempts(claims)).toEqual([[403, false], [403, false], [403, false]])
  }
  expect(await attempts({})).toEqual([[200, true], [200, true], [201, true]])
})

test.skipIf(ON_CLUSTER)('the metrics need an admin, except on their own port, which serves nothing else', async () => {
  const own = await ownServer({ args: ['--metrics-listen', '127.0.0.1:0'] })
  const status = async (token: string | null) => (await own.request('GET', '/metrics', { token })).status
  expect(await Promise.all([null, own.token(), own.token('ops', { admin: true })].map(status))).toEqual([401, 403, 200])
  await expect.poll(() => own.log).toContain('serving /metrics')
  const address = /"address":"([^"]+)"/.exec(own.log)![1]
  expect(await (await fetch(`http://${address}/metrics`)).text()).toContain('yfork_store_up 1')
  expect((await fetch(`http://${address}/v1/docs`, { headers: { authorization: `Bearer ${own.token()}` } })).status).toBe(404)
})

test.skipIf(ON_CLUSTER)('a client that retries a refusal at once is held back, while others and a new token are not', async () => {
  const token = server.token('bob', { docs: {} })
  const refusal = async () => (await (await RawSocket.open(server, '/sync/shut', token)).closed).code
  for (let attempt = 0; attempt < 5; attempt++) expect(await refusal()).toBe(4403)
  const held = refusal().then(() => 'the retry')
  const welcome = server.connect('shut', { user: 'bob' }).then(async (client) => (await client.saved(), 'the new token'))
  expect(await Promise.race([held, welcome])).toBe('the new token')
  await held
})

test('a token that has worked is still refused once it is altered, revoked or expired', async () => {
  const doc = await newDoc(server)
  const [lasting, brief] = [server.token('dora', earlier), server.token('erin', { exp: Math.ceil(Date.now() / 1000) + 1 })]
  await statuses(server, brief, [doc])
  expect(await statuses(server, lasting, [doc])).toEqual([200])
  expect(await statuses(server, lasting.replace(/[^.]*$/, brief.split('.')[2]), [doc])).toEqual([401])
  await revoke(server, { user: 'dora' })
  const list = async (token: string) => (await server.request('GET', '/v1/forks', { token })).status
  expect(await list(lasting)).toBe(401)
  await expect.poll(() => list(brief)).toBe(401)
})
