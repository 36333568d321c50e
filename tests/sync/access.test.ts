import { expect, test } from 'vitest'
import { ownServer, useServer } from '../support/server.ts'
import { SECRET, signToken } from '../support/tokens.ts'
import { RawSocket, step1, textOf, type } from '../support/socket.ts'

const server = useServer()
const now = () => Date.now() / 1000
const admin = server.token('root', { admin: true })
const status = async (token: string | null, on = server) => (await on.request('GET', '/v1/docs', { token })).status

const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${server.token().split('.')[1]}.`

test.each([
  ['no token', null, 'token'],
  ['not a token', 'hello', 'not an HS256 JWT'],
  ['no signature', unsigned, 'not an HS256 JWT'],
  ['another secret', signToken({ sub: 'alice' }, 'other'), 'not signed with'],
  ['an expired token', server.token('alice', { exp: now() - 1 }), 'expired'],
  ['no expiry', server.token('alice', { exp: undefined }), 'exp'],
  ['no user', server.token(''), 'sub'],
  ['an unknown access level', server.token('alice', { docs: { '*': 'owner' } }), 'owner'],
])('%s is refused with its cause', async (_, token, cause) => {
  const { status, body } = await server.request('GET', '/v1/docs', { token })
  expect([status, body]).toEqual([401, { error: { code: 'unauthorized', message: expect.stringContaining(cause) } }])
  const socket = await RawSocket.open(server, '/sync/notes', token)
  socket.send(step1())
  expect(await socket.closed).toEqual({ code: 4401, reason: expect.stringContaining(cause) })
  expect(socket.received).toEqual([])
})

test('the longest pattern wins, for sockets and for the list', async () => {
  const docs = { 'p/*': 'read', 'p/team/*': 'write', 'p/team/secret*': 'none', 'p/team/secret': 'suggest' }
  const token = server.token('bob', { docs })
  const reach = async (doc: string) => {
    const alice = await server.connect(doc)
    const bob = await server.connect(doc, { token }).catch((error) => error.message)
    if (typeof bob === 'string') return bob.slice(0, 16)
    type(bob, 'write')
    await bob.saved()
    await alice.saved()
    return textOf(alice) || 'read'
  }
  const names = ['p/x', 'p/team/x', 'p/team/secret', 'p/team/secret2', 'q']
  expect(await Promise.all(names.map(reach))).toEqual(['read', 'write', 'read', 'closed with 4403', 'closed with 4403'])
  const page = async (query: string) => (await server.request('GET', `/v1/docs?limit=2&${query}`, { token })).body
  const first = await page('')
  const second = await page(`after=${encodeURIComponent(first.next)}`)
  expect([first, second].map(({ docs }) => docs.map((doc) => doc.name))).toEqual([['p/team/secret', 'p/team/x'], ['p/x']])
  expect(second.next).toBeNull()
})

test('the list shows what changed since a time', async () => {
  const token = server.token('alice', { docs: { 'since/*': 'write' } })
  const list = async (query = '') => (await server.request('GET', `/v1/docs?${query}`, { token })).body
  const [unchanged, changed] = await Promise.all([server.connect('since/old'), server.connect('since/new')])
  await Promise.all([unchanged.saved(), changed.saved()])
  const created = Math.max(...(await list()).docs.map((doc) => Date.parse(doc.updatedAt)))
  await expect.poll(() => Date.now()).toBeGreaterThan(created)
  type(changed, 'x')
  await changed.saved()
  for (const since of [created + 1, new Date(created + 1).toISOString().replace('Z', '+00:00')]) {
    expect((await list(`changedSince=${since}`)).docs.map((doc) => doc.name)).toEqual(['since/new'])
  }
  expect((await list('changedSince=yesterday')).error.code).toBe('invalid_request')
})

test('an agent can neither edit nor administer', async () => {
  const token = server.token('alice', { act: { sub: 'bot' }, admin: true })
  const agent = await server.connect('agent', { token })
  type(agent, 'published')
  await agent.saved()
  expect(textOf(await server.connect('agent'))).toBe('')
  expect((await server.request('POST', '/v1/revocations', { token, json: { user: 'bob' } })).status).toBe(403)
})

test('expiry closes a socket with a code that lets it return with a fresh token', async () => {
  const alice = await server.connect('expiry', { token: server.token('alice', { exp: now() + 3 }) })
  alice.provider.params.token = server.token()
  await expect.poll(() => alice.closes).toEqual([{ code: 4001, reason: expect.stringContaining('expired') }])
  await alice.saved()
})

test('a revocation ends the tokens issued until then, and outlasts a restart', async () => {
  const own = await ownServer()
  const [carol, dave] = [own.token('carol'), own.token('dave')]
  const sockets = await Promise.all([carol, dave].flatMap((token) => ['a', 'b'].map((doc) => own.connect(doc, { token }))))
  expect((await own.request('POST', '/v1/revocations', { json: { user: 'carol' } })).status).toBe(403)
  for (const json of [{ user: 'carol' }, { user: 'dave', doc: 'a' }]) {
    expect((await own.request('POST', '/v1/revocations', { token: admin, json })).status).toBe(200)
  }
  await expect.poll(() => sockets.map(({ closes }) => closes[0]?.code)).toEqual([4401, 4401, 4403, undefined])
  await own.restart()
  expect([await status(carol, own), await status(own.token('carol', { iat: now() }), own)]).toEqual([401, 200])
  await expect(own.connect('a', { token: dave })).rejects.toThrow('4403')
  await own.connect('b', { token: dave })
})

test('the previous secret verifies during a rotation, and not after it', async () => {
  const next = 'the-secret-that-follows-the-first-one'
  const own = await ownServer({ env: { YFORK_SECRET: next, YFORK_SECRET_PREVIOUS: SECRET } })
  const both = () => Promise.all([own.token(), signToken({ sub: 'alice' }, next)].map((token) => status(token, own)))
  expect(await both()).toEqual([200, 200])
  await own.restart({ env: { YFORK_SECRET: next } })
  expect(await both()).toEqual([401, 200])
})

test('any origin may call, until --allow-origin names some', async () => {
  const own = await ownServer({ args: ['--allow-origin', 'https://App.example/'] })
  const preflight = async (to, origin) => {
    const headers = { origin, 'access-control-request-method': 'DELETE', 'access-control-request-headers': 'authorization' }
    const answer = await to.fetch('OPTIONS', '/v1/docs/a', { token: null, headers })
    return ['origin', 'methods', 'headers'].map((name) => answer.headers.get(`access-control-allow-${name}`))
  }
  expect(await preflight(server, 'https://other.example')).toEqual(['*', 'DELETE', 'authorization'])
  expect((await preflight(own, 'https://app.example'))[0]).toBe('https://app.example')
  expect((await preflight(own, 'https://other.example'))[0]).toBeNull()
  const admits = async (origin) => (await RawSocket.open(own, '/sync/a', own.token(), { origin })).saved()
  expect(await Promise.all(['https://app.example', own.url, 'https://other.example'].map(admits))).toEqual([true, true, false])
})

test('wrong routes and requests get the usual error body', async () => {
  const code = async (method, path, options = {}) => (await server.request(method, path, options)).body.error.code
  expect(await code('GET', '/v1/nothing')).toBe('not_found')
  expect(await code('PATCH', '/v1/docs')).toBe('method_not_allowed')
  expect(await code('GET', '/sync/notes')).toBe('upgrade_required')
  expect(await code('DELETE', '/v1/docs/a%00b')).toBe('invalid_request')
  expect(await code('POST', '/v1/revocations', { token: admin, body: '{"user":' })).toBe('invalid_json')
  expect(await code('POST', '/v1/revocations', { token: admin, json: { user: 'bob', docs: 'a' } })).toBe('invalid_request')
})
