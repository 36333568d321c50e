import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { ownServer, useServer } from '../support/server.ts'
import { RawSocket, textOf, type, typed } from '../support/socket.ts'

const server = useServer()
const inSeconds = (seconds: number) => Date.now() / 1000 + seconds

function openSocket(to = server) {
  const closes: number[] = []
  const onClose = ({ event }) => event.code !== 1000 && closes.push(event.code)
  const socket = new HocuspocusProviderWebsocket({ url: `${to.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket, delay: 50, minDelay: 50, onClose })
  onTestFinished(() => socket.destroy())
  return Object.assign(socket, { closes })
}

function attach(name: string, { socket = openSocket(), ...options }: any = {}) {
  const [ydoc, denials, stateless] = [new Y.Doc(), [] as string[], [] as string[]]
  const provider = new HocuspocusProvider({
    websocketProvider: socket,
    name,
    document: ydoc,
    token: server.token(),
    onAuthenticationFailed: ({ reason }) => denials.push(reason),
    onStateless: ({ payload }) => stateless.push(payload),
    ...options,
  })
  provider.attach()
  onTestFinished(() => provider.destroy())
  return { provider, ydoc, socket, denials, stateless }
}

async function connect(name: string, options?: any) {
  const client = attach(name, options)
  await expect.poll(() => client.provider.synced && !client.provider.hasUnsyncedChanges).toBe(true)
  return client
}

test('a large document opens from its log, while it loads and afterwards, and takes edits', async () => {
  const [own, long] = [await ownServer(), 'word '.repeat(300_000)]
  const open = () => connect('large', { socket: openSocket(own), token: own.token() })
  await own.request('PUT', '/v1/docs/large', { body: Buffer.from(typed(long)), headers: { 'content-type': 'application/octet-stream' } })
  await own.restart()
  const [alice, bob] = [await open(), await open()]
  type(bob, 'end')
  await expect.poll(() => textOf(alice) === `${long}end` && !bob.provider.hasUnsyncedChanges).toBe(true)
})

test('both protocols share a document and its presence', async () => {
  const [alice, bob] = await Promise.all([connect('team/shared'), server.connect('team/shared', { user: 'bob' })])
  type(alice, 'from Hocuspocus')
  alice.provider.setAwarenessField('name', 'Alice')
  await expect.poll(() => textOf(bob)).toBe('from Hocuspocus')
  type(bob, ' and back'.repeat(5000))
  bob.provider.awareness.setLocalState({ name: 'Bob' })
  await expect.poll(() => textOf(alice) === textOf(bob)).toBe(true)
  await expect.poll(() => alice.provider.awareness!.getStates().get(bob.ydoc.clientID)).toEqual({ name: 'Bob' })
  expect(bob.provider.awareness.getStates().get(alice.ydoc.clientID)).toEqual({ name: 'Alice' })
  expect(alice.provider.authorizedScope).toBe('read-write')
})

test('one socket carries many documents, each with its own token and fate', async () => {
  const socket = openSocket()
  const token = server.token('alice', { docs: { 'many/*': 'write', 'many/secret': 'none' } })
  const [a, b] = await Promise.all(['many/a', 'many/b'].map((name) => connect(name, { socket, token })))
  const secret = attach('many/secret', { socket, token })
  await expect.poll(() => secret.denials).toEqual([expect.stringContaining('needs read access')])
  await server.request('DELETE', '/v1/docs/many%2Fb')
  await expect.poll(() => b.denials).toEqual(['the document was deleted'])
  type(await server.connect('many/a'), 'only in a')
  await expect.poll(() => textOf(a)).toBe('only in a')
  expect([textOf(b), secret.provider.synced, socket.closes]).toEqual(['', false, []])
})

test('two sessions of one document share a socket', async () => {
  const socket = openSocket()
  const [first, second] = await Promise.all([1, 2].map(() => connect('sessions', { socket, sessionAwareness: true })))
  type(first, 'twice')
  first.provider.setAwarenessField('name', 'First')
  await expect.poll(() => [textOf(second), second.provider.awareness!.getStates().size]).toEqual(['twice', 2])
  first.provider.destroy()
  await expect.poll(() => second.provider.awareness!.getStates().size).toBe(1)
})

test('a reader has the readonly scope, and neither its edits nor its stateless messages reach anyone', async () => {
  const bob = await connect('readonly', { token: server.token('bob', { docs: { '*': 'suggest' } }) })
  const alice = await connect('readonly')
  type(bob, 'refused')
  bob.provider.sendStateless('after the edit')
  bob.provider.setAwarenessField('last', true)
  await expect.poll(() => alice.provider.awareness!.getStates().get(bob.ydoc.clientID)?.last).toBe(true)
  expect(alice.stateless).toEqual([])
  expect([bob.provider.authorizedScope, bob.provider.hasUnsyncedChanges]).toEqual(['readonly', true])
  expect(textOf(await connect('readonly'))).toBe('')
})

test("stateless messages go to the document's other clients only", async () => {
  const [alice, bob, elsewhere] = await Promise.all(['talk', 'talk', 'quiet'].map((name) => connect(name)))
  alice.provider.sendStateless('ping é')
  await expect.poll(() => bob.stateless).toEqual(['ping é'])
  bob.provider.sendStateless('pong')
  await expect.poll(() => alice.stateless).toEqual(['pong'])
  expect(elsewhere.stateless).toEqual([])
})

test('an acknowledged edit survives kill -9, and the provider comes back', async () => {
  const own = await ownServer()
  const [alice, bob] = await Promise.all([1, 2].map(() => connect('acked', { socket: openSocket(own) })))
  type(alice, 'on disk')
  await expect.poll(() => alice.provider.hasUnsyncedChanges, { interval: 1 }).toBe(false)
  alice.socket.disconnect()
  bob.socket.disconnect()
  await own.restart()
  expect(textOf(await own.connect('acked'))).toBe('on disk')
  type(bob, '!')
  await bob.socket.connect()
  await expect.poll(async () => textOf(await own.connect('acked'))).toContain('!')
})

test('a token is refreshed before it expires, on the same socket', async () => {
  const expiries: number[] = []
  const token = async () => server.token('alice', { exp: expiries[expiries.push(inSeconds(expiries.length ? 3600 : 4)) - 1] })
  const alice = await connect('refresh', { token })
  await expect.poll(() => inSeconds(-0.5) > expiries[0]).toBe(true)
  type(alice, 'still here')
  await expect.poll(() => alice.provider.hasUnsyncedChanges).toBe(false)
  expect([expiries.length, alice.socket.closes]).toEqual([2, []])
})

test('a token that is not refreshed ends the socket', async () => {
  const alice = await connect('expiry', { token: server.token('alice', { exp: inSeconds(3) }) })
  await expect.poll(() => alice.denials[0]).toContain('expired')
  expect(alice.socket.closes[0]).toBe(4001)
})

test('a revocation ends one document of a socket, or all of it', async () => {
  const [socket, token] = [openSocket(), server.token('leaver')]
  const [a, b] = await Promise.all(['revoked/a', 'revoked/b'].map((name) => connect(name, { socket, token })))
  const revoke = (json) => server.request('POST', '/v1/revocations', { token: server.token('root', { admin: true }), json })
  await revoke({ user: 'leaver', doc: 'revoked/a' })
  await expect.poll(() => a.denials).toEqual(['the token was revoked for this document'])
  type(await server.connect('revoked/a'), 'unseen')
  type(await server.connect('revoked/b'), 'seen')
  await expect.poll(() => textOf(b)).toBe('seen')
  await revoke({ user: 'leaver' })
  await expect.poll(() => socket.closes[0]).toBe(4401)
  expect(textOf(a)).toBe('')
})

test('a socket gets little time and room before its token, and only so many documents', async () => {
  const own = await ownServer({ args: ['--auth-timeout', '2s', '--max-socket-documents', '1'] })
  const [silent, eager] = await Promise.all([1, 2].map(() => RawSocket.open(own, '/hocuspocus', null)))
  eager.send(new Uint8Array(1 << 20))
  expect(await eager.closed).toEqual({ code: 4401, reason: expect.stringContaining('before a large message') })
  const socket = openSocket(own)
  await connect('first', { socket })
  const second = attach('second', { socket })
  await expect.poll(() => second.denials).toEqual([expect.stringContaining('--max-socket-documents')])
  expect(await silent.closed).toEqual({ code: 4401, reason: expect.stringContaining('--auth-timeout') })
})
