// What lies between yfork and a hosted database: poolers, certificates, standbys and networks that forget connections.

import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { savedAtLast } from '../cluster/support'
import { newDoc, readDoc } from '../forks/support'
import { yfork } from '../support/binary'
import { fragileLink, listenOnFreePort } from '../support/network'
import { ownServer } from '../support/server'
import { PgBouncer, Postgres, type Service } from '../support/services'
import { textOf, type } from '../support/socket'
import { useStores } from './stores'

const { postgres } = useStores()
const serve = (url: string) => ownServer({ env: { YFORK_POSTGRES: url } })

function own<T extends Service>(service: T): T {
  onTestFinished(() => service.stop())
  return service
}

test.each([['default_pool_size = 20'], ['default_pool_size = 1'], ['server_round_robin = 1', 'min_pool_size = 5']])(
  'a pooler in transaction mode is refused with the cause, and left as it was (%s)',
  async (...settings: string[]) => {
    const pooler = await own(new PgBouncer(postgres, ['pool_mode = transaction', ...settings])).start()
    const url = pooler.urlFor(await postgres.newDatabase())
    await expect(serve(url)).rejects.toThrow('a pooler in transaction mode')
    expect((await yfork('check', '--postgres', url)).stderr).toContain('a pooler in transaction mode')
    const traces = "SELECT (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_tables WHERE schemaname = 'yfork')"
    expect(await postgres.query(traces, url)).toBe('0|0')
  },
)

test('behind a pooler in session mode, restarts work and a second server is refused', async () => {
  const pooler = await own(new PgBouncer(postgres, ['pool_mode = session'])).start()
  const url = pooler.urlFor(await postgres.newDatabase())
  const server = await serve(url)
  const doc = await newDoc(server)
  for (let round = 0; round < 3; round++) await server.restart()
  expect(await readDoc(server, doc)).toContain('shed')
  await expect(serve(url)).rejects.toThrow('another yfork server is using it')
})

test('a client certificate, made as the PostgreSQL manual says, signs yfork in', async () => {
  const secure = own(new Postgres())
  const { certificate, key } = await secure.certify('DNS:localhost')
  const file = (name: string) => join(secure.folder, name)
  const openssl = (words: string) => execFileSync('openssl', words.split(' '), { cwd: secure.folder, stdio: 'pipe' })
  openssl('req -x509 -newkey rsa:2048 -nodes -keyout root.key -out root.crt -subj /CN=root')
  openssl('req -new -newkey rsa:2048 -nodes -keyout client.key -out client.csr -subj /CN=postgres')
  openssl('x509 -req -in client.csr -CA root.crt -CAkey root.key -CAcreateserial -out client.crt')
  writeFileSync(file('hba.conf'), 'hostssl template1 all 127.0.0.1/32 cert\nhost postgres all 127.0.0.1/32 trust\n')
  const settings = { ssl: 'on', ssl_key_file: key, ssl_cert_file: certificate, ssl_ca_file: file('root.crt'), hba_file: file('hba.conf') }
  secure.args = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`])
  await secure.start()

  const url = `postgres://postgres@localhost:${secure.port}/template1?sslmode=verify-full&sslrootcert=${certificate}`
  await expect(serve(url)).rejects.toThrow('requires a valid client certificate')
  await expect(serve(`${url}&sslcert=${file('client.crt')}&sslkey=${file('client.crt')}`)).rejects.toThrow('cannot read sslkey')
  await newDoc(await serve(`${url}&sslcert=${file('client.crt')}&sslkey=${file('client.key')}`))
})

test('of several hosts the writable one is chosen, and a failover is followed', async () => {
  const primary = await own(new Postgres()).start()
  const standby = own(await primary.startStandby())
  const silent = createServer((socket) => socket.on('error', () => {}).resume())
  onTestFinished(() => void silent.close())
  const hosts = [await listenOnFreePort(silent), standby.port, primary.port].map((port) => `127.0.0.1:${port}`)
  const server = await serve(`postgres://postgres@${hosts.join(',')}/postgres`)
  const alice = await server.connect('notes')
  type(alice, 'before')
  await alice.saved()
  const written = await primary.query('SELECT pg_current_wal_lsn()')
  await expect.poll(() => standby.query(`SELECT pg_last_wal_replay_lsn() >= '${written}'`)).toBe('t')

  await primary.kill()
  await standby.query('SELECT pg_promote()')
  type(alice, ' and after')
  await savedAtLast(alice)
  alice.close()
  await server.restart()
  expect(textOf(await server.connect('notes'))).toBe('before and after')
})

test('connections that fall silent are replaced, although PostgreSQL still has their sessions', async () => {
  const link = await fragileLink(postgres.port)
  const server = await serve((await postgres.newDatabase()).replace(/:\d+/, `:${link.port}`))
  const alice = await server.connect('notes')
  for (const word of ['one ', 'two']) {
    link.silenceConnections()
    type(alice, word)
    await savedAtLast(alice)
  }
  expect(server.log).not.toContain('did not answer')
  alice.close()
  await server.restart()
  expect(textOf(await server.connect('notes'))).toBe('one two')
})

test('a slow statement is not taken for silence', async () => {
  const url = await postgres.newDatabase()
  const server = await serve(url)
  const slow = "CREATE FUNCTION slow() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END' LANGUAGE plpgsql"
  await postgres.query(`${slow}; CREATE TRIGGER slow AFTER INSERT ON yfork.documents FOR EACH ROW EXECUTE FUNCTION slow()`, url)
  expect(await readDoc(server, await newDoc(server))).toContain('shed')
})

test('writes commit synchronously in a database whose default is not to', async () => {
  const url = await postgres.newDatabase()
  await postgres.query(`ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off`, url)
  expect(await postgres.query('SHOW synchronous_commit', url)).toBe('off')
  const server = await serve(url)
  // Only a session can see its own setting, so each row that yfork writes notes it.
  await postgres.query("ALTER TABLE yfork.documents ADD setting text, ALTER setting SET DEFAULT current_setting('synchronous_commit')", url)
  await newDoc(server)
  expect(await postgres.query('SELECT DISTINCT setting FROM yfork.documents WHERE setting IS NOT NULL', url)).toBe('on')
})
