// Forks and merges that release 0.1.0 made in lists and tables read, accept and revert as they did in that release.
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { yfork } from '../support/binary.ts'
import { fixture } from '../support/files.ts'
import { edit, startModel } from '../support/model.ts'
import { TestServer } from '../support/server.ts'
import { Postgres } from '../support/services.ts'
import { call, DOCUMENTS, exercise } from './rich-store.ts'

const stored = (file: string): Buffer => gunzipSync(fixture(`stores/0.1.0-rich/${file}.gz`))
const EXPECTED = JSON.parse(String(fixture('stores/0.1.0-rich/expected.json')))
/** The stores grow older, and nothing in them must expire. */
const KEEP_ALL = ['--fork-expiry', '36500d', '--version-retention', '36500d']

const postgres = new Postgres()
const model = await startModel()
afterAll(() => Promise.all([postgres.stop(), model.close()]))

async function restore(data: string, url: string): Promise<void> {
  writeFileSync(join(data, 'backup'), stored('yfork.backup'))
  expect(await yfork('restore', join(data, 'backup'), ...(url ? ['--postgres', url] : ['--data', data]))).toMatchObject({ status: 0 })
}

describe.each<[string, boolean, (data: string, url: string) => unknown]>([
  ['the SQLite store', false, (data) => writeFileSync(join(data, 'yfork.sqlite'), stored('yfork.sqlite'))],
  ['the PostgreSQL store', true, (_, url) => execFileSync('psql', [url, '-Xq', '-v', 'ON_ERROR_STOP=1'], { input: stored('postgres.sql') })],
  ['the backup, restored into SQLite', false, restore],
  ['the backup, restored into PostgreSQL', true, restore],
])('%s', (_, isPostgres, load) => {
  const server = new TestServer()
  beforeAll(async () => {
    if (isPostgres && !postgres.port) await postgres.start()
    const url = isPostgres ? await postgres.newDatabase() : ''
    await load(server.data, url)
    await server.start({ args: [...KEEP_ALL, ...model.args()], env: { YFORK_POSTGRES: url } })
    // The second start reads what the first one migrated.
    await server.restart()
  })
  afterAll(() => server.stop())

  test.each(DOCUMENTS)('answers for %s as the release did', async (doc) => {
    expect(await exercise(server, doc)).toMatchObject(EXPECTED[doc])
  })
})

test.each(['tiptap', 'blocknote'])('a conversation in %s goes on with both earlier prompts', async (editor) => {
  const server = new TestServer()
  try {
    writeFileSync(join(server.data, 'yfork.sqlite'), stored('yfork.sqlite'))
    await server.start({ args: [...KEEP_ALL, ...model.args()], env: { YFORK_POSTGRES: '' } })
    const { id } = EXPECTED[`${editor}-drafts`].forks.find(({ title }: any) => title === 'Talk')
    model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('Maps'), find: 'free', with: 'extra' }]))
    await call(server, 'POST', `/forks/${id}/runs`, { json: { prompt: 'Charge for maps.' } })
    await expect.poll(async () => (await call(server, 'GET', `/forks/${id}`)).run.outcome).toBe('done')
    expect(model.requests[0].text).toMatch(/Say when lunch is\.[^]*Be warmer\./)
  } finally {
    await server.stop()
  }
})
