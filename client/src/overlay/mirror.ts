import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import type { Assistant } from '../assistant.ts'
import { forkPath } from '../api.ts'

const CLOSE = { badToken: 4401, rebuilt: 4409 }
const TOKEN_RETRY_MS = 2000

export interface AiCursor {
  name: string
  head: Y.RelativePosition
}

export interface MirrorEvents {
  change(): void
  /** The server has built the fork anew, and this mirror can no longer follow it. */
  retired(): void
}

/** A read-only copy of a fork. It starts from the local shared document, so only the draft is downloaded. */
export class Mirror {
  readonly doc = new Y.Doc()
  fork: string | null = null
  /** True once it has held the whole fork. */
  loaded = false
  readonly #assistant: Assistant
  readonly #events: MirrorEvents
  #provider: WebsocketProvider | null = null

  constructor(assistant: Assistant, events: MirrorEvents) {
    this.#assistant = assistant
    this.#events = events
    // Yjs would tidy redundant format markers, which the server's next redraw may rely on.
    this.doc.on('afterTransaction', (transaction) => void (transaction._needFormattingCleanup = false))
    Y.applyUpdate(this.doc, Y.encodeStateAsUpdate(assistant.options.ydoc))
    this.doc.on('update', events.change)
  }

  connect(fork: string): void {
    const { api, options } = this.#assistant
    const provider = new WebsocketProvider(api.url.replace(/^http/, 'ws') + forkPath(fork), 'sync', this.doc, {
      connect: false,
      disableBc: true,
      WebSocketPolyfill: options.WebSocketPolyfill,
    })
    this.fork = fork
    this.#provider = provider
    provider.awareness.setLocalState(null)
    provider.awareness.on('change', this.#events.change)
    provider.on('sync', (synced) => {
      this.loaded ||= synced
      this.#events.change()
    })
    provider.on('closed', ({ code }) => {
      if (code === CLOSE.rebuilt) this.#events.retired()
      if (code === CLOSE.badToken)
        setTimeout(() => void this.#signIn(provider), provider.wsUnsuccessfulReconnects > 2 ? TOKEN_RETRY_MS : 0)
    })
    void this.#signIn(provider)
  }

  get cursor(): AiCursor | null {
    for (const { user, cursor } of this.#provider?.awareness.getStates().values() ?? []) {
      if (cursor?.head) return { name: user?.name ?? 'AI', head: Y.createRelativePositionFromJSON(cursor.head) }
    }
    return null
  }

  destroy(): void {
    this.#provider?.destroy()
    this.#provider = null
    this.doc.destroy()
  }

  async #signIn(provider: WebsocketProvider): Promise<void> {
    if (this.#provider !== provider) return
    const refused = provider.params.token
    const token = await this.#assistant.api.token(refused).catch(() => null)
    if (token === null) setTimeout(() => void this.#signIn(provider), TOKEN_RETRY_MS)
    if (token === null || token === refused || this.#provider !== provider) return
    provider.params = { token }
    provider.connect()
  }
}
