// kill -9 in the middle of a batch's accept. Nobody asks again: the server finishes it. YFORK_SLOW=1 runs more seeds.
import * as prng from 'lib0/prng'
import { describe, expect, test } from 'vitest'
import { useCluster } from '../cluster/support'
import type { TestFork } from '../forks/support'
import { seeds } from '../forks/teammate'
import { SLOW } from '../support/modes'
import { ownServer, type TestServer } from '../support/server'
import { TestBatch, timesChanged } from './support'

const PATIENCE = { timeout: 120_000, interval: 200 }

/** How many of the batch's documents have their change on disk. It loads none of them. */
async function changed(server: TestServer, since: number): Promise<number> {
  return (await server.request('GET', `/v1/docs?limit=1000&changedSince=${since}`)).body.docs.length
}

/** A time after every change so far. */
async function laterThanAll(server: TestServer): Promise<number> {
  const { docs } = (await server.request('GET', '/v1/docs?limit=1000')).body
  return Math.max(...docs.map(({ updatedAt }: any) => Date.parse(updatedAt))) + 1
}

async function expectEachChangedOnce(batch: TestBatch, forks: TestFork[]): Promise<void> {
  const { server } = batch
  await expect.poll(async () => (await server.request('GET', '/v1/batches')).body.batches, PATIENCE).toEqual([])
  await expect.poll(async () => (await batch.get()).body.status, PATIENCE).toBe('closed')
  expect((await batch.post('accept')).body.accepted).toHaveLength(2 * forks.length)
  expect(await timesChanged(server, forks)).toEqual(forks.map(() => 1))
  for (const { doc } of forks) expect((await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toHaveLength(1)
}

test.each(seeds(SLOW ? 8 : 1))('200 documents each change once, through kills at random moments (seed %i)', { timeout: 300_000 }, async (seed) => {
  const [random, server] = [prng.create(seed), await ownServer()]
  // A test that is held up may look only when the accept is over, and then needs another batch to interrupt.
  let wasInterrupted = false
  for (let round = 0; round < 4 && !wasInterrupted; round++) {
    const batch = await TestBatch.open(server)
    const forks = await batch.drafts(200)
    const since = await laterThanAll(server)
    void batch.post('accept').catch(() => {})
    const atKills: number[] = []
    for (let wanted = prng.uint32(random, 1, 40); wanted < forks.length; wanted = atKills.at(-1)! + prng.uint32(random, 1, 60)) {
      let done = 0
      while (done < wanted) done = await changed(server, since)
      await server.restart()
      atKills.push(done)
    }
    console.info(`Killed after ${atKills.join(', ')} documents`)
    await expectEachChangedOnce(batch, forks)
    wasInterrupted = atKills[0] < forks.length
  }
  expect(wasInterrupted).toBe(true)
})

describe('on a cluster', () => {
  const cluster = useCluster()

  test('another node finishes the accept of one that has died', { timeout: 300_000 }, async () => {
    await cluster.ready()
    const [dying, staying] = cluster.nodes
    const batch = await TestBatch.open(dying)
    const forks: TestFork[] = []
    while (forks.length < (SLOW ? 200 : 45)) forks.push(await batch.by({}, cluster.nodes[forks.length % 3]).draft())
    const since = await laterThanAll(staying)
    void batch.post('accept').catch(() => {})
    let done = 0
    while (done === 0) done = await changed(staying, since)
    await dying.kill()
    console.info(`Killed after ${done} of ${forks.length} documents`)
    await expectEachChangedOnce(batch.by({}, staying), forks)
  })
})
