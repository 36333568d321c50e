// What a damaged store answers, and the ways back from damage.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { draftedFork, errorOf, newDoc, readDoc, retype } from '../forks/support'
import { yfork } from '../support/binary'
import { ownFolder } from '../support/files'
import type { TestServer } from '../support/server'
import { STORES, useStores } from './stores'

const { postgres, newStore } = useStores()
type Store = Awaited<ReturnType<typeof newStore>>

const PAGE_BYTES = 4096
const answer = async (server: TestServer, path: string, method = 'GET') => errorOf(await server.request(method, `/v1${path}`))
const name = async (server: TestServer, doc: string): Promise<string> =>
  (await server.request('POST', `/v1/docs/${doc}/versions`, { json: {} })).body.id

/** Changes the SQLite file of a stopped server. */
function alter({ server }: Store, change: (bytes: Buffer) => void, file = 'yfork.sqlite'): void {
  const bytes = readFileSync(join(server.data, file))
  change(bytes)
  writeFileSync(join(server.data, file), bytes)
}

/** Flips a bit of every copy of `text` in a table's column. On SQLite it does so in the whole file. */
async function spoil(store: Store, table: string, column: string, text: string): Promise<void> {
  if (!store.url) {
    return alter(store, (bytes) => {
      expect(bytes.includes(text)).toBe(true)
      for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text)) bytes[at] ^= 1
    })
  }
  const at = `position('${text}' IN ${column})`
  const changed = column === 'records' ? `set_byte(records, ${at} - 1, 0)` : `replace(${column}, '${text}', 'other')`
  expect(await postgres.query(`UPDATE yfork.${table} SET ${column} = ${changed} WHERE ${at} > 0`, store.url)).not.toBe('UPDATE 0')
}

/** Two documents. One has a version, then an edit that is damaged, then another version. */
async function withDamagedDocument(kind: (typeof STORES)[number]) {
  const store = await newStore(kind)
  const server = await store.serve()
  const [doc, other] = [await newDoc(server), await newDoc(server, '<p>Untouched.</p>')]
  const intact = await name(server, doc)
  const bob = await server.connect(doc)
  await retype(bob, 'shed', 'boathouse')
  bob.close()
  const damaged = await name(server, doc)
  const file = join(ownFolder(), 'yfork.backup')
  expect((await yfork('backup', file, ...store.flags)).status).toBe(0)
  expect(await yfork('check', ...store.flags)).toEqual({ status: 0, stdout: 'Intact. Documents: 3. Open forks: 0.\n', stderr: '' })
  await server.kill('SIGTERM')
  await spoil(store, 'log', 'records', 'boathouse')
  return { store, server, doc, other, intact, damaged, file }
}

describe.each(STORES)('in %s', (kind) => {
  test('a damaged document fails the backup, which keeps the good one and saves the others beside it', async () => {
    const { store, doc, other, intact, file } = await withDamagedDocument(kind)
    const good = readFileSync(file)
    expect(await yfork('backup', file, ...store.flags)).toMatchObject({ status: 1, stderr: expect.stringContaining(`document "${doc}"`) })
    expect(readFileSync(file).equals(good)).toBe(true)

    const target = await newStore(kind)
    expect(await yfork('restore', `${file}.partial`, ...target.flags)).toMatchObject({ status: 0, stderr: expect.stringContaining(doc) })
    const restored = await target.serve()
    expect(await readDoc(restored, other)).toContain('Untouched.')
    expect(await answer(restored, `/docs/${doc}`)).toEqual([500, 'damaged'])
    expect(await readDoc(restored, doc, `text&version=${intact}`)).toContain('shed')
  })

  test('a damaged document is named by `check`, and is restored from an intact version', async () => {
    const { store, server, doc, other, intact, damaged } = await withDamagedDocument(kind)
    const { status, stderr } = await yfork('check', ...store.flags)
    expect([status, stderr.includes(`"${doc}"`), stderr.includes(`"${other}"`)]).toEqual([1, true, false])
    await server.start()
    expect(await answer(server, `/docs/${doc}/versions/${damaged}/restore`, 'POST')).toEqual([500, 'damaged'])
    expect(await answer(server, `/docs/${doc}/versions/${intact}/restore`, 'POST')).toEqual([200, undefined])
    await retype(await server.connect(doc), 'oars', 'nets')
    await server.restart()
    expect(await readDoc(server, doc)).toContain('The nets are in the shed.')
    expect(await answer(server, `/docs/${doc}?version=${damaged}`)).toEqual([500, 'damaged'])
    await server.request('DELETE', `/v1/docs/${doc}/versions/${damaged}`)
    expect((await yfork('check', ...store.flags)).status).toBe(0)
  })

  test('a damaged revocation stops the start, until a repair names its table', async () => {
    const store = await newStore(kind)
    const server = await store.serve()
    await server.request('POST', '/v1/revocations', { token: server.token('root', { admin: true }), json: { user: 'bob', doc: 'payroll' } })
    await server.kill('SIGTERM')
    await spoil(store, 'revocations', 'doc', 'payroll')

    await expect(server.start()).rejects.toThrow(/damaged/)
    expect(await yfork('check', '--repair', ...store.flags)).toMatchObject({ status: 0, stderr: expect.stringContaining('revocations') })
    expect((await (await server.start()).request('GET', '/readyz')).status).toBe(200)
  })

  test('a wrong version name, merge author or fork title is not served, and a repair drops their rows', async () => {
    const store = await newStore(kind)
    const server = await store.serve()
    const { fork, doc } = await draftedFork(server, { token: server.token('alice', { name: 'Alice Ferryman' }) })
    await fork.post('accept')
    await server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'Approved' } })
    const open = (await server.request('POST', `/v1/docs/${doc}/forks`, { json: { title: 'Timetable' } })).body.id
    await server.kill('SIGTERM')
    await spoil(store, 'versions', 'name', 'Approved')
    await spoil(store, 'merges', 'user_name', 'Ferryman')
    await spoil(store, 'forks', 'state', 'Timetable')

    await server.start()
    for (const path of [`/docs/${doc}/versions`, `/docs/${doc}/merges`]) {
      expect([path, ...(await answer(server, path))]).toEqual([path, 500, 'damaged'])
    }
    expect((await server.request('GET', `/v1/forks/${open}`)).body).toMatchObject({ title: null, run: { error: { code: 'damaged' } } })
    expect(await readDoc(server, doc)).toContain('loft')
    await server.kill('SIGTERM')
    expect(await yfork('check', '--repair', ...store.flags)).toMatchObject({ status: 0, stderr: expect.stringMatching(/forks[^]*merges[^]*versions/) })
    await server.start()
    expect((await server.request('GET', `/v1/docs/${doc}/versions`)).body.versions).toMatchObject([{ kind: 'accept' }])
    expect(await readDoc(server, doc)).toContain('loft')
  })
})

test.each(['log', 'documents'])('a row that is missing from PostgreSQL\'s %s never gives a shorter document', async (table) => {
  const store = await newStore('PostgreSQL')
  const server = await store.serve()
  const doc = await newDoc(server)
  await retype(await server.connect(doc), 'shed', 'loft')
  await server.kill('SIGTERM')
  await postgres.query(`DELETE FROM yfork.${table} WHERE ${table === 'log' ? 'id = (SELECT max(id) FROM yfork.log)' : `name = '${doc}'`}`, store.url)
  await server.start()
  expect(await answer(server, `/docs/${doc}`)).toEqual([500, 'damaged'])
  expect(await answer(server, `/docs/${doc}`, 'DELETE')).toEqual([204, undefined])
  expect((await yfork('check', ...store.flags)).status).toBe(0)
})

describe('in the SQLite file', () => {
  const [INDEX_LEAF, TABLE_LEAF] = [0x0a, 0x0d]

  /** Damages each page of a kind that holds `text`. */
  async function withDamagedPages(kind: number, text: (doc: string) => string, damage: (page: Buffer, text: string) => void) {
    const store = await newStore('SQLite')
    const server = await store.serve()
    const doc = await newDoc(server)
    await server.kill('SIGTERM')
    alter(store, (bytes) => {
      for (let at = 0; at < bytes.length; at += PAGE_BYTES) {
        const page = bytes.subarray(at, at + PAGE_BYTES)
        if (page[0] === kind && page.includes(text(doc))) damage(page, text(doc))
      }
    })
    expect((await yfork('check', ...store.flags)).status).toBe(1)
    return { store, server: await server.start(), doc }
  }

  test('a damaged index gives no empty document, and a repair brings it back whole', async () => {
    let indexes = 0
    const { store, server, doc } = await withDamagedPages(INDEX_LEAF, (doc) => doc, (page, doc) => {
      // The first is the index of names, and the second that of the log.
      if (++indexes === 2) page[page.indexOf(doc)] ^= 1
    })
    expect(await answer(server, `/docs/${doc}`)).toEqual([500, 'damaged'])
    await server.kill('SIGTERM')
    expect((await yfork('check', '--repair', ...store.flags)).status).toBe(0)
    expect(await readDoc(await server.start(), doc)).toContain('The oars are in the shed.')
  })

  test('a document on a page that cannot be read can be deleted, and writing goes on', async () => {
    const { server, doc } = await withDamagedPages(TABLE_LEAF, () => 'The oars', (page) => void (page[0] ^= 0x40))
    expect(await answer(server, `/docs/${doc}`)).toEqual([500, 'damaged'])
    expect(await answer(server, `/docs/${doc}`, 'DELETE')).toEqual([204, undefined])
    expect(await readDoc(server, await newDoc(server))).toContain('shed')
    expect(server.log).toContain('rebuilt')
  })
})

describe('after kill -9', () => {
  async function crashed() {
    const store = await newStore('SQLite')
    const server = await store.serve()
    const docs = [await newDoc(server, '<p>Before.</p>'), await newDoc(server, '<p>Middle.</p>'), await newDoc(server, '<p>Last.</p>')]
    await server.kill()
    return { store, server, docs }
  }

  test.each<[string, (wal: Buffer) => number]>([
    ['header', () => 17],
    ['middle', (wal) => wal.indexOf('Middle.')],
    ['last commit', (wal) => wal.length - 1],
  ])('a wrong bit in the %s of the write-ahead log stops the start and the backup, until a repair', async (place, offset) => {
    const { store, server, docs } = await crashed()
    alter(store, (wal) => void (wal[offset(wal)] ^= 1), 'yfork.sqlite-wal')
    await expect(server.start()).rejects.toThrow(/commits are lost[^]*yfork check --repair/)
    const file = join(server.data, 'backup')
    expect([(await yfork('backup', file, ...store.flags)).status, existsSync(file)]).toEqual([1, false])

    expect(await yfork('check', '--repair', ...store.flags)).toMatchObject({ status: 0, stderr: expect.stringContaining('commits are lost') })
    await server.start()
    const statuses = await Promise.all(docs.map(async (doc) => (await answer(server, `/docs/${doc}`))[0]))
    expect(statuses).toEqual({ header: [404, 404, 404], middle: [200, 404, 404] }[place] ?? [200, 200, 404])
  })

  test('a write-ahead log that was removed is reported', async () => {
    const { server } = await crashed()
    for (const file of readdirSync(server.data).filter((file) => /-(wal|shm)$/.test(file))) rmSync(join(server.data, file))
    await server.start()
    await expect.poll(() => server.log).toContain('lacks its last commits')
  })
})
