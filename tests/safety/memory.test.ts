// Large requests share one memory budget. benches/memory measures the same cases at full size.
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { errorOf } from '../forks/support.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer, type TestServer } from '../support/server.ts'
import { RawSocket, textOf, typed, update } from '../support/socket.ts'

const MIB = 1 << 20
const BYTES = { 'content-type': 'application/octet-stream' }

const reservedMiB = async (server: TestServer) => Number(/^yfork_request_memory_bytes (\d+)/m.exec(await server.metrics())![1]) / MIB

/** Sends a request's head, and neither a body nor a read follows. */
function stall(server: TestServer, line: string, token = server.token(), length = 0): Socket {
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {})
  onTestFinished(() => void socket.destroy())
  socket.write(`${line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\nContent-Type: text/html\r\nContent-Length: ${length}\r\n\r\n`)
  return socket
}

async function withLargeDocument(...args: string[]): Promise<TestServer> {
  const server = await ownServer({ args: ['--max-request-memory', '48MiB', ...args] })
  await server.request('PUT', '/v1/docs/large', { body: Buffer.from(typed('x'.repeat(4 * MIB))), headers: BYTES })
  return server
}

test('a token that may not write is refused before it has sent its body', async () => {
  const server = await ownServer()
  const reader = server.token('bob', { docs: { '*': 'read' } })
  const routes = ['PUT /v1/docs/a', 'POST /v1/docs/a/updates', 'PUT /v1/docs/a/schema', 'POST /v1/docs/a/versions', 'POST /v1/revocations']
  for (const line of routes) {
    const [answer] = await once(stall(server, line, reader, 10 * MIB), 'data')
    expect([line, String(answer).split('\r')[0]]).toEqual([line, 'HTTP/1.1 403 Forbidden'])
  }
})

describe.skipIf(ON_CLUSTER)('on one node', () => {
  test("readers that stall fill only their user's share, and others go on", async () => {
    const server = await withLargeDocument()
    const stalled = Array.from({ length: 40 }, () => stall(server, 'GET /v1/docs/large?format=yjs'))
    await expect.poll(() => reservedMiB(server)).toBeGreaterThan(8)
    const bobs = await server.fetch('GET', '/v1/docs/large?format=yjs', { user: 'bob' })
    expect((await bobs.arrayBuffer()).byteLength).toBeGreaterThan(4 * MIB)
    expect((await server.request('GET', '/v1/docs/welcome')).status).toBe(200)
    await expect.poll(() => reservedMiB(server)).toBeLessThanOrEqual(16)
    for (const socket of stalled) socket.destroy()
    await expect.poll(() => reservedMiB(server)).toBe(0)
  })

  test('a reader that stalls is cut off, and what waited behind it is served', async () => {
    const server = await withLargeDocument('--request-timeout', '500ms')
    Array.from({ length: 8 }, () => stall(server, 'GET /v1/docs/large?format=yjs'))
    await expect.poll(() => reservedMiB(server)).toBeGreaterThan(8)
    const read = async () => (await (await server.fetch('GET', '/v1/docs/large?format=yjs')).arrayBuffer()).byteLength > 4 * MIB
    expect(await Promise.all([read(), read(), read()])).toEqual([true, true, true])
    await expect.poll(() => reservedMiB(server)).toBe(0)
  })

  test('a large upload that nobody opens leaves memory at once', async () => {
    const server = await withLargeDocument('--unload-after', '1h')
    await expect.poll(() => server.metrics()).toContain('\nyfork_documents_loaded 1\n')
    expect(textOf(await server.connect('large')).length).toBe(4 * MIB)
  })

  test('past 256 waiting requests of one user, the next is refused at once', async () => {
    const server = await withLargeDocument()
    const uploads = Array.from({ length: 270 }, (_, index) => stall(server, `PUT /v1/docs/up-${index}`, undefined, 4 * MIB))
    const [answer] = await Promise.any(uploads.map((socket) => once(socket, 'data')))
    expect(String(answer)).toMatch(/^HTTP\/1.1 503[^]*retry-after[^]*"overloaded".*--max-request-memory/)
  })

  test('uploads of unknown length and large socket messages take turns, and all arrive', async () => {
    const server = await ownServer({ args: ['--max-request-memory', '12MiB'] })
    const bytes = typed('y'.repeat(3 * MIB))
    const upload = async (doc: string) => (await server.request('PUT', `/v1/docs/${doc}`, { body: new Blob([Buffer.from(bytes)]).stream(), headers: BYTES })).status === 201
    const send = async (doc: string) => {
      const socket = await RawSocket.open(server, `/sync/${doc}`)
      socket.send(update(bytes))
      return socket.saved()
    }
    expect(await Promise.all(['a', 'b', 'c', 'd'].flatMap((name) => [upload(`put-${name}`), send(`sent-${name}`)]))).toEqual(Array(8).fill(true))
    await expect.poll(() => reservedMiB(server)).toBe(0)
  })

  test('a client that is 40 MiB ahead syncs, and its export can be put back', async () => {
    const server = await ownServer()
    const ydoc = new Y.Doc()
    typed('z'.repeat(40 * MIB), ydoc)
    await (await server.connect('ahead', { ydoc })).saved()
    const body = Buffer.from(await (await server.fetch('GET', '/v1/docs/ahead?format=yjs')).arrayBuffer())
    expect((await server.request('PUT', '/v1/docs/back', { body, headers: BYTES })).status).toBe(201)
    expect(textOf(await server.connect('back')).length).toBe(40 * MIB)
  })
})

test('a JSON request over 16 MiB is refused', async () => {
  const server = await ownServer()
  expect(errorOf(await server.request('POST', '/v1/docs/welcome/versions', { json: { name: 'x'.repeat(16 * MIB) } }))).toEqual([413, 'too_large'])
})
