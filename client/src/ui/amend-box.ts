import { fitToText, h } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import type { ReviewChange } from '../review/state.ts'
import { attempt } from './button.ts'

const GAP = 6

/**
 * A text box under a change, in which a reviewer rewords what it inserts. The draft follows each key.
 * It stands outside the editor, so no key can reach the shared document.
 */
export class AmendBox {
  readonly element: HTMLTextAreaElement
  readonly #assistant: Assistant
  readonly #leave: () => void
  readonly #accept: () => void
  #change: ReviewChange | null = null
  #sent = ''

  /** `leave` takes the focus when the box closes, and `accept` accepts the change that the review points at. */
  constructor(assistant: Assistant, leave: () => void, accept: () => void) {
    this.#assistant = assistant
    this.#leave = leave
    this.#accept = accept
    this.element = h('textarea', {
      class: 'yfork-amend',
      rows: '1',
      cols: '40',
      hidden: true,
      'aria-label': assistant.strings.amend,
      oninput: () => this.#onInput(),
      onblur: () => this.#close(),
      onkeydown: (event: KeyboardEvent) => this.#onKey(event),
    })
  }

  /** Takes a press on inserted text away from the editor, which would put its caret beside that text. */
  readonly onPress = (event: MouseEvent): void => {
    const [target] = event.composedPath() as Element[]
    const { editor, state, select } = this.#assistant
    if (target !== this.element) this.#close()
    const id = target.closest?.<HTMLElement>('.yfork-inserted')?.dataset.change
    const change = state.changes.find((candidate) => candidate.id === id)
    if (!change || event.button !== 0 || !editor?.dom.contains(target)) return
    event.preventDefault()
    select(change.id)
    const parts = editor.dom.querySelectorAll(`.yfork-inserted[data-change=${JSON.stringify(id)}]`)
    this.open(change, lettersBefore(parts, event))
  }

  /** Opens on a change, with the caret after so many of its letters. */
  open(change: ReviewChange | undefined, letters = Infinity): void {
    if (change?.status !== 'pending' || !change.after) return this.#leave()
    const { element } = this
    const ends = [0, ...Array.from(change.after.matchAll(/\S/g), ({ index }) => index + 1)]
    const caret = ends[letters] ?? change.after.length
    this.#change = change
    element.value = this.#sent = change.after
    element.hidden = false
    fitToText(element)
    this.place()
    element.focus({ preventScroll: true })
    element.setSelectionRange(caret, caret)
  }

  /** Closes once its change is settled or stale. */
  update(): void {
    if (!this.#change) return
    const { state, amendments } = this.#assistant
    const id = amendments.latest(this.#change.id)
    // The draft on show may still know the change by an earlier id.
    const isOpen = state.changes.some((change) => amendments.latest(change.id) === id && change.status === 'pending')
    if (amendments.pending || isOpen) return this.place()
    this.#change = null
    this.#finish()
  }

  place(): void {
    const { editor, amendments } = this.#assistant
    const box = this.#change && editor?.boxOf(amendments.latest(this.#change.id))
    if (!box) return
    const { style, offsetWidth, offsetHeight } = this.element
    const { clientWidth, clientHeight } = document.documentElement
    style.left = `${Math.max(GAP, Math.min(box.left, clientWidth - offsetWidth - GAP))}px`
    style.top = `${Math.max(GAP, Math.min(box.bottom + GAP, clientHeight - offsetHeight - GAP))}px`
  }

  /** A text that would leave the change nothing to do would reject it, so that waits until the typing is over. */
  #onInput(): void {
    fitToText(this.element)
    if (this.element.value !== '' && this.element.value !== this.#change?.before) this.#send()
  }

  #onKey(event: KeyboardEvent): void {
    if (event.isComposing || !(event.key === 'Escape' || (event.key === 'Enter' && !event.shiftKey))) return
    event.preventDefault()
    event.stopPropagation()
    this.#finish()
    if (event.key === 'Enter' && event.altKey && !event.repeat) this.#accept()
  }

  #finish(): void {
    if (this.element.matches(':focus')) this.#leave()
    this.#close()
  }

  #close(): void {
    this.#send()
    this.#change = null
    this.element.hidden = true
  }

  #send(): void {
    const [id, text] = [this.#change?.id, this.element.value]
    if (!id || text === this.#sent) return
    this.#sent = text
    attempt(() => this.#assistant.amend(id, text))
  }
}

/** How many characters that are not white space these elements show before a point. */
function lettersBefore(elements: Iterable<Element>, { clientX, clientY }: MouseEvent): number {
  const range = document.createRange()
  let count = 0
  for (const element of elements) {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
    for (let text = texts.nextNode(); text; text = texts.nextNode()) {
      for (const { index } of text.nodeValue!.matchAll(/\S/g)) {
        range.setStart(text, index)
        range.setEnd(text, index + 1)
        const { top, bottom, left, width } = range.getBoundingClientRect()
        if (top > clientY || (bottom >= clientY && left + width / 2 > clientX)) return count
        count++
      }
    }
  }
  return count
}
