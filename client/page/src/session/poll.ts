const VISIBLE_MS = 3000
const HIDDEN_MS = 30_000

/** Repeats a task, one run at a time, until `signal` aborts. The task handles its own failures. */
export class Poll {
  readonly #task: () => Promise<void>
  readonly #signal: AbortSignal
  #running: Promise<void> = Promise.resolve()
  #next: Promise<void> | null = null
  #timer = 0

  constructor(task: () => Promise<void>, signal: AbortSignal) {
    this.#task = task
    this.#signal = signal
    for (const type of ['focus', 'online', 'visibilitychange'])
      addEventListener(type, () => void this.now(), { signal })
    void this.now()
  }

  /** Resolves once a run that began after this call has ended. */
  now(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = null
      return (this.#running = this.#run())
    })
    return this.#next
  }

  async #run(): Promise<void> {
    clearTimeout(this.#timer)
    if (this.#signal.aborted) return
    await this.#task().catch(reportError)
    this.#timer = setTimeout(() => void this.now(), document.hidden ? HIDDEN_MS : VISIBLE_MS)
  }
}
