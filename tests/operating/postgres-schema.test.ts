// Where the tables are in a database that others use too.
import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { newDoc, readDoc } from '../forks/support'
import { yfork } from '../support/binary'
import { fixturePath } from '../support/files'
import { useStores } from './stores'

const { postgres, newStore } = useStores()

const APP_TABLE = "CREATE TABLE documents (title text); INSERT INTO documents VALUES ('mine')"
const tablesIn = (schema: string, url: string) => postgres.query(`SELECT tablename FROM pg_tables WHERE schemaname = '${schema}' ORDER BY 1`, url)
const loadRelease = (url: string) => execFileSync('psql', [url, '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', fixturePath('stores/0.1.0/postgres.sql')])

test("an app's own `documents` table neither stops yfork nor is touched, and its anonymous user sees nothing", async () => {
  const { url, serve, flags } = await newStore('PostgreSQL')
  await postgres.query(`${APP_TABLE}; CREATE ROLE anon; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO anon`, url)
  const server = await serve()
  expect(await readDoc(server, await newDoc(server))).toContain('shed')
  expect((await yfork('check', ...flags)).status).toBe(0)
  expect([await tablesIn('public', url), await postgres.query('TABLE documents', url)]).toEqual(['documents', 'mine'])
  await expect(postgres.query('SET ROLE anon; TABLE yfork.forks', url)).rejects.toThrow('permission denied for schema yfork')
})

test('the tables of 0.1.0 move out of `public`, once no server of that release is using them', async () => {
  const { url, serve, server, flags } = await newStore('PostgreSQL')
  loadRelease(url)
  await postgres.query('CREATE TABLE orders (id integer)', url)
  expect(await yfork('check', ...flags)).toMatchObject({ status: 0, stdout: 'Intact. Documents: 3. Open forks: 2.\n' })

  const oldNode = postgres.query("SELECT pg_advisory_lock_shared(2036757099, hashtext('public')), pg_sleep(60)", url).catch(() => {})
  await expect.poll(() => postgres.query("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'", url)).toBe('1')
  await expect(serve()).rejects.toThrow('another yfork server is using it')
  await postgres.query("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'", url)
  await oldNode

  await serve()
  expect(await readDoc(server, 'team%2Ftiptap')).toContain('loft')
  expect(await tablesIn('public', url)).toBe('orders')
  // This is how 0.1.0 would begin a new, empty store.
  await expect(postgres.query('CREATE TABLE store_format (version bigint)', url)).rejects.toThrow('already exists')
})

test('each search path has a store of its own', async () => {
  const { url, server } = await newStore('PostgreSQL')
  await postgres.query(`CREATE SCHEMA empty; CREATE SCHEMA app; SET search_path = app; ${APP_TABLE}`, url)
  for (const round of [201, 409]) {
    for (const schema of ['empty', 'app', 'public']) {
      await server.restart({ env: { YFORK_POSTGRES: `${url}?options=-csearch_path%3D${schema}` } })
      const headers = { 'content-type': 'text/html' }
      expect([schema, (await server.request('PUT', '/v1/docs/notes', { body: '<p>Hello</p>', headers })).status]).toEqual([schema, round])
    }
  }
  expect(await postgres.query("SELECT schemaname FROM pg_tables WHERE tablename = 'log' ORDER BY 1", url)).toBe('empty\nyfork\nyfork_app')
})

test('a user who may not make a schema is told what to ask for, and then needs nothing more', async () => {
  const { url, server } = await newStore('PostgreSQL')
  await postgres.query('CREATE ROLE yfork LOGIN', url)
  const env = { YFORK_POSTGRES: url.replace('postgres@', 'yfork@') }
  const refusal = await server.start({ env }).catch(String)
  expect(refusal).toContain('CREATE SCHEMA "yfork" AUTHORIZATION')
  expect(refusal).not.toContain('Check the URL')
  await postgres.query('CREATE SCHEMA yfork AUTHORIZATION yfork', url)
  const doc = await newDoc(await server.start({ env }))
  await server.restart()
  expect(await readDoc(server, doc)).toContain('shed')
})
