// The node that first uses a document is its home, for as long as a client stays.

import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { TestFork, add, errorOf, marked, newDoc, readDoc, unfinished, update } from '../forks/support.ts'
import { RawSocket, textOf, type, typed, update as updateMessage } from '../support/socket.ts'
import { useCluster } from './support.ts'

const { nodes } = useCluster()
const [one, two, three] = nodes
const on = (node, { doc, id }: TestFork) => new TestFork(node, doc, id)

test('clients of three nodes and both protocols edit one document', async () => {
  const [alice, bob] = [await one.connect('shared'), await two.connect('shared', { user: 'bob' })]
  const socket = new HocuspocusProviderWebsocket({ url: `${three.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket })
  const provider = new HocuspocusProvider({ websocketProvider: socket, name: 'shared', token: three.token('carol') })
  onTestFinished(() => [provider, socket].forEach((part) => part.destroy()))
  provider.attach()
  const clients = [alice, bob, { ydoc: provider.document }]
  clients.forEach((client, index) => type(client, `${index}`.repeat(index === 1 ? 3_000_000 : 5)))
  await expect.poll(() => clients.map((client) => textOf(client).length)).toEqual([3_000_010, 3_000_010, 3_000_010])
  await expect.poll(() => provider.hasUnsyncedChanges).toBe(false)
  expect(textOf(await three.connect('shared')) === textOf(alice)).toBe(true)
  for (const client of [alice, bob]) expect(client.closes).toEqual([])
})

test('a write acknowledged on one node is read at once on the others', async () => {
  const doc = await newDoc(one)
  for (const [index, node] of nodes.entries()) {
    const writer = await node.connect(doc)
    ;(writer.ydoc.getXmlFragment('default').get(0) as any).get(0).insert(0, `mark${index} `)
    await writer.saved()
    for (const other of nodes) expect(await readDoc(other, doc)).toContain(`mark${index}`)
  }
})

test('a cursor shows on every node, and leaves on every node', async () => {
  const watchers = [await one.connect('cursors'), await two.connect('cursors'), await three.connect('cursors')]
  const bob = await two.connect('cursors', { user: 'bob' })
  const seen = () => watchers.map(({ provider }) => provider.awareness.getStates().has(bob.ydoc.clientID))
  bob.provider.awareness.setLocalState({ name: 'Bob' })
  await expect.poll(seen).toEqual([true, true, true])
  bob.provider.shouldConnect = false
  ;(bob.provider.ws as any).terminate()
  await expect.poll(seen, { timeout: 15_000 }).toEqual([false, false, false])
})

test('operations streamed to one node appear for the owner on another, who can stop them', async () => {
  const fork = await TestFork.open(three, await newDoc(three))
  const [, shed] = await fork.ids()
  const teammate = await two.connect(fork.doc, { user: 'bob' })
  const viewer = await two.open(`/v1/forks/${fork.id}/sync`).synced()
  const events = (await two.fetch('GET', '/v1/events')).body!.pipeThrough(new TextDecoderStream())
  const call = on(one, fork).stream(unfinished(update(shed, '<p>The oars are in the loft above ')))
  await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('loft')
  for await (const text of events) if (text.includes('loft')) break
  expect((await on(two, fork).post('stop')).body.run.outcome).toBe('stopped')
  expect((await call.answer).status).toBe(200)
  expect(teammate.hasReceived('loft')).toBe(false)
})

test('an accept sent to all nodes at once applies once', async () => {
  const fork = await TestFork.open(one, await newDoc(one))
  const suggestions = await fork.suggest([add((await fork.ids())[0], '<p>Only once</p>')])
  const answers = await Promise.all(nodes.map((node) => on(node, fork).post('accept', { suggestions })))
  expect(answers.map(({ status, body }) => [status, body.update])).toEqual(nodes.map(() => [200, answers[0].body.update]))
  expect((await readDoc(two, fork.doc)).match(/Only once/g)).toHaveLength(1)
})

test('one Idempotency-Key sent to all nodes at once makes one fork', async () => {
  const doc = await newDoc(one)
  const headers = { 'idempotency-key': 'same' }
  const answers = await Promise.all(nodes.map((node) => node.request('POST', `/v1/docs/${doc}/forks`, { headers })))
  const { forks } = (await two.request('GET', `/v1/docs/${doc}/forks`)).body
  expect(answers.map(({ body }) => [body.id])).toEqual(nodes.map(() => forks.map(({ id }) => id)))
})

test('a revocation holds on every node by the time it is answered', async () => {
  const token = one.token('leaver')
  const sockets = await Promise.all(nodes.map((node) => node.connect('revoked', { token })))
  await one.request('POST', '/v1/revocations', { token: one.token('root', { admin: true }), json: { user: 'leaver' } })
  for (const node of nodes) expect(errorOf(await node.request('GET', '/v1/docs', { token }))).toEqual([401, 'unauthorized'])
  await expect.poll(() => sockets.map(({ closes }) => closes[0]?.code)).toEqual([4401, 4401, 4401])
})

test("a home's refusals reach the other nodes' clients, and harm no other document", async () => {
  await Promise.all([one.connect('doomed'), one.connect('spared')])
  const [doomed, spared, bad] = await Promise.all([two.connect('doomed'), two.connect('spared'), RawSocket.open(two, '/sync/spared')])
  bad.send(updateMessage(typed('cut short').subarray(0, 9)))
  expect((await bad.closed).code).toBe(4400)
  expect((await three.request('DELETE', '/v1/docs/doomed')).status).toBe(204)
  await expect.poll(() => doomed.closes[0]?.code).toBe(4404)
  await spared.saved()
  expect(spared.closes).toEqual([])
})
