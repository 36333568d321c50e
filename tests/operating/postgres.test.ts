import { expect, onTestFinished, test } from 'vitest'
import { draftedFork, errorOf, newDoc, readDoc } from '../forks/support'
import { yfork } from '../support/binary'
import { slowLink } from '../support/network'
import { Postgres } from '../support/services'
import { textOf, type, typed } from '../support/socket'
import { useStores } from './stores'

const { postgres, newStore } = useStores()

test('a crash of PostgreSQL under load loses and doubles nothing', async () => {
  const store = await newStore('PostgreSQL')
  const server = await store.serve()
  const { fork, doc } = await draftedFork(server)
  const [alice, bob] = await Promise.all([server.connect('notes'), server.connect('notes', { user: 'bob' })])
  const typing = setInterval(() => type(alice, 'x'), 5)
  onTestFinished(() => clearInterval(typing))
  await expect.poll(() => textOf(bob).length).toBeGreaterThan(20)

  await postgres.kill()
  await expect.poll(async () => (await server.request('GET', '/readyz')).status).toBe(503)
  expect((await fork.post('accept')).status).toBe(503)
  await postgres.start()
  await expect.poll(async () => (await fork.post('accept')).status).toBe(200)
  clearInterval(typing)
  await expect.poll(() => textOf(bob)).toBe(textOf(alice))
  await expect.poll(() => alice.saved().then(() => true)).toBe(true)
  for (const client of [alice, bob]) client.close()

  await server.restart()
  expect(textOf(await server.connect('notes'))).toBe(textOf(alice))
  expect(await readDoc(server, doc)).toMatch(/in the loft\.\s+The ferry leaves at eight\./)
})

test('a large document is stored over a slow link', async () => {
  const { server, url } = await newStore('PostgreSQL')
  await server.start({ env: { YFORK_POSTGRES: url.replace(/:\d+/, `:${await slowLink(postgres.port, 1_000_000)}`) } })
  const doc = await newDoc(server, typed('x'.repeat(4_000_000)))
  await server.restart()
  expect(textOf(await server.connect(doc))).toHaveLength(4_000_000)
})

test('a damaged record takes down its own document only', async () => {
  const store = await newStore('PostgreSQL')
  const server = await store.serve()
  const drafts = [await draftedFork(server), await draftedFork(server), await draftedFork(server)]
  await server.kill('SIGTERM')
  await postgres.query(`UPDATE yfork.log SET records = set_byte(records, 20, 255) WHERE doc = '${drafts[0].doc}'`, store.url)
  await postgres.query(`UPDATE yfork.fork_records SET value = set_byte(value, 0, 255) WHERE doc = '${drafts[1].doc}'`, store.url)
  await server.start()
  const answers = await Promise.all(drafts.map(({ fork }) => fork.request('GET')))
  expect(answers.map(errorOf)).toEqual([[500, 'damaged'], [200, undefined], [200, undefined]])
  expect(answers[1].body).toMatchObject({ status: 'error', run: { error: { code: 'damaged' } }, suggestions: [] })
  expect(await readDoc(server, drafts[1].doc)).toContain('shed')
  expect((await server.request('GET', '/v1/forks')).body.forks).toMatchObject([answers[1].body, answers[2].body])
})

test('a database that cannot be used is refused with its cause, and never with the password', async () => {
  const { url, serve, server } = await newStore('PostgreSQL')
  await serve()
  const start = (target: string) => yfork('serve', '--listen', '127.0.0.1:0', '--data', server.data, '--postgres', target)
  const withPassword = url.replace('postgres@', 'postgres:hunter2@')
  await postgres.query("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
  const cases = [
    [url.replace(/test_\d+/, 'latin'), 'must be UTF8'],
    [withPassword, 'another yfork server is using it'],
    [`${withPassword}_missing`, 'does not exist'],
    [`${withPassword}?sslmode=require`, 'TLS'],
    [`${withPassword}?sslmode=sometimes`, 'sslmode is'],
    [`${withPassword}?sslmode=disable&pgbouncer=true`, 'parameter pgbouncer cannot be used'],
    [`${withPassword}?connect_timeout=soon`, 'parameter connect_timeout cannot be used: invalid value'],
    [`${withPassword}?sslcert=client.pem`, 'needs both sslcert and sslkey'],
    [`${withPassword}?sslcert=missing.pem&sslkey=key.pem`, 'cannot read sslcert missing.pem'],
    [url.replace('postgres@', 'postgres:a?hunter2=b@'), 'write ? in a password as %3F'],
    ['mysql://root:hunter2@127.0.0.1/notes', 'expected a URL'],
  ]
  for (const [target, words] of cases) {
    const { status, stderr } = await start(target)
    expect({ status, stderr, leaks: stderr.includes('hunter2') }).toEqual({ status: 1, stderr: expect.stringContaining(words), leaks: false })
  }
})

test('sslmode encrypts, and verify-full checks the certificate and its name', async () => {
  const secure = new Postgres()
  onTestFinished(() => secure.stop())
  const { certificate, key } = await secure.certify('DNS:localhost')
  secure.args = ['-c', 'ssl=on', '-c', `ssl_key_file=${key}`, '-c', `ssl_cert_file=${certificate}`]
  await secure.start()
  const { server } = await newStore('SQLite')
  const encrypted = async (url: string) => {
    await server.start({ env: { YFORK_POSTGRES: url } })
    const found = await secure.query("SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'yfork'")
    await server.kill('SIGTERM')
    return found
  }
  const byName = secure.url.replace('127.0.0.1', 'localhost')
  const trusted = `?sslmode=verify-full&sslrootcert=${certificate}`

  expect(await encrypted(`${secure.url}?sslmode=disable`)).toBe('f')
  for (const url of [secure.url, `${secure.url}?sslmode=require`, byName + trusted]) expect(await encrypted(url)).toBe('t')
  await expect(encrypted(`${byName}?sslmode=verify-full`)).rejects.toThrow('invalid peer certificate')
  await expect(encrypted(secure.url + trusted)).rejects.toThrow('not valid for name')
  const byAuthority = secure.url + trusted.replace('verify-full', 'verify-ca')
  expect(await encrypted(byAuthority)).toBe('t')
  // This writes another certificate over the file, while the database goes on showing the first.
  await secure.certify('DNS:localhost')
  await expect(encrypted(byAuthority)).rejects.toThrow('invalid peer certificate')
})
