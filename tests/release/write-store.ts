// Writes tests/fixtures/stores/VERSION with the present binary: one store as a SQLite file, a backup and a PostgreSQL dump,
// and `expected.json`, which holds what that binary answered when the store was read, accepted and reverted.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { yfork } from '../support/binary.ts'
import { fixturePath } from '../support/files.ts'
import { startModel } from '../support/model.ts'
import { freePort } from '../support/network.ts'
import { startServer } from '../support/server.ts'
import { startPostgres } from '../support/services.ts'
import { startKeyServer } from './agent-token.ts'
import { asker } from './replay.ts'
import { DOCUMENTS, exercise } from './rich-store.ts'
import { writeListsAndTables } from './store-contents/lists-and-tables.ts'
import { writeTeamwork } from './store-contents/teamwork.ts'

const folder = fixturePath(`stores/${(await yfork('--version')).stdout.trim().split(' ')[1]}`)
// This fails if the folder exists: a released store never changes.
mkdirSync(folder)
const keep = (name: string, content: Buffer | string): void => writeFileSync(join(folder, `${name}.gz`), gzipSync(content, { level: 9 }))
const [model, postgres, keys] = await Promise.all([startModel(), startPostgres(), startKeyServer()])

const server = await startServer({ args: keys.args })
try {
  await server.request('POST', '/mcp', { token: keys.token('agent'), json: { jsonrpc: '2.0', id: 1, method: 'tools/list' } })
  await server.restart({ args: model.args() })
  await writeListsAndTables(server, model)
  // Nothing listens at the webhook's address, so the events stay in the store.
  const webhook = ['--webhook', `http://127.0.0.1:${await freePort()}`]
  await server.restart({ args: [...model.args(), ...webhook, '--unload-after', '1s'], env: { YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
  const questions = await writeTeamwork(server, model)
  assert.equal(await server.kill('SIGTERM'), 0)
  keep('yfork.sqlite', readFileSync(join(server.data, 'yfork.sqlite')))

  const backup = join(server.data, 'backup')
  assert.equal((await yfork('backup', backup, '--data', server.data)).status, 0)
  keep('yfork.backup', readFileSync(backup))

  assert.equal((await yfork('restore', backup, '--postgres', postgres.url)).status, 0)
  // PostgreSQL also records which server has loaded a document.
  const onPostgres = await startServer({ env: { YFORK_POSTGRES: postgres.url } })
  await onPostgres.connect('notice')
  assert.equal(await onPostgres.kill('SIGTERM'), 0)
  await onPostgres.stop()
  const dump = execFileSync('pg_dump', ['--no-owner', '--no-privileges', '--inserts', postgres.url], { encoding: 'utf8', maxBuffer: 1 << 28 })
  // Plain SQL, with no psql commands or comments, loads into any version.
  keep('postgres.sql', dump.replaceAll(/^(\\|--|$).*\n/gm, ''))
  const empty = Array.from(dump.matchAll(/^CREATE TABLE (\S+)/gm), ([, table]) => table).filter((table) => !dump.includes(`INSERT INTO ${table} `))
  // Only SQLite uses the journal, and a server removes its row from `writers` when it stops.
  assert.deepEqual(empty, ['yfork.journal', 'yfork.writers'], 'Every other table needs rows. Add some in store-contents.')

  await server.start({ args: model.args() })
  const [ask, subjects, documents] = [asker(server), {} as Record<string, object[]>, {} as Record<string, object>]
  for (const [subject, asked] of Object.entries(questions)) {
    subjects[subject] = []
    for (const question of asked) {
      const answer = await ask(question)
      assert(answer.body || answer.status < 300, `${question.request}: ${answer.status}`)
      subjects[subject].push({ question, answer })
    }
  }
  for (const doc of DOCUMENTS) documents[doc] = await exercise(server, doc)
  writeFileSync(join(folder, 'expected.json'), `${JSON.stringify({ subjects, documents })}\n`)
} finally {
  await Promise.all([server.stop(), postgres.stop(), model.close(), keys.close()])
}
