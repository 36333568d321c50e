import { h } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import { isReviewable } from '../review/state.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'
import type { ReviewBar } from './review-bar.ts'

const GAP = 8

/** Accept and reject beside the change that the review points at. They press the bar's own buttons. */
export class MarginButtons {
  readonly element: HTMLElement
  readonly #assistant: Assistant
  readonly #pairs: [copy: HTMLElement, original: HTMLElement][]
  /** Typing above a change moves it. */
  readonly #resizes = globalThis.ResizeObserver && new ResizeObserver(() => this.place())
  #observed: HTMLElement | undefined

  constructor(assistant: Assistant, { rejectOne, acceptOne }: ReviewBar) {
    const copy = (label: string, icon: string, original: HTMLElement): [HTMLElement, HTMLElement] => {
      const made = button(label, () => original.click(), { icon, compact: true })
      made.tabIndex = -1
      return [made, original]
    }
    this.#assistant = assistant
    this.#pairs = [
      copy(assistant.strings.rejectChange, ICONS.close, rejectOne),
      copy(assistant.strings.acceptChange, ICONS.check, acceptOne),
    ]
    const keepFocus = (event: Event): void => event.preventDefault()
    this.element = h(
      'div',
      { class: 'yfork-margin', hidden: true, onmousedown: keepFocus },
      ...this.#pairs.map(([made]) => made),
    )
  }

  update(): void {
    for (const [copy, original] of this.#pairs)
      copy.setAttribute('aria-disabled', original.getAttribute('aria-disabled')!)
    const dom = this.#assistant.editor?.dom
    if (dom && dom !== this.#observed) this.#resizes?.observe((this.#observed = dom))
    this.place()
  }

  /** With no margin, as on a phone, they would cover the text, so only the bar has them. */
  place(): void {
    const { state, editor } = this.#assistant
    const box = isReviewable(state) && state.changes.length > 1 && !this.#pairs[0][1].hidden && editor?.boxOf(state.currentChange!)
    this.element.hidden = !box
    if (!box) return
    const { offsetWidth, offsetHeight, style } = this.element
    const left = editor!.dom.getBoundingClientRect().right + GAP
    this.element.hidden = left + offsetWidth > document.documentElement.clientWidth
    style.left = `${left}px`
    style.top = `${box.top + (Math.min(box.height, offsetHeight) - offsetHeight) / 2}px`
  }

  destroy(): void {
    this.#resizes?.disconnect()
    this.element.remove()
  }
}
