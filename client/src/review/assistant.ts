import { applyUpdate, type Doc } from 'yjs'
import { type Api, docPath, forkPath } from '../api/client.ts'
import { Drafts } from '../api/drafts.ts'
import type { EditorLink, ForkFields } from './editor.ts'
import { runError, YforkError } from '../api/error.ts'
import { Listeners } from '../common/listeners.ts'
import { retryOn } from '../api/retry.ts'
import { type AssistantState, CLOSED, nextCurrent, type Status, STATUS_OF_FORK } from './state.ts'
import { type Capabilities, type Connection, type Fork, isRunning, type Request, unsettled } from '../api/types.ts'
import type { Accepted } from '../api/wire.ts'

export interface AssistantOptions extends Connection {
  /** The document's name on the server. */
  doc: string
  /** The shared document that the editor is bound to. */
  ydoc: Doc
  /** A feed from `watchDrafts` to use in place of an event stream of its own. */
  drafts?: Drafts
  /** For runtimes without a global `WebSocket`. */
  WebSocketPolyfill?: typeof WebSocket
}

export interface AcceptResult {
  accepted: string[]
  skipped: string[]
}

const toIds = (ids: string | readonly string[]): string[] => (typeof ids === 'string' ? [ids] : [...ids])
const runFields = (request: Request): object => (typeof request === 'string' ? { prompt: request } : request)
const fromBase64 = (text: string): Uint8Array => Uint8Array.from(atob(text), (char) => char.charCodeAt(0))

/**
 * One user's AI drafts of one document. Its functions are bound, so they can be passed around.
 * A failed call rejects with a `YforkError`, which also shows as `state.error`.
 */
export class Assistant {
  readonly options: AssistantOptions
  readonly api: Api
  /** The attached editor, if any. */
  editor: EditorLink | null = null
  readonly #drafts: Drafts
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #unsubscribe: () => void
  #state = CLOSED
  #forkId: string | null = null
  #prompting = false
  /** The request that is starting a run. */
  #starting: Promise<unknown> | null = null
  /** The last call that failed, and how to repeat it if it was to start a run. */
  #failure: { error: YforkError; repeat?: () => Promise<Fork> } | null = null
  #accepting: readonly string[] = []
  /** Each suggestion's place in the editor. */
  #ranks = new Map<string, number>()
  /** The draft in which the user has picked a suggestion. */
  #steered: string | null = null
  /** Suggestions that this client settled, which a late event may still list. */
  readonly #settled = new Set<string>()
  /** Drafts that the user put away, and their suggestions: only newer ones bring such a draft back. */
  readonly #putAway = new Set<string>()

  constructor(options: AssistantOptions) {
    this.options = options
    this.#drafts = options.drafts ?? new Drafts(options)
    this.api = this.#drafts.api
    this.#unsubscribe = this.#drafts.subscribe(() => this.#publish())
    this.#publish()
  }

  get state(): AssistantState {
    return this.#state
  }

  /** `state` as a function, for `useSyncExternalStore`. */
  readonly getState = (): AssistantState => this.#state

  readonly capabilities = (): Promise<Capabilities> => this.api.get('/v1/assistant')

  /** Opens the prompt. A draft on show steps aside until the prompt closes. */
  readonly open = (): void => {
    this.#discardIfEmpty()
    this.#show(null, true)
  }

  /** Closes the prompt, or puts the draft away for `openFork`. A draft with nothing in it is discarded. */
  readonly close = (): void => {
    const { fork, suggestions } = this.#state
    if (fork) for (const { id } of [fork, ...suggestions]) this.#putAway.add(id)
    this.#discardIfEmpty()
    this.#show(null)
  }

  /** Starts a new draft from the editor's selection. Resolves once the run has started. */
  readonly ask = (request: Request, fields: ForkFields = {}): Promise<Fork> => {
    const body = { ...this.editor?.forkFields(), ...fields, ...runFields(request) }
    this.#discardIfEmpty()
    this.#forkId = null
    // The selection may be in text that is still on its way to the server.
    const path = `${docPath(this.options.doc)}/forks`
    return this.#start(() => retryOn('invalid_selection', () => this.#send(path, body)))
  }

  /** Continues the conversation in the draft on show. */
  readonly followUp = async (request: Request): Promise<Fork> => {
    const path = this.#path('runs')
    return this.#start(() => this.#send(path, runFields(request)))
  }

  /** Runs the last request again, on today's content. */
  readonly retry = async (): Promise<Fork> => {
    if (this.#failure?.repeat) return this.#failure.repeat()
    const path = this.#path('retry')
    return this.#start(() => this.#send(path))
  }

  /** Stops the run and keeps what is finished. */
  readonly stop = async (): Promise<void> => {
    await this.#starting
    if (this.#state.fork) await this.#post('stop')
  }

  /** Accepts the given suggestions, or else every pending one in `state`. Never one that arrives later. */
  readonly accept = async (ids?: string | readonly string[]): Promise<AcceptResult> => {
    const path = this.#path('accept')
    const shown = (status: string): string[] =>
      this.#state.suggestions.filter((suggestion) => suggestion.status === status).map(({ id }) => id)
    const suggestions = toIds(ids ?? shown('pending')).filter((id) => !this.#accepting.includes(id))
    const result: AcceptResult = { accepted: [], skipped: ids ? [] : shown('stale') }
    if (suggestions.length === 0) return result

    const send = async (): Promise<Uint8Array> => {
      const body = { suggestions, onConflict: ids ? 'fail' : 'skip' }
      // An accept applies once however often it is sent, so a lost answer is asked for again.
      const answer = await retryOn('unreachable', () => this.#send<Accepted>(path, body))
      result.accepted = answer.accepted
      result.skipped.push(...answer.skipped)
      return fromBase64(answer.update)
    }
    this.#accepting = [...this.#accepting, ...suggestions]
    try {
      await this.#attempt(() => this.editor?.undoable(send) ?? send().then((update) => this.#merge(update)))
    } finally {
      this.#accepting = this.#accepting.filter((id) => !suggestions.includes(id))
      this.#settle(result.accepted)
    }
    return result
  }

  /** Rejects the given suggestions, or else stops and discards the whole draft. */
  readonly reject = async (ids?: string | readonly string[]): Promise<void> => {
    await this.#starting
    if (!this.#state.fork) return this.close()
    const suggestions = ids === undefined ? undefined : toIds(ids)
    if (suggestions?.length === 0) return
    await this.#post('reject', { suggestions })
    this.#settle(suggestions ?? [])
  }

  /** Proposes stale suggestions again over today's text, so that the review shows what they would overwrite. */
  readonly rebase = (ids: string | readonly string[]): Promise<void> =>
    this.#post('rebase', { suggestions: toIds(ids) })

  /** Shows one of the user's drafts of this document. */
  readonly openFork = async (id: string): Promise<Fork> => {
    const fork = await this.#attempt(async () => {
      const found = await this.#drafts.apply(() => this.api.get<Fork>(forkPath(id)))
      if (found.status === 'closed') throw new YforkError('request', 'closed', 'That draft has been reviewed already.')
      if (found.doc === this.options.doc) return found
      throw new YforkError('request', 'other_document', `That draft belongs to the document "${found.doc}".`)
    })
    this.#show(id)
    this.editor?.follow()
    return fork
  }

  /** Points the review at a suggestion. */
  readonly select = (id: string): void => {
    if (id === this.#state.current || !this.#state.suggestions.some((suggestion) => suggestion.id === id)) return
    this.#steered = this.#forkId
    this.#state = { ...this.#state, current: id }
    this.#listeners.notify()
  }

  /** Puts the suggestions in the order in which an editor shows them. The server lists them as they were written. */
  arrange(ids: readonly string[]): void {
    if (ids.join() === [...this.#ranks.keys()].join()) return
    this.#ranks = new Map(ids.map((id, rank) => [id, rank]))
    if (this.#steered !== this.#forkId) this.#state = { ...this.#state, current: null, suggestions: [] }
    this.#publish()
  }

  readonly next = (): void => this.#step(1)
  readonly previous = (): void => this.#step(-1)

  readonly destroy = (): void => {
    this.#unsubscribe()
    if (!this.options.drafts) this.#drafts.destroy()
    this.#state = CLOSED
    this.#listeners.notify()
  }

  #step(by: number): void {
    const { suggestions, current } = this.#state
    const target = suggestions.at((suggestions.findIndex(({ id }) => id === current) + by) % suggestions.length)
    if (!target) return
    this.select(target.id)
    this.editor?.reveal(target.id)
  }

  #path(action: string): string {
    const { fork } = this.#state
    if (!fork) throw new YforkError('request', 'no_draft', 'No draft is open. Call ask or openFork first.')
    return `${forkPath(fork.id)}/${action}`
  }

  async #post(action: string, body?: object): Promise<void> {
    const path = this.#path(action)
    await this.#attempt(() => this.#send(path, body))
  }

  #send<Answer extends Fork | { fork: Fork } = Fork>(path: string, body?: object): Promise<Answer> {
    return this.#drafts.apply(() => this.api.post<Answer>(path, body))
  }

  /** An empty draft that cannot be discarded now is harmless, and expires by itself. */
  #discardIfEmpty(): void {
    const { fork, suggestions } = this.#state
    if (!fork?.run || fork.agent || isRunning(fork) || suggestions.length > 0 || this.#starting) return
    this.#putAway.add(fork.id)
    this.#send(this.#path('reject')).catch(() => {})
  }

  #merge(update: Uint8Array): void {
    if (update.length > 0) applyUpdate(this.options.ydoc, update, this)
  }

  #start(request: () => Promise<Fork>): Promise<Fork> {
    this.#prompting = false
    const run = async (): Promise<Fork> => {
      try {
        const fork = await request()
        this.#forkId = fork.id
        return fork
      } finally {
        if (this.#starting === starting) this.#starting = null
      }
    }
    const started = run()
    const starting = started.catch(() => {})
    this.#starting = starting
    this.editor?.follow()
    return this.#attempt(
      () => started,
      () => this.#start(request),
    )
  }

  async #attempt<T>(call: () => Promise<T>, repeat?: () => Promise<Fork>): Promise<T> {
    this.#failure = null
    this.#publish()
    try {
      return await call()
    } catch (error) {
      // A stale refusal needs no message of its own: the suggestion shows it.
      if (error instanceof YforkError && error.code !== 'stale') this.#failure = { error, repeat }
      throw error
    } finally {
      this.#publish()
    }
  }

  #settle(ids: readonly string[]): void {
    for (const id of ids) this.#settled.add(id)
    this.#publish()
  }

  #show(forkId: string | null, prompting = false): void {
    this.#forkId = forkId
    this.#prompting = prompting
    this.#failure = null
    this.#publish()
  }

  #waiting(fork: Fork): Fork['suggestions'] {
    return unsettled(fork).filter(({ id }) => !this.#settled.has(id))
  }

  /** The draft on show, or else the newest that has something for the user to see. */
  #pickFork(drafts: readonly Fork[]): Fork | null {
    const shown = drafts.find(({ id }) => id === this.#forkId)
    // An event can close the draft before the accept's answer has made its undo step.
    if (!shown && this.#forkId && this.#accepting.length > 0) return this.#state.fork
    // An agent's draft stays open after its last suggestion is settled, in case the agent writes more.
    if (shown && (!shown.agent || isRunning(shown) || this.#waiting(shown).length > 0)) return shown
    if (this.#prompting || this.#starting || this.#failure) return null
    const isNew = ({ id }: { id: string }): boolean => !this.#putAway.has(id)
    return (
      drafts.findLast((fork) => this.#waiting(fork).some(isNew) || (fork.run && !fork.agent && isNew(fork))) ?? null
    )
  }

  #status(fork: Fork | null): Status {
    if (this.#starting) return 'thinking'
    if (this.#failure && !(fork && isRunning(fork))) return 'error'
    // The pause after a tool call would flash by as thinking.
    if (fork?.status === 'thinking' && this.#state.status === 'ai-writing') return 'ai-writing'
    if (fork) return STATUS_OF_FORK[fork.status]
    return this.#prompting ? 'user-input' : 'closed'
  }

  #publish(): void {
    const drafts = this.#drafts.forks.filter(({ doc }) => doc === this.options.doc)
    const fork = this.#pickFork(drafts)
    const rank = ({ id }: { id: string }): number => this.#ranks.get(id) ?? this.#ranks.size
    const suggestions = fork ? this.#waiting(fork).sort((a, b) => rank(a) - rank(b)) : []
    const run = this.#starting ? null : fork?.run
    this.#forkId = fork?.id ?? null
    this.#state = {
      status: this.#status(fork),
      fork,
      suggestions,
      current: nextCurrent(this.#state, suggestions),
      accepting: this.#accepting,
      reply: run?.reply ?? '',
      error: this.#failure?.error ?? this.#drafts.refusal ?? runError(run),
      canRetry: Boolean(this.#failure?.repeat ?? fork?.run?.prompt),
      drafts,
      online: this.#drafts.online,
    }
    this.#listeners.notify()
  }
}

export const createAssistant = (options: AssistantOptions): Assistant => new Assistant(options)
