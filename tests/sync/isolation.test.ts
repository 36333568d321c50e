// One document delays no other. These tests compare the order of events, or two costs, and never read a clock.

import { availableParallelism } from 'node:os'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { ON_CLUSTER } from '../support/modes.ts'
import { type TestServer, ownServer } from '../support/server.ts'
import { RawSocket, edited, step1, textOf, type, typed, update } from '../support/socket.ts'
import { competing, cpuTicksOf, createForked } from './costly.ts'

const names = (count: number) => Array.from({ length: count }, (_, index) => `costly-${index}`)

/** Has a key in another document saved, and asks `/readyz`, several times over. */
async function useAnother(server: TestServer): Promise<void> {
  const typist = await server.connect('other')
  for (const key of 'typed') {
    type(typist, key)
    await typist.saved()
    expect((await server.request('GET', '/readyz')).status).toBe(200)
  }
}

/** Sends message 102 on each socket, and gives a way to count the answers. */
function countSaved(sockets: RawSocket[]): () => number {
  let count = 0
  for (const socket of sockets) void socket.saved().then((isSaved) => (count += Number(isSaved)))
  return () => count
}

test('short updates that take seconds hold up no other document, even with more of them than cores', async () => {
  const server = await ownServer()
  const docs = names(availableParallelism() * 4)
  await Promise.all(docs.map((doc) => createForked(server, doc)))
  const sockets = await Promise.all(docs.map((doc) => RawSocket.open(server, `/sync/${doc}`)))
  await Promise.all(sockets.map((socket) => socket.saved()))
  for (const socket of sockets) socket.send(update(competing(4500)))
  const applied = countSaved(sockets)
  await useAnother(server)
  expect(applied()).toBe(0)
})

test.skipIf(ON_CLUSTER)('documents that take seconds to load hold up no other, nor /readyz', async () => {
  const server = await ownServer()
  await Promise.all(names(10).map((doc) => createForked(server, doc, competing(2500))))
  await server.restart()
  const loaded = countSaved(await Promise.all(names(10).map((doc) => RawSocket.open(server, `/sync/${doc}`))))
  await useAnother(server)
  expect(loaded()).toBe(0)
})

test.runIf(process.platform === 'linux' && !ON_CLUSTER)('a paste and a replace-all load as cheaply as their result', async () => {
  const [server, ydoc, places] = [await ownServer(), new Y.Doc(), 20_000]
  const paste = typed(`cat${' '.repeat(197)}`.repeat(places), ydoc)
  const delta = Array.from({ length: places }, () => [{ delete: 3 }, { insert: 'dog' }, { retain: 197 }]).flat()
  const logs = { edited: [paste, edited((doc) => doc.getText('t').applyDelta(delta), ydoc)], result: [Y.encodeStateAsUpdate(ydoc)] }
  for (const [doc, log] of Object.entries(logs)) {
    await createForked(server, doc)
    const socket = await RawSocket.open(server, `/sync/${doc}`)
    socket.send(...log.map(update))
    await socket.saved()
  }
  await server.restart()
  const costOfLoading = (doc: string) => cpuTicksOf(server, async () => (await RawSocket.open(server, `/sync/${doc}`)).saved())
  expect(await costOfLoading('edited')).toBeLessThan(3 * (await costOfLoading('result')) + 10)
  expect(textOf(await server.connect('edited')) === textOf({ ydoc })).toBe(true)
})

test('nearly empty state vectors share the answer for an empty one', async () => {
  const server = await ownServer()
  const alice = await server.connect('asked')
  type(alice, 'x'.repeat(200_000))
  await alice.saved()
  const reader = await RawSocket.open(server, '/sync/asked', server.token('bob', { docs: { '*': 'read' } }))
  const having = (clock: number) => step1(Y.encodeStateVector(new Map([[alice.ydoc.clientID, clock]])))
  reader.send(step1(), having(1), having(2), having(199_990))
  const sizes = () => reader.received.filter(([kind, step]) => kind === 0 && step === 1).map(({ length }) => length)
  await expect.poll(() => sizes().length).toBe(4)
  expect(sizes().slice(1, 3)).toEqual([sizes()[0], sizes()[0]])
  expect(sizes()[3]).toBeLessThan(100)
})
