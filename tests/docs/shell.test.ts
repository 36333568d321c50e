// The docs' commands, as they are written, with only addresses and placeholders changed.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { fixturePath, ownFolder } from '../support/files.ts'
import { freePort } from '../support/network.ts'
import { Postgres, Redis } from '../support/services.ts'
import { claimsOf, SECRET } from '../support/tokens.ts'
import { installed, runShell, sample } from './samples.ts'

const [postgres, redis] = [new Postgres(), new Redis()]
beforeAll(async () => void (await Promise.all([postgres.start(), redis.start()])))
afterAll(() => Promise.all([postgres.stop(), redis.stop()]))

/** Runs commands that end in `yfork serve`, on a free port in an empty folder, until the test ends. */
async function serve(code: string) {
  const [folder, env] = [ownFolder(), installed({ YFORK_LISTEN: '127.0.0.1:0' })]
  const child = spawn('bash', ['-ec', code.replace('yfork serve', 'exec yfork serve')], { cwd: folder, env, stdio: ['ignore', 'pipe', 'ignore'] })
  const exited = once(child, 'exit')
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited))
  const [output] = await Promise.race([once(child.stdout, 'data'), exited])
  expect(String(output), code).toMatch(/^yfork is listening on http:/)
  const host = /127\.0\.0\.1:\d+/.exec(String(output))![0]
  const run = (commands: string) => runShell(commands.replaceAll('localhost:1234', host), folder)
  const get = (path: string, token = '$(yfork token --user alice)') => run(`curl -s 'localhost:1234/v1${path}' -H "Authorization: Bearer ${token}"`)
  return { folder, host, run, get }
}

const quickStart = () => serve(sample('docs/quick-start.md', 'yfork serve\n'))

test.each(sample('docs/quick-start.md', '--provider').trim().split('\n'))('%s', async (command) => {
  expect(JSON.parse(await (await serve(command)).get('/assistant')).model).toBe('NAME')
})

test('the other ways to start', async () => {
  const starts = [
    sample('docs/migration.md', 'yfork serve'),
    sample('docs/webhooks.md', 'yfork serve', { 'https://app.example.com': `http://127.0.0.1:${await freePort()}` }),
    sample('docs/deployment.md', 'yfork serve', { 'postgres://yfork:PASSWORD@db.example.com/yfork?sslmode=verify-full': await postgres.newDatabase() }),
    sample('docs/cluster.md', 'yfork serve', {
      '=SECRET': `=${SECRET}`,
      '0.0.0.0:1234': '127.0.0.1:0',
      'postgres://yfork@db/yfork': await postgres.newDatabase(),
      'rediss://:password@cache:6379': redis.url,
    }),
  ]
  for (const code of starts) expect((await fetch(`http://${(await serve(code)).host}/readyz`)).status).toBe(200)
})

test('tokens', async () => {
  const tokens = await runShell(sample('docs/tokens.md', '--ttl') + sample('docs/agents.md', 'yfork token'), ownFolder())
  expect(tokens.trim().split('\n').map(claimsOf)).toMatchObject([
    { sub: 'alice', docs: { '*': 'write' } },
    { sub: 'bob', docs: { 'team-a/*': 'suggest', handbook: 'read' } },
    { act: { sub: 'release-bot' } },
    { admin: true },
    { docs: { 'changelog/*': 'suggest' } },
  ])
})

test('creating and reading a document, and then revoking a token', async () => {
  const { folder, run, get } = await quickStart()
  writeFileSync(join(folder, 'notes.md'), '# Notes')
  expect(await run(sample('docs/documents.md', 'curl'))).toMatch(/"name":"notes".*<h1>Notes<\/h1>/)
  const bob = (await run('yfork token --user bob')).trim()
  await run(sample('docs/tokens.md', 'curl'))
  expect([await get('/docs/notes', bob), await get('/docs/handbook', bob)]).toEqual([expect.stringContaining('Notes'), expect.stringContaining('forbidden')])
})

test('a draft from start to end, and then erasing its user', async () => {
  const { run, get } = await quickStart()
  await run(sample('docs/http-api.md', 'curl'))
  expect(await get('/docs/welcome')).toMatch(/^<h1>Hello<\/h1>/)
  await run(sample('docs/backup.md', 'curl'))
  expect(JSON.parse(await get('/docs/welcome/merges')).merges).toMatchObject([{ user: null }])
})

test('a batch from start to end', async () => {
  const { run, get } = await quickStart()
  await run(sample('docs/batches.md', 'curl'))
  expect(await get('/docs/welcome')).toMatch(/^<h1>Hello and welcome/)
})

test('import, export, backup and restore', async () => {
  const folder = ownFolder()
  mkdirSync(join(folder, 'wiki/team'), { recursive: true })
  writeFileSync(join(folder, 'wiki/team/plan.md'), '# Plan\n')
  copyFileSync(fixturePath('hocuspocus/documents.sqlite'), join(folder, 'hocuspocus.sqlite'))
  const commands = [sample('docs/migration.md', 'import hocuspocus'), sample('docs/import-export.md', 'yfork import')]
  // One of the database's documents is a drawing, which has no Markdown form.
  await expect(runShell(commands.join(''), folder)).rejects.toThrow('../board: failed: it holds no editor content')
  expect(readFileSync(join(folder, 'out/team/plan.md'), 'utf8').trim()).toBe('# Plan')
  const output = await runShell(sample('docs/backup.md', 'yfork backup') + sample('docs/backup.md', 'yfork restore'), folder)
  expect([output, existsSync(join(folder, 'new-data'))]).toEqual([expect.stringContaining('Restored. Documents: 4.'), true])
})
