import { expect, onTestFinished, test } from 'vitest'
import { freePort } from '../support/network.ts'
import { ownServer } from '../support/server.ts'
import { Redis, startPostgres } from '../support/services.ts'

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
