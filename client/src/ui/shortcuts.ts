import type { Assistant } from '../review/assistant.ts'
import { isBusy, isReviewable } from '../review/state.ts'
import { attempt } from './button.ts'
import { combination } from './keys.ts'
import type { ReviewBar } from './review-bar.ts'

/** Holding any other shortcut down does it once. */
const REPEATING = /arrow|\+z$/

/** What the shortcuts work on. */
export interface Controls {
  panel: HTMLElement
  input: HTMLTextAreaElement
  review: ReviewBar
  /** Goes to the prompt or the bar. */
  open(): void
  /** Goes to the text of the change that the review points at. */
  amend(): void
}

/** The keys of the panel and of the assistant's editors. */
export class Shortcuts {
  readonly #assistant: Assistant
  readonly #controls: Controls
  /** The key that last acted. Its repeats go nowhere, even once the focus has moved to the next draft or the editor. */
  #held: string | null = null

  constructor(assistant: Assistant, controls: Controls) {
    this.#assistant = assistant
    this.#controls = controls
  }

  readonly onKey = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === this.#held) return consume(event)
    this.#held = null
    const path = event.composedPath()
    const inPanel = path.includes(this.#controls.panel)
    if (event.isComposing || !(inPanel || this.#assistant.editors.all.some(({ dom }) => path.includes(dom)))) return
    // A comment's box and the share form have keys of their own.
    if ((path[0] as Element).closest?.('.yfork-form')) return
    const keys = combination(event)
    const action = this.#keymap(inPanel)[keys]
    const pressesButton = inPanel && keys === 'enter'
    if ((action && !REPEATING.test(keys)) || pressesButton) this.#held = event.key
    if (!action) return
    consume(event)
    // A key that was already down, such as Alt+Backspace deleting the last words of a follow-up, starts nothing.
    if (!event.repeat || REPEATING.test(keys)) attempt(action)
  }

  /** Keys that the editor or the text box needs are left to them. */
  #keymap(inPanel: boolean): Record<string, (() => unknown) | false> {
    const { state, editor, next, previous, stop, close } = this.#assistant
    const { input, review, open, amend } = this.#controls
    const reviewing = isReviewable(state)
    const commanding = inPanel && input.value === '' && state.status !== 'user-input'
    const history = editor?.undoManager()
    return {
      'Mod+j': open,
      escape: inPanel && (isBusy(state) ? stop : reviewing ? () => editor?.focus() : close),
      'Alt+arrowdown': reviewing && next,
      'Alt+arrowup': reviewing && previous,
      arrowdown: reviewing && commanding && next,
      arrowup: reviewing && commanding && previous,
      'Mod+enter': reviewing && commanding && (() => review.acceptAll.click()),
      'Alt+enter': reviewing && (commanding || !inPanel) && (() => review.acceptOne.click()),
      'Alt+backspace': reviewing && commanding && (() => review.rejectOne.click()),
      f2: reviewing && amend,
      'Mod+z': commanding && (() => history?.undo()),
      'Mod+Shift+z': commanding && (() => history?.redo()),
    }
  }
}

export function consume(event: Event): void {
  event.preventDefault()
  event.stopPropagation()
}
