import { Api, docPath, readText } from './client.ts'
import { isTokenRefusal, type YforkError } from './error.ts'
import { eventParser } from './events.ts'
import { Listeners } from '../common/listeners.ts'
import { keepConnected, PATIENCE_MS } from './retry.ts'
import { type Connection, type Fork, isRunning } from './types.ts'
import type { ForkList } from './wire.ts'

/** The open forks that the caller owns or reviews, in one document or in all, kept current by the server's events. */
export class Drafts {
  readonly api: Api
  /** Oldest first. Replaced, never changed in place. */
  forks: readonly Fork[] = []
  /** False from a failure of the event stream until it is back. */
  online = true
  /** Set while the server refuses the token, in which case waiting does not help. */
  refusal: YforkError | null = null
  readonly #doc: string | undefined
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #closed = new Set<string>()
  /** For each fork, the value of `#eventCount` at its last event. */
  readonly #lastEvent = new Map<string, number>()
  #eventCount = 0
  #stream: AbortController | null = null
  #isDestroyed = false

  constructor(options: Connection & { doc?: string }) {
    this.api = new Api(options, PATIENCE_MS)
    this.#doc = options.doc
    globalThis.document?.addEventListener('visibilitychange', this.#listenWhileNeeded)
    this.#listenWhileNeeded()
  }

  /** Sends a request that answers with a fork, and shows that answer unless an event has overtaken it. */
  async apply<T extends Fork | { fork: Fork }>(request: () => Promise<T>): Promise<T> {
    const sent = this.#eventCount
    const answer = await request()
    const fork = ('fork' in answer ? answer.fork : answer) as Fork
    const overtaken = (this.#lastEvent.get(fork.id) ?? 0) > sent && this.#runsAhead(fork) <= 0
    if (fork.status === 'closed' || !overtaken) this.#put(fork)
    return answer
  }

  destroy(): void {
    this.#isDestroyed = true
    globalThis.document?.removeEventListener('visibilitychange', this.#listenWhileNeeded)
    this.#stream?.abort()
  }

  /** Browsers allow six HTTP/1.1 connections to a host, so an idle tab in the background gives its own up. */
  readonly #listenWhileNeeded = (): void => {
    if (globalThis.document?.visibilityState === 'hidden' && !this.forks.some(isRunning)) {
      this.#stream?.abort()
      this.#stream = null
    } else if (!this.#stream) {
      this.#stream = new AbortController()
      void keepConnected(this.#stream.signal, (signal, alive) => this.#listen(signal, alive))
    }
  }

  async #listen(signal: AbortSignal, alive: () => void): Promise<void> {
    const query = this.#doc === undefined ? '' : `?doc=${encodeURIComponent(this.#doc)}`
    try {
      const response = await this.api.fetch(`/v1/events${query}`, { signal })
      this.#setOnline(true)
      const token = await this.api.token()
      await Promise.all([this.#read(response, alive), this.#dropClosed()])
      // A stream ends when its token expires or is revoked. A token that was revoked for one document would open
      // a stream without that document, so a new one is asked for in any case.
      await this.api.token(token)
    } catch (error) {
      if (!signal.aborted) this.#setOnline(false, error as YforkError)
      throw error
    }
  }

  async #read(response: Response, alive: () => void): Promise<void> {
    const parse = eventParser((event, data) => this.#receive(event, data))
    const reader = response.body!.getReader()
    // A stream keeps the access of the token that opened it.
    const unsubscribe = this.api.onRenewal(() => void reader.cancel().catch(() => {}))
    try {
      await readText(reader, (text) => (alive(), parse(text)))
    } finally {
      unsubscribe()
    }
  }

  /** A new stream announces the open forks, but not those that closed while nobody listened. */
  async #dropClosed(): Promise<void> {
    const known = this.forks
    if (known.length === 0) return
    const path = this.#doc === undefined ? '/v1/forks' : `${docPath(this.#doc)}/forks`
    const list = (role: string): Promise<ForkList> => this.api.get(role === 'owner' ? path : `${path}?role=${role}`)
    const lists = await Promise.all(Array.from(new Set(known.map(({ role }) => role)), list))
    const open = new Set(lists.flatMap(({ forks }) => forks.map(({ id }) => id)))
    for (const fork of known) if (!open.has(fork.id)) this.#put({ ...fork, status: 'closed' })
  }

  #receive(event: string, data: string): void {
    if (event === 'fork') {
      const fork: Fork = JSON.parse(data)
      this.#lastEvent.set(fork.id, ++this.#eventCount)
      // A share that was withdrawn may be made again.
      if (fork.role === 'reviewer') this.#closed.delete(fork.id)
      if (fork.status === 'closed' || this.#runsAhead(fork) >= 0) this.#put(fork)
    } else if (event === 'reply') {
      const delta: { fork: string; text: string } = JSON.parse(data)
      const fork = this.forks.find(({ id }) => id === delta.fork)
      if (fork?.run) this.#put({ ...fork, run: { ...fork.run, reply: (fork.run.reply ?? '') + delta.text } })
    }
  }

  /** How many runs later this state of a fork is than the one that is held. */
  #runsAhead({ id, run }: Fork): number {
    return (run?.number ?? 0) - (this.forks.find((fork) => fork.id === id)?.run?.number ?? 0)
  }

  #put(fork: Fork): void {
    if (fork.status === 'closed') this.#closed.add(fork.id)
    const index = this.forks.findIndex(({ id }) => id === fork.id)
    if (this.#closed.has(fork.id)) this.forks = this.forks.filter(({ id }) => id !== fork.id)
    else this.forks = index < 0 ? [...this.forks, fork] : this.forks.with(index, fork)
    this.#listeners.notify()
    if (!this.#isDestroyed) this.#listenWhileNeeded()
  }

  #setOnline(online: boolean, error?: YforkError): void {
    const refusal = error && isTokenRefusal(error) ? error : null
    if (this.online === online && this.refusal?.message === refusal?.message) return
    this.refusal = refusal
    this.online = online
    this.#listeners.notify()
  }
}

/** Follows the caller's open drafts: in `doc`, or in every document. */
export const watchDrafts = (options: Connection & { doc?: string }): Drafts => new Drafts(options)
