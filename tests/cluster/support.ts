// Three nodes on a Redis and a PostgreSQL of their own, each within the test's reach.

import { afterAll, beforeAll, expect } from 'vitest'
import type { Client } from '../support/client.ts'
import { TestServer } from '../support/server.ts'
import { Postgres, Redis } from '../support/services.ts'

export class TestCluster {
  readonly redis = new Redis()
  readonly postgres = new Postgres()
  readonly nodes = [new TestServer(), new TestServer(), new TestServer()]

  get env() {
    return { YFORK_REDIS: this.redis.url, YFORK_POSTGRES: this.postgres.url }
  }

  /** Waits until every node serves, and knows the others. */
  async ready(): Promise<void> {
    const status = async (node: TestServer) => (await node.request('GET', '/readyz')).status
    const state = async () => [await this.redis.cli('zcard', 'yfork:nodes'), ...(await Promise.all(this.nodes.map(status)))]
    await expect.poll(state, { interval: 100 }).toEqual(['3', 200, 200, 200])
  }
}

/** A cluster for all the tests of a file. */
export function useCluster(): TestCluster {
  const cluster = new TestCluster()
  beforeAll(async () => {
    await Promise.all([cluster.redis.start(), cluster.postgres.start()])
    await Promise.all(cluster.nodes.map((node) => node.start({ env: cluster.env })))
  })
  afterAll(async () => {
    await Promise.all(cluster.nodes.map((node) => node.stop()))
    await Promise.all([cluster.redis.stop(), cluster.postgres.stop()])
  })
  return cluster
}

/** Like `saved`, across reconnections. */
export async function savedAtLast(client: Client): Promise<void> {
  while (!(await client.saved().then(() => true, () => false))) expect(client.provider.shouldConnect).toBe(true)
}
