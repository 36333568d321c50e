// Repeats jobs, and keeps their times.
import { Pair } from './link.ts'
import { type Meter, slowestKey } from './meters.ts'
import type { Timer } from './session.ts'
import type { Job, Subject } from './subject.ts'

const MAX_ROUNDS = 7
/** No further round begins once a job has taken this long, with its preparations. */
const BUDGET_MS = 150

/** The routes and MCP tools that were called while a meter ran. */
export const used = new Set<string>()
let isTiming = false

export function note(use: string): void {
  if (isTiming) used.add(use)
}

/** A timer that hands what `meter` measures to `keep`. */
export function timer(meter: Meter, keep: (time: number) => void): Timer {
  return async <T>(work: () => Promise<T>) => {
    let result!: T
    isTiming = true
    keep(await meter(async () => (result = await work())))
    isTiming = false
    return result
  }
}

/** The median of a job's rounds; of an even number, the lower one, since the first round warms up. */
export async function median(job: Job, subject: Subject, meter: Meter): Promise<number> {
  const [times, start] = [[] as number[], performance.now()]
  const time = timer(meter, (taken) => times.push(taken))
  while (times.length < MAX_ROUNDS && performance.now() - start < BUDGET_MS) {
    await job.prepare?.(subject)
    await job.round(subject, time)
    await subject.endRound()
  }
  return times.sort((a, b) => a - b)[(times.length - 1) >> 1]
}

/** The slowest key while a job runs once: in its own document, and in another. */
export async function delays(job: Job, subject: Subject): Promise<[number, number]> {
  await job.prepare?.(subject)
  const { server } = subject.session
  const pairs = [await Pair.join(server, subject.doc), await Pair.join(server, 'elsewhere')]
  const slowest: [number, number] = [0, 0]
  const [here, elsewhere] = pairs.map((pair, at) => timer(slowestKey(pair), (time) => (slowest[at] = time)))
  await job.round(subject, (work) => here(() => elsewhere(work)))
  await subject.endRound()
  pairs.forEach((pair) => pair.close())
  return slowest
}
