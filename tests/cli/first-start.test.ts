import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { BINARY, cleanEnv, yfork, type Variables } from '../support/binary.ts'
import { ownFolder } from '../support/files.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer, unstartedServer } from '../support/server.ts'
import { claimsOf, SECRET } from '../support/tokens.ts'

const withFolderSecret = { env: { YFORK_SECRET: undefined } }

test.skipIf(ON_CLUSTER)('the first start makes a private secret, and `token` signs with it', async () => {
  const server = await ownServer(withFolderSecret)
  expect(statSync(join(server.data, 'secret')).mode & 0o777).toBe(0o600)
  const { stdout } = await yfork('token', '--user', 'alice', '--data', server.data)
  expect(stdout).toMatch(/^[\w-]+\.[\w-]+\.[\w-]+\n$/)
  const claims = claimsOf(stdout)
  expect(claims).toEqual({ sub: 'alice', iat: claims.iat, exp: claims.iat + 30 * 86_400, docs: { '*': 'write' } })
  await server.restart()
  await server.connect('notes', { token: stdout.trim() })
  expect(server.log).not.toMatch(/eyJ/)

  const flags = ['--doc', 'a=b/*=suggest', '--doc', 'c=read', '--agent', 'bot', '--ttl', '2h']
  const agent = claimsOf((await yfork('token', '--user', 'alice', '--data', server.data, ...flags)).stdout)
  expect(agent).toMatchObject({ docs: { 'a=b/*': 'suggest', c: 'read' }, act: { sub: 'bot' }, exp: agent.iat + 7200 })
})

/** Serves on a terminal, and gives what its screen shows. */
function serveOnTerminal(variables: Variables): () => string {
  const terminal = spawn('script', ['--quiet', '--command', 'exec "$BINARY" serve', '/dev/null'], { env: cleanEnv({ BINARY, ...variables }) })
  onTestFinished(async () => {
    terminal.stdin.write('\x03')
    await once(terminal, 'exit')
  })
  let screen = ''
  terminal.stdout.on('data', (text) => (screen += text))
  return () => screen
}

test.runIf(process.platform === 'linux').each([
  ["an operator's secret", { YFORK_SECRET: SECRET, YFORK_LISTEN: '127.0.0.1:0' }],
  ['an address that others reach', { YFORK_LISTEN: '0.0.0.0:0' }],
])('with %s it prints no sign-in links', async (_, variables) => {
  const screen = serveOnTerminal({ YFORK_DATA: ownFolder(), YFORK_LOG: 'yfork=debug', ...variables })
  await expect.poll(screen).toMatch(/listening on \S+\s/)
  await fetch(`http://127.0.0.1:${/http:\S+:(\d+)/.exec(screen())![1]}/healthz`)
  await expect.poll(screen).toContain('/healthz')
  expect(screen()).not.toContain('token=')
})

test.runIf(process.platform === 'linux' && !ON_CLUSTER)('on a terminal it prints sign-in links that work', async () => {
  const server = await ownServer(withFolderSecret)
  await server.kill()
  const screen = serveOnTerminal({ YFORK_DATA: server.data, YFORK_LISTEN: new URL(server.url).host })
  const tokens = () => [...screen().matchAll(/\/#doc=welcome&token=(\S+)\s/g)].map((match) => match[1])
  await expect.poll(() => tokens().map((token) => claimsOf(token).name)).toEqual(['Alice', 'Bob'])
  const bob = await server.connect('welcome', { token: tokens()[1] })
  expect(bob.ydoc.getXmlFragment('default').length).toBeGreaterThan(1)
})

test.runIf(process.platform === 'linux')('on a terminal, `token` says when it has made a secret that no server has', () => {
  const options = { cwd: ownFolder(), env: cleanEnv({ BINARY }), encoding: 'utf8' } as const
  const token = () => execFileSync('script', ['--quiet', '--command', '"$BINARY" token --user alice', '/dev/null'], options)
  expect(token()).toMatch(/new secret in \.\/yfork-data[^]*--data/)
  expect(token()).toMatch(/^eyJ\S+\s+$/)
})

test('an empty variable counts as unset', async () => {
  const names = ['PROVIDER', 'MODEL', 'MODEL_URL', 'POSTGRES', 'REDIS', 'WEBHOOK', 'ALLOW_ORIGIN', 'MAX_DEPTH', 'SECRET_PREVIOUS']
  const server = await ownServer({ env: Object.fromEntries(names.map((name) => [`YFORK_${name}`, ''])) })
  expect((await server.request('GET', '/v1/assistant')).body.model).toBeNull()
})

test('the welcome document is made once, even after a start that failed', async () => {
  const server = unstartedServer()
  await expect(server.start({ args: ['--provider', 'openai', '--model', 'any'] })).rejects.toThrow('needs a key')
  await server.start({})
  expect((await server.request('DELETE', '/v1/docs/welcome')).status).toBe(204)
  await server.restart()
  expect((await server.request('GET', '/v1/docs')).body).toEqual({ docs: [], next: null })
})
