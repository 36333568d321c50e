import { appError } from '../api/error.ts'
import { type Fork, isRunning, type Run } from '../api/types.ts'
import { type Request, type WordedRequest, wordsOf } from './request.ts'

export type BackendRequest = WordedRequest & {
  doc: string
  /** The id of the fork to write into. It has the editor's schema, and is limited to the selection. */
  fork: string
  /** The text that was selected when the draft was started, or an empty string. */
  selection: string
  /** Aborts when the user stops or rejects the draft. */
  signal: AbortSignal
}

/** Runs the app's own model loop, and settles when that has ended. A string is shown as the reply. */
export type Backend = (request: BackendRequest) => Promise<string | void>

interface BackendRun {
  request: WordedRequest
  /** The request before it got its context, for a retry. */
  original: Request
  abort: AbortController
  result: Pick<Run, 'outcome' | 'reply' | 'error'>
}

/** The runs of the app's own backend. The server sees only their operations, so the rest of their state is kept here. */
export class BackendRuns {
  readonly #runs = new Map<string, BackendRun>()
  readonly #selections = new Map<string, string>()
  readonly #changed: () => void

  constructor(changed: () => void) {
    this.#changed = changed
  }

  noteSelection(fork: Fork, text: string): void {
    this.#selections.set(fork.id, text)
  }

  start(backend: Backend, { id, doc }: Fork, request: WordedRequest, original: Request): void {
    const run: BackendRun = { request, original, abort: new AbortController(), result: { outcome: null, reply: '' } }
    const { signal } = run.abort
    const finish = (result: BackendRun['result']): void => {
      if (!signal.aborted) run.result = result
      this.#changed()
    }
    this.#runs.set(id, run)
    const selection = this.#selections.get(id) ?? ''
    Promise.resolve({ ...request, doc, fork: id, selection, signal })
      .then(backend)
      .then(
        (reply) => finish({ outcome: 'done', reply: typeof reply === 'string' ? reply : '' }),
        (cause: unknown) => finish({ outcome: 'failed', reply: '', error: appError(cause) }),
      )
  }

  stop({ id }: Fork): void {
    const run = this.#runs.get(id)
    if (!run || run.result.outcome) return
    run.result = { outcome: 'stopped', reply: '' }
    run.abort.abort()
  }

  /** The server's own assistant has taken the fork over. */
  forget({ id }: Fork): void {
    this.#runs.delete(id)
  }

  lastRequest({ id }: Fork): Request | undefined {
    return this.#runs.get(id)?.original
  }

  /** A fork as it would be if the server had made the run. */
  readonly describe = (fork: Fork): Fork => {
    const known = this.#runs.get(fork.id)
    if (!known) return fork
    const { request, result } = known
    const run = {
      number: 1,
      usage: {},
      ...fork.run,
      ...result,
      prompt: wordsOf(request),
      question: 'question' in request,
    }
    const idleStatus = !result.outcome ? 'thinking' : result.error ? 'error' : fork.status
    return { ...fork, run, status: isRunning(fork) ? fork.status : idleStatus }
  }
}
