// What is measured while a piece of work runs, in milliseconds.
import { readFileSync, readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { TestServer } from '../../tests/support/server.ts'
import type { Pair } from './link.ts'

export type Meter = (work: () => Promise<unknown>) => Promise<number>

const KEY_INTERVAL_MS = 5

export const wallClock: Meter = async (work) => {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** The CPU time of the commands that have ended, in ticks of 10 ms. */
function commandsCpu(): number {
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ').slice(13, 15)
  return (Number(user) + Number(system)) * 10
}

/** The CPU time of the server and the commands, which other jobs on the machine hardly change. */
export function serverCpu(server: TestServer): Meter {
  const threads = (): Map<string, number> => {
    const folder = `/proc/${server.process.pid}/task`
    const used = new Map([['commands', commandsCpu()]])
    try {
      for (const thread of readdirSync(folder)) used.set(thread, parseInt(readFileSync(`${folder}/${thread}/schedstat`, 'utf8')) / 1e6)
    } catch {
      if (server.process.signalCode === null) return threads()
    }
    return used
  }
  return async (work) => {
    const before = threads()
    await work()
    return [...threads()].reduce((sum, [thread, used]) => sum + used - (before.get(thread) ?? 0), 0)
  }
}

/** The longest that one of the pair's keys takes to reach the other. */
export function slowestKey(pair: Pair): Meter {
  return async (work) => {
    let [working, slowest] = [true, 0]
    const type = async () => {
      while (working) {
        slowest = Math.max(slowest, await wallClock(() => pair.keystroke()))
        await sleep(KEY_INTERVAL_MS)
      }
    }
    await Promise.all([type(), work().finally(() => (working = false))])
    return slowest
  }
}
