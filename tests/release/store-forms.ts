// Serves a release's store from each of the forms in which it is kept.
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { BINARY, cleanEnv, yfork } from '../support/binary.ts'
import { fixture } from '../support/files.ts'
import { type ServerOptions, TestServer } from '../support/server.ts'
import { Postgres } from '../support/services.ts'

/** The stores grow older, and nothing in them must expire. */
export const KEEP_ALL = ['--fork-expiry', '36500d', '--version-retention', '36500d']

/**
 * No flag stops old versions from being thinned out. But for its first ten minutes, a server ages nothing by the time
 * since its store was last used, and a restore counts as a use. So the backups are restored with the clock set back.
 */
const BEFORE_EVERY_RELEASE = '2025-01-01'

export const unpack = (store: string, file: string): Buffer => gunzipSync(fixture(`stores/${store}/${file}.gz`))

const flagsFor = (data: string, url: string): string[] => (url ? ['--postgres', url] : ['--data', data])

/** Declares the tests once for each form. They also get a way to start the server again with more settings. */
export function describeEachForm(
  store: string,
  args: string[],
  declare: (server: TestServer, restartWith: (more: ServerOptions) => Promise<void>) => void,
): void {
  const postgres = new Postgres()
  afterAll(() => postgres.stop())

  function restore(data: string, url: string): void {
    writeFileSync(join(data, 'backup'), unpack(store, 'yfork.backup'))
    const command = [BINARY, 'restore', join(data, 'backup'), ...flagsFor(data, url)]
    execFileSync('faketime', ['-m', BEFORE_EVERY_RELEASE, ...command], { env: cleanEnv({ DONT_FAKE_MONOTONIC: '1' }) })
  }

  describe.each<[string, boolean, (data: string, url: string) => unknown]>([
    ['the SQLite store', false, (data) => writeFileSync(join(data, 'yfork.sqlite'), unpack(store, 'yfork.sqlite'))],
    ['the PostgreSQL store', true, (_, url) => execFileSync('psql', [url, '-Xq', '-v', 'ON_ERROR_STOP=1'], { input: unpack(store, 'postgres.sql') })],
    ['the backup, restored into SQLite', false, restore],
    ['the backup, restored into PostgreSQL', true, restore],
  ])('%s', (_, isPostgres, load) => {
    const server = new TestServer()
    let url = ''
    const restartWith = (more: ServerOptions): Promise<void> =>
      server.restart({ args: [...KEEP_ALL, ...args, ...(more.args ?? [])], env: { YFORK_POSTGRES: url, ...more.env } })
    beforeAll(async () => {
      if (isPostgres && !postgres.port) await postgres.start()
      if (isPostgres) url = await postgres.newDatabase()
      await load(server.data, url)
      await server.start({ args: [...KEEP_ALL, ...args], env: { YFORK_POSTGRES: url } })
      // The second start reads what the first one migrated.
      await server.restart()
    })
    afterAll(() => server.stop())

    test('is intact', async () => {
      expect(await yfork('check', ...flagsFor(server.data, url))).toMatchObject({ status: 0 })
    })

    declare(server, restartWith)
  })
}
