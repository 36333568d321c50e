import { h } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import { type AssistantState, currentChange, isBusy } from '../review/state.ts'
import { button, setEnabled, setLabel } from './button.ts'
import { ICONS } from './icons.ts'
import { modKey } from './keys.ts'
import { position } from './wording.ts'

/** When one draft takes another's place, a click within this time was meant for the first. */
const SWITCH_MS = 500

/** The row of review buttons. They stay the same elements, so that they keep the focus. */
export class ReviewBar {
  readonly element: HTMLElement
  readonly acceptOne: HTMLButtonElement
  readonly rejectOne: HTMLButtonElement
  readonly acceptAll: HTMLButtonElement
  readonly #rejectAll: HTMLButtonElement
  readonly #retry: HTMLButtonElement
  readonly #resume: HTMLButtonElement
  readonly #close: HTMLButtonElement
  readonly #position = h('span', { class: 'yfork-position' })
  readonly #stepper: HTMLElement
  readonly #assistant: Assistant
  readonly #canAccept: boolean
  readonly #changed: () => void
  #forkId: string | undefined
  #switching: ReturnType<typeof setTimeout> | undefined

  constructor(assistant: Assistant, canAccept: boolean, changed: () => void) {
    const { strings } = assistant
    const keyed = (
      label: string,
      keys: string,
      icon: string,
      action: () => unknown,
      repeats = false,
    ): HTMLButtonElement =>
      button(label, action, { icon, compact: true, tooltip: strings.withShortcut(label, keys), repeats })
    this.#assistant = assistant
    this.#canAccept = canAccept
    this.#changed = changed
    this.acceptOne = keyed(strings.acceptOne, 'Alt+Enter', ICONS.check, () => this.#settleOne(assistant.accept))
    this.rejectOne = keyed(strings.rejectOne, 'Alt+Backspace', ICONS.close, () => this.#settleOne(assistant.reject))
    this.acceptAll = button(strings.accept, () => (assistant.state.acceptFailed ? assistant.retry() : assistant.accept()), {
      icon: ICONS.check,
      primary: true,
      tooltip: strings.withShortcut(strings.accept, `${modKey()}+Enter`),
    })
    if (!canAccept) this.acceptOne.title = this.acceptAll.title = strings.cannotAccept
    this.#rejectAll = button(strings.reject, () => assistant.reject())
    this.#retry = button(strings.retry, assistant.retry, { icon: ICONS.retry })
    this.#resume = button(strings.resume, assistant.resume, { icon: ICONS.continue })
    this.#close = button(strings.close, assistant.close)
    this.#stepper = h(
      'div',
      { class: 'yfork-stepper' },
      keyed(strings.previous, 'Alt+↑', ICONS.up, assistant.previous, true),
      this.#position,
      keyed(strings.next, 'Alt+↓', ICONS.down, assistant.next, true),
      this.rejectOne,
      this.acceptOne,
    )
    this.element = h(
      'div',
      { class: 'yfork-review' },
      this.#stepper,
      h('div', { class: 'yfork-verdict' }, this.#resume, this.#retry, this.#close, this.#rejectAll, this.acceptAll),
    )
  }

  /** Nothing can be accepted until `allShown`: until each change is in the editor or on a card. */
  update(state: AssistantState, allShown: boolean): void {
    const { strings } = this.#assistant
    const { changes, accepting, online, acceptFailed } = state
    this.#noticeSwitch(state.fork?.id)
    const several = changes.length > 1
    const pending = changes.filter(({ status }) => status === 'pending').length
    const isPending = currentChange(state)?.status === 'pending'
    const isReady = this.#switching === undefined && accepting.length === 0
    const mayAccept = isReady && allShown && this.#canAccept && online
    const mayReject = this.#canAccept || state.fork?.role !== 'reviewer'
    this.#stepper.hidden = !several
    this.#position.textContent = position(state, strings)
    // A collision's notice has a Retry of its own.
    const hasNotice = currentChange(state)?.suggestion.status === 'stale'
    this.#retry.hidden = !state.canRetry || isBusy(state) || hasNotice || acceptFailed
    // With nothing done yet, resuming would be the same as Retry.
    this.#resume.hidden = !state.canResume || (state.canRetry && changes.length === 0 && !state.fork?.run?.progress?.done)
    const onlyComments = changes.length === 0 && state.fork?.role === 'owner' && state.fork.comments.length > 0
    const hasVerdict = changes.length > 0 && mayReject
    this.acceptAll.hidden = !hasVerdict && !acceptFailed
    this.#rejectAll.hidden = !hasVerdict && !onlyComments
    this.#close.hidden = hasVerdict
    this.rejectOne.hidden = this.acceptOne.hidden = !mayReject
    const acceptSeveral = pending > 0 && pending < changes.length ? strings.acceptSome(pending) : strings.acceptAll
    setLabel(this.acceptAll, acceptFailed ? strings.acceptAgain : several ? acceptSeveral : strings.accept)
    setLabel(this.#rejectAll, onlyComments ? strings.discardComments : several ? strings.rejectAll : strings.reject)
    setEnabled(this.acceptOne, mayAccept && isPending)
    setEnabled(this.acceptAll, acceptFailed ? isReady : mayAccept && pending > 0)
    for (const control of [this.rejectOne, this.#rejectAll]) setEnabled(control, isReady && mayReject)
    for (const control of [this.#resume, this.#retry, this.#close]) setEnabled(control, isReady)
  }

  destroy(): void {
    clearTimeout(this.#switching)
  }

  #noticeSwitch(forkId: string | undefined): void {
    if (forkId && this.#forkId && forkId !== this.#forkId) {
      clearTimeout(this.#switching)
      this.#switching = setTimeout(() => {
        this.#switching = undefined
        this.#changed()
      }, SWITCH_MS)
    }
    this.#forkId = forkId
  }

  /** A change that is out of view is scrolled to first, and settled by the next press. */
  async #settleOne(settle: (id: string) => Promise<unknown>): Promise<void> {
    const { editor, state, select, getState } = this.#assistant
    const id = state.currentChange!
    select(id)
    if (editor && !editor.boxOf(id)) {
      editor.reveal(id)
      if (editor.boxOf(id)) return
    }
    await settle(id)
    const { fork, currentChange: next } = getState()
    if (next && fork?.id === state.fork?.id) editor?.reveal(next)
  }
}
