import { cpSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newDoc, readDoc } from '../forks/support'
import { unstartedServer } from '../support/server'
import { typed } from '../support/socket'

const MEBIBYTE = 1 << 20

test.each(['new', 'of release 0.1.0'])('a SQLite store (%s) gives back the space of deleted documents while it runs', async (kind) => {
  const server = unstartedServer()
  if (kind !== 'new') cpSync(new URL('../fixtures/stores/0.1.0/yfork.sqlite', import.meta.url), join(server.data, 'yfork.sqlite'))
  await server.start({ env: { YFORK_POSTGRES: '' } })
  const size = () => statSync(join(server.data, 'yfork.sqlite')).size + statSync(join(server.data, 'yfork.sqlite-wal')).size
  const large = []
  for (let count = 0; count < 4; count++) large.push(await newDoc(server, typed('x'.repeat(5 * MEBIBYTE))))
  const kept = await newDoc(server)
  expect(size()).toBeGreaterThan(20 * MEBIBYTE)

  for (const doc of large) expect((await server.request('DELETE', `/v1/docs/${doc}`)).status).toBe(204)
  await expect.poll(size).toBeLessThan(4 * MEBIBYTE)
  await server.restart()
  expect(await readDoc(server, kept)).toContain('shed')
})
