// Text that a document no longer shows lasts only as long as it was asked to.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { add, draftedFork, errorOf, newDoc, readDoc, retype, TestFork, update } from '../forks/support'
import { forkOf, set } from '../json/support'
import { yfork } from '../support/binary'
import { ownFolder } from '../support/files'
import { edit, say, startModel } from '../support/model'
import { STORES, useStores } from './stores'

const { newStore } = useStores()
type Store = Awaited<ReturnType<typeof newStore>>

/** All of SQLite's files as they are now, or all of PostgreSQL's rows. */
async function stored({ server, url, dump }: Store): Promise<Buffer> {
  return url ? dump() : Buffer.concat(readdirSync(server.data).map((file) => readFileSync(join(server.data, file))))
}

describe.each(STORES)('in %s', (kind) => {
  test('erasing the history also erases the JSON values that were kept for late writes', async () => {
    const store = await newStore(kind)
    const server = await store.serve()
    const fork = await forkOf(server, { nodes: { a: { label: 'aardvark' } } })
    await fork.suggest([set('/nodes/a/label', 'ant')])
    await fork.post('accept')
    // Base64 spells a word in one of three ways.
    const spellings = ['aardva', 'ardvar', 'rdvark'].map((part) => btoa(part))
    const isKept = (bytes: Buffer) => spellings.some((it) => bytes.includes(it))
    expect(isKept(await stored(store))).toBe(true)
    expect((await server.request('DELETE', `/v1/docs/${fork.doc}/history`)).status).toBe(204)
    expect(isKept(await stored(store))).toBe(false)
  })

  test('erasing the history leaves earlier text in no file and no later backup, and keeps what is pending', async () => {
    const SECRETS = ['aardvark', 'buffalo', 'caribou', 'dormouse', 'echidna']
    const [store, model] = [await newStore(kind), await startModel()]
    onTestFinished(() => model.close())
    const args = [...model.args(), '--webhook', `${model.url}/hooks`, '--unload-after', '100ms']
    const server = await store.serve({ args, env: { YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
    const doc = await newDoc(server, '<p>One aardvark.</p><p>Two buffalo.</p><p>Three caribou.</p><p>Four dormouse.</p><p>Last.</p>')
    const version = (await server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'First' } })).body.id

    const merged = await TestFork.open(server, doc)
    const ids = await merged.ids()
    await merged.suggest([update(ids[1], '<p>Two echidna.</p>')])
    await merged.post('accept')
    const open = await TestFork.open(server, doc, {}, { user: 'bob' })
    model.script([...say('I saw a dormouse.'), ...edit([add(ids[4], '<p>Kept.</p>')])])
    await open.post('runs', { prompt: 'Add a line.' })
    await open.until({ run: { outcome: 'done' } })
    await open.ids()
    const operations = [update(ids[2], '<p>Three deer.</p>'), { type: 'replace', id: ids[3], find: 'absent', with: 'x' }]
    const repeat = () => open.request('POST', '/operations', { json: { operations }, headers: { 'idempotency-key': 'once' } })
    await repeat()

    // The long word makes the log worth compacting, which sets it aside for the versions.
    const alice = await server.connect(doc)
    for (const [old, word] of [['aardvark', 'x'.repeat(4000)], ['x'.repeat(4000), 'ant']]) await retype(alice, old, word)
    alice.close()
    await expect.poll(() => server.metrics()).toContain('yfork_documents_loaded 0')
    const carol = await server.connect(doc, { user: 'carol' })
    for (const old of ['caribou', 'dormouse', 'echidna']) await retype(carol, old, 'cat')
    const traces = (bytes: Buffer) => SECRETS.filter((secret) => bytes.includes(secret))
    expect(traces(await stored(store))).toEqual(SECRETS)

    const erase = (access: string) => server.request('DELETE', `/v1/docs/${doc}/history`, { token: server.token('alice', { docs: { '*': access } }) })
    expect([(await erase('suggest')).status, (await erase('write')).status]).toEqual([403, 204])
    expect(traces(await stored(store))).toEqual([])
    const backup = join(ownFolder(), 'backup')
    expect([(await yfork('backup', backup, ...store.flags)).status, traces(readFileSync(backup))]).toEqual([0, []])

    await retype(carol, 'ant', 'antelope')
    expect(carol.closes).toEqual([])
    await server.restart()
    const [merge] = (await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges
    expect(errorOf(await server.request('POST', `/v1/docs/${doc}/merges/${merge.id}/revert`, { json: {} }))).toEqual([410, 'erased'])
    expect(errorOf(await server.request('GET', `/v1/docs/${doc}?version=${version}`))).toEqual([404, 'unknown_version'])
    expect((await repeat()).headers.get('idempotent-replayed')).toBe('true')
    expect((await open.post('accept')).body).toMatchObject({ accepted: [expect.any(String)], skipped: [] })
    expect((await readDoc(server, doc)).trim().split(/\n+/)).toEqual(['One antelope.', 'Two cat.', 'Three cat.', 'Four cat.', 'Last.', 'Kept.'])
    expect(traces(await stored(store))).toEqual([])
  })

  test('a merge can be reverted only while a version as old is there', async () => {
    const server = await (await newStore(kind)).serve()
    const { fork, doc } = await draftedFork(server)
    const request = (method: string, path: string) => server.request(method, `/v1/docs/${doc}${path}`, method === 'POST' ? { json: {} } : {})
    const before = (await request('POST', '/versions')).body.id
    await fork.post('accept')
    await request('POST', '/versions')
    const [{ merges }, { versions }] = [(await request('GET', '/merges')).body, (await request('GET', '/versions')).body]
    const statuses = []
    for (const id of [versions[1].id, before]) {
      await request('DELETE', `/versions/${id}`)
      statuses.push((await request('POST', `/merges/${merges[0].id}/revert`)).status)
    }
    expect(statuses).toEqual([201, 410])
    expect((await fork.post('accept')).body).toMatchObject({ accepted: [expect.any(String), expect.any(String)], update: 'AAA=' })
  })
})

test("a rejected draft does not stay in SQLite's write-ahead log across a restart", async () => {
  const store = await newStore('SQLite')
  const { fork } = await draftedFork(await store.serve())
  await fork.post('reject')
  await store.server.restart()
  expect((await stored(store)).includes('loft')).toBe(false)
})
