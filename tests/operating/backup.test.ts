import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { draftedFork, readDoc, TestFork } from '../forks/support'
import { yfork } from '../support/binary'
import { textOf, type } from '../support/socket'
import { STORES, useStores } from './stores'

const { newStore } = useStores()
const failure = (words: string) => ({ status: 1, stdout: '', stderr: expect.stringContaining(words) })

describe.each(STORES)('a backup of %s', (from) => {
  test.each(STORES)('taken under load restores every acknowledged edit and the open forks into %s', async (to) => {
    const [source, target] = [await newStore(from), await newStore(to)]
    const server = await source.serve()
    const { fork, doc, loft } = await draftedFork(server)
    const version = (await server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'First' } })).body.id
    await fork.post('accept', { suggestions: [loft] })
    await server.request('POST', '/v1/revocations', { token: server.token('root', { admin: true }), json: { user: 'bob' } })
    const revoked = server.token('bob', { iat: Date.now() / 1000 - 60 })

    const writers = await Promise.all(Array.from({ length: 8 }, (_, index) => server.connect(`busy-${index}`)))
    const acknowledged = writers.map(() => '')
    let isBusy = true
    const load = writers.map(async (writer, index) => {
      for (let key = 0; isBusy; key++) {
        type(writer, `${key} `)
        await writer.saved()
        acknowledged[index] = textOf(writer)
      }
    })
    await expect.poll(() => acknowledged.every((text) => text.includes('20 '))).toBe(true)
    const [before, file] = [[...acknowledged], join(server.data, 'backup')]
    const made = await yfork('backup', file, ...source.flags)
    isBusy = false
    await Promise.all(load)
    expect(made).toEqual({ status: 0, stdout: 'Backed up. Documents: 10. Open forks: 1.\n', stderr: '' })
    expect(statSync(file).mode & 0o777).toBe(0o600)

    expect(await yfork('restore', file, ...target.flags)).toMatchObject({ status: 0 })
    const restored = await target.serve()
    for (const [index, text] of before.entries()) expect(textOf(await restored.connect(`busy-${index}`)).slice(0, text.length)).toBe(text)
    expect((await restored.request('GET', '/v1/forks', { token: revoked })).status).toBe(401)
    const copy = new TestFork(restored, doc, fork.id)
    expect(await copy.get()).toEqual(await fork.get())
    await copy.post('accept')
    await restored.restart()
    expect(await readDoc(restored, doc)).toMatch(/loft[^]*eight/)
    expect((await restored.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toHaveLength(2)
    expect((await restored.request('GET', `/v1/docs/${doc}?format=text&version=${version}`)).body).toMatch(/shed[^]*seven/)
  })

  test('is not restored over a store that is in use or holds anything', async () => {
    const store = await newStore(from)
    const server = await store.serve()
    const file = join(server.data, 'backup')
    await yfork('backup', file, ...store.flags)
    const { doc } = await draftedFork(server)
    expect(await yfork('restore', file, ...store.flags)).toEqual(failure('another yfork server is using it'))
    await server.kill('SIGTERM')
    expect(await yfork('restore', file, ...store.flags)).toEqual(failure('never overwrites'))
    expect(await readDoc(await store.serve(), doc)).toContain('shed')
  })

  test('needs a store that exists', async () => {
    const { server, flags } = await newStore(from)
    const file = join(server.data, 'backup')
    expect(await yfork('backup', file, ...flags)).toEqual(failure('store'))
    expect(existsSync(file)).toBe(false)
  })
})

test('a backup replaces only an earlier backup, and leaves the secret out', async () => {
  const { server, flags, serve } = await newStore('SQLite')
  await serve({ env: { YFORK_SECRET: undefined } })
  const file = join(server.data, 'backup')
  for (const time of [1, 2]) expect([time, (await yfork('backup', file, ...flags)).status]).toEqual([time, 0])
  expect(readFileSync(file).includes(readFileSync(join(server.data, 'secret'), 'utf8').trim())).toBe(false)
  for (const other of ['secret', 'yfork.sqlite']) {
    expect(await yfork('backup', join(server.data, other), ...flags)).toEqual(failure('is not an earlier backup'))
  }
})

test('a damaged backup is refused before the store is touched', async () => {
  const [source, target] = [await newStore('SQLite'), await newStore('SQLite')]
  await draftedFork(await source.serve())
  const file = join(source.server.data, 'backup')
  await yfork('backup', file, ...source.flags)
  const whole = readFileSync(file)
  const altered = (at: number, byte: number) => Buffer.from(whole).fill(byte, at, at + 1)
  const LAST_BYTE_OF_VERSION = 63
  const cases = [
    [altered(whole.indexOf('oars'), 0x62), 'checksum'],
    [altered(LAST_BYTE_OF_VERSION, 99), 'upgrade yfork'],
    [whole.subarray(0, whole.length / 2), 'not a whole yfork backup'],
    [Buffer.from('notes'), 'not a whole yfork backup'],
  ] as const
  for (const [bytes, words] of cases) {
    writeFileSync(file, bytes)
    expect(await yfork('restore', file, ...target.flags)).toEqual(failure(words))
  }
  expect(existsSync(join(target.server.data, 'yfork.sqlite'))).toBe(false)
})
