// The node that first uses a document is its home, for as long as a client stays.

import { beforeEach, expect, test } from 'vitest'
import { TestFork, newDoc, unfinished, update } from '../forks/support.ts'
import { SLOW } from '../support/modes.ts'
import { RawSocket, textOf, type, typed, update as updateMessage } from '../support/socket.ts'
import { savedAtLast, useCluster } from './support.ts'

const cluster = useCluster()
const [one, two, three] = cluster.nodes
beforeEach(() => cluster.ready())

/** A call of `/operations` that has begun to write and never ends. */
async function stuckRun(home, writer) {
  const fork = await TestFork.open(home, await newDoc(home))
  const call = new TestFork(writer, fork.doc, fork.id).stream(unfinished(update((await fork.ids())[1], '<p>The oars are ')))
  await fork.until({ status: 'writing' })
  return { fork: new TestFork(three, fork.doc, fork.id), call }
}

test('when a node dies, its documents, cursors and runs are taken care of', async () => {
  const [hosted, written] = [await stuckRun(one, two), await stuckRun(two, one)]
  const [alice, bob, carol] = [await one.connect('dies'), await two.connect('dies'), await three.connect('dies')]
  const [stays, guest] = [await two.connect('stays'), await one.connect('stays', { user: 'guest' })]
  guest.provider.awareness.setLocalState({ name: 'Guest' })
  type(alice, 'saved ')
  await Promise.all([alice.saved(), guest.saved()])
  for (const { provider } of [alice, guest]) provider.shouldConnect = false

  const killedAt = performance.now()
  await one.kill()
  type(bob, 'after')
  await expect.poll(() => textOf(carol)).toBe(textOf(bob))
  const pause = performance.now() - killedAt
  console.info(`Editing resumed after ${Math.round(pause)} ms`)
  // Only a quiet machine can be held to a time.
  if (SLOW) expect(pause).toBeLessThan(5000)

  expect(textOf(await three.connect('dies'))).toContain('saved ')
  await expect.poll(() => stays.provider.awareness.getStates().size).toBe(1)
  expect(stays.closes).toEqual([])
  for (const { fork } of [hosted, written]) await fork.until({ run: { outcome: 'failed' }, suggestions: [] })
  await hosted.call.answer
  await one.start()
})

test('a home that was frozen cannot write or acknowledge', async () => {
  const socket = await RawSocket.open(one, '/sync/frozen')
  socket.send(updateMessage(typed('old')))
  await socket.saved()
  one.process.kill('SIGSTOP')
  try {
    socket.send(updateMessage(typed('from the past')))
    const acknowledged = socket.saved()
    await expect.poll(async () => (await two.request('DELETE', '/v1/docs/frozen')).status).toBe(204)
    await two.request('PUT', '/v1/docs/frozen', { body: typed('new'), headers: { 'content-type': 'application/octet-stream' } })
    one.process.kill('SIGCONT')
    expect(await acknowledged).toBe(false)
  } finally {
    one.process.kill('SIGCONT')
  }
  await cluster.ready()
  await two.restart()
  expect(textOf(await one.connect('frozen'))).toBe('new')
})

test('when Redis hands out a lease twice, the store still has one writer', async () => {
  const first = await RawSocket.open(one, '/sync/twice')
  await first.saved()
  await cluster.redis.cli('hdel', 'yfork:leases', 'doc twice')
  const second = await two.connect('twice')
  first.send(updateMessage(typed('fenced')))
  expect(await first.saved()).toBe(false)
  type(second, 'written')
  await savedAtLast(second)
  for (const node of cluster.nodes) expect(textOf(await node.connect('twice'))).toBe('written')
})

test('lost mail makes clients sync again', async () => {
  const [alice, bob] = [await one.connect('gap'), await two.connect('gap')]
  // Each node's reader takes the first batch that arrives; those behind it wait in the list, and are dropped.
  two.process.kill('SIGSTOP')
  try {
    for (let key = 0; key < 5; key++) {
      type(alice, `${key}`)
      await savedAtLast(alice)
    }
    await cluster.redis.cli('del', ...(await cluster.redis.cli('keys', 'yfork:mail:*')).split('\n'))
  } finally {
    two.process.kill('SIGCONT')
  }
  type(alice, '!')
  await expect.poll(() => textOf(bob)).toBe('01234!')
  expect(bob.closes.length).toBeGreaterThan(0)
})

test('mail that cannot be read ends no membership', async () => {
  const [alice, bob] = [await one.connect('garbage'), await two.connect('garbage')]
  const members = async () => (await cluster.redis.cli('zrange', 'yfork:nodes', '0', '-1')).split('\n').sort()
  const before = await members()
  for (const node of before) await cluster.redis.cli('rpush', `yfork:mail:${node}`, 'not a batch')
  await expect.poll(() => cluster.nodes.map((node) => node.log.includes('skipped mail'))).toEqual([true, true, true])
  type(alice, 'still here')
  await expect.poll(() => textOf(bob)).toBe('still here')
  expect([await members(), bob.closes]).toEqual([before, []])
})

test('more mail than one window holds arrives in both directions', async () => {
  const [alice, bob] = [await one.connect('window'), await two.connect('window')]
  for (let round = 1; round <= 10; round++) {
    for (const client of [alice, bob]) type(client, 'x'.repeat(2_000_000))
    await expect.poll(() => [textOf(alice).length, textOf(bob).length]).toEqual([round * 4_000_000, round * 4_000_000])
  }
  expect(bob.closes).toEqual([])
})

test('without Redis a node is not ready and refuses writes, and it recovers by itself', async () => {
  const [alice, bob] = [await one.connect('outage'), await two.connect('outage')]
  await cluster.redis.kill()
  await expect.poll(async () => (await one.request('GET', '/readyz')).status).toBe(503)
  type(alice, 'meanwhile')
  expect((await three.request('DELETE', '/v1/docs/outage')).body.error.code).toBe('cluster_unavailable')
  await cluster.redis.start()
  await expect.poll(() => textOf(bob)).toBe('meanwhile')
})

test('a rolling restart loses no edit, and fails no request to the other nodes', async () => {
  const clients = [await one.connect('rolling'), await two.connect('rolling'), await three.connect('rolling')]
  const typist = setInterval(() => clients.forEach((client) => type(client, 'x')), 20)
  const post = (node, key: string) => node.request('POST', '/v1/docs/rolling/updates', { body: typed(key), headers: { 'content-type': 'application/octet-stream' } })
  let posted = 0
  try {
    for (const node of cluster.nodes) {
      let restarted = false
      const restart = node.kill('SIGTERM').then(async (code) => [code, await node.start()][0]).finally(() => (restarted = true))
      while (!restarted) {
        const answers = await Promise.all(cluster.nodes.filter((other) => other !== node).map((other) => post(other, 'p')))
        expect(answers.filter(({ status }) => status >= 300)).toEqual([])
        posted += answers.length
      }
      expect(await restart).toBe(0)
    }
  } finally {
    clearInterval(typist)
  }
  await Promise.all(clients.map(savedAtLast))
  const stored = textOf(await two.connect('rolling'))
  await expect.poll(() => clients.map(textOf)).toEqual([stored, stored, stored])
  expect(stored.replaceAll('x', '')).toHaveLength(posted)
})
