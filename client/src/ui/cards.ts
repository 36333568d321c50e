import { h } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import { type AssistantState, type ReviewChange, isReviewable } from '../review/state.ts'
import { setText } from './button.ts'
import { changeDifference } from './difference.ts'

/** A change is listed a moment before the editor draws it, so its card waits this long; longer while the draft loads. */
const GRACE_MS = { loaded: 300, loading: 2000 }

interface Card {
  element: HTMLElement
  content: unknown[]
}

/** Shows, as words, each change that cannot be seen in an editor: in a closed toggle, say, or in another fragment. */
export class Cards {
  readonly element: HTMLElement
  readonly #list = h('dl', { tabindex: '0' })
  readonly #heading = h('strong')
  readonly #assistant: Assistant
  readonly #changed: () => void
  #cards = new Map<string, Card>()
  /** The undrawn changes whose wait is over. */
  #due = new Set<string>()
  #wait: { timer: ReturnType<typeof setTimeout>; ms: number } | null = null

  constructor(assistant: Assistant, changed: () => void) {
    this.#assistant = assistant
    this.#changed = changed
    this.element = h(
      'div',
      { class: 'yfork-notice yfork-cards' },
      this.#heading,
      this.#list,
    )
  }

  /** Returns whether every pending change can now be seen, in the editor or here. */
  update(state: AssistantState): boolean {
    const undrawn = undrawnChanges(state)
    const hasEditor = state.fork && this.#assistant.editors.holding(state.fork)
    const shown = undrawn.filter(({ id }) => !hasEditor || this.#due.has(id))
    const isComplete = shown.length === undrawn.length
    this.#waitFor(isComplete ? 0 : state.drawn ? GRACE_MS.loaded : GRACE_MS.loading)

    const previous = this.#cards
    this.#cards = new Map(shown.map((change) => [change.id, this.#cardFor(change, previous.get(change.id))]))
    this.#due = new Set(this.#cards.keys())
    const elements = Array.from(this.#cards.values(), ({ element }) => element)
    const children = [...this.#list.children]
    if (elements.length !== children.length || elements.some((element, index) => element !== children[index]))
      this.#list.replaceChildren(...elements)
    const { dataChanges, undrawn: notVisible } = this.#assistant.strings
    setText(this.#heading, shown[0]?.data ? dataChanges : notVisible)
    this.element.hidden = shown.length === 0
    for (const [id, { element }] of this.#cards) {
      const isCurrent = id === state.currentChange && state.changes.length > 1
      if (isCurrent && !element.className) this.#list.scrollTop = element.offsetTop
      element.className = isCurrent ? 'yfork-current' : ''
    }
    return isComplete
  }

  destroy(): void {
    this.#waitFor(0)
  }

  #waitFor(ms: number): void {
    if (ms === this.#wait?.ms) return
    clearTimeout(this.#wait?.timer)
    const finish = (): void => {
      this.#wait = null
      this.#due = new Set(undrawnChanges(this.#assistant.state).map(({ id }) => id))
      this.#changed()
    }
    this.#wait = ms > 0 ? { ms, timer: setTimeout(finish, ms) } : null
  }

  /** Each draft counts its ids from the start, so a card is kept only if it shows the same content. */
  #cardFor(change: ReviewChange, old: Card | undefined): Card {
    const { strings, select } = this.#assistant
    const { kind, before, after } = change.suggestion
    const content = [kind, before, after, change.before, change.after, change.data?.path]
    if (old?.content.every((part, index) => part === content[index])) return old
    const verb = change.data ? strings.dataKind(change.data.type, !('from' in change.data)) : strings.kind(kind)
    const parts = [h('dt', {}, verb), changeDifference(change, strings)]
    return { content, element: h('div', { onclick: () => select(change.id) }, ...parts) }
  }
}

function undrawnChanges(state: AssistantState): ReviewChange[] {
  const { changes, drawn, accepting } = state
  const accepted = new Set(accepting)
  const isUndrawn = ({ id, status, suggestion }: ReviewChange): boolean =>
    status === 'pending' && !drawn?.has(id) && !accepted.has(id) && !accepted.has(suggestion.id)
  return isReviewable(state) ? changes.filter(isUndrawn) : []
}
