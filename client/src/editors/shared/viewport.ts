import { capture } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { isReviewable } from '../../review/state.ts'
import { scrollTo, type Spot, type Spots } from './spots.ts'

/** Input by which the user takes the view back from the AI. */
const TAKEOVER_EVENTS = ['wheel', 'touchmove', 'pointerdown', 'keydown'] as const
const SCROLL_KEYS = /^(Page|Home|End)/

const FLASH_MS = 2000
const PANEL = '.yfork-panel:not([hidden])'

/** An editor may be in a shadow root. */
const outer = (element: Element): Element | null => element.parentElement ?? (element.parentNode as ShadowRoot | null)?.host ?? null

/**
 * Keeps the review and the view together: it scrolls to the AI's cursor and to changes, and points the review at what
 * the user scrolls to.
 */
export class Viewport {
  readonly #assistant: Assistant
  readonly #dom: HTMLElement
  readonly #spots: Spots
  readonly #subscriptions: (() => void)[]
  /** True from the user's request until they take over. A draft that waits when the page opens is followed too. */
  #following: 'request' | 'first-draft' | null = 'first-draft'
  /** The change to scroll to as soon as it is drawn. */
  #wanted: string | null = null
  /** Whether the view has had its one chance to go to the finished draft. */
  #arrived = false

  constructor(assistant: Assistant, dom: HTMLElement, spots: Spots) {
    this.#assistant = assistant
    this.#dom = dom
    this.#spots = spots
    this.#subscriptions = [
      capture('scroll', () => this.#onScroll()),
      ...TAKEOVER_EVENTS.map((type) => capture(type, this.#takeOver)),
    ]
  }

  follow(): void {
    this.#following = 'request'
    this.#arrived = false
  }

  reveal(id: string): void {
    const [spot] = this.#spots(id)
    this.#following = null
    this.#wanted = spot ? null : id
    spot?.scrollIntoView()
  }

  /** Scrolls to a block, and tints it for a moment. An animation changes no attribute, so the editor sees nothing. */
  flash(block: HTMLElement): void {
    const tint = '#6d4aec38'
    this.#following = null
    scrollTo(block, 'center')?.animate?.({ backgroundColor: [tint, tint, 'transparent'] }, FLASH_MS)
  }

  /** The box of a change's last part that is in view. */
  boxOf(change: string): DOMRect | null {
    return this.#spots(change).findLast(this.#inViewTest())?.box() ?? null
  }

  /** Call after each frame, with a way to the AI's cursor and whether the draft is drawn and ready for review. */
  update(showCaret: () => void, finished: boolean): void {
    if (this.#following === 'request') showCaret()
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

  #onScroll(): void {
    if (this.#following === 'first-draft') this.#following = null
    if (!this.#following) this.#pointAtView()
  }

  /** Moves the review to the first change in view, unless its own is. False if none is. */
  #pointAtView(): boolean {
    const { state, select } = this.#assistant
    if (!isReviewable(state) || !state.currentChange) return false
    const inView = this.#inViewTest()
    const own = this.#spots(state.currentChange).filter((spot) => spot.box())
    // A change that the editor cannot show is in the panel, which is always in view.
    if (own.length === 0) return false
    if (own.some(inView)) return true
    const first = this.#spots().find(inView)
    if (first) select(first.change)
    return first !== undefined
  }

  /** In view is inside the window and every scrolling box around the editor, and above the panel. */
  #inViewTest(): (spot: Spot) => boolean {
    const panel = (this.#dom.getRootNode() as ParentNode).querySelector(PANEL) ?? document.querySelector(PANEL)
    let top = 0
    let bottom = panel?.getBoundingClientRect().top ?? window.innerHeight
    for (let box: Element | null = this.#dom; box && box !== document.body; box = outer(box)) {
      if (!/auto|scroll|hidden/.test(window.getComputedStyle(box).overflowY)) continue
      const edges = box.getBoundingClientRect()
      top = Math.max(top, edges.top)
      bottom = Math.min(bottom, edges.bottom)
    }
    return (spot) => {
      const edges = spot.box()
      return edges !== null && edges.bottom >= top && edges.top <= bottom
    }
  }

  readonly #takeOver = (event: Event): void => {
    const inPanel = (event.target as Element).closest?.('.yfork-panel, input, textarea')
    const scrolls =
      event.type === 'wheel' || event.type === 'touchmove' || SCROLL_KEYS.test((event as KeyboardEvent).key ?? '')
    if (scrolls || !inPanel || this.#following === 'first-draft') this.#following = this.#wanted = null
  }
}
