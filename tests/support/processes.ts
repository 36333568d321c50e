// Child processes that do not outlive the tests.

import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'

/** Hands the child's output to `record`, and sends it `signal` if this process exits first. */
export function supervise(child: ChildProcess, signal: NodeJS.Signals, record: (text: string) => void): void {
  const kill = () => child.kill(signal)
  process.once('exit', kill)
  child.once('exit', () => process.off('exit', kill))
  for (const output of [child.stdout, child.stderr]) output!.on('data', (text) => record(String(text)))
}

/** Sends `signal` to a child that is still running, and waits for its end. */
export async function end(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (child?.exitCode !== null || child.signalCode !== null) return
  child.kill(signal)
  await once(child, 'exit')
}
