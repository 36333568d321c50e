import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ON_POSTGRES } from '../support/modes.ts'
import { ownServer } from '../support/server.ts'
import { RawSocket, textOf, type, typed, update } from '../support/socket.ts'

test.runIf(process.platform === 'linux' && !ON_POSTGRES)('a full disk stops acknowledgements and the relay, and then all recovers', async () => {
  const server = await ownServer()
  const limitFileSize = (limit: string) => execFileSync('prlimit', [`--pid=${server.process.pid}`, `--fsize=${limit}:`])
  const ready = async () => (await server.request('GET', '/readyz')).status
  const [alice, bob] = await Promise.all([server.connect('notes'), server.connect('notes', { user: 'bob' })])
  await alice.saved()

  limitFileSize('1')
  type(alice, 'first ')
  const acknowledged = alice.saved().then(() => true, () => false)
  await expect.poll(ready).toBe(503)
  type(alice, 'second')
  expect(await acknowledged).toBe(false)
  expect(alice.closes[0]).toEqual({ code: 1013, reason: expect.stringContaining('store') })
  expect(bob.hasReceived('second')).toBe(false)
  expect((await server.request('DELETE', '/v1/docs/notes')).body.error.code).toBe('store_unavailable')
  expect((await server.request('GET', '/healthz')).status).toBe(200)

  limitFileSize('unlimited')
  await expect.poll(() => textOf(bob)).toBe('first second')
  await alice.saved()
  expect(await ready()).toBe(200)
  for (const client of [alice, bob]) client.close()
  await server.restart()
  expect(textOf(await server.connect('notes'))).toBe('first second')
})

test.skipIf(ON_POSTGRES)('a damaged record takes down its own document only, which can then be deleted', async () => {
  const server = await ownServer()
  for (const doc of ['damaged', 'intact']) {
    const socket = await RawSocket.open(server, `/sync/${doc}`)
    socket.send(update(typed(`text of ${doc}`)))
    await socket.saved()
  }
  await server.kill('SIGTERM')
  const path = join(server.data, 'yfork.sqlite')
  const file = readFileSync(path)
  file[file.indexOf('text of damaged')] ^= 1
  writeFileSync(path, file)
  await server.start()

  const socket = await RawSocket.open(server, '/sync/damaged')
  expect([await socket.closed, socket.received]).toEqual([{ code: 1011, reason: expect.stringContaining('damaged') }, []])
  expect(textOf(await server.connect('intact'))).toBe('text of intact')
  expect((await server.request('DELETE', '/v1/docs/damaged')).status).toBe(204)
})

test('SIGTERM saves all that was sent, and tells clients to come back', async () => {
  const server = await ownServer()
  const writers = await Promise.all(Array.from({ length: 20 }, (_, index) => server.connect(`doc-${index}`)))
  for (const writer of writers) for (let key = 0; key < 200; key++) type(writer, 'x')
  for (const writer of writers) writer.provider.shouldConnect = false
  expect(await server.kill('SIGTERM')).toBe(0)
  await expect.poll(() => writers.map(({ closes }) => closes[0]?.code)).toEqual(writers.map(() => 1012))
  await server.start()
  const readers = await Promise.all(writers.map((_, index) => server.connect(`doc-${index}`)))
  expect(readers.map(textOf)).toEqual(writers.map(textOf))
})

test.runIf(process.platform === 'linux' && !ON_POSTGRES)('SIGTERM exits with 1 if the last edits cannot be saved', async () => {
  const server = await ownServer()
  const alice = await server.connect('notes')
  await alice.saved()
  execFileSync('prlimit', [`--pid=${server.process.pid}`, '--fsize=1:'])
  type(alice, 'unsaved')
  await expect.poll(async () => (await server.request('GET', '/readyz')).status).toBe(503)
  expect(await server.kill('SIGTERM')).toBe(1)
  await expect.poll(() => server.log).toContain('the last edits were not saved')
})
