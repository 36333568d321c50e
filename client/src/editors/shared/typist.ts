import { prefersReducedMotion } from '../../common/dom.ts'

/** Each frame types a share of the backlog, so any burst takes about a second and a steady stream barely lags. */
const CATCH_UP_MS = 160
const MIN_STEPS_PER_MS = 0.09

/** Paces how much of each suggestion shows, so that text which arrives in bursts appears as typing. */
export class Typist {
  #typed = new Map<string, number>()
  #lastFrame: number | null = null
  /** The suggestion that is being typed, or null when all of them show in full. */
  active: string | null = null

  /** Takes each suggestion's full length, in typing order, and gives how much of each to show now. */
  advance(lengths: Map<string, number>, atOnce: boolean): ReadonlyMap<string, number> {
    const now = performance.now()
    const elapsed = now - (this.#lastFrame ?? now - 16)
    let backlog = 0
    for (const [id, length] of lengths) backlog += Math.max(0, length - (this.#typed.get(id) ?? 0))
    let budget =
      atOnce || prefersReducedMotion()
        ? Infinity
        : Math.ceil(elapsed * Math.max(MIN_STEPS_PER_MS, backlog / CATCH_UP_MS))

    const typed = new Map<string, number>()
    this.active = null
    for (const [id, length] of lengths) {
      const before = Math.min(length, this.#typed.get(id) ?? 0)
      const steps = Math.min(budget, length - before)
      budget -= steps
      typed.set(id, before + steps)
      if (before + steps < length) this.active ??= id
    }
    this.#typed = typed
    this.#lastFrame = this.active ? now : null
    return typed
  }
}
