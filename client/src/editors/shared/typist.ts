import { prefersReducedMotion } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { type AssistantState, isBusy } from '../../review/state.ts'
import type { Mirror } from './mirror.ts'

/** Each frame types a share of the backlog, so any burst takes about a second and a steady stream barely lags. */
const CATCH_UP_MS = 160
const MIN_STEPS_PER_MS = 0.09

/** Some of a suggestion's new content, and how many steps it takes to type. */
export interface Piece {
  suggestion: string
  length: number
}

/** Paces how much of a draft's new content shows, so that text which arrives in bursts appears as typing. */
export class Typist {
  /** The suggestion that the AI's cursor is in, if that shows. */
  cursorIn: string | undefined
  /** Whether some content is still held back, so that another frame is needed. */
  isTyping = false
  readonly #assistant: Assistant
  readonly #mirror: Mirror
  /** By suggestion, the steps that show. */
  #typed = new Map<string, number>()
  #lastFrame = 0
  /** False while a draft that was finished before it was opened loads, since that appears at once. */
  #animates: boolean

  constructor(assistant: Assistant, mirror: Mirror) {
    this.#assistant = assistant
    this.#mirror = mirror
    this.#animates = assistant.state.fork === null
  }

  /** The label of the AI's cursor. */
  get name(): string {
    return this.#assistant.strings.writer(this.#mirror.writer)
  }

  /** Types for one frame, and gives how many steps of each piece show now. */
  advance(state: AssistantState, pieces: readonly Piece[]): number[] {
    const lengths = new Map(state.suggestions.map(({ id }) => [id, 0]))
    for (const { suggestion, length } of pieces) lengths.set(suggestion, (lengths.get(suggestion) ?? 0) + length)
    this.#animates ||= isBusy(state)
    const unfinished = this.#type(lengths)
    this.#animates ||= this.#mirror.loaded
    const streaming = state.status === 'ai-writing' ? state.suggestions.find(({ status }) => status === 'writing') : undefined
    this.isTyping = unfinished !== undefined
    this.cursorIn = unfinished ?? streaming?.id

    const left = new Map(this.#typed)
    return pieces.map(({ suggestion, length }) => {
      const steps = Math.min(length, left.get(suggestion)!)
      left.set(suggestion, left.get(suggestion)! - steps)
      return steps
    })
  }

  /** Spends this frame's steps on the suggestions in order, and gives the first that is left unfinished. */
  #type(lengths: ReadonlyMap<string, number>): string | undefined {
    const [now, before] = [performance.now(), this.#typed]
    const elapsed = this.isTyping ? now - this.#lastFrame : 16
    let backlog = 0
    for (const [id, length] of lengths) backlog += Math.max(0, length - (before.get(id) ?? 0))
    const isPaced = this.#animates && !prefersReducedMotion()
    let budget = isPaced ? Math.ceil(elapsed * Math.max(MIN_STEPS_PER_MS, backlog / CATCH_UP_MS)) : Infinity

    let unfinished: string | undefined
    this.#typed = new Map()
    this.#lastFrame = now
    for (const [id, length] of lengths) {
      const shown = Math.min(length, before.get(id) ?? 0)
      const steps = Math.min(budget, length - shown)
      budget -= steps
      this.#typed.set(id, shown + steps)
      if (shown + steps < length) unfinished ??= id
    }
    return unfinished
  }
}

/** The first `steps` UTF-16 units of a text, or one more so as not to halve a character. */
export const typedText = (text: string, steps: number): string =>
  steps > 0 ? text.slice(0, text.codePointAt(steps - 1)! > 0xffff ? steps + 1 : steps) : ''
