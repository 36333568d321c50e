// Syncing needs no yrs document, and a quiet document needs no memory. Neither shows to a client.

import { readFileSync } from 'node:fs'
import { setTimeout as pause } from 'node:timers/promises'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { TestFork, draftedFork, readDoc } from '../forks/support.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer, useServer } from '../support/server.ts'
import { RawSocket, textOf, type, typed, update } from '../support/socket.ts'
import { competing } from './costly.ts'

const server = useServer({ args: ['--sleep-after', '20ms', '--unload-after', '20ms'] })
const headers = { 'content-type': 'application/octet-stream' }

test('a quiet document relays presence, takes keys and answers clients as before', async () => {
  const [alice, bob] = await Promise.all([server.connect('quiet'), server.connect('quiet', { user: 'bob' })])
  type(alice, 'one')
  // An answer to step 1 is kept for five seconds, and its document stays awake so long.
  await pause(5200)
  alice.provider.awareness.setLocalState({ name: 'Alice' })
  await expect.poll(() => bob.provider.awareness.getStates().get(alice.ydoc.clientID)).toEqual({ name: 'Alice' })
  await alice.saved()
  for (const [client, word] of [[bob, ' two'], [alice, ' three']] as const) {
    type(client, word)
    await client.saved()
    await pause(100)
  }
  const texts = async () => [alice, bob, await server.connect('quiet')].map((client) => textOf(client))
  expect(await texts()).toEqual(Array(3).fill('one two three'))
  expect([alice.closes, bob.closes]).toEqual([[], []])
})

test('an update that is held outlasts the quiet', async () => {
  const [socket, ydoc] = [await RawSocket.open(server, '/sync/held'), new Y.Doc()]
  const [first, second] = [typed('one ', ydoc), typed('two', ydoc)]
  socket.send(update(second))
  await pause(200)
  socket.send(update(first))
  await socket.saved()
  expect(textOf(await server.connect('held'))).toBe('one two')
})

test('a fork opens and is accepted after the yrs document of an earlier one was dropped', async () => {
  const { fork, doc } = await draftedFork(server)
  const alice = await server.connect(doc)
  alice.ydoc.getMap('files').set('padding', new Uint8Array(20_000))
  expect((await fork.post('accept')).status).toBe(200)
  await pause(200)
  const next = await TestFork.open(server, doc)
  await next.suggest([{ type: 'update', id: (await next.ids())[2], block: '<p>The ferry leaves at nine.</p>' }])
  expect((await next.post('accept')).status).toBe(200)
  expect(await readDoc(server, doc)).toMatch(/loft.*nine/s)
  await expect.poll(() => alice.ydoc.getXmlFragment('default').toString()).toMatch(/loft.*nine/s)
})

test('keys are saved while a fork waits for its yrs document, and the fork then has them', async () => {
  await server.request('PUT', '/v1/docs/slow', { body: '<p>Before</p>', headers: { 'content-type': 'text/html' } })
  const alice = await server.connect('slow', { user: 'alice' })
  const text = (alice.ydoc.getXmlFragment('default').get(0) as Y.XmlElement).get(0) as Y.XmlText
  // She would take as long over these items as yrs does.
  alice.close()
  await server.request('POST', '/v1/docs/slow/updates', { body: Buffer.from(competing(4500)), headers })
  const [socket, order] = [await RawSocket.open(server, '/sync/slow'), [] as string[]]
  const opening = TestFork.open(server, 'slow', { fragment: 'default' }).finally(() => order.push('fork'))
  alice.ydoc.on('update', (key: Uint8Array) => socket.send(update(key)))
  for (const key of ' and meanwhile') {
    text.insert(text.length, key)
    await socket.saved()
  }
  order.push('keys')
  const blocks = await (await opening).blocks()
  expect([order, JSON.stringify(blocks)]).toEqual([['keys', 'fork'], expect.stringContaining('Before and meanwhile')])
})

test.runIf(process.platform === 'linux' && !ON_CLUSTER)('several large uploads at once take a bounded memory', async () => {
  const [own, ydoc] = [await ownServer(), new Y.Doc()]
  ydoc.getArray('cells').push(Array.from({ length: 250_000 }, () => new Y.Map()))
  const body = Buffer.from(Y.encodeStateAsUpdate(ydoc))
  const created = await Promise.all([1, 2, 3, 4, 5, 6].map((doc) => own.request('PUT', `/v1/docs/${doc}`, { body, headers })))
  expect(created.map(({ status }) => status)).toEqual(Array(6).fill(201))
  const peakKibibytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${own.process.pid}/status`, 'utf8'))![1])
  expect(peakKibibytes).toBeLessThan(450 << 10)
})
