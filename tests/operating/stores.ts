// Both stores behind one face, for tests that run on each.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll } from 'vitest'
import { type ServerOptions, unstartedServer } from '../support/server'
import { Postgres } from '../support/services'

export const STORES = ['SQLite', 'PostgreSQL'] as const

export function useStores() {
  const postgres = new Postgres()
  beforeAll(async () => void (await postgres.start()))
  afterAll(() => postgres.stop())

  /** An empty store, and a server for it that has not started. */
  async function newStore(kind: (typeof STORES)[number]) {
    const server = unstartedServer()
    const url = kind === 'PostgreSQL' ? await postgres.newDatabase() : ''
    return {
      server,
      url,
      flags: url ? ['--postgres', url] : ['--data', server.data],
      serve: ({ args, env }: ServerOptions = {}) => server.start({ args, env: { ...env, YFORK_POSTGRES: url } }),
      /** Every byte of its tables. On SQLite the server must have stopped. */
      async dump(): Promise<Buffer> {
        if (!url) return readFileSync(join(server.data, 'yfork.sqlite'))
        const tables = (await postgres.query("SELECT tablename FROM pg_tables WHERE schemaname = 'yfork'", url)).split('\n')
        const rows = await postgres.query(tables.map((table) => `SELECT CAST(${table} AS TEXT) FROM yfork.${table}`).join(' UNION ALL '), url)
        return Buffer.from(rows.replace(/\\x([0-9a-f]+)/g, (_, hex) => Buffer.from(hex, 'hex').toString('latin1')))
      },
    }
  }
  return { postgres, newStore }
}
