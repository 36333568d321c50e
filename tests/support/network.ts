// Ports and links on loopback.

import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { onTestFinished } from 'vitest'

/** Makes a server listen, and gives its port. */
export async function listenOnFreePort(server: Server): Promise<number> {
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening')
  return (server.address() as AddressInfo).port
}

const PORTS_PER_WORKER = 2000
const FIRST_PORT = 11_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 10) * PORTS_PER_WORKER
let lastOffset = Math.floor(Math.random() * PORTS_PER_WORKER)

/**
 * A port for a program that listens later. It lies below those that the system hands out, and apart from other workers',
 * so that nothing takes it meanwhile.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST_PORT + (++lastOffset % PORTS_PER_WORKER)
    const probe = createServer().listen(port, '127.0.0.1')
    const isFree = await once(probe, 'listening').then(() => true, () => false)
    if (!isFree) continue
    await once(probe.close(), 'close')
    return port
  }
}

/** A proxy to `port` whose connections can fall silent, as they do when a firewall forgets them. Neither end is told. */
export async function fragileLink(port: number): Promise<{ port: number; silenceConnections(): void }> {
  const sockets: Socket[] = []
  const proxy = createServer((client) => {
    const upstream = connect(port, '127.0.0.1')
    client.pipe(upstream).pipe(client)
    sockets.push(...[client, upstream].map((socket) => socket.on('error', () => {})))
  })
  onTestFinished(() => {
    proxy.close()
    for (const socket of sockets) socket.destroy()
  })
  return { port: await listenOnFreePort(proxy), silenceConnections: () => sockets.forEach((socket) => socket.unpipe()) }
}

/** A proxy to `port` that passes bytes on at a fixed rate in each direction, until the test ends. Gives its own port. */
export function slowLink(port: number, bytesPerSecond: number): Promise<number> {
  async function* throttle(chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) yield await sleep((chunk.length / bytesPerSecond) * 1000, chunk)
  }
  const proxy = createServer((client) => {
    const upstream = connect(port, '127.0.0.1')
    void Promise.allSettled([pipeline(client, throttle, upstream), pipeline(upstream, throttle, client)])
  })
  onTestFinished(() => void proxy.close())
  return listenOnFreePort(proxy)
}
