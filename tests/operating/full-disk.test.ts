import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { newDoc } from '../forks/support'
import { RawSocket, textOf, type, typed, update } from '../support/socket'
import { STORES, useStores } from './stores'

const { postgres, newStore } = useStores()

const ROOM_BYTES = 2_000_000

test.runIf(process.platform === 'linux').each(STORES)('a paste that does not fit %s is dropped, and holds up nothing', async (kind) => {
  const store = await newStore(kind)
  const server = await store.serve()
  const limitFiles = (bytes: number | string) => execFileSync('prlimit', [`--pid=${server.process.pid}`, `--fsize=${bytes}:`])
  const alterLog = (change: string) => postgres.query(`ALTER TABLE yfork.log ${change}`, store.url)
  const [pasted, deleted] = [await newDoc(server, typed('Before.')), await newDoc(server)]
  const bystander = await server.connect('other')
  await (store.url ? alterLog(`ADD CONSTRAINT room CHECK (length(records) < ${ROOM_BYTES})`) : limitFiles(ROOM_BYTES))

  for (const doc of [pasted, deleted]) {
    const sender = await RawSocket.open(server, `/sync/${doc}`)
    sender.send(update(typed('x'.repeat(ROOM_BYTES * 1.5))))
    type(bystander, 'typed ')
    expect(await sender.closed).toMatchObject({ code: 1013 })
  }
  await bystander.saved()
  expect(bystander.closes).toEqual([])
  expect((await server.request('DELETE', `/v1/docs/${deleted}`)).status).toBe(204)
  expect((await server.request('GET', '/readyz')).status).toBe(200)

  await (store.url ? alterLog('DROP CONSTRAINT room') : limitFiles('unlimited'))
  type(bystander, 'more')
  await bystander.saved()
  expect(textOf(await server.connect(pasted))).toBe('Before.')
  await server.restart()
  expect([textOf(await server.connect(pasted)), textOf(await server.connect('other'))]).toEqual(['Before.', 'typed typed more'])
})
