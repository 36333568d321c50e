import { applyUpdate, type Doc } from 'yjs'
import { type Api, docPath, forkPath } from '../api/client.ts'
import { Drafts } from '../api/drafts.ts'
import { isTemporary, runError, YforkError } from '../api/error.ts'
import { retryOn } from '../api/retry.ts'
import { type Capabilities, type Connection, type Fork, isRunning, isShared, type Reviewers, unsettled } from '../api/types.ts'
import type { Accepted, Amended } from '../api/wire.ts'
import { holdGarbage } from '../common/garbage.ts'
import { Listeners } from '../common/listeners.ts'
import { Amendments } from './amendments.ts'
import { type Backend, BackendRuns } from './backend.ts'
import type { EditorLink, ForkFields } from './editor.ts'
import { Editors } from './editors.ts'
import { Inbox } from './inbox.ts'
import { type ContextSource, isWorded, type Request, type RequestFields, withContext, wordsOf } from './request.ts'
import { type AssistantState, CLOSED, isNamedBy, nextCurrent, type Status, STATUS_OF_FORK } from './state.ts'
import type { CommentTopic, TextSelection } from './team.ts'
import { STRINGS, type Strings } from './strings.ts'

export interface AssistantOptions extends Connection {
  /** The document's name on the server. */
  doc: string
  /** The shared document that the editor is bound to. */
  ydoc: Doc
  /** A feed from `watchDrafts` to use in place of an event stream of its own. */
  drafts?: Drafts
  /** Gives the context for each request. */
  context?: ContextSource
  /** Sends prompts and questions to the app's own model loop, in place of the server's. */
  backend?: Backend
  /** Replaces the texts that the panel and the editor show. */
  strings?: Partial<Strings>
  /** For runtimes without a global `WebSocket`. */
  WebSocketPolyfill?: typeof WebSocket
}

export interface AcceptResult {
  accepted: string[]
  skipped: string[]
}

/** A call that failed, and how to make it again if that may help. */
interface FailedCall {
  error: YforkError
  repeat?: () => Promise<Fork>
  /** Set for an accept, which may have been applied although its answer was lost. */
  accept?: { isSettled(): boolean; release(): void }
}

/** Where a run writes: in a fork, or in a new one with these fields. */
type RunTarget = { fork: Fork } | { fields: ForkFields; selection: string }
type RunStarter = (idempotencyKey: string) => Promise<Fork>

const TITLE_CHARS = 200

const isByHand = ({ role, run, agent }: Fork): boolean => role === 'owner' && !run && !agent
const toIds = (ids: string | readonly string[]): string[] => (typeof ids === 'string' ? [ids] : [...ids])
const fromBase64 = (text: string): Uint8Array => Uint8Array.from(atob(text), (char) => char.charCodeAt(0))

/**
 * One user's AI drafts of one document. Its functions are bound, so they can be passed around.
 * A failed call rejects with a `YforkError`, which also shows as `state.error`.
 */
export class Assistant {
  readonly options: AssistantOptions
  readonly api: Api
  readonly strings: Strings
  readonly editors = new Editors(() => this.#publish())
  readonly amendments = new Amendments()
  readonly #drafts: Drafts
  readonly #inbox = new Inbox()
  readonly #backendRuns = new BackendRuns(() => this.#publish())
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #unsubscribe: () => void
  #state = CLOSED
  #destroyed = false
  /** Whether the server has been out of reach since the last call was made. */
  #wasOffline = false
  #forkId: string | null = null
  #prompting = false
  /** The request that is starting a run. */
  #starting: Promise<unknown> | null = null
  #failure: FailedCall | null = null
  #accepting: readonly string[] = []
  /** The draft in which the user has picked a change. In any other draft, the review points at the first change. */
  #pickedIn: string | null = null

  constructor(options: AssistantOptions) {
    this.options = options
    this.strings = { ...STRINGS, ...options.strings }
    this.#drafts = options.drafts ?? new Drafts(options)
    this.api = this.#drafts.api
    this.#unsubscribe = this.#drafts.subscribe(() => this.#onDraftsChanged())
    this.#publish()
  }

  get state(): AssistantState {
    return this.#state
  }

  /** The editor of the draft on show, or else the one that last had the focus. */
  get editor(): EditorLink | null {
    const { fork } = this.#state
    return (fork && this.editors.holding(fork)) ?? this.editors.target
  }

  /** `state` as a function, for `useSyncExternalStore`. */
  readonly getState = (): AssistantState => this.#state

  readonly capabilities = (): Promise<Capabilities> => this.api.get('/v1/assistant')

  /** Opens the prompt. A draft on show steps aside until the prompt closes. */
  readonly open = (): void => {
    this.#discardIfEmpty()
    this.#show(null, true)
  }

  /** Closes the prompt, or puts the draft away for `openFork`. A draft with no suggestions is discarded. */
  readonly close = (): void => {
    if (this.#state.fork) this.#inbox.release(this.#state.fork)
    this.#discardIfEmpty()
    this.hide()
  }

  /** Puts the draft away for `openFork`, even if it holds only an answer or an error. */
  readonly hide = (): void => {
    if (this.#state.fork) this.#inbox.putAway(this.#state.fork)
    this.#show(null)
  }

  /** Starts a new draft from the editor's selection. Resolves once the run has started. */
  readonly ask = (request: Request, fields: ForkFields = {}): Promise<Fork> => {
    const editor = this.editors.target
    const selection = fields.selection === undefined ? (editor?.selectedText() ?? '') : ''
    const target = { fields: { ...editor?.forkFields(), ...fields }, selection }
    this.#discardIfEmpty()
    this.#forkId = null
    return this.#start(this.#runner(request, target))
  }

  /** Continues the conversation in the draft on show. */
  readonly followUp = async (request: Request): Promise<Fork> => {
    const fork = this.#shownFork()
    return this.#start(this.#runner(request, { fork }))
  }

  /** Makes a failed request or accept again, or else runs the last request again on today's content. */
  readonly retry = async (): Promise<Fork> => {
    if (this.#failure?.repeat) return this.#failure.repeat()
    const backendRequest = this.#backendRuns.lastRequest(this.#shownFork())
    if (backendRequest) return this.followUp(backendRequest)
    const path = this.#path('retry')
    return this.#start((key) => this.#send(path, {}, key))
  }

  /** Stops the run and keeps what is finished. */
  readonly stop = async (): Promise<void> => {
    await this.#starting
    if (!this.#state.fork) return
    this.#backendRuns.stop(this.#state.fork)
    await this.#post('stop')
  }

  /** Does the parts of a long run that were left when it stopped or failed. */
  readonly resume = async (): Promise<Fork> => {
    const path = this.#path('resume')
    return this.#start((key) => this.#send(path, {}, key))
  }

  /** Allows or declines a tool call that is waiting for the user. */
  readonly answerTool = (id: string, approve: boolean): Promise<void> =>
    this.#post(`tools/${encodeURIComponent(id)}`, { approve })

  /** Accepts the given suggestions or changes, or else every pending one in `state`. Never one that arrives later. */
  readonly accept = async (ids?: string | readonly string[]): Promise<AcceptResult> => {
    const fork = this.#shownFork()
    const { changes } = this.#state
    // If a rewording fails, so does the accept, which would otherwise publish the words that it was to replace.
    this.#resendRewordings()
    while (this.amendments.pending) await this.amendments.pending
    if (ids !== undefined) return this.#accept(fork, toIds(ids), 'fail')
    // A stale suggestion is refused whole by its own id, so its other changes go by theirs.
    const shown = (wanted: string): string[] => {
      const matching = changes.filter(({ status, suggestion }) => status === wanted && suggestion.status !== 'writing')
      return [...new Set(matching.map(({ id, suggestion }) => (suggestion.status === wanted ? suggestion.id : id)))]
    }
    const { accepted, skipped } = await this.#accept(fork, shown('pending'), 'skip')
    return { accepted, skipped: [...shown('stale'), ...skipped] }
  }

  /** Rejects the given suggestions or changes, or else stops and discards the whole draft. */
  readonly reject = async (ids?: string | readonly string[]): Promise<void> => {
    await this.#starting
    const { fork } = this.#state
    if (!fork) return this.close()
    await this.amendments.pending?.catch(() => {})
    // A rewording that left nothing to do has closed the draft, and another may be on show.
    if (this.#state.fork?.id !== fork.id) return
    const suggestions = ids === undefined ? undefined : toIds(ids).map(this.amendments.latest)
    if (suggestions?.length === 0) return
    if (!suggestions) this.#backendRuns.stop(fork)
    await this.#post('reject', { suggestions })
    this.#inbox.settle(fork, suggestions ?? [])
    this.#publish()
  }

  /** Proposes stale suggestions or changes again over today's text, so that the review shows what they would overwrite. */
  readonly rebase = (ids: string | readonly string[]): Promise<void> =>
    this.#post('rebase', { suggestions: toIds(ids) })

  /**
   * Replaces the plain text that a change inserts. Gives its new id, or null if that leaves it nothing to do.
   * It can be called for each key with the id that the change first had.
   */
  readonly amend = async (id: string, text: string): Promise<string | null> => {
    const path = this.#path('amend')
    const send = async (change: string, after: string): Promise<string | null> =>
      (await this.#send<Amended>(path, { change, after })).change ?? null
    const repeat = (): Promise<Fork> => this.amend(id, text).then(() => this.#shownFork())
    return this.#attempt(
      () => this.amendments.add(id, text, send),
      () => ({ repeat }),
    )
  }

  /** Sets who reviews the draft on show. With nobody, it is private again. */
  readonly share = async ({ users = [], writers }: Partial<Reviewers>): Promise<void> => {
    await this.#send(this.#path('share'), { users, writers })
  }

  /** The text that is selected in the editor, in a form that stays valid while people type. */
  readonly textSelection = (): TextSelection | undefined => {
    const selection = this.editors.target?.forkFields().selection
    return selection && 'anchor' in selection ? selection : undefined
  }

  /** Comments in the draft on show. A comment on a selection starts a draft if there is none. */
  readonly comment = async (text: string, topic: CommentTopic = {}): Promise<void> => {
    const isFit = (fork: Fork): boolean => fork === this.#state.fork
    if (topic.selection) await this.#writeByHand('comments', { text, ...topic }, isFit)
    else await this.#send(this.#path('comments'), { text, ...topic })
  }

  /** Removes a comment with its replies. */
  readonly removeComment = async (id: string): Promise<void> => {
    const path = this.#path(`comments/${encodeURIComponent(id)}`)
    await this.#drafts.apply(() => this.api.delete<Fork>(path))
  }

  /** Suggests plain text in place of the selection, with no model. Such edits gather in one draft. */
  readonly propose = async (text: string, selection = this.textSelection()): Promise<void> => {
    const isFit = (fork: Fork): boolean => fork === this.#state.fork && isByHand(fork)
    await this.#writeByHand('proposals', { text, selection }, isFit)
  }

  /** Shows a draft of this document that the user owns or reviews, and scrolls to it. */
  readonly openFork = async (id: string): Promise<Fork> => {
    const refuse = (code: string, message: string, status?: number): never => {
      // Another draft would be taken for the one that was asked for.
      this.#forkId = null
      throw new YforkError('request', code, message, status)
    }
    const fork = await this.#attempt(async () => {
      const found = await this.#drafts.apply(() => this.api.get<Fork>(forkPath(id))).catch((error: YforkError) => {
        if (error.code !== 'not_found') throw error
        return refuse('not_found', 'It was closed or deleted, or it is not shared with you.', error.status)
      })
      // An agent's draft stays open after its last suggestion is settled.
      const isSpent = found.agent && found.suggestions.length > 0 && !isRunning(found) && unsettled(found).length === 0
      const isOver = found.status === 'closed' || (isSpent && found.comments.length === 0)
      if (!isOver && found.doc === this.options.doc) return found
      return isOver
        ? refuse('closed', 'It has been accepted or rejected already, so nothing is left to review.')
        : refuse('other_document', `That draft belongs to the document "${found.doc}".`)
    })
    this.#show(id)
    this.#resendRewordings()
    this.editor?.follow()
    return fork
  }

  /** Points the review at a change, or at a suggestion's first. */
  readonly select = (id: string): void => {
    const change = this.#state.changes.find((candidate) => isNamedBy(candidate, id))
    if (!change) return
    this.#pickedIn = this.#forkId
    if (change.id === this.#state.currentChange) return
    this.#state = { ...this.#state, current: change.suggestion.id, currentChange: change.id }
    this.#listeners.notify()
  }

  readonly next = (): void => this.#step(1)
  readonly previous = (): void => this.#step(-1)

  readonly destroy = (): void => {
    this.#unsubscribe()
    if (!this.options.drafts) this.#drafts.destroy()
    this.#destroyed = true
    this.#setFailure(null)
    this.#state = CLOSED
    this.#listeners.notify()
  }

  #step(by: number): void {
    const { changes, currentChange } = this.#state
    const target = changes.at((changes.findIndex(({ id }) => id === currentChange) + by) % changes.length)
    if (!target) return
    this.select(target.id)
    this.editor?.reveal(target.id)
  }

  async #accept(fork: Fork, ids: string[], onConflict: 'fail' | 'skip'): Promise<AcceptResult> {
    const onTheirWay = new Set(this.#accepting)
    const suggestions = ids.map(this.amendments.latest).filter((id) => !onTheirWay.has(id))
    const sent = new Set(suggestions)
    const result: AcceptResult = { accepted: [], skipped: [] }
    if (suggestions.length === 0) return result
    const editor = this.editors.holding(fork)
    // The writer's schema may have more than this editor's, which would delete the difference.
    const body = { suggestions, onConflict, schema: editor?.forkFields().schema }
    const send = async (): Promise<Uint8Array> => {
      // An accept applies once however often it is sent, so a lost answer is asked for again.
      const answer = await retryOn('unreachable', () => this.#send<Accepted>(`${forkPath(fork.id)}/accept`, body))
      result.accepted = answer.accepted
      result.skipped = answer.skipped
      return fromBase64(answer.update)
    }
    const repeat = (): Promise<Fork> => this.#accept(fork, ids, onConflict).then(() => fork)
    const isSettled = (): boolean => {
      const now = this.#drafts.forks.find(({ id }) => id === fork.id)
      return !now || !this.#inbox.changesIn(now).some(({ id, suggestion }) => sent.has(id) || sent.has(suggestion.id))
    }
    // If the answer is lost, the merge still arrives by sync. What it deletes has to last until the accept is repeated.
    const hold = (): (() => void) => holdGarbage(this.options.ydoc)
    const release = hold()
    this.#accepting = [...this.#accepting, ...suggestions]
    try {
      await this.#attempt(
        () => editor?.undoable(send) ?? send().then((update) => this.#merge(update)),
        () => {
          // The offer to accept again belongs under this draft, and not under one that was opened meanwhile.
          this.#forkId = fork.id
          return { repeat, accept: { isSettled, release: hold() } }
        },
      )
    } finally {
      release()
      this.#accepting = this.#accepting.filter((id) => !sent.has(id))
      this.#inbox.settle(fork, result.accepted)
      this.#publish()
    }
    return result
  }

  /** The app is asked for its context only once, since a repeated key has to come with the same body. */
  #runner(request: Request, target: RunTarget): RunStarter {
    let fields: RequestFields | undefined
    return async (key) => this.#run(request, (fields ??= await withContext(request, this.options.context)), target, key)
  }

  async #run(request: Request, fields: RequestFields, target: RunTarget, key: string): Promise<Fork> {
    const { doc, backend } = this.options
    const isForBackend = backend && isWorded(fields)
    let fork: Fork
    if ('fork' in target) {
      fork = isForBackend ? target.fork : await this.#send(`${forkPath(target.fork.id)}/runs`, fields, key)
    } else {
      const run = isForBackend ? { title: wordsOf(fields).slice(0, TITLE_CHARS).toWellFormed() } : fields
      // The selection may be in text that is still on its way to the server.
      fork = await retryOn('invalid_selection', () => this.#send(`${docPath(doc)}/forks`, { ...run, ...target.fields }, key))
      this.#backendRuns.noteSelection(fork, target.selection)
    }
    if (isForBackend) this.#backendRuns.start(backend, fork, fields, request)
    else this.#backendRuns.forget(fork)
    return fork
  }

  /** Writes in the first draft for which `isFit` holds, or else in the user's private draft of edits by hand, which it opens if need be. */
  async #writeByHand(action: string, body: object, isFit: (fork: Fork) => boolean): Promise<void> {
    const editor = this.editors.target
    const drafts = this.#state.drafts.filter((fork) => this.editors.holding(fork) === editor)
    const fields = { ...editor?.forkFields(), selection: undefined, cursor: undefined }
    const known = drafts.find(isFit) ?? drafts.findLast((fork) => isByHand(fork) && !isShared(fork))
    const { id } = known ?? (await this.#send(`${docPath(this.options.doc)}/forks`, fields))
    await retryOn('invalid_selection', () => this.#send(`${forkPath(id)}/${action}`, body))
    this.#show(id)
  }

  #merge(update: Uint8Array): void {
    if (update.length > 0) applyUpdate(this.options.ydoc, update, this)
  }

  #shownFork(): Fork {
    const { fork } = this.#state
    if (!fork) throw new YforkError('request', 'no_draft', 'No draft is open. Call ask or openFork first.')
    return fork
  }

  #path(action: string): string {
    return `${forkPath(this.#shownFork().id)}/${action}`
  }

  async #post(action: string, body?: object): Promise<void> {
    const path = this.#path(action)
    await this.#attempt(() => this.#send(path, body))
  }

  #send<Answer extends Fork | { fork: Fork } = Fork>(path: string, body?: object, key?: string): Promise<Answer> {
    return this.#drafts.apply(() => this.api.post<Answer>(path, body, key))
  }

  /** An empty draft that cannot be discarded now is harmless, and expires by itself. */
  #discardIfEmpty(): void {
    const { fork, suggestions } = this.#state
    if (!fork?.run || fork.agent || isRunning(fork) || suggestions.length > 0 || this.#starting) return
    if (this.#inbox.isPutAway(fork) || fork.comments.length > 0) return
    this.#inbox.putAway(fork)
    this.#send(this.#path('reject')).catch(() => {})
  }

  /** A repeat has the key of the first try, which may have started the run though its answer was lost. */
  #start(request: RunStarter, key = crypto.getRandomValues(new Uint32Array(4)).join('-')): Promise<Fork> {
    this.#prompting = false
    const run = async (): Promise<Fork> => {
      try {
        const fork = await request(key)
        this.#forkId = fork.id
        return fork
      } finally {
        if (this.#starting === starting) this.#starting = null
      }
    }
    const started = run()
    const starting = started.catch(() => {})
    this.#starting = starting
    const attempt = this.#attempt(
      () => started,
      () => ({ repeat: () => this.#start(request, key) }),
    )
    this.editor?.follow()
    return attempt
  }

  /** Makes a call whose failure shows in the state, with what `recovery` offers if the failure is temporary. */
  async #attempt<T>(call: () => Promise<T>, recovery?: () => Partial<FailedCall>): Promise<T> {
    this.#setFailure(null)
    this.#wasOffline = !this.#drafts.online
    this.#publish()
    try {
      return await call()
    } catch (error) {
      // A stale refusal needs no message of its own: the suggestion shows it.
      if (error instanceof YforkError && error.code !== 'stale' && !this.#destroyed)
        this.#setFailure({ error, ...(isTemporary(error) && recovery?.()) })
      throw error
    } finally {
      this.#publish()
    }
  }

  #setFailure(failure: FailedCall | null): void {
    this.#failure?.accept?.release()
    this.#failure = failure
  }

  /** Once the server is back, a lost connection is no longer shown, unless a request waits to be sent again. */
  #onDraftsChanged(): void {
    const { online } = this.#drafts
    const failure = online ? this.#failure : null
    // The accept was applied after all. Repeating it fetches the update from which its undo step is made.
    if (failure?.accept?.isSettled()) failure.repeat!().catch(() => {})
    else if (this.#wasOffline && failure?.error.code === 'unreachable' && !failure.repeat) this.#setFailure(null)
    this.#wasOffline ||= !online
    this.#publish()
    if (online) this.#resendRewordings()
  }

  /** What was typed in the draft on show while the server was away is the user's work, so it is not dropped. */
  #resendRewordings(): void {
    for (const { id, status } of this.#state.changes) {
      const text = this.amendments.unsent(id)
      if (text !== undefined && status === 'pending') this.amend(id, text).catch(() => {})
    }
  }

  #show(forkId: string | null, prompting = false): void {
    this.#forkId = forkId
    this.#prompting = prompting
    this.#setFailure(null)
    this.#publish()
  }

  /** The draft on show, or else the newest that has something for the user to see. */
  #pickFork(drafts: readonly Fork[]): Fork | null {
    const shown = drafts.find(({ id }) => id === this.#forkId)
    // An event can close the draft before the accept's answer has made its undo step.
    if (!shown && this.#forkId && this.#accepting.length > 0) return this.#state.fork
    // An agent's draft stays open after its last suggestion is settled, in case the agent writes more.
    if (shown && (!shown.agent || isRunning(shown) || this.#inbox.changesIn(shown).length + shown.comments.length > 0))
      return shown
    return this.#prompting || this.#starting || this.#failure ? null : this.#inbox.newest(drafts)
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
    if (this.#destroyed) return
    const drafts = this.#drafts.forks.filter(({ doc }) => doc === this.options.doc).map(this.#backendRuns.describe)
    const fork = this.#pickFork(drafts)
    const { order, drawn } = this.editors.reportOn(fork)
    const changes = fork ? this.#inbox.changesIn(fork, order) : []
    const current = this.#pickedIn === fork?.id ? nextCurrent(this.#state, changes) : changes.at(0)
    const run = this.#starting ? null : fork?.run
    const failure = this.#failure
    this.#forkId = fork?.id ?? null
    this.#state = {
      status: this.#status(fork),
      fork,
      suggestions: [...new Set(changes.map(({ suggestion }) => suggestion))],
      changes,
      current: current?.suggestion.id ?? null,
      currentChange: current?.id ?? null,
      drawn: drawn && new Set(drawn),
      accepting: this.#accepting,
      reply: run?.reply ?? '',
      error: failure?.error ?? this.#drafts.refusal ?? runError(run),
      canRetry: Boolean(failure ? failure.repeat : fork?.run?.prompt),
      acceptFailed: Boolean(failure?.accept),
      canResume: Boolean(run?.outcome && run.resumable),
      drafts,
      online: this.#drafts.online,
      unsupported: this.editors.unsupported,
    }
    this.#listeners.notify()
  }
}

export const createAssistant = (options: AssistantOptions): Assistant => new Assistant(options)
