import { capture, h } from '../../common/dom.ts'
import { highlight, isAt } from '../../common/highlight.ts'
import type { Assistant } from '../../review/assistant.ts'
import { isBusy } from '../../review/state.ts'
import { button } from '../button.ts'
import { ICONS } from '../icons.ts'
import type { TeamOptions } from './options.ts'
import { Thread, threadsOf } from './thread.ts'

const GAP = 8
/** The accept and reject buttons stand between the text and the cards. */
const INDENT = 82
const WIDTH = { least: 200, most: 300 }

/** A thread, with where its words are in the editor. */
interface Located {
  thread: Thread
  range: Range | null
  top: number | undefined
}

/** The comments of the draft on show: beside their words where the margin has room, and otherwise in the panel. */
export class Threads {
  readonly margin: HTMLElement
  readonly list: HTMLElement
  readonly #listed = h('div', { class: 'yfork-listed' })
  readonly #count = h('span')
  readonly #address: HTMLElement
  readonly #assistant: Assistant
  readonly #options: TeamOptions
  readonly #subscriptions: (() => void)[]
  /** An editor may draw its text afresh at any time, which ends the ranges in it. */
  readonly #redraws = new MutationObserver(() => this.#schedule())
  #threads = new Map<string, Thread>()
  #located: Located[] = []
  #tintRemovers: (() => void)[] = []
  #active: Thread | null = null
  #frame = 0

  constructor(assistant: Assistant, options: TeamOptions) {
    const { strings, followUp } = assistant
    this.#assistant = assistant
    this.#options = options
    this.#address = button(strings.address, () => followUp({ preset: 'address' }), { icon: ICONS.sparkle })
    const onwheel = ({ deltaY }: WheelEvent): void => this.#scroller()?.scrollBy({ top: deltaY })
    this.margin = h('aside', { class: 'yfork-threads', 'aria-label': strings.commentsLabel, hidden: true, onwheel })
    const summary = h('div', { class: 'yfork-summary' }, this.#count, this.#address)
    this.list = h('div', { hidden: true }, summary, this.#listed)
    this.#subscriptions = [
      capture('scroll', this.#schedule),
      capture('resize', this.#schedule),
      capture('input', this.#schedule),
      capture('click', (event) => this.#onClick(event)),
    ]
  }

  update(hasModel: boolean): void {
    const { state, strings, editor } = this.#assistant
    const { fork } = state
    const { canAccept = true, canSuggest = true } = this.#options
    const [earlier, isOwner] = [this.#threads, fork?.role === 'owner']
    this.#threads = new Map()
    for (const comments of threadsOf(fork?.comments ?? [])) {
      const key = `${fork!.id} ${comments[0].id}`
      const thread: Thread = earlier.get(key) ?? new Thread(this.#assistant, comments[0], () => this.#activate(thread))
      thread.update(comments, isOwner || canAccept)
      this.#threads.set(key, thread)
    }
    for (const [key, { element }] of earlier) {
      if (this.#threads.has(key)) continue
      if (element.matches(':focus-within')) editor?.focus()
      element.remove()
    }
    this.margin.hidden = this.list.hidden = this.#threads.size === 0
    this.#count.textContent = strings.comments(this.#threads.size)
    this.#address.hidden = !(isOwner && canSuggest && hasModel && !fork?.agent && !isBusy(state))
    this.#redraws.disconnect()
    if (editor && this.#threads.size > 0) this.#redraws.observe(editor.dom, { childList: true, characterData: true, subtree: true })
    this.#schedule()
  }

  destroy(): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe()
    for (const remove of this.#tintRemovers) remove()
    cancelAnimationFrame(this.#frame)
    this.#frame = -1
    this.#redraws.disconnect()
    this.margin.remove()
  }

  readonly #schedule = (): void => {
    if (this.#threads.size + this.#located.length > 0) this.#frame ||= requestAnimationFrame(() => this.#arrange())
  }

  /** The box that scrolls the editor. */
  #scroller(): Element | null {
    let box = this.#assistant.editor?.dom.parentElement
    while (box && !/auto|scroll/.test(getComputedStyle(box).overflowY)) box = box.parentElement
    return box ?? document.scrollingElement
  }

  /** The heights between which the editor shows. */
  #view(): { top: number; bottom: number } {
    const scroller = this.#scroller()
    const box = scroller === document.scrollingElement ? undefined : scroller?.getBoundingClientRect()
    return { top: Math.max(0, box?.top ?? 0), bottom: Math.min(innerHeight, box?.bottom ?? innerHeight) }
  }

  #activate(thread: Thread): void {
    if (thread === this.#active) return
    this.#active = thread
    const words = this.#located.find((located) => located.thread === thread)?.top
    if (words === undefined && thread.first.block) this.#assistant.editor?.revealBlock(thread.first.block)
    const { top, bottom } = this.#view()
    // The panel covers the foot of the view.
    const lowest = this.margin.contains(thread.element) ? bottom - 60 : (top + bottom) / 2
    if (words !== undefined && (words < top || words > lowest)) this.#scroller()?.scrollBy({ top: words - top - 100 })
    this.#schedule()
  }

  /** A click on commented words brings their thread forward. */
  #onClick({ clientX: x, clientY: y, target }: MouseEvent): void {
    if (!this.#assistant.editor?.dom.contains(target as Node)) return
    this.#active = this.#located.findLast(({ range }) => range && isAt(range, x, y))?.thread ?? null
    if (this.#listed.contains(this.#active?.element ?? null)) this.#active!.element.scrollIntoView({ block: 'nearest' })
    this.#schedule()
  }

  #arrange(): void {
    this.#frame = 0
    const { editor } = this.#assistant
    const threads = [...this.#threads.values()]
    const ranges = editor?.rangesOf?.(threads.map(({ first }) => first)) ?? []
    const located = threads.map((thread, index) => ({ thread, range: ranges[index] ?? null, top: ranges[index]?.getClientRects()[0]?.top }))
    this.#located = located.toSorted((a, b) => (a.top ?? -1e9) - (b.top ?? -1e9))
    const rangesOf = (some: Located[]): Range[] => some.flatMap(({ range }) => range ?? [])
    for (const remove of this.#tintRemovers) remove()
    this.#tintRemovers = [
      highlight('yfork-comment', rangesOf(located.filter(({ thread }) => thread.first.quote && !thread.first.change))),
      highlight('yfork-comment-active', rangesOf(located.filter(({ thread }) => thread === this.#active))),
    ]

    const left = (editor?.dom.getBoundingClientRect().right ?? Infinity) + INDENT
    const width = Math.min(WIDTH.most, document.documentElement.clientWidth - left - 2 * GAP)
    const isBeside = ({ top }: Located): boolean => top !== undefined && width >= WIDTH.least
    const beside = this.#located.filter(isBeside)
    fill(this.margin, beside)
    fill(this.#listed, this.#located.filter((it) => !isBeside(it)))
    for (const thread of threads) thread.element.classList.toggle('yfork-active', thread === this.#active)
    const { top, bottom } = this.#view()
    const box = { left, width, top, height: beside.length > 0 ? bottom - top : 0 }
    for (const [side, pixels] of Object.entries(box)) this.margin.style.setProperty(side, `${pixels}px`)
    const heights = beside.map(({ thread }) => thread.element.offsetHeight + GAP)
    const tops = stack(beside.map((it) => it.top! - top - GAP), heights, beside.findIndex(({ thread }) => thread === this.#active))
    for (const [index, { thread }] of beside.entries()) thread.element.style.top = `${tops[index]}px`
  }
}

/** Moves only the cards that are out of place, since a card that moves loses the focus. */
function fill(parent: HTMLElement, located: Located[]): void {
  const wanted = new Set<Element>(located.map(({ thread }) => thread.element))
  let next = parent.firstElementChild
  for (const element of wanted) {
    while (next && !wanted.has(next)) next = next.nextElementSibling
    if (element === next) next = next.nextElementSibling
    else parent.insertBefore(element, next)
  }
}

/** Cards as near to their wanted tops as they fit without overlapping. The `pinned` one stays exactly at its own. */
function stack(wanted: number[], heights: number[], pinned: number): number[] {
  const tops = [...wanted]
  for (let at = 1; at < tops.length; at++) if (at !== pinned) tops[at] = Math.max(tops[at], tops[at - 1] + heights[at - 1])
  for (let at = pinned - 1; at >= 0; at--) tops[at] = Math.min(tops[at], tops[at + 1] - heights[at])
  return tops
}
