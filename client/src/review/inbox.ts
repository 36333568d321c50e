import { type Fork, unsettled } from '../api/types.ts'
import { type ReviewChange, changesOf } from './state.ts'

/** What this user has dealt with in each draft, and so what is left to show them. */
export class Inbox {
  /** By draft, the suggestions and changes that this client settled, which a late event may still list. */
  readonly #settled = new Map<string, Set<string>>()
  /** By draft, the suggestions that it had when it was put away. Only a newer one brings it back. */
  readonly #putAway = new Map<string, Set<string>>()

  settle({ id }: Fork, ids: readonly string[]): void {
    this.#settled.set(id, new Set([...(this.#settled.get(id) ?? []), ...ids]))
  }

  putAway({ id, suggestions }: Fork): void {
    this.#putAway.set(id, new Set(suggestions.map((suggestion) => suggestion.id)))
  }

  release({ id }: Fork): void {
    this.#putAway.delete(id)
  }

  isPutAway({ id }: Fork): boolean {
    return this.#putAway.has(id)
  }

  /** The changes that wait for a review. The server lists suggestions as they were written, so an editor gives their `order`. */
  changesIn(fork: Fork, order: readonly string[] = []): ReviewChange[] {
    const settled = this.#settled.get(fork.id)
    const isOpen = ({ id }: { id: string }): boolean => !settled?.has(id)
    const ranks = new Map(order.map((id, rank) => [id, rank]))
    const rank = ({ id }: { id: string }): number => ranks.get(id) ?? ranks.size
    const suggestions = unsettled(fork).filter(isOpen)
    return suggestions
      .sort((a, b) => rank(a) - rank(b))
      .flatMap(changesOf)
      .filter(isOpen)
  }

  /** The newest draft with something that the user has not put away: a suggestion, or their own request's result. */
  newest(drafts: readonly Fork[]): Fork | null {
    const hasNews = (fork: Fork): boolean => {
      const seen = this.#putAway.get(fork.id)
      const isOwnRequest = Boolean(fork.run) && !fork.agent
      // Someone else's draft opens only when the user asks for it.
      if (fork.role === 'reviewer') return false
      return (isOwnRequest && !seen) || this.changesIn(fork).some(({ suggestion }) => !seen?.has(suggestion.id))
    }
    return drafts.findLast(hasNews) ?? null
  }
}
