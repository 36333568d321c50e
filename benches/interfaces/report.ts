// Markdown tables of times, with a flag on what grows faster than its job.
import type { Job } from './subject.ts'

export const FLAG = '⚠'
/** How far a time may pass what its job explains before it is flagged: caches and noise account for this much. */
const SLACK = 2.5
const NOISE_MS = 2

const isTooSlow = (time: number, smaller: number, allowed: number): boolean => time > SLACK * allowed * smaller + NOISE_MS

export function ms(time: number | undefined): string {
  if (time === undefined) return '–'
  return time < 9.95 ? time.toFixed(1) : Math.round(time).toLocaleString('en-US')
}

/** A time, flagged if it outgrew the time that the job took at `1 / factor` of the size. */
export function growing(time: number | undefined, smaller: number | undefined, factor: number, grows: Job['grows']): string {
  const flagged = time !== undefined && smaller !== undefined && isTooSlow(time, smaller, grows === 'never' ? 1 : factor)
  return flagged ? `${ms(time)} ${FLAG}` : ms(time)
}

export function table(title: string, head: string[], rows: string[][]): void {
  if (rows.length === 0) return
  const lines = [head, head.map((_, at) => (at === 0 ? '---' : '--:')), ...rows].map((cells) => `| ${cells.join(' | ')} |`)
  console.log(`${title}\n\n${lines.join('\n')}\n`)
}
