// A command that cannot go on names the cause, and says what to do.
import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { type Variables, yfork, yforkWith } from '../support/binary.ts'
import { fixturePath, ownFolder } from '../support/files.ts'
import { ON_POSTGRES } from '../support/modes.ts'
import { freePort } from '../support/network.ts'
import { ownServer } from '../support/server.ts'
import { Postgres } from '../support/services.ts'
import { SECRET } from '../support/tokens.ts'

const postgres = new Postgres()
beforeAll(async () => void (await postgres.start()))
afterAll(() => postgres.stop())

const serve = (args: string[], env: Variables = {}) =>
  yforkWith({ cwd: ownFolder(), env: { YFORK_LISTEN: '127.0.0.1:0', ...env } }, 'serve', ...args)
const failure = (words: RegExp, status = 1) => ({ status, stdout: '', stderr: expect.stringMatching(words) })

test.each([
  [['token', '--user', 'alice', '--doc', 'notes'], /PATTERN=ACCESS/],
  [['token', '--user', 'alice', '--doc', 'notes=owner'], /none, read, suggest or write/],
  [['token', '--user', 'alice', '--ttl', 'soon'], /a time such as/],
  [['serve', '--max-message-size', 'big'], /a size such as/],
  [['serve', '--provider', 'ollama', '--model', 'any'], /'ollama'[^]*openai, anthropic, openai-compatible[^]*with --model-url/],
  [['serve', '--port', '1301'], /tip: .*--listen 127\.0\.0\.1:1234/],
  [['serve', '--version-retention', '90'], /a unit, such as 90d/],
  [['serve', '--fork-expiry', '30'], /a unit, such as 30d/],
  [['serve', '--provider', 'openai'], /required[^]*--model <NAME>/],
  [['serve', '--redis', 'redis://127.0.0.1'], /required[^]*--postgres <URL>/],
])('%j is a usage error', async (args, words) => {
  expect(await yfork(...args)).toEqual(failure(words, 2))
})

test.each([
  [['--listen', '1234'], {}, /cannot listen on 1234.*\n.*such as 127\.0\.0\.1:1234/],
  [[], { YFORK_SECRET: 'x'.repeat(31) }, /YFORK_SECRET is too short.*32 bytes\n.*openssl rand/],
  [[], { YFORK_SECRET: SECRET, YFORK_SECRET_PREVIOUS: 'old' }, /YFORK_SECRET_PREVIOUS is too short/],
  [['--provider', 'anthropic', '--model', 'any'], { OPENAI_API_KEY: 'key' }, /set ANTHROPIC_API_KEY or YFORK_MODEL_KEY/],
  [['--provider', 'openai-compatible', '--model', 'any'], {}, /needs --model-url, such as/],
  [['--postgres', 'yfork'], {}, /expected a URL such as postgres:/],
])('`serve` refuses %j with %j', async (args, env, words) => {
  expect(await serve(args, env)).toEqual(failure(words))
})

test('a port that is taken', async () => {
  const { host } = new URL((await ownServer()).url)
  expect(await serve(['--listen', host])).toEqual(failure(new RegExp(`${host}.*in use.*\n.*choose another with --listen`)))
})

test.skipIf(ON_POSTGRES)('a second server on one folder', async () => {
  const { data } = await ownServer()
  expect(await serve(['--data', data])).toEqual(failure(/another yfork server is using it\nStop that server/))
})

test.each([{}, { YFORK_SECRET: SECRET }])('a folder that cannot be written, with %j', async (env) => {
  const folder = ownFolder()
  // Root may write anywhere, so there the folders have files and folders in each other's places.
  const isRoot = process.getuid?.() === 0
  writeFileSync(join(folder, 'file'), '')
  mkdirSync(join(folder, 'data/lock'), { recursive: true })
  if (!isRoot) chmodSync(join(folder, 'data/lock'), 0o500)
  for (const data of isRoot ? ['file/data', 'data'] : ['file/data', 'data/lock']) {
    const words = new RegExp(`${folder}/${data}.*os error.*\nLet this user write to the folder, or choose another with --data`)
    expect(await serve(['--data', join(folder, data)], env)).toEqual(failure(words))
  }
})

test.skipIf(ON_POSTGRES)('a store that may only be read is not served, and can still be checked', async () => {
  const folder = ownFolder()
  const data = join(folder, 'read only?')
  writeFileSync(join(folder, 'notes.md'), 'Hello')
  await yfork('import', join(folder, 'notes.md'), '--data', data)
  chmodSync(folder, 0o755)
  chmodSync(data, 0o777)
  chmodSync(join(data, 'lock'), 0o666)
  chmodSync(join(data, 'yfork.sqlite'), 0o444)
  // Root may write anywhere.
  const options = { env: { YFORK_SECRET: SECRET, YFORK_LISTEN: '127.0.0.1:0' }, uid: process.getuid?.() === 0 ? 65534 : undefined }
  expect(await yforkWith(options, 'serve', '--data', data)).toEqual(failure(/may not write to .*yfork\.sqlite/))
  chmodSync(data, 0o555)
  const checked = await yforkWith(options, 'check', '--data', data)
  chmodSync(data, 0o755)
  expect(checked).toMatchObject({ status: 0, stdout: expect.stringContaining('Intact. Documents: 1.') })
})

test('`backup` into a missing folder, and `import` of JSON that no editor wrote', async () => {
  const cwd = ownFolder()
  writeFileSync(join(cwd, 'board.json'), '{"cards": []}')
  expect((await yforkWith({ cwd }, 'import', 'board.json')).stderr).toContain('--editor json')
  expect(await yforkWith({ cwd }, 'backup', 'missing/file')).toEqual(failure(/missing\/file: its folder does not exist/))
})

test('a folder with a short secret, or with the database of another program', async () => {
  const data = ownFolder()
  writeFileSync(join(data, 'secret'), 'short\n')
  expect(await yfork('token', '--user', 'alice', '--data', data)).toEqual(failure(/secret is too short.*\nDelete the file/))
  copyFileSync(fixturePath('hocuspocus/documents.sqlite'), join(data, 'yfork.sqlite'))
  expect(await serve(['--data', data], { YFORK_SECRET: SECRET })).toEqual(failure(/not a yfork store\nName a yfork store/))
})

test.each(['backup', 'export'])('`%s` with no store', async (command) => {
  expect(await yforkWith({ cwd: ownFolder() }, command, 'out')).toEqual(failure(/no store there\nGive the --data or --postgres/))
})

test('PostgreSQL out of reach', async () => {
  const url = `postgres://127.0.0.1:${await freePort()}/yfork`
  expect(await serve(['--postgres', url])).toEqual(failure(/PostgreSQL.*Connection refused.*\nCheck the URL in --postgres/))
})

test('a cluster with no secret, a malformed Redis URL, or Redis out of reach', async () => {
  const node = (redis: string, env: Variables = { YFORK_SECRET: SECRET }) => serve(['--postgres', postgres.url, '--redis', redis], env)
  const url = `redis://:hunter2@127.0.0.1:${await freePort()}`
  const results = [await node(url, {}), await node('hunter2@cache'), await node(url)]
  expect(results).toEqual([
    failure(/a cluster needs YFORK_SECRET.*\n.*openssl rand/),
    failure(/--redis takes a URL such as redis:/),
    failure(/cannot use Redis.*Connection refused.*\nCheck the URL in --redis/),
  ])
  expect(JSON.stringify(results)).not.toContain('hunter2')
})
