// A bare y-websocket connection, for what a stock provider would never send.

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import * as decoding from 'lib0/decoding'
import * as encoding from 'lib0/encoding'
import { onTestFinished } from 'vitest'
import { WebSocket, type ClientOptions } from 'ws'
import * as Y from 'yjs'
import type { TestServer } from './server.ts'

const message = (tags: number[], payload: Uint8Array): Uint8Array =>
  encoding.encode((encoder) => {
    for (const tag of tags) encoding.writeVarUint(encoder, tag)
    encoding.writeVarUint8Array(encoder, payload)
  })

export const step1 = (stateVector: Uint8Array = Uint8Array.of(0)) => message([0, 0], stateVector)
export const step2 = (bytes: Uint8Array) => message([0, 1], bytes)
export const update = (bytes: Uint8Array) => message([0, 2], bytes)
export const rawPresence = (payload: Uint8Array) => message([1], payload)

export type PresenceEntry = [client: number, clock: number, state: unknown]

export function presence(...entries: PresenceEntry[]): Uint8Array {
  return rawPresence(
    encoding.encode((encoder) => {
      encoding.writeVarUint(encoder, entries.length)
      for (const [client, clock, state] of entries) {
        encoding.writeVarUint(encoder, client)
        encoding.writeVarUint(encoder, clock)
        encoding.writeVarString(encoder, JSON.stringify(state))
      }
    }),
  )
}

/** The update that `edit` makes. */
export function edited(edit: (ydoc: Y.Doc) => void, ydoc = new Y.Doc()): Uint8Array {
  let made!: Uint8Array
  ydoc.once('update', (bytes) => (made = bytes))
  ydoc.transact(() => edit(ydoc))
  return made
}

/** The update that appends to the text `t`. */
export const typed = (text: string, ydoc?: Y.Doc) => edited((doc) => type({ ydoc: doc }, text), ydoc)

export const type = ({ ydoc }: { ydoc: Y.Doc }, text: string) => ydoc.getText('t').insert(ydoc.getText('t').length, text)
export const textOf = ({ ydoc }: { ydoc: Y.Doc }): string => ydoc.getText('t').toString()

/** The server's resident memory in MiB. Linux only. */
export function residentMiB(server: TestServer): number {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${server.process.pid}/status`, 'utf8'))![1]) / 1024
}

export class RawSocket {
  readonly ws: WebSocket
  readonly received: Buffer[] = []
  readonly closed: Promise<{ code: number; reason: string }>

  constructor(url: string, options?: ClientOptions) {
    this.ws = new WebSocket(url, options)
    this.ws.on('message', (data: Buffer) => this.received.push(data))
    this.ws.on('error', () => {})
    this.closed = new Promise((resolve) => this.ws.on('close', (code, reason) => resolve({ code, reason: String(reason) })))
  }

  /** Opens a socket that ends with the test. */
  static async open(server: TestServer, path: string, token: string | null = server.token(), options?: ClientOptions): Promise<RawSocket> {
    const socket = new RawSocket(server.wsUrl + path + (token === null ? '' : `?token=${token}`), options)
    onTestFinished(() => socket.ws.terminate())
    await once(socket.ws, 'open')
    return socket
  }

  send(...messages: Uint8Array[]): void {
    for (const bytes of messages) this.ws.send(bytes)
  }

  /** Sends message 102. True once it is back, false if the socket closes first. */
  saved(): Promise<boolean> {
    this.send(Uint8Array.of(102, 0))
    const echoed = new Promise<boolean>((resolve) => {
      const listen = (data: Buffer) => data[0] === 102 && (this.ws.off('message', listen), resolve(true))
      this.ws.on('message', listen)
    })
    return Promise.race([echoed, this.closed.then(() => false)])
  }

  /** A document made of the updates received. */
  get ydoc(): Y.Doc {
    const ydoc = new Y.Doc()
    for (const bytes of this.received.filter(([kind, step]) => kind === 0 && step !== 0)) {
      Y.applyUpdate(ydoc, decoding.readVarUint8Array(decoding.createDecoder(bytes.subarray(2))))
    }
    return ydoc
  }

  /** Every presence entry received, in order. */
  get presence(): PresenceEntry[] {
    return this.received
      .filter(([kind]) => kind === 1)
      .flatMap((bytes) => {
        const decoder = decoding.createDecoder(decoding.readVarUint8Array(decoding.createDecoder(bytes.subarray(1))))
        const read = (): PresenceEntry => [decoding.readVarUint(decoder), decoding.readVarUint(decoder), JSON.parse(decoding.readVarString(decoder))]
        return Array.from({ length: decoding.readVarUint(decoder) }, read)
      })
  }
}
