import type { BatchList as Listing, BatchSummary } from '../../../src/api/wire.ts'
import { Listeners } from '../../../src/common/listeners.ts'
import { Poll } from '../session/poll.ts'
import type { Session } from '../session/session.ts'

export const titleOf = ({ title }: Pick<BatchSummary, 'title'>): string => title || 'Batch'

/** The open batches that the user owns or reviews, kept current. */
export class BatchList {
  /** Newest first. While the server is out of reach, the list stays as it was. */
  batches: readonly BatchSummary[] = []
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #poll: Poll

  constructor(session: Session) {
    const load = async (): Promise<void> => {
      const read = (role: string): Promise<Listing> => session.get(`/v1/batches?role=${role}`)
      const lists = await Promise.all(['owner', 'reviewer'].map(read)).catch(() => null)
      if (!lists) return
      this.batches = lists.flatMap(({ batches }) => batches).sort((a, b) => b.createdAt.localeCompare(a.createdAt))
      this.#listeners.notify()
    }
    this.#poll = new Poll(load, session.signal)
    // Until its batch is known, each fork would be listed by itself.
    const met = new Set<string>()
    session.drafts.subscribe(() => {
      const { size } = met
      for (const { batch } of session.drafts.forks) if (batch) met.add(batch)
      if (met.size > size) void this.refresh()
    })
  }

  has(id: string | null | undefined): boolean {
    return this.batches.some((batch) => batch.id === id)
  }

  refresh(): Promise<void> {
    return this.#poll.now()
  }
}
