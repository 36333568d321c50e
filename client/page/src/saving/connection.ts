import * as decoding from 'lib0/decoding'
import * as encoding from 'lib0/encoding'
import { messageSync, WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { Listeners } from '../../../src/common/listeners.ts'
import type { Session } from '../session/session.ts'
import type { Journal, Outbox } from './outbox.ts'

/** The server echoes this message once everything sent before it is on disk. */
const MESSAGE_SAVED = 102
const SYNC_STEP_1 = 0

/** After this many seconds of silence, the server is asked for a sign of life, and then taken to be away. */
const SILENCE = { ask: 1, offline: 5 }

export type SaveState = 'connecting' | 'saving' | 'saved' | 'offline'

/** A document's socket, which knows whether this user's edits have reached the server's disk. */
export class Connection {
  readonly ydoc = new Y.Doc()
  readonly provider: WebsocketProvider
  readonly #name: string
  readonly #outbox: Outbox
  readonly #journal: Journal
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #unsubscribe: () => void
  readonly #timer = setInterval(() => this.#countSilence(), 1000)
  /** Local edits are counted: those made, and those that the server has on disk. */
  #made = 0
  #saved = 0
  /** True once this socket has sent the edits that were made before it opened. */
  #caughtUp = false
  /** True once the outbox has looked, since this socket opened, for edits that other tabs left behind. */
  #isOutboxChecked = false
  #failed = false
  #silentSeconds = 0
  #lastHeardAt = 0

  constructor(session: Session, outbox: Outbox, name: string) {
    this.#name = name
    this.#outbox = outbox
    this.#journal = outbox.openJournal(name)
    this.#unsubscribe = outbox.subscribe(() => this.#listeners.notify())
    // Tabs of one browser may belong to different users, so they must not talk to each other.
    // This editor deletes nothing that it does not know, so no --min-editor-version needs to turn it away.
    const options = { params: { token: session.token, editorVersion: 'any' }, disableBc: true }
    this.provider = new WebsocketProvider(
      `${session.url.replace(/^http/, 'ws')}sync`,
      encodeURIComponent(name),
      this.ydoc,
      options,
    )
    this.#handleMessages()
    this.provider.on('sync', (isSynced) => void (isSynced && this.#onSynced()))
    this.provider.on('connection-close', () => {
      this.#caughtUp = this.#isOutboxChecked = false
      this.#failed = true
      this.#listeners.notify()
    })
    const canWrite = session.access(name) === 'write'
    this.ydoc.on('update', (update, origin) => {
      if (origin === this.provider || !canWrite) return
      this.#journal.add({ number: ++this.#made, update })
      this.#askForReceipt()
      this.#listeners.notify()
    })
  }

  get hasUnsaved(): boolean {
    return this.#saved < this.#made || this.#outbox.isSending(this.#name)
  }

  get state(): SaveState {
    if (this.#silentSeconds >= SILENCE.offline) return 'offline'
    if (!this.provider.synced) return this.#failed ? 'offline' : 'connecting'
    if (this.hasUnsaved) return 'saving'
    return this.#isOutboxChecked ? 'saved' : 'connecting'
  }

  /** Leaves the document. The outbox sends whatever is not saved yet. */
  close(): void {
    clearInterval(this.#timer)
    this.#unsubscribe()
    this.provider.destroy()
    this.ydoc.destroy()
    this.#journal.close()
  }

  async #onSynced(): Promise<void> {
    const { ws } = this.provider
    this.#silentSeconds = 0
    this.#listeners.notify()
    await this.#outbox.send()
    if (this.provider.ws === ws) this.#isOutboxChecked = true
    this.#listeners.notify()
  }

  // Ticks are counted, and not the clock, because a tab that was asleep or busy has had no chance to hear.
  #countSilence(): void {
    const heardAt = this.provider.wsLastMessageReceived
    this.#silentSeconds = heardAt === this.#lastHeardAt ? this.#silentSeconds + 1 : 0
    this.#lastHeardAt = heardAt
    if (this.#silentSeconds === SILENCE.ask) this.#askForReceipt()
    this.#listeners.notify()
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
      const saved = decoding.readVarUint(decoding.createDecoder(decoding.readVarUint8Array(decoder)))
      if (saved > this.#saved) this.#journal.confirm((this.#saved = saved))
      this.#silentSeconds = 0
      this.#listeners.notify()
    }
  }

  #askForReceipt(): void {
    const { ws } = this.provider
    if (!this.#caughtUp || ws?.readyState !== WebSocket.OPEN) return
    const message = encoding.createEncoder()
    encoding.writeVarUint(message, MESSAGE_SAVED)
    encoding.writeVarUint8Array(
      message,
      encoding.encode((payload) => encoding.writeVarUint(payload, this.#made)),
    )
    ws.send(encoding.toUint8Array(message))
  }
}
