// Commands that go through a whole store are killed on the way.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newDoc, readDoc } from '../forks/support'
import { BINARY, cleanEnv, yfork } from '../support/binary'
import { fixturePath, ownFolder } from '../support/files'
import { typed } from '../support/socket'
import { useStores } from './stores'

const { postgres, newStore } = useStores()
const onLinux = test.runIf(process.platform === 'linux')

/** How many bytes the process has put in files of this folder, with or without a name. */
function bytesWrittenIn(folder: string, pid: number): number {
  try {
    const open = readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`)
    return Math.max(0, ...open.filter((fd) => readlinkSync(fd).startsWith(folder)).map((fd) => statSync(fd).size))
  } catch {
    return 0
  }
}

onLinux('a backup that is killed leaves the earlier one, and nothing else', async () => {
  const { serve, flags } = await newStore('SQLite')
  const [server, folder] = [await serve(), ownFolder()]
  const file = join(folder, 'yfork.backup')
  await yfork('backup', file, ...flags)
  const earlier = readFileSync(file)
  for (let count = 0; count < 10; count++) await newDoc(server, typed('x'.repeat(4_000_000)))

  const backup = spawn(BINARY, ['backup', file, ...flags], { env: cleanEnv() })
  const deadline = Date.now() + 30_000
  while (bytesWrittenIn(folder, backup.pid!) < 1_000_000 && Date.now() < deadline);
  backup.kill('SIGKILL')
  expect(await once(backup, 'exit')).toEqual([null, 'SIGKILL'])
  expect([readdirSync(folder), readFileSync(file).equals(earlier)]).toEqual([['yfork.backup'], true])
})

onLinux('a migration of SQLite that runs out of room changes nothing, and is made at the next start', async () => {
  const { server, serve } = await newStore('SQLite')
  const [release, file] = [fixturePath('stores/0.1.0/yfork.sqlite'), join(server.data, 'yfork.sqlite')]
  copyFileSync(release, file)
  const limited = spawn('prlimit', ['--fsize=65536', BINARY, 'serve', '--listen', '127.0.0.1:0', '--data', server.data], { env: cleanEnv() })
  expect((await once(limited, 'exit'))[0]).not.toBe(0)
  expect(readFileSync(file).equals(readFileSync(release))).toBe(true)
  expect(await readDoc(await serve(), 'team%2Ftiptap')).toContain('loft')
})

test('a migration of PostgreSQL that is killed changes nothing, and is made at the next start', async () => {
  const { server, serve, url } = await newStore('PostgreSQL')
  execFileSync('psql', [url, '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', fixturePath('stores/0.1.0/postgres.sql')])
  const pause = "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END'"
  await postgres.query(`${pause}; CREATE TRIGGER pause AFTER UPDATE ON outbox EXECUTE FUNCTION pause()`, url)
  const paused = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
  const starting = serve().catch(() => {})
  await expect.poll(() => postgres.query(`SELECT count(*) ${paused}`)).toBe('1')
  await server.kill()
  await Promise.all([starting, postgres.query(`SELECT pg_terminate_backend(pid) ${paused}`)])
  expect(await postgres.query('DROP FUNCTION pause CASCADE; TABLE public.store_format', url)).toMatch(/^1$/m)
  expect(await readDoc(await serve(), 'team%2Ftiptap')).toContain('loft')
})
