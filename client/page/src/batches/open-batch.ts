import { type Fork, unsettled } from '@yfork/client'
import type { BatchAccepted } from '../../../src/api/wire.ts'
import { Listeners } from '../../../src/common/listeners.ts'
import { Poll } from '../session/poll.ts'
import type { Session } from '../session/session.ts'
import { isTemporary } from '../ui/wording.ts'

export type Batch = BatchAccepted['batch']

/** Each read goes to every document, so a large batch is read less often. */
const PAUSE_PER_FORK_MS = 50

export const isWaiting = (fork: Fork): boolean => unsettled(fork).length > 0

/** The batch that the address names, kept current while the user looks at it or steps through it. */
export class OpenBatch {
  readonly id: string
  /** Null until it is read, and once the user may no longer see it. */
  batch: Batch | null = null
  /** Why it could not be read. */
  failure: unknown = null
  readonly #session: Session
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #lifetime = new AbortController()
  readonly #poll: Poll
  #restsUntil = 0
  /** Counts the user's requests, so that a read from before one cannot undo what it did. */
  #requests = 0

  constructor(session: Session, id: string) {
    this.id = id
    this.#session = session
    this.#poll = new Poll(() => this.#load(), this.#lifetime.signal)
  }

  refresh(): Promise<void> {
    this.#restsUntil = 0
    return this.#poll.now()
  }

  /** Accepts the pending suggestions that the page has shown, and nothing that has come since. */
  accept(shown: Fork[]): Promise<BatchAccepted> {
    const pending = (fork: Fork): string[] => fork.suggestions.filter(({ status }) => status === 'pending').map(({ id }) => id)
    const open = shown.filter(({ status }) => status !== 'closed')
    return this.post('accept', { forks: Object.fromEntries(open.map((fork) => [fork.id, pending(fork)])) })
  }

  async post<T>(action: 'accept' | 'reject' | 'share', body: object = {}): Promise<T> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
    try {
      return await this.#session.request(`${this.#path}/${action}`, init, (response) => response.json())
    } finally {
      this.#requests++
      await this.refresh()
    }
  }

  destroy(): void {
    this.#lifetime.abort()
  }

  get #path(): string {
    return `/v1/batches/${encodeURIComponent(this.id)}`
  }

  async #load(): Promise<void> {
    if (Date.now() < this.#restsUntil) return
    const requests = this.#requests
    try {
      const batch = await this.#session.request<Batch>(this.#path, {}, (response) => response.json())
      if (requests !== this.#requests) return
      this.#restsUntil = Date.now() + batch.forks.length * PAUSE_PER_FORK_MS
      // The server erases the title when the batch closes.
      const named = { ...batch, title: batch.title ?? this.batch?.title ?? null }
      if (JSON.stringify(named) === JSON.stringify(this.batch)) return
      this.batch = named
      this.failure = null
    } catch (error) {
      if (this.batch && isTemporary(error)) return
      this.batch = null
      this.failure = error
    }
    this.#listeners.notify()
  }
}
