import { expect, test } from 'vitest'
import type { Client } from '../support/client.ts'
import { SLOW } from '../support/modes.ts'
import { ownServer, useServer } from '../support/server.ts'
import { RawSocket, presence } from '../support/socket.ts'

const server = useServer()
const seenBy = (watcher: Client, other: Client) => watcher.provider.awareness.getStates().get(other.ydoc.clientID)

test('a joiner sees who is there, and a dropped socket leaves at once', async () => {
  const alice = await server.connect('here')
  alice.provider.awareness.setLocalState({ name: 'Alice' })
  await alice.saved()
  const bob = await server.connect('here', { user: 'bob' })
  expect(seenBy(bob, alice)).toEqual({ name: 'Alice' })
  alice.provider.shouldConnect = false
  ;(alice.provider.ws as any).terminate()
  // Clients themselves forget a state only after 30 s.
  await expect.poll(() => seenBy(bob, alice), { timeout: 15_000 }).toBeUndefined()
})

test('a client that reconnects is seen again without moving', async () => {
  const [alice, bob] = await Promise.all([server.connect('back'), server.connect('back', { user: 'bob' })])
  alice.provider.awareness.setLocalState({ name: 'Alice' })
  await expect.poll(() => seenBy(bob, alice)).toBeDefined()
  alice.provider.shouldConnect = false
  ;(alice.provider.ws as any).terminate()
  await expect.poll(() => seenBy(bob, alice)).toBeUndefined()
  alice.provider.connect()
  // The client's own renewal would take 15 s.
  await expect.poll(() => seenBy(bob, alice), { timeout: 10_000 }).toEqual({ name: 'Alice' })
})

test('an id belongs to the socket that announced it', async () => {
  const open = (user) => RawSocket.open(server, '/sync/owned', server.token(user))
  const [alice, bob, watcher] = await Promise.all(['alice', 'bob', 'carol'].map(open))
  await watcher.saved()
  alice.send(presence([1, 5, { name: 'Alice' }]))
  await alice.saved()
  bob.send(presence([1, 5, { name: 'Alice' }]), presence([1, 9, { name: 'Not Alice' }]), presence([1, 10, null]))
  await bob.saved()
  bob.ws.close()
  await bob.closed
  alice.send(presence([1, 4, { name: 'Old' }]), presence([1, 6, { name: 'Moved' }]))
  await expect.poll(() => watcher.presence).toEqual([[1, 5, { name: 'Alice' }], [1, 6, { name: 'Moved' }]])
})

test("a user's new socket takes over from one that is still open", async () => {
  const old = await RawSocket.open(server, '/sync/takeover')
  old.send(presence([1, 1, { at: 'old' }]))
  await old.saved()
  const fresh = await RawSocket.open(server, '/sync/takeover')
  fresh.send(presence([1, 2, { at: 'new' }]))
  await fresh.saved()
  old.ws.close()
  await old.closed
  expect((await server.connect('takeover')).provider.awareness.getStates().get(1)).toEqual({ at: 'new' })
})

test('with 100 stock clients, one cursor move is one message to each of the others', async () => {
  const clients = await Promise.all(Array.from({ length: 100 }, (_, index) => server.connect('crowd', { user: `user-${index}` })))
  const [mover, ...others] = clients
  mover.provider.awareness.setLocalState({ cursor: 'moved-here' })
  await expect.poll(() => others.every((other) => seenBy(other, mover)?.cursor === 'moved-here')).toBe(true)
  // The first round lets every echo reach the server, and the second lets out whatever that caused.
  for (const _ of [1, 2]) await Promise.all(clients.map((client) => client.saved()))
  expect(clients.flatMap((client) => client.received).filter((message) => message.includes('moved-here'))).toHaveLength(99)
  for (const client of clients) client.close()
})

test.runIf(SLOW)('a state that is not renewed is removed for everyone', async () => {
  const [silent, watcher] = await Promise.all([1, 2].map(() => RawSocket.open(server, '/sync/expiry')))
  silent.send(presence([1, 1, {}]))
  await expect.poll(() => watcher.presence, { timeout: 60_000 }).toEqual([[1, 1, {}], [1, 1, null]])
})

test("with --presence-user-field, a state under another user's id reaches nobody", async () => {
  const own = await ownServer({ args: ['--presence-user-field', 'user.id'] })
  const [sender, watcher] = await Promise.all(['7', 'bob'].map((user) => RawSocket.open(own, '/sync/ids', own.token(user))))
  await watcher.saved()
  const states = [{ user: { id: '7' } }, { user: { id: 'bob' } }, { user: { id: 7 } }, { user: { id: ['bob'] } }, { cursor: 1 }]
  sender.send(...states.map((state, index) => presence([index + 1, 1, state])))
  await expect.poll(() => watcher.presence.map(([client]) => client).toSorted()).toEqual([1, 3, 5])
})
