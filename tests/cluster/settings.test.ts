import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { freePort } from '../support/network.ts'
import { ownServer } from '../support/server.ts'
import { Redis, startPostgres, startRedis } from '../support/services.ts'

async function startServices() {
  const [redis, postgres] = await Promise.all([startRedis(), startPostgres()])
  onTestFinished(async () => void (await Promise.all([redis.stop(), postgres.stop()])))
  return { redis, startNode: () => ownServer({ env: { YFORK_REDIS: redis.url, YFORK_POSTGRES: postgres.url } }) }
}

test('scripts touch only the keys that they declare, and a node that leaves takes its keys along', async () => {
  const { redis, startNode } = await startServices()
  const monitor = spawn('redis-cli', ['-p', `${redis.port}`, 'monitor'])
  onTestFinished(() => void monitor.kill())
  let log = ''
  monitor.stdout.on('data', (text) => (log += text))
  await expect.poll(() => log).toContain('OK')
  const [stays, dies] = [await startNode(), await startNode()]
  await dies.connect('notes')
  await dies.kill()
  await stays.connect('notes')
  await stays.kill('SIGTERM')
  await expect.poll(() => redis.cli('keys', 'yfork:[^m]*')).toBe('')

  let declared: string[] = []
  const commands = new Set()
  for (const line of log.split('\n').slice(0, -1)) {
    const [command, ...words] = [...line.matchAll(/"([^"]*)"/g)].map((match) => match[1])
    if (command === 'EVALSHA') declared = words.slice(2, 2 + Number(words[1]))
    if (!line.includes(' lua]')) continue
    commands.add(command)
    expect(declared).toEqual(expect.arrayContaining(words.filter((word) => word.startsWith('yfork:'))))
  }
  expect([...commands]).toEqual(expect.arrayContaining(['ZADD', 'SADD', 'SMEMBERS', 'DEL']))
})

test('a node does not join the nodes of another release, and does once they are gone', async () => {
  const { redis, startNode } = await startServices()
  await redis.cli('zadd', 'yfork:nodes', `${Date.now() + 600_000}`, '7')
  await expect(startNode()).rejects.toThrow('its nodes run an earlier release')
  await redis.cli('hset', 'yfork:releases', '7', 'yfork 9.0.0')
  await expect(startNode()).rejects.toThrow(/its nodes run yfork 9\.0\.0[^]*Stop every node/)
  expect(await redis.cli('zrange', 'yfork:nodes', '0', '-1')).toBe('7')
  await redis.cli('zadd', 'yfork:nodes', '0', '7')
  await (await (await startNode()).connect('notes')).saved()
})

test('Redis is reached over TLS with a password, and its certificate is checked', async () => {
  const [redis, postgres, port] = [new Redis(), await startPostgres(), await freePort()]
  onTestFinished(async () => void (await Promise.all([redis.stop(), postgres.stop()])))
  const { certificate, key } = await redis.certify('IP:127.0.0.1')
  redis.args = ['--tls-port', `${port}`, '--tls-cert-file', certificate, '--tls-key-file', key, '--tls-auth-clients', 'no', '--requirepass', 'open-sesame']
  await redis.start()

  const start = (password: string, SSL_CERT_FILE?: string) =>
    ownServer({ env: { YFORK_REDIS: `rediss://:${password}@127.0.0.1:${port}`, YFORK_POSTGRES: postgres.url, SSL_CERT_FILE } })
  await expect(start('open-sesame')).rejects.toThrow(/cannot use Redis.*certificate/)
  await expect(start('wrong', certificate)).rejects.toThrow(/cannot use Redis.*password/i)
  const node = await start('open-sesame', certificate)
  await (await node.connect('notes')).saved()
  expect(node.log).not.toContain('open-sesame')
})
