// A client that reconnects sees everyone, and is seen, with nobody moving.

import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { describe, expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import type { Awareness } from 'y-protocols/awareness'
import * as Y from 'yjs'
import { type TestServer, ownServer } from '../support/server.ts'

interface Person {
  awareness: Awareness
  socket: () => WebSocket
}

const protocols: Record<string, (server: TestServer, user: string) => Person> = {
  'y-websocket'(server, user) {
    const { provider } = server.open('/sync/room', { user })
    return { awareness: provider.awareness, socket: () => provider.ws as any }
  },
  Hocuspocus(server, user) {
    const socket = new HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket, delay: 50, minDelay: 50 })
    const provider = new HocuspocusProvider({ websocketProvider: socket, name: 'room', token: server.token(user), document: new Y.Doc() })
    provider.attach()
    onTestFinished(() => [provider, socket].forEach((part) => part.destroy()))
    return { awareness: provider.awareness!, socket: () => socket.webSocket as any }
  },
}

const sees = (one: Person, other: Person): boolean => one.awareness.getStates().get(other.awareness.clientID)?.here === true

describe.each(Object.entries(protocols))('%s', (_, connect) => {
  async function meet(aliceIsSeen = true) {
    const server = await ownServer()
    const [alice, bob] = [connect(server, 'alice'), connect(server, 'bob')]
    // Clients renew their own state every 15 s, which would hide the fault.
    for (const { awareness } of [alice, bob]) clearInterval(awareness._checkInterval)
    alice.awareness.setLocalState(aliceIsSeen ? { here: true } : null)
    bob.awareness.setLocalState({ here: true })
    const together = () => expect.poll(() => [sees(alice, bob), sees(bob, alice)], { timeout: 10_000 }).toEqual([true, aliceIsSeen])
    await together()
    const parted = () => new Promise((resolve) => alice.awareness.once('change', resolve))
    return { server, alice, bob, together, parted }
  }

  test.each([
    ['after its socket broke', true],
    ['that shows no state of its own', false],
  ])('a client that returns %s', async (_, aliceIsSeen) => {
    const { alice, together, parted } = await meet(aliceIsSeen)
    for (const _ of [1, 2]) {
      alice.socket().terminate()
      await parted()
      await together()
    }
  })

  test('a client that returns before the server has noticed its absence', async () => {
    const { alice, together, parted } = await meet()
    const [old, hasParted] = [alice.socket(), parted()]
    old.pause()
    old.close = () => {}
    onTestFinished(() => old.terminate())
    old.emit('close', 1006, Buffer.alloc(0))
    await hasParted
    await together()
  })

  test('clients that return to a restarted server', async () => {
    const { server, together, parted } = await meet()
    await server.request('GET', '/v1/docs/room?format=yjs')
    await Promise.all([parted(), server.restart()])
    await together()
  })
})
