import type { YforkError } from './error.ts'

const ATTEMPTS = 3
const DELAY_MS = { first: 200, longest: 3000 }
/** The server sends something on an idle connection well within this time. */
const SILENCE_MS = 45_000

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

/**
 * Makes one connection, and calls `alive` whenever it hears from the server. It resolves if the connection did its
 * work and then ended, and rejects if it failed or `signal` aborted.
 */
type Connect = (signal: AbortSignal, alive: () => void) => Promise<unknown>

/** Keeps a connection up until `lifetime` aborts. One that falls silent, as after a laptop's sleep, is replaced. */
export async function keepConnected(lifetime: AbortSignal, connect: Connect): Promise<void> {
  for (let delay = DELAY_MS.first; !lifetime.aborted;) {
    const attempt = new AbortController()
    const abort = (): void => attempt.abort()
    let watchdog = setTimeout(abort, SILENCE_MS)
    const alive = (): void => {
      clearTimeout(watchdog)
      watchdog = setTimeout(abort, SILENCE_MS)
    }
    lifetime.addEventListener('abort', abort)
    delay = await connect(attempt.signal, alive).then(
      () => DELAY_MS.first,
      () => Math.min(delay * 2, DELAY_MS.longest),
    )
    lifetime.removeEventListener('abort', abort)
    clearTimeout(watchdog)
    abort()
    // The jitter spreads out the clients of a restarted server.
    if (!lifetime.aborted) await sleep(delay * (0.5 + Math.random() / 2))
  }
}
