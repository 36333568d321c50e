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

export async function freePort(): Promise<number> {
  const probe = createServer()
  const port = await listenOnFreePort(probe)
  await once(probe.close(), 'close')
  return port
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
