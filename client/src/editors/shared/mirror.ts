import { createDecoder, type Decoder, readVarString, readVarUint, readVarUint8Array } from 'lib0/decoding'
import * as Y from 'yjs'
import { forkPath } from '../../api/client.ts'
import type { Assistant } from '../../review/assistant.ts'
import { keepConnected } from '../../api/retry.ts'
import { MarkedCopy } from './marked-copy.ts'

// The reading half of the y-websocket protocol. A provider would also upload, and take a quarter of the SDK's size.
const MESSAGE = { sync: 0, presence: 1 }
const SYNC = { step1: 0, step2: 1 }
const CLOSE = { badToken: 4401, noAccess: 4403, rebuilt: 4409 }

export interface MirrorEvents {
  change(): void
  /** The server has built the fork anew, and this mirror can no longer follow it. */
  retired(): void
}

/** Follows a fork's socket. It starts from the local shared document, so only the draft is downloaded. */
export class Mirror {
  /** It holds the shared types that have marks directly in them, and their parents. Other children of those have no type. */
  readonly doc: Y.Doc
  fork: string | null = null
  /** True once it has held the whole fork. */
  loaded = false
  /** The name under which the AI is present. */
  writer = 'AI'
  readonly #assistant: Assistant
  readonly #events: MirrorEvents
  readonly #copy: MarkedCopy
  readonly #lifetime = new AbortController()
  #refusedToken: string | undefined

  constructor(assistant: Assistant, events: MirrorEvents) {
    this.#assistant = assistant
    this.#events = events
    this.#copy = new MarkedCopy(assistant.options.ydoc, events.change)
    this.doc = this.#copy.doc
  }

  connect(fork: string): void {
    this.fork = fork
    void keepConnected(this.#lifetime.signal, (signal, alive) => this.#follow(fork, signal, alive))
  }

  destroy(): void {
    this.#lifetime.abort()
    this.#copy.destroy()
  }

  async #follow(fork: string, signal: AbortSignal, alive: () => void): Promise<void> {
    const { api, options } = this.#assistant
    const token = await api.token(this.#refusedToken)
    if (signal.aborted) return
    const address = `${api.url.replace(/^http/, 'ws')}${forkPath(fork)}/sync?token=${encodeURIComponent(token)}`
    const socket = new (options.WebSocketPolyfill ?? WebSocket)(address)
    socket.binaryType = 'arraybuffer'
    return new Promise((resolve, reject) => {
      let heard = false
      signal.addEventListener('abort', () => {
        socket.close()
        reject()
      })
      socket.onopen = () => socket.send(this.#step1())
      socket.onerror = () => {}
      socket.onmessage = ({ data }) => {
        if (signal.aborted) return
        heard = true
        alive()
        this.#receive(createDecoder(new Uint8Array(data)))
        this.#events.change()
      }
      socket.onclose = ({ code }) => {
        if (code === CLOSE.badToken || code === CLOSE.noAccess) this.#refusedToken = token
        if (code === CLOSE.rebuilt && !signal.aborted) this.#events.retired()
        ;(heard ? resolve : reject)()
      }
    })
  }

  /** Yjs's encoder writes the protocol's numbers and buffers too, and adds nothing to the SDK's size. */
  #step1(): Uint8Array<ArrayBuffer> {
    const message = new Y.UpdateEncoderV1()
    message.writeLen(MESSAGE.sync)
    message.writeLen(SYNC.step1)
    message.writeBuf(Y.encodeStateVector(this.doc))
    return message.toUint8Array() as Uint8Array<ArrayBuffer>
  }

  #receive(message: Decoder): void {
    const type = readVarUint(message)
    if (type === MESSAGE.presence) return this.#readPresence(createDecoder(readVarUint8Array(message)))
    const step = type === MESSAGE.sync ? readVarUint(message) : SYNC.step1
    if (step !== SYNC.step1) this.#copy.receive(readVarUint8Array(message))
    this.loaded ||= step === SYNC.step2
  }

  /** Each entry is a client id, a clock and a state. The AI is the only one present in a fork. */
  #readPresence(entries: Decoder): void {
    for (let left = readVarUint(entries); left > 0; left--) {
      readVarUint(entries)
      readVarUint(entries)
      this.writer = JSON.parse(readVarString(entries))?.user?.name ?? this.writer
    }
  }
}
