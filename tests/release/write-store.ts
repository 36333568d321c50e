// Writes tests/fixtures/stores/VERSION with the present binary: a SQLite store, a backup of it, and a PostgreSQL dump.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import * as Y from 'yjs'
import { yfork } from '../support/binary.ts'
import { fixture, fixturePath } from '../support/files.ts'
import { edit, type MockModel, startModel } from '../support/model.ts'
import { freePort } from '../support/network.ts'
import { type RequestOptions, startServer, type TestServer } from '../support/server.ts'
import { startPostgres } from '../support/services.ts'

const CONTENT = `<h1>Café ☕</h1><p>The <strong>oars</strong> are in the shed.</p><p>The ferry leaves at seven.</p>
<p>Bring a coat.</p><p>Tickets cost five.</p><p>Lunch is provided.</p><p>Maps are free.</p><p>See you there.</p>`

async function call(server: TestServer, method: string, path: string, options?: RequestOptions): Promise<any> {
  const { status, body } = await server.request(method, `/v1${path}`, options)
  assert(status < 300 && !body.results?.some(({ ok }: { ok: boolean }) => !ok), JSON.stringify(body))
  return body
}

/** Bob replaces a word, through a socket. */
async function retype(server: TestServer, doc: string, fragment: string, old: string, word: string): Promise<void> {
  const bob = await server.connect(doc, { user: 'bob' })
  for (const text of bob.ydoc.getXmlFragment(fragment).createTreeWalker((type) => type instanceof Y.XmlText)) {
    const at = String(text).indexOf(old)
    if (at >= 0) (text as Y.XmlText).applyDelta([{ retain: at }, { delete: old.length }, { insert: word }])
  }
  await bob.saved()
  bob.close()
}

/** A document with a named version, an agent's accepted merge, and an open fork that holds every kind of suggestion. */
async function writeDocument(server: TestServer, model: MockModel, editor: 'tiptap' | 'blocknote'): Promise<void> {
  const [doc, fragment] = [`team%2F${editor}`, editor === 'tiptap' ? 'default' : 'prosemirror']
  const post = (path: string, json: object = {}, token?: string) => call(server, 'POST', path, { json, token })
  await call(server, 'PUT', `/docs/${doc}?editor=${editor}`, { body: CONTENT, headers: { 'content-type': 'text/html' } })
  const schema = JSON.parse(String(fixture(`schemas/${editor === 'tiptap' ? 'tiptap-full' : editor}.json`)))
  await call(server, 'PUT', `/docs/${doc}/schema`, { json: schema })
  await post(`/docs/${doc}/versions`, { name: 'First draft' })

  const agent = server.token('alice', { act: { sub: 'bot' } })
  const merged = `/forks/${(await post(`/docs/${doc}/forks`, {}, agent)).id}`
  const ids = (await call(server, 'GET', `${merged}/blocks`)).blocks.map(({ id }: { id: string }) => id)
  const replace = (index: number, find: string, word: string) => ({ type: 'replace', id: ids[index], find, with: word })
  await post(`${merged}/operations?model=small`, { operations: [replace(1, 'shed', 'loft')] }, agent)
  await post(`${merged}/accept`, {}, server.token('alice', { name: 'Alice' }))

  model.script(({ idOf }) => edit([{ type: 'update', id: idOf('ferry'), block: '<p>The ferry leaves at <em>eight</em>.</p>' }]))
  const open = `/forks/${(await post(`/docs/${doc}/forks`, { title: 'Timetable', prompt: 'Use the winter timetable.' })).id}`
  while (!(await call(server, 'GET', open)).run.outcome) await sleep(100)
  const operations = [
    { type: 'add', referenceId: ids[0], position: 'after', blocks: ['<h2>Winter</h2>'] },
    { type: 'delete', id: ids[3] },
    replace(4, 'five', 'six'),
    { type: 'move', id: ids[6], referenceId: ids[1], position: 'after' },
  ]
  await post(`${open}/operations`, { operations })
  await retype(server, doc, fragment, 'ferry', 'boat')
  // The deleted text makes the log worth compacting.
  await retype(server, doc, fragment, 'five', 'x'.repeat(4000))
  await retype(server, doc, fragment, 'x'.repeat(4000), 'ten')
}

/** Fills a new store, and stops its server. Nothing listens at the webhook's address, so the events stay in the store. */
async function fill(model: MockModel, postgres?: string): Promise<TestServer> {
  const args = [...model.args(), '--webhook', `http://127.0.0.1:${await freePort()}`, '--unload-after', '1s']
  const server = await startServer({ args, env: { YFORK_POSTGRES: postgres, YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
  for (const editor of ['tiptap', 'blocknote'] as const) await writeDocument(server, model, editor)
  // Unloading compacts these two, while the next stays as a plain log.
  while (!(await server.metrics()).includes('yfork_documents_loaded 0')) await sleep(100)
  const board = await server.connect('board')
  board.ydoc.getMap('shapes').set('circle', { radius: 2.5 })
  await board.saved()
  board.close()
  await call(server, 'DELETE', '/docs/welcome')
  await call(server, 'POST', '/revocations', { token: server.token('ops', { admin: true }), json: { user: 'bob' } })
  assert.equal(await server.kill('SIGTERM'), 0)
  return server
}

const folder = fixturePath(`stores/${(await yfork('--version')).stdout.trim().split(' ')[1]}`)
// This fails if the folder exists: a released store never changes.
mkdirSync(folder)
const [model, postgres] = await Promise.all([startModel(), startPostgres()])

const onSqlite = await fill(model)
copyFileSync(join(onSqlite.data, 'yfork.sqlite'), join(folder, 'yfork.sqlite'))
assert.equal((await yfork('backup', join(folder, 'yfork.backup'), '--data', onSqlite.data)).status, 0)

const onPostgres = await fill(model, postgres.url)
const dump = execFileSync('pg_dump', ['--no-owner', '--no-privileges', '--inserts', postgres.url], { encoding: 'utf8' })
// Plain SQL, with no psql commands or comments, loads into any version.
writeFileSync(join(folder, 'postgres.sql'), dump.replaceAll(/^(\\|--|$).*\n/gm, ''))

await Promise.all([onSqlite.stop(), onPostgres.stop(), postgres.stop(), model.close()])
