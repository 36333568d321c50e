// A bare socket in either framing. It decodes nothing, so that a time is the server's and not Yjs's.
import { once } from 'node:events'
import * as encoding from 'lib0/encoding'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import type { TestServer } from '../../tests/support/server.ts'
import { step1, typed, update } from '../../tests/support/socket.ts'

export const FRAMINGS = ['y-websocket', 'Hocuspocus'] as const
export type Framing = (typeof FRAMINGS)[number]

const SAVED = 102
const HOCUSPOCUS_TOKEN = Uint8Array.of(2, 0)

const string = (text: string): Uint8Array => encoding.encode((encoder) => encoding.writeVarString(encoder, text))

export class Link {
  private readonly ydoc = new Y.Doc()
  private keys = 0

  private constructor(
    private readonly ws: WebSocket,
    /** What each message starts with: in Hocuspocus's framing, the document's name. */
    private readonly prefix: Uint8Array,
  ) {}

  static async open(server: TestServer, path: string, prefix: Uint8Array = Uint8Array.of()): Promise<Link> {
    const ws = new WebSocket(`${server.wsUrl}${path}?token=${server.token()}`)
    await once(ws, 'open')
    return new Link(ws, prefix)
  }

  static async toDocument(server: TestServer, doc: string, framing: Framing = 'y-websocket'): Promise<Link> {
    if (framing === 'y-websocket') return Link.open(server, `/sync/${doc}`)
    const link = await Link.open(server, '/hocuspocus', string(doc))
    link.send(HOCUSPOCUS_TOKEN, string(server.token()))
    return link
  }

  /** Asks for all that is not `known`, and waits for its last piece. Unless it may be `shared`, no earlier answer serves. */
  async sync({ shared = false, known = new Map([[this.ydoc.clientID, 1]]) } = {}): Promise<this> {
    this.send(shared ? step1() : step1(Y.encodeStateVector(known)))
    await this.receive(([kind, step]) => kind === 0 && step === 1)
    return this
  }

  /** Sends updates, and waits until they are on disk. */
  async save(updates: Uint8Array[]): Promise<void> {
    for (const bytes of updates) this.send(update(bytes))
    this.send(Uint8Array.of(SAVED, 0))
    await this.receive(([kind]) => kind === SAVED)
  }

  /** Types a key into a text beside the editor's content, and waits until `reader` has it. */
  async typeTo(reader: Link): Promise<void> {
    const key = `‸${this.keys++}`
    this.send(update(typed(key, this.ydoc)))
    await reader.receive((message) => message.includes(key))
  }

  close(): void {
    this.ws.terminate()
  }

  private send(...parts: Uint8Array[]): void {
    this.ws.send(Buffer.concat([this.prefix, ...parts]))
  }

  private receive(wanted: (message: Buffer) => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const fail = (code: number, reason: Buffer) => reject(new Error(`the socket closed with ${code}: ${reason}`))
      const listen = (frame: Buffer) => {
        if (!wanted(frame.subarray(this.prefix.length))) return
        this.ws.off('message', listen).off('close', fail)
        resolve()
      }
      this.ws.on('message', listen).on('close', fail)
    })
  }
}

/** Two people in one document. */
export class Pair {
  private constructor(
    private readonly typist: Link,
    private readonly reader: Link,
  ) {}

  static async join(server: TestServer, doc: string, framing?: Framing): Promise<Pair> {
    const reader = await (await Link.toDocument(server, doc, framing)).sync({ shared: true })
    return new Pair(await Link.toDocument(server, doc, framing), reader)
  }

  keystroke(): Promise<void> {
    return this.typist.typeTo(this.reader)
  }

  close(): void {
    this.typist.close()
    this.reader.close()
  }
}
