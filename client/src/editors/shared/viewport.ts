import { capture } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { isReviewable } from '../../review/state.ts'

/** Input by which the user takes the view back from the AI. */
const TAKEOVER_EVENTS = ['wheel', 'touchmove', 'pointerdown', 'keydown'] as const
const SCROLL_KEYS = /^(Page|Home|End)/

const FLASH_MS = 2000

/** Test DOMs have no layout, so everything in them counts as visible. */
export const isVisible = (element: Element): boolean => element.checkVisibility?.({ visibilityProperty: true }) ?? true

/**
 * Keeps the review and the view together: it scrolls to the AI's cursor and to changes, and points the review at what
 * the user scrolls to. An editor gives each element of a change the attributes `data-suggestion` and `data-change`.
 */
export class Viewport {
  readonly #assistant: Assistant
  readonly #dom: HTMLElement
  readonly #subscriptions: (() => void)[]
  /** True from the user's request until they take over. A draft that waits when the page opens is followed too. */
  #following: 'request' | 'first-draft' | null = 'first-draft'
  /** The change to scroll to as soon as it is drawn. */
  #wanted: string | null = null
  /** Whether the view has had its one chance to go to the finished draft. */
  #arrived = false

  constructor(assistant: Assistant, dom: HTMLElement) {
    this.#assistant = assistant
    this.#dom = dom
    this.#subscriptions = [
      capture('scroll', () => this.#onScroll()),
      ...TAKEOVER_EVENTS.map((type) => capture(type, this.#takeOver)),
    ]
  }

  /** The elements of all changes, from top to bottom. */
  elements(): HTMLElement[] {
    return [...this.#dom.querySelectorAll<HTMLElement>('[data-change]')]
  }

  follow(): void {
    this.#following = 'request'
    this.#arrived = false
  }

  reveal(id: string): void {
    const [element] = this.#elementsOf(id)
    this.#following = null
    this.#wanted = element ? null : id
    if (element) scrollTo(element, 'nearest')
  }

  /** Scrolls to a block, and tints it for a moment. An animation changes no attribute, so the editor sees nothing. */
  flash(block: HTMLElement): void {
    const tint = '#6d4aec38'
    this.#following = null
    scrollTo(block, 'center')?.animate?.({ backgroundColor: [tint, tint, 'transparent'] }, FLASH_MS)
  }

  /** The box of a change's last element that is in view. */
  boxOf(change: string): DOMRect | null {
    return this.#elementsOf(change).findLast(this.#inViewTest())?.getBoundingClientRect() ?? null
  }

  /** Call after each frame, with the AI's cursor and whether the draft is drawn and ready for review. */
  update(caret: HTMLElement | undefined, finished: boolean): void {
    if (this.#following === 'request' && caret?.isConnected) caret.scrollIntoView?.({ block: 'nearest' })
    if (this.#wanted) this.reveal(this.#wanted)
    const { currentChange } = this.#assistant.state
    if (finished && !this.#arrived) {
      if (!this.#pointAtView() && this.#following && currentChange) this.reveal(currentChange)
      this.#following = null
    }
    this.#arrived = finished
  }

  destroy(): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe()
  }

  #elementsOf(id: string): HTMLElement[] {
    const quoted = JSON.stringify(id)
    return [...this.#dom.querySelectorAll<HTMLElement>(`[data-change=${quoted}], [data-suggestion=${quoted}]`)]
  }

  #onScroll(): void {
    if (this.#following === 'first-draft') this.#following = null
    if (!this.#following) this.#pointAtView()
  }

  /** Moves the review to the first change in view, unless its own is. False if none is. */
  #pointAtView(): boolean {
    const { state, select } = this.#assistant
    if (!isReviewable(state) || !state.currentChange) return false
    const inView = this.#inViewTest()
    const own = this.#elementsOf(state.currentChange).filter(isVisible)
    // A change that the editor cannot show is in the panel, which is always in view.
    if (own.length === 0) return false
    if (own.some(inView)) return true
    const first = this.elements().find(inView)
    if (first) select(first.dataset.change!)
    return first !== undefined
  }

  /** In view is inside the window and every scrolling box around the editor, and above the panel. */
  #inViewTest(): (element: Element) => boolean {
    const panel = (this.#dom.getRootNode() as ParentNode).querySelector('.yfork-panel:not([hidden])')
    let top = 0
    let bottom = panel?.getBoundingClientRect().top ?? window.innerHeight
    for (let box: HTMLElement | null = this.#dom; box && box !== document.body; box = box.parentElement) {
      if (!/auto|scroll|hidden/.test(window.getComputedStyle(box).overflowY)) continue
      const edges = box.getBoundingClientRect()
      top = Math.max(top, edges.top)
      bottom = Math.min(bottom, edges.bottom)
    }
    return (element) => {
      const edges = element.getBoundingClientRect()
      return edges.bottom >= top && edges.top <= bottom && isVisible(element)
    }
  }

  readonly #takeOver = (event: Event): void => {
    const inPanel = (event.target as Element).closest?.('.yfork-panel, input, textarea')
    const scrolls =
      event.type === 'wheel' || event.type === 'touchmove' || SCROLL_KEYS.test((event as KeyboardEvent).key ?? '')
    if (scrolls || !inPanel || this.#following === 'first-draft') this.#following = this.#wanted = null
  }
}

/** What is in a closed toggle has no box, so the view goes to the toggle. Gives the element that it went to. */
function scrollTo(target: HTMLElement, block: ScrollLogicalPosition): HTMLElement | null {
  let element: HTMLElement | null = target
  while (element && !isVisible(element)) element = element.parentElement
  // On a smooth way there, the review would move to each change that passes by.
  element?.scrollIntoView?.({ block, behavior: 'instant' })
  return element
}
