import { h } from '../common/dom.ts'
import type { AssistantState } from '../review/state.ts'
import type { Strings } from '../review/strings.ts'

/** Most accepts are answered before the first note, which would only flash by. */
const NOTE_AFTER_MS = { accepting: 400, notAnswering: 5000 }

/** Says why the review's buttons are disabled while an accept waits for its answer. */
export class AcceptWait {
  readonly element = h('div', { 'aria-live': 'polite' })
  readonly #strings: Strings
  #isWaiting = false
  #timers: ReturnType<typeof setTimeout>[] = []

  constructor(strings: Strings) {
    this.#strings = strings
  }

  update({ accepting }: AssistantState): void {
    const isWaiting = accepting.length > 0
    if (isWaiting === this.#isWaiting) return
    this.#isWaiting = isWaiting
    this.clear()
    if (isWaiting) this.#timers = [this.#sayLater('accepting'), this.#sayLater('notAnswering')]
  }

  clear(): void {
    for (const timer of this.#timers) clearTimeout(timer)
    this.element.replaceChildren()
  }

  #sayLater(note: keyof typeof NOTE_AFTER_MS): ReturnType<typeof setTimeout> {
    const say = (): void => this.element.replaceChildren(h('p', { class: 'yfork-note' }, this.#strings[note]))
    return setTimeout(say, NOTE_AFTER_MS[note])
  }
}
