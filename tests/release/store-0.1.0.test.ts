// What release 0.1.0 wrote opens in every later release. Neither this file nor its fixtures may change.
import { execFileSync } from 'node:child_process'
import { copyFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { yfork } from '../support/binary.ts'
import { fixturePath } from '../support/files.ts'
import { edit, startModel } from '../support/model.ts'
import { listenOnFreePort } from '../support/network.ts'
import { TestServer } from '../support/server.ts'
import { Postgres } from '../support/services.ts'

const stored = (file: string) => fixturePath(`stores/0.1.0/${file}`)
/** The stores grow older, and nothing in them must expire. */
const KEEP_ALL = ['--fork-expiry', '36500d', '--version-retention', '36500d']

const FIRST = ['Café ☕', 'The oars are in the shed.', 'The ferry leaves at seven.', 'Bring a coat.', 'Tickets cost five.', 'Lunch is provided.', 'Maps are free.', 'See you there.']
const NOW = ['Café ☕', 'The oars are in the loft.', 'The boat leaves at seven.', 'Bring a coat.', 'Tickets cost ten.', 'Lunch is provided.', 'Maps are free.', 'See you there.']
const ACCEPTED = ['Café ☕', 'Winter', 'The oars are in the loft.', 'Maps are free.', 'The boat leaves at eight.', 'Tickets cost ten.', 'Lunch is at noon.', 'See you there.']

const postgres = new Postgres()
const model = await startModel()
beforeAll(async () => void (await postgres.start()))
afterAll(() => Promise.all([postgres.stop(), model.close()]))

const restore = async (...flags: string[]) => expect(await yfork('restore', stored('yfork.backup'), ...flags)).toMatchObject({ status: 0 })

describe.each<[string, boolean, (target: string) => unknown]>([
  ['the SQLite store', false, (data) => copyFileSync(stored('yfork.sqlite'), join(data, 'yfork.sqlite'))],
  ['the PostgreSQL store', true, (url) => execFileSync('psql', [url, '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', stored('postgres.sql')])],
  ['the backup, restored into SQLite', false, (data) => restore('--data', data)],
  ['the backup, restored into PostgreSQL', true, (url) => restore('--postgres', url)],
])('%s', (_, isPostgres, load) => {
  const server = new TestServer()
  const events: any[] = []
  const receiver = createServer(async (request, response) => response.end(void events.push(await json(request))))

  beforeAll(async () => {
    const url = isPostgres ? await postgres.newDatabase() : ''
    await load(url || server.data)
    const args = [...KEEP_ALL, ...model.args(), '--webhook', `http://127.0.0.1:${await listenOnFreePort(receiver)}`]
    await server.start({ args, env: { YFORK_POSTGRES: url, YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
  })
  afterAll(() => server.stop().then(() => void receiver.close()))

  const get = async (path: string) => (await server.request('GET', `/v1${path}`)).body
  const post = async (path: string, json = {}) => (await server.request('POST', `/v1${path}`, { json })).body

  test('has its documents, its deletion and its revocation', async () => {
    expect((await get('/docs')).docs.map(({ name }) => name)).toEqual(['board', 'team/blocknote', 'team/tiptap'])
    expect((await server.connect('board')).ydoc.getMap('shapes').toJSON()).toEqual({ circle: { radius: 2.5 } })
    expect((await get('/docs/welcome')).error.code).toBe('deleted')
    const status = async (user: string) => (await server.request('GET', '/v1/docs', { token: server.token(user, { iat: 1e9 }) })).status
    expect([await status('alice'), await status('bob')]).toEqual([200, 401])
  })

  test('delivers the webhooks that were waiting', async () => {
    await expect.poll(() => events).toContainEqual(expect.objectContaining({ type: 'doc.deleted', data: { doc: 'welcome' } }))
  })

  describe.each(['tiptap', 'blocknote'])('in %s', (editor) => {
    const doc = `/docs/team%2F${editor}`
    const lines = async (query = '') => (await get(`${doc}?format=text${query}`)).trim().split(/\n+/)
    const openFork = async () => (await get(`${doc}/forks`)).forks[0]

    test('has the content, the versions and the merge', async () => {
      expect(await lines()).toEqual(NOW)
      expect(await get(`${doc}?format=html`)).toMatch(/^<h1>Café ☕<\/h1>\s*<p>The <strong>oars<\/strong> are/)
      const { versions } = await get(`${doc}/versions`)
      expect(versions).toMatchObject([{ kind: 'accept' }, { kind: 'named', name: 'First draft' }])
      for (const { id } of versions) expect(await lines(`&version=${id}`)).toEqual(FIRST)
      expect((await get(`${doc}/merges`)).merges).toMatchObject([{ user: 'alice', name: 'Alice', agent: 'bot', model: 'small' }])
    })

    test('has the open fork, for its owner only', async () => {
      const { id, suggestions, ...fork } = await openFork()
      expect(fork).toMatchObject({ owner: 'alice', title: 'Timetable', status: 'reviewing' })
      expect(suggestions.map(({ kind, status }) => `${kind} ${status}`).sort()).toEqual([
        'add pending', 'delete pending', 'move pending', 'update pending', 'update stale',
      ])
      expect(suggestions).toContainEqual(expect.objectContaining({ after: '<p>The boat leaves at <em>eight</em>.</p>' }))
      expect((await server.open(`/v1/forks/${id}/sync`).synced()).hasReceived('Winter')).toBe(true)
      expect((await server.request('GET', `/v1/forks/${id}`, { user: 'carol' })).status).toBe(404)
    })

    test("continues the fork's conversation, and accepts it for good", async () => {
      const { id } = await openFork()
      model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('Lunch'), find: 'provided', with: 'at noon' }]))
      await post(`/forks/${id}/runs`, { prompt: 'Say when lunch is.' })
      await expect.poll(async () => (await openFork()).run).toMatchObject({ prompt: 'Say when lunch is.', outcome: 'done' })
      expect(model.requests[0].text).toContain('Use the winter timetable.')
      const { accepted, skipped } = await post(`/forks/${id}/accept`, { onConflict: 'skip' })
      expect([accepted.length, skipped.length]).toEqual([5, 1])
      await server.restart()
      expect(await lines()).toEqual(ACCEPTED)
    })

    test('reverts the old merge, and restores the old version', async () => {
      const { id } = await post(`${doc}/merges/${(await get(`${doc}/merges`)).merges.at(-1).id}/revert`)
      await post(`/forks/${id}/accept`)
      expect(await lines()).toContain('The oars are in the shed.')
      await post(`${doc}/versions/${(await get(`${doc}/versions`)).versions.at(-1).id}/restore`)
      expect(await lines()).toEqual(FIRST)
    })
  })
})
