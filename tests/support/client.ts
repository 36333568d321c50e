// A stock y-websocket provider that records what it receives.

import { WebSocket } from 'ws'
import { WebsocketProvider } from 'y-websocket'
import type * as Y from 'yjs'

const MESSAGE_SAVED = 102

// Every provider listens for the process's exit.
process.setMaxListeners(0)

export class Client {
  readonly ydoc: Y.Doc
  readonly provider: WebsocketProvider
  /** Every message that its sockets have received. */
  readonly received: Buffer[] = []
  /** How the server, or the network, ended each of its sockets. */
  readonly closes: { code: number; reason: string }[] = []
  private readonly receipts = new Map<string, () => void>()
  private receiptsAsked = 0

  constructor(url: string, room: string, ydoc: Y.Doc, token: string | null) {
    const record = (data: ArrayBuffer) => this.record(Buffer.from(data))
    class Recorded extends WebSocket {
      constructor(address: string, protocols: string[]) {
        super(address, protocols)
        this.on('message', record)
      }
    }
    this.ydoc = ydoc
    const params: Record<string, string> = token === null ? {} : { token }
    this.provider = new WebsocketProvider(url, room, ydoc, { params, disableBc: true, WebSocketPolyfill: Recorded as any })
    this.provider.messageHandlers[MESSAGE_SAVED] = () => {}
    this.provider.on('connection-close', (event) => event && this.closes.push({ code: event.code, reason: event.reason }))
  }

  /** Resolves once it is in sync, and rejects if the server refuses it for good. */
  synced(): Promise<this> {
    return new Promise((resolve, reject) => {
      if (this.provider.synced) resolve(this)
      this.provider.on('sync', (isSynced) => isSynced && resolve(this))
      this.provider.once('closed', ({ code, reason }) => reject(new Error(`closed with ${code}: ${reason}`)))
    })
  }

  /** Resolves once all that this socket has sent is on disk, and rejects if the socket closes first. */
  async saved(): Promise<void> {
    await this.synced()
    const payload = Buffer.from(String(this.receiptsAsked++))
    const message = Buffer.from([MESSAGE_SAVED, payload.length, ...payload])
    await new Promise<void>((resolve, reject) => {
      const fail = () => reject(new Error('the socket closed before its acknowledgement'))
      this.provider.on('connection-close', fail)
      this.receipts.set(message.toString('hex'), () => {
        this.provider.off('connection-close', fail)
        resolve()
      })
      this.provider.ws!.send(message)
    })
  }

  /** Whether any message so far holds this text. */
  hasReceived(text: string): boolean {
    return this.received.some((message) => message.includes(text))
  }

  close(): void {
    this.provider.destroy()
    this.provider.awareness.destroy()
  }

  private record(message: Buffer): void {
    this.received.push(message)
    if (message[0] === MESSAGE_SAVED) this.receipts.get(message.toString('hex'))?.()
  }
}
