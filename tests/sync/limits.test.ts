import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { ON_CLUSTER, SLOW } from '../support/modes.ts'
import { ownServer, useServer } from '../support/server.ts'
import { RawSocket, edited, presence, residentMiB, textOf, type, typed, update } from '../support/socket.ts'

const limits = {
  'max-message-size': '64KiB',
  'max-document-size': '100KiB',
  'max-depth': '8',
  'max-held-size': '16KiB',
  'max-presence-size': '1KiB',
  'max-presence-ids': '2',
  'max-message-rate': '50',
  'request-timeout': '2s',
}
const server = useServer({ args: Object.entries(limits).map(([flag, value]) => `--${flag}=${value}`) })
const naming = (flag: string) => expect.stringContaining(`--${flag}`)

const nested = edited((ydoc) => Array.from({ length: 20 }).reduce((map: Y.Map<any>) => map.set('k', new Y.Map()), ydoc.getMap('m')))
const gapped = new Y.Doc()
typed('never sent', gapped)

test.each([
  ['max-message-size', 4413, [update(typed('x'.repeat(70_000)))]],
  ['max-document-size', 4413, [1, 2].map(() => update(typed('x'.repeat(60_000))))],
  ['max-depth', 4413, [update(nested)]],
  ['max-held-size', 4413, [update(typed('x'.repeat(20_000), gapped))]],
  ['max-presence-size', 4413, [presence([1, 1, 'x'.repeat(2000)])]],
  ['max-presence-ids', 4413, [presence([1, 1, {}], [2, 1, {}], [3, 1, {}])]],
  ['max-message-rate', 1013, Array.from({ length: 501 }, () => presence())],
])('--%s closes the sender with %i, and nobody else', async (flag, code, messages) => {
  const [bob, sender] = await Promise.all([server.connect(flag, { user: 'bob' }), RawSocket.open(server, `/sync/${flag}`)])
  sender.send(...messages)
  expect(await sender.closed).toEqual({ code, reason: naming(flag) })
  type(bob, 'still typing')
  await bob.saved()
  expect(textOf(await server.connect(flag))).toContain('still typing')
  expect(bob.closes).toEqual([])
})

test('a held update that is forgotten is never acknowledged', async () => {
  const [patient, greedy] = await Promise.all([1, 2].map(() => RawSocket.open(server, '/sync/forgotten')))
  patient.send(update(typed('small', gapped)))
  const acknowledged = patient.saved()
  await expect.poll(() => patient.received.length).toBe(2)
  greedy.send(update(typed('x'.repeat(20_000), gapped)), update(typed('fine')))
  expect([await acknowledged, (await patient.closed).code]).toEqual([false, 1013])
})

test('a request body has a size limit and a time limit', async () => {
  const token = server.token('root', { admin: true })
  const large = await server.request('POST', '/v1/revocations', { token, body: ' '.repeat(20_000_000) })
  expect([large.status, large.body.error.message]).toEqual([413, naming('max-message-size')])
  const body = new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from('{')) })
  const slow = await server.request('POST', '/v1/revocations', { token, body })
  expect([slow.status, slow.body.error.message]).toEqual([408, naming('request-timeout')])
})

test('a connection that never finishes its headers is closed', async () => {
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1').resume()
  onTestFinished(() => void socket.destroy())
  socket.write('GET /healthz HTTP/1.1\r\n')
  await once(socket, 'end')
  expect(socket.readableEnded).toBe(true)
})

test.skipIf(ON_CLUSTER)('past --max-connections a client is told to retry, and gets in when there is room', async () => {
  const own = await ownServer({ env: { YFORK_MAX_CONNECTIONS: '1' } })
  const first = await own.connect('a')
  const second = own.open('/sync/a')
  await expect.poll(() => second.closes[0]).toEqual({ code: 1013, reason: naming('max-connections') })
  first.close()
  await second.synced()
})

test('past --max-document-connections a client is told to retry, and other documents still open', async () => {
  const own = await ownServer({ args: ['--max-document-connections', '1'] })
  const first = await own.connect('a')
  const second = own.open('/sync/a')
  await expect.poll(() => second.closes[0]).toEqual({ code: 1013, reason: naming('max-document-connections') })
  await own.connect('b')
  expect(first.closes).toEqual([])
  first.close()
  await second.synced()
})

test('an idle socket is kept alive, and one that answers no ping is closed', async () => {
  const own = await ownServer({ args: ['--socket-timeout', '3s'] })
  const alive = await RawSocket.open(own, '/sync/a')
  const dead = await RawSocket.open(own, '/sync/a', own.token(), { autoPong: false })
  expect(await dead.closed).toEqual({ code: 1013, reason: naming('socket-timeout') })
  expect(await alive.saved()).toBe(true)
  expect(alive.received).toContainEqual(Buffer.of(1, 1, 0))
})

test.runIf(process.platform === 'linux')('a stalled reader is closed, costs no growing memory, and catches up', { timeout: 600_000 }, async () => {
  const own = await ownServer()
  const [alice, stalled] = await Promise.all([own.connect('flood'), own.connect('flood', { user: 'bob' })])
  const socket = stalled.provider.ws as any
  // A stock client gives up by itself after 30 s, so a bare socket shows who ends the connection.
  const bare = await RawSocket.open(own, '/sync/flood')
  for (const reader of [socket, bare.ws]) reader.pause()
  // Each value replaces the last, so the document stays small and only a backlog could grow.
  const flood = async (mebibytes: number) => {
    for (let index = 0; index < mebibytes * 16; index++) {
      alice.ydoc.getMap('m').set('value', new Uint8Array(64 << 10).fill(index))
      await alice.saved()
      // On a slow machine the provider would give up on its silent socket before the server does.
      stalled.provider.wsLastMessageReceived = Date.now()
    }
    return residentMiB(own)
  }
  const [early, late] = [await flood(32), await flood(SLOW ? 512 : 64)]
  console.info(`RSS with a stalled reader: ${early.toFixed(1)} MiB, then ${late.toFixed(1)} MiB`)
  expect(late - early).toBeLessThan(24)
  type(alice, 'the end')
  for (const reader of [socket, bare.ws]) reader.resume()
  await expect.poll(() => textOf(stalled)).toBe('the end')
  expect((await bare.closed).code).toBeOneOf([1006, 1013])
  expect(Y.equalSnapshots(Y.snapshot(stalled.ydoc), Y.snapshot(alice.ydoc))).toBe(true)
  expect(alice.closes).toEqual([])
})
