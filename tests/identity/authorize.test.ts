import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { errorOf, newDoc, TestFork } from '../forks/support.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { listenOnFreePort } from '../support/network.ts'
import { ownServer } from '../support/server.ts'
import { textOf, type } from '../support/socket.ts'

const SECRET = `whsec_${btoa('only these tests sign with this')}`

/** A server, and an app that knows Bob's access to each document. */
async function start(cache = '1m') {
  const app = { access: new Map<string, string>(), asked: [] as any[], failure: undefined as undefined | [number, string] }
  const http = createServer(async (request, response) => {
    const question: any = new Webhook(SECRET).verify(await text(request), request.headers as Record<string, string>)
    app.asked.push(question)
    const [status, body] = app.failure ?? [200, JSON.stringify({ access: app.access.get(question.doc) ?? 'none' })]
    response.writeHead(status).end(body)
  })
  onTestFinished(() => void http.close().closeAllConnections())
  const args = ['--authorize-url', `http://127.0.0.1:${await listenOnFreePort(http)}`, '--authorize-cache', cache]
  const server = await ownServer({ args, env: { YFORK_WEBHOOK_SECRET: SECRET } })
  return { app, server, bob: { token: server.token('bob', { docs: undefined, team: 'blue' }) } }
}

test.skipIf(ON_CLUSTER)('the app decides for a token with no docs claim, once for many requests', async () => {
  const { app, server, bob } = await start()
  app.access.set('welcome', 'read')
  const reads = await Promise.all(Array.from({ length: 20 }, () => server.request('GET', '/v1/docs/welcome', bob)))
  expect(new Set(reads.map(({ status }) => status))).toEqual(new Set([200]))
  expect(errorOf(await server.request('DELETE', '/v1/docs/welcome', bob))).toEqual([403, 'forbidden'])
  expect((await server.request('GET', '/v1/docs/welcome', { token: server.token('bob', { docs: {} }) })).status).toBe(403)
  expect(app.asked).toEqual([{ user: 'bob', doc: 'welcome', claims: expect.objectContaining({ sub: 'bob', team: 'blue' }) }])

  await server.request('POST', '/v1/revocations', { json: { user: 'bob', doc: 'welcome' }, token: server.token('ops', { admin: true }) })
  expect((await server.request('GET', '/v1/docs/welcome', bob)).status).toBe(403)
})

test('an agent gets no more than suggest, whatever the app says', async () => {
  const { app, server } = await start()
  app.access.set('welcome', 'write')
  const token = server.token('bob', { docs: undefined, act: { sub: 'bot' } })
  await TestFork.open(server, 'welcome', {}, { token })
  expect((await server.request('DELETE', '/v1/docs/welcome', { token })).status).toBe(403)
})

test('open sockets follow the app: a writer becomes a reader, and then is shut out', async () => {
  const { app, server, bob } = await start('200ms')
  app.access.set('plan', 'write')
  const [alice, socket] = [await server.connect('plan'), await server.connect('plan', bob)]
  type(socket, 'early')
  await socket.saved()
  app.access.set('plan', 'read')
  await expect.poll(() => socket.closes[0]?.code).toBe(4001)
  type(socket, ' late')
  await socket.saved()
  await alice.saved()
  expect(textOf(alice)).toBe('early')
  app.access.delete('plan')
  await expect.poll(() => socket.closes.at(-1)?.code).toBe(4403)
})

test('a recheck applies a new answer at once, keeps the token, and leaves other sockets open', async () => {
  const { app, server, bob } = await start()
  app.access.set('team/a', 'write').set('team/b', 'write')
  const [lost, kept] = [await server.connect('team/a', bob), await server.connect('team/b', bob)]
  app.access.delete('team/a')
  const recheck = (as: object) => server.request('POST', '/v1/rechecks', { json: { user: 'bob', doc: 'team/*' }, ...as })
  expect([(await recheck(bob)).status, (await recheck({ token: server.token('ops', { admin: true }) })).status]).toEqual([403, 204])
  expect((await server.request('GET', '/v1/docs/team%2Fa', bob)).status).toBe(403)
  await expect.poll(() => lost.closes[0]?.code).toBe(4403)
  await kept.saved()
  expect(kept.closes).toEqual([])
})

test('lists of documents and forks, and event streams, follow the app', async () => {
  const { app, server, bob } = await start('200ms')
  const docs = await Promise.all(Array.from({ length: 130 }, () => newDoc(server, '<p>x</p>')))
  const allowed = docs.toSorted().filter((_, index) => index % 60 === 0)
  for (const doc of allowed) app.access.set(doc, 'suggest')
  const list = async (query: string) => (await server.request('GET', `/v1/docs?limit=2${query}`, bob)).body
  const first = await list('')
  const second = await list(`&after=${first.next}`)
  expect([...first.docs, ...second.docs].map(({ name }) => name)).toEqual(allowed)
  expect([first.next, second.next]).toEqual([allowed[1], null])

  const [lost, kept] = [await TestFork.open(server, allowed[0], {}, bob), await TestFork.open(server, allowed[1], {}, bob)]
  const events = (await server.fetch('GET', `/v1/events?doc=${lost.doc}`, bob)).text()
  app.access.delete(lost.doc)
  await events
  await expect.poll(async () => (await server.request('GET', '/v1/forks', bob)).body.forks.map(({ id }: any) => id)).toEqual([kept.id])
  await expect.poll(async () => (await lost.request('GET')).status).toBe(403)
})

test.each([
  [500, ''],
  [404, '{"access": "write"}'],
  [200, '{"access": "owner"}'],
])('an answer of %i %s refuses with codes that clients retry, and they get in when the app is back', async (status, body) => {
  const { app, server, bob } = await start()
  app.access.set('welcome', 'write')
  app.failure = [status, body]
  expect(errorOf(await server.request('GET', '/v1/docs/welcome', bob))).toEqual([503, 'authorize_unavailable'])
  expect(errorOf(await server.request('GET', '/v1/docs', bob))).toEqual([503, 'authorize_unavailable'])
  const plain = server.open('/sync/welcome', bob)
  const closes: number[] = []
  const onClose = ({ event }: any) => void closes.push(event.code)
  const websocketProvider = new HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket, delay: 50, minDelay: 50, onClose })
  const hocuspocus = new HocuspocusProvider({ websocketProvider, name: 'welcome', document: new Y.Doc(), ...bob })
  onTestFinished(() => (hocuspocus.destroy(), websocketProvider.destroy()))
  hocuspocus.attach()
  await expect.poll(() => [plain.closes[0]?.code, closes[0]]).toEqual([1013, 1013])
  app.failure = undefined
  await plain.synced()
  await expect.poll(() => hocuspocus.synced).toBe(true)
})
