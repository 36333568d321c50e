import * as decoding from 'lib0/decoding'
import * as encoding from 'lib0/encoding'
import { messageSync, WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { Listeners } from '../../src/common/listeners.ts'
import type { Session } from './session.ts'

/** The server echoes this message once everything sent before it is on disk. */
const MESSAGE_SAVED = 102
const SYNC_STEP_1 = 0

export type SaveState = 'connecting' | 'saving' | 'saved' | 'offline'

/** A document's socket, which knows whether this user's edits have reached the server's disk. */
export class Connection {
  readonly ydoc = new Y.Doc()
  readonly provider: WebsocketProvider
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  /** Local edits are counted: those made, and those that the server has on disk. */
  #made = 0
  #saved = 0
  /** True once this socket has sent the edits that were made before it opened. */
  #caughtUp = false
  #failed = false

  constructor(session: Session, name: string) {
    // Tabs of one browser may belong to different users, so they must not talk to each other.
    const options = { params: { token: session.token }, disableBc: true }
    this.provider = new WebsocketProvider(
      `${session.url.replace(/^http/, 'ws')}sync`,
      encodeURIComponent(name),
      this.ydoc,
      options,
    )
    this.#handleMessages()
    this.provider.on('sync', () => this.#listeners.notify())
    this.provider.on('connection-close', () => {
      this.#caughtUp = false
      this.#failed = true
      this.#listeners.notify()
    })
    this.ydoc.on('update', (_update, origin) => {
      if (origin === this.provider) return
      this.#made++
      this.#askForReceipt()
      this.#listeners.notify()
    })
    addEventListener('beforeunload', this.#warnIfUnsaved)
  }

  get hasUnsaved(): boolean {
    return this.#saved < this.#made
  }

  get state(): SaveState {
    if (!this.provider.synced) return this.#failed ? 'offline' : 'connecting'
    return this.hasUnsaved ? 'saving' : 'saved'
  }

  /** Leaves the document, but only once its edits are saved. */
  close(): void {
    this.provider.awareness.setLocalState(null)
    const closeIfDone = (): void => {
      if (this.hasUnsaved && this.provider.shouldConnect) return
      unsubscribe()
      removeEventListener('beforeunload', this.#warnIfUnsaved)
      this.provider.destroy()
      this.ydoc.destroy()
    }
    const unsubscribe = this.subscribe(closeIfDone)
    closeIfDone()
  }

  readonly #warnIfUnsaved = (event: Event): void => {
    if (this.hasUnsaved) event.preventDefault()
  }

  #handleMessages(): void {
    const handlers = this.provider.messageHandlers
    const handleSync = handlers[messageSync]
    handlers[messageSync] = (encoder, decoder, ...rest) => {
      // Offline edits go out in the answer to step 1, which is sent as soon as this returns.
      if (decoding.peekVarUint(decoder) === SYNC_STEP_1) {
        queueMicrotask(() => {
          this.#caughtUp = true
          this.#askForReceipt()
        })
      }
      handleSync(encoder, decoder, ...rest)
    }
    handlers[MESSAGE_SAVED] = (_encoder, decoder) => {
      this.#saved = decoding.readVarUint(decoding.createDecoder(decoding.readVarUint8Array(decoder)))
      this.#listeners.notify()
    }
  }

  #askForReceipt(): void {
    const { ws } = this.provider
    if (!this.#caughtUp || !this.hasUnsaved || ws?.readyState !== WebSocket.OPEN) return
    const message = encoding.createEncoder()
    encoding.writeVarUint(message, MESSAGE_SAVED)
    encoding.writeVarUint8Array(
      message,
      encoding.encode((payload) => encoding.writeVarUint(payload, this.#made)),
    )
    ws.send(encoding.toUint8Array(message))
  }
}
