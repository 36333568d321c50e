import { Listeners } from '../common/listeners.ts'
import { forkPath } from './client.ts'
import type { Drafts } from './drafts.ts'
import { type Fork, isShared } from './types.ts'
import type { ForkList } from './wire.ts'

/** The caller's drafts that a reviewer has finished with, until the caller dismisses them. */
export class Outcomes {
  /** Closed forks, oldest first. `reviewedBy` says who settled them, and each change has its status. */
  forks: readonly Fork[] = []
  readonly #drafts: Drafts
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly destroy: () => void
  #seen: string | null = null
  #reading: Promise<unknown> = Promise.resolve()
  #next: Promise<void> | null = null

  constructor(drafts: Drafts) {
    this.#drafts = drafts
    this.destroy = drafts.subscribe(() => this.#loadIfDue())
    this.#loadIfDue()
  }

  readonly dismiss = async (...ids: string[]): Promise<void> => {
    for (const id of ids)
      await this.#drafts.api.delete(forkPath(id)).catch((error) => {
        if (error.code !== 'not_found') throw error
      })
    await this.#load()
  }

  /** There can be news only when a shared draft has closed, or when the server was out of reach. */
  #loadIfDue(): void {
    const { forks, online } = this.#drafts
    const shared = forks.filter((fork) => fork.role === 'owner' && (isShared(fork) || fork.reviewedBy.length > 0))
    const now = online ? shared.map(({ id }) => id).join() : null
    if (now !== null && now !== this.#seen) this.#load().catch(() => (this.#seen = null))
    this.#seen = now
  }

  /** Reads one after another, and calls that wait share a read, since a batch closes hundreds of drafts at once. */
  #load(): Promise<void> {
    this.#next ??= this.#reading.then(() => {
      this.#next = null
      const read = this.#read()
      this.#reading = read.catch(() => {})
      return read
    })
    return this.#next
  }

  async #read(): Promise<void> {
    const { forks } = await this.#drafts.api.get<ForkList>('/v1/forks?reviewed=true')
    this.forks = forks
    this.#listeners.notify()
  }
}

/** Follows what became of the drafts that the caller shared. */
export const watchOutcomes = (drafts: Drafts): Outcomes => new Outcomes(drafts)
