import type { Assistant } from '../review/assistant.ts'
import { h } from '../common/dom.ts'
import { type AssistantState, currentSuggestion } from '../review/state.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'
import { modKey } from './keys.ts'
import { position } from './wording.ts'

/** The row of review buttons. They stay the same elements, so that they keep the focus. */
export class ReviewBar {
  readonly element: HTMLElement
  readonly acceptOne: HTMLButtonElement
  readonly rejectOne: HTMLButtonElement
  readonly acceptAll: HTMLButtonElement
  readonly #rejectAll: HTMLButtonElement
  readonly #retry: HTMLButtonElement
  readonly #close: HTMLButtonElement
  readonly #position = h('span', { class: 'yfork-position' })
  readonly #stepper: HTMLElement
  readonly #canAccept: boolean

  constructor(assistant: Assistant, canAccept: boolean) {
    const settleOne = (settle: (id: string) => Promise<unknown>) => async (): Promise<void> => {
      await settle(assistant.state.current!)
      if (assistant.state.current) assistant.editor?.reveal(assistant.state.current)
    }
    this.#canAccept = canAccept
    this.acceptOne = button('Accept this one', settleOne(assistant.accept), {
      icon: ICONS.check,
      compact: true,
      shortcut: 'Alt+Enter',
    })
    this.rejectOne = button('Reject this one', settleOne(assistant.reject), {
      icon: ICONS.close,
      compact: true,
      shortcut: 'Alt+Backspace',
    })
    this.acceptAll = button('Accept', () => assistant.accept(), {
      icon: ICONS.check,
      primary: true,
      shortcut: `${modKey()}+Enter`,
    })
    this.#rejectAll = button('Reject', () => assistant.reject())
    this.#retry = button('Retry', assistant.retry, { icon: ICONS.retry })
    this.#close = button('Close', assistant.close)
    this.#stepper = h(
      'div',
      { class: 'yfork-stepper' },
      button('Previous suggestion', assistant.previous, { icon: ICONS.up, compact: true, shortcut: 'Alt+↑' }),
      this.#position,
      button('Next suggestion', assistant.next, { icon: ICONS.down, compact: true, shortcut: 'Alt+↓' }),
      this.rejectOne,
      this.acceptOne,
    )
    this.element = h(
      'div',
      { class: 'yfork-review' },
      this.#stepper,
      h('div', { class: 'yfork-verdict' }, this.#retry, this.#close, this.#rejectAll, this.acceptAll),
    )
  }

  update(state: AssistantState): void {
    const { suggestions, accepting, online } = state
    const several = suggestions.length > 1
    const pending = suggestions.filter(({ status }) => status === 'pending')
    const isPending = currentSuggestion(state)?.status === 'pending'
    const blocked = !this.#canAccept || !online || accepting.length > 0
    this.#stepper.hidden = !several
    this.#position.textContent = position(state)
    this.#retry.hidden = !state.canRetry || (suggestions.length > 0 && !isPending)
    this.#close.hidden = suggestions.length > 0
    this.#rejectAll.hidden = this.acceptAll.hidden = suggestions.length === 0
    this.#rejectAll.lastChild!.textContent = several ? 'Reject all' : 'Reject'
    const share = pending.length > 0 && pending.length < suggestions.length ? pending.length : 'all'
    this.acceptAll.lastChild!.textContent = several ? `Accept ${share}` : 'Accept'
    setEnabled(this.acceptOne, !blocked && isPending)
    setEnabled(this.acceptAll, !blocked && pending.length > 0)
    if (!this.#canAccept) this.acceptOne.title = this.acceptAll.title = 'Accepting needs write access to this document'
  }
}

/** A `disabled` button would drop the focus. */
const setEnabled = (control: HTMLElement, enabled: boolean): void =>
  control.setAttribute('aria-disabled', String(!enabled))
