import { unreachable, type YforkError } from './error.ts'

const ATTEMPTS = 3
const DELAY_MS = { first: 200, longest: 3000 }
/** The server sends something on an idle connection well within this time. */
const SILENCE_MS = 45_000
/** How long a request may go without a byte of its answer. */
export const PATIENCE_MS = 30_000

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/** Repeats a call a few times while it fails with this error code. */
export async function retryOn<T>(code: string, call: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call()
    } catch (error) {
      if (attempt === ATTEMPTS || (error as YforkError).code !== code) throw error
      await sleep(DELAY_MS.first * attempt)
    }
  }
}

/** Work over the network, which calls `alive` whenever it hears from the server. `signal` aborts if it is given up. */
type Exchange<T> = (signal: AbortSignal, alive: () => void) => Promise<T>

/**
 * Fails as `unreachable` once `exchange` has heard nothing for `ms`, since a network can swallow a request without an
 * error. It waits for ever if `ms` is undefined.
 */
export function unlessSilent<T>(ms: number | undefined, exchange: Exchange<T>, attempt = new AbortController()): Promise<T> {
  let watchdog: ReturnType<typeof setTimeout>
  return new Promise<T>((resolve, reject) => {
    const giveUp = (): void => {
      reject(unreachable())
      attempt.abort()
    }
    const alive = (): void => {
      clearTimeout(watchdog)
      if (ms && !attempt.signal.aborted) watchdog = setTimeout(giveUp, ms)
    }
    alive()
    exchange(attempt.signal, alive).then(resolve, reject)
  }).finally(() => clearTimeout(watchdog))
}

/** Code that is loaded on demand, or null if it does not come. */
export const codeOrNull = <T>(loading: Promise<T>): Promise<T | null> => unlessSilent(PATIENCE_MS, () => loading).catch(() => null)

/**
 * Keeps a connection up until `lifetime` aborts. One that falls silent, as after a laptop's sleep, is replaced.
 * `connect` resolves if its connection did its work and then ended, and rejects if it failed or was aborted.
 */
export async function keepConnected(lifetime: AbortSignal, connect: Exchange<unknown>): Promise<void> {
  for (let delay = DELAY_MS.first; !lifetime.aborted;) {
    const attempt = new AbortController()
    const abort = (): void => attempt.abort()
    lifetime.addEventListener('abort', abort)
    delay = await unlessSilent(SILENCE_MS, connect, attempt).then(
      () => DELAY_MS.first,
      () => Math.min(delay * 2, DELAY_MS.longest),
    )
    lifetime.removeEventListener('abort', abort)
    abort()
    // The jitter spreads out the clients of a restarted server.
    if (!lifetime.aborted) await sleep(delay * (0.5 + Math.random() / 2))
  }
}
