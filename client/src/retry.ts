const DELAY_MS = { first: 200, longest: 3000 }

/**
 * Keeps a connection up until `signal` aborts. `connect` settles when its connection ends, and gets a signal that
 * aborts then at the latest. It resolves if the connection did its work, and rejects if not, which slows the retries.
 */
export async function keepConnected(
  signal: AbortSignal,
  connect: (signal: AbortSignal) => Promise<unknown>,
): Promise<void> {
  for (let delay = DELAY_MS.first; !signal.aborted;) {
    const attempt = new AbortController()
    const abort = (): void => attempt.abort()
    signal.addEventListener('abort', abort)
    delay = await connect(attempt.signal).then(
      () => DELAY_MS.first,
      () => Math.min(delay * 2, DELAY_MS.longest),
    )
    signal.removeEventListener('abort', abort)
    abort()
    // The jitter spreads out the clients of a restarted server.
    if (!signal.aborted) await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random() / 2)))
  }
}
