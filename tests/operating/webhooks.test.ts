import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test } from 'vitest'
import { TestCluster } from '../cluster/support'
import { draftedFork, newDoc } from '../forks/support'
import { listenOnFreePort } from '../support/network'
import { ownServer, type ServerOptions, type TestServer } from '../support/server'
import { textOf, type } from '../support/socket'

const secret = (seed: string) => `whsec_${Buffer.from(seed.repeat(32)).toString('base64')}`
const [SECRET, OLD_SECRET] = [secret('n'), secret('o')]

/** A receiver on loopback. It answers with `status`, or never if that is null. */
async function startReceiver() {
  const receiver = {
    status: 204 as number | null,
    headers: {} as Record<string, string>,
    attempts: [] as { headers: any; body: string; status: number | null; at: number }[],
    /** What it has taken, verified by the standardwebhooks library. */
    events: (key = SECRET): any[] =>
      receiver.attempts.filter(({ status }) => status === 204).map(({ body, headers }) => new Webhook(key).verify(body, headers)),
    types: (): string[] => receiver.events().map(({ type }) => type).sort(),
    options: (debounce = '100ms'): ServerOptions => ({
      args: ['--webhook', `http://127.0.0.1:${port}/hook?key=private`, '--webhook-debounce', debounce],
      env: { YFORK_WEBHOOK_SECRET: `${OLD_SECRET} ${SECRET}\n` },
    }),
  }
  const http = createServer(async (request, response) => {
    const { status } = receiver
    receiver.attempts.push({ headers: request.headers, body: await text(request), status, at: Date.now() })
    if (status !== null) response.writeHead(status, receiver.headers).end()
  })
  const port = await listenOnFreePort(http)
  onTestFinished(() => (http.closeAllConnections(), void http.close()))
  return receiver
}

async function setUp(debounce?: string) {
  const receiver = await startReceiver()
  const server = await ownServer(receiver.options(debounce))
  // The first start creates the welcome document.
  await drained(server)
  receiver.attempts.length = 0
  return { receiver, server }
}

const pending = async (server: TestServer) => Number(/^yfork_webhooks_pending (\d+)/m.exec((await server.metrics()))![1])
const drained = (server: TestServer) => expect.poll(() => pending(server)).toBe(0)

test('tells of a change, an accept and a deletion, signed with each secret, and nothing of a draft', async () => {
  const { receiver, server } = await setUp()
  const { fork, doc, loft, eight } = await draftedFork(server, { token: server.token('alice', { act: { sub: 'bot' } }) })
  await fork.post('reject', { suggestions: [eight] })
  await drained(server)
  expect(receiver.events()).toEqual([{ type: 'doc.changed', timestamp: expect.any(String), data: { doc, users: ['alice'] } }])

  await fork.by({ user: 'alice' }).post('accept', { suggestions: [loft] })
  await fork.by({ user: 'alice' }).post('accept', { suggestions: [loft] })
  const [{ id: merge }] = (await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges
  await server.request('DELETE', `/v1/docs/${doc}`)
  await drained(server)
  expect(receiver.types()).toEqual(['doc.changed', 'doc.changed', 'doc.deleted', 'fork.accepted'])
  expect(receiver.events(OLD_SECRET).find(({ type }) => type === 'fork.accepted').data).toEqual({ doc, fork: fork.id, merge, user: 'alice', acceptedBy: 'alice', agent: 'bot', model: null })
  expect(JSON.stringify(receiver.attempts)).not.toMatch(/loft|eight|oars/)
  expect(() => receiver.events(secret('x'))).toThrow('No matching signature')
})

test('doc.changed names everyone who edited, also when it replaces one that was not delivered', async () => {
  const { receiver, server } = await setUp('300ms')
  const [bob, carol, dave] = await Promise.all(['bob', 'carol', 'dave', 'idle'].map((user) => server.connect('notes', { user })))
  receiver.status = 500
  for (const client of [bob, carol]) await (type(client, 'a'), client.saved())
  await expect.poll(() => receiver.attempts.length).toBeGreaterThan(0)
  await (type(dave, 'b'), dave.saved())
  receiver.status = 204
  await expect.poll(() => new Set(receiver.events().flatMap(({ data }) => data.users))).toEqual(new Set(['bob', 'carol', 'dave']))
  await drained(server)
  type(carol, 'c')
  await expect.poll(() => receiver.events().at(-1).data.users).toEqual(['carol'])
})

test('gathers steady typing, and always follows the last change', async () => {
  const { receiver, server } = await setUp('300ms')
  const alice = await server.connect('notes')
  const began = Date.now()
  let lastChange = 0
  while (receiver.attempts.length < 2) {
    lastChange = Date.now()
    type(alice, 'x')
    await alice.saved()
  }
  const periods = (Date.now() - began) / 300
  await drained(server)
  expect(receiver.attempts.length).toBeLessThanOrEqual(periods + 1)
  expect(receiver.attempts.at(-1)!.at).toBeGreaterThan(lastChange)
})

test('delivers across an outage and a kill -9, under the same ids', async () => {
  const { receiver, server } = await setUp()
  receiver.status = 503
  const { fork } = await draftedFork(server)
  await fork.post('accept')
  await server.request('DELETE', `/v1/docs/${await newDoc(server)}`)
  const ids = (status: number) =>
    receiver.attempts.filter((attempt) => attempt.status === status && !attempt.body.includes('doc.changed')).map(({ headers }) => headers['webhook-id'])
  await expect.poll(() => new Set(ids(503)).size).toBe(2)
  const writer = await server.connect('typed-just-before')
  await writer.saved()
  await server.kill()

  receiver.status = 204
  await server.start()
  await drained(server)
  expect(new Set(ids(204))).toEqual(new Set(ids(503)))
  const changed = receiver.events().filter(({ type }) => type === 'doc.changed').map(({ data }) => data.doc)
  expect(changed).toEqual(expect.arrayContaining([fork.doc, 'typed-just-before']))
  expect(server.log).toContain('HTTP 503')
  expect(server.log).not.toMatch(/private|whsec/)
})

test('a receiver that never answers holds up no edit, and its events do not pile up', async () => {
  const { receiver, server } = await setUp('1ms')
  receiver.status = null
  const [alice, bob] = [await server.connect('notes'), await server.connect('notes', { user: 'bob' })]
  while (receiver.attempts.length < 3) {
    type(alice, 'x')
    await alice.saved()
  }
  await expect.poll(() => textOf(bob)).toBe(textOf(alice))
  expect(await pending(server)).toBeLessThanOrEqual(2)
})

test('a cluster sends each event once, and takes over those of a node that has died', async () => {
  const [receiver, { redis, postgres, nodes }] = [await startReceiver(), new TestCluster()]
  onTestFinished(async () => void (await Promise.all([...nodes, redis, postgres].map((part) => part.stop()))))
  await Promise.all([redis.start(), postgres.start()])
  const { args, env } = receiver.options()
  await Promise.all(nodes.map((node) => node.start({ args, env: { ...env, YFORK_REDIS: redis.url, YFORK_POSTGRES: postgres.url } })))
  const createAndDelete = async (node: TestServer) => {
    const doc = await newDoc(node)
    expect((await node.request('DELETE', `/v1/docs/${doc}`)).status).toBe(204)
    return [`doc.changed ${doc}`, `doc.deleted ${doc}`]
  }
  const expected = await Promise.all(nodes.flatMap((node) => Array.from({ length: 10 }, () => createAndDelete(node))))
  await drained(nodes[0])
  const delivered = () => receiver.events().map(({ type, data }) => `${type} ${data.doc}`).filter((event) => !event.endsWith('welcome'))
  expect(delivered().sort()).toEqual(expected.flat().sort())

  receiver.status = 503
  const orphans = await createAndDelete(nodes[2])
  await nodes[2].kill()
  receiver.status = 204
  await drained(nodes[0])
  expect(delivered()).toEqual(expect.arrayContaining(orphans))
})

test('changedSince can include deletions', async () => {
  const { server } = await setUp()
  const [kept, deleted] = [await newDoc(server), await newDoc(server)]
  await server.request('DELETE', `/v1/docs/${deleted}`)
  const list = async (query: string) => (await server.request('GET', `/v1/docs?${query}`)).body.docs
  const since = (await list('')).find(({ name }: any) => name === kept).updatedAt
  expect(await list(`changedSince=${since}`)).toEqual([{ name: kept, updatedAt: since, updatedBy: 'alice' }])
  expect(await list(`changedSince=${since}&includeDeleted=true`)).toContainEqual({ name: deleted, updatedAt: expect.any(String), updatedBy: null, deleted: true })
})

test.each([
  ['http://127.0.0.1:9/', undefined, 'needs YFORK_WEBHOOK_SECRET'],
  ['http://127.0.0.1:9/', 'not-base64!', 'whsec_ and then base64'],
  ['hooks', SECRET, 'http or https URL'],
])('does not start with %s and the secret %s', async (url, key, message) => {
  await expect(ownServer({ args: ['--webhook', url], env: { YFORK_WEBHOOK_SECRET: key } })).rejects.toThrow(message)
})

test('waits as long as Retry-After asks', async () => {
  const { receiver, server } = await setUp()
  Object.assign(receiver, { status: 429, headers: { 'retry-after': '3' } })
  await newDoc(server)
  await expect.poll(() => receiver.attempts.length).toBe(1)
  Object.assign(receiver, { status: 204, headers: {} })
  await drained(server)
  expect(receiver.attempts[1].at - receiver.attempts[0].at).toBeGreaterThan(2900)
})

test('after a 410 it drops that event, and keeps later ones until it is started again', async () => {
  const { receiver, server } = await setUp()
  receiver.status = 410
  await newDoc(server)
  await expect.poll(() => server.log).toContain('a webhook is given up')
  await drained(server)
  const later = await newDoc(server)
  await server.kill()
  receiver.status = 204
  await server.start()
  await drained(server)
  expect([receiver.attempts.length, receiver.events().map(({ data }) => data.doc)]).toEqual([2, [later]])
})
