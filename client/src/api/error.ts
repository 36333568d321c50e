import type { Run } from './types.ts'

/**
 * - `network`: this client cannot reach yfork, or yfork cannot reach the model.
 * - `provider`: the model's provider refused or failed.
 * - `parse`: the model's answer was cut off or unreadable.
 * - `request`: yfork refused the request; `code` says why.
 */
export type ErrorKind = 'network' | 'provider' | 'parse' | 'request'

export class YforkError extends Error {
  override readonly name = 'YforkError'
  readonly kind: ErrorKind
  /** The server's error code, or `unreachable` when there was no answer. */
  readonly code: string
  /** The HTTP status, when a request was refused. */
  readonly status: number | undefined

  constructor(kind: ErrorKind, code: string, message: string, status?: number) {
    super(message)
    this.kind = kind
    this.code = code
    this.status = status
  }
}

export const unreachable = (): YforkError =>
  new YforkError('network', 'unreachable', 'The server cannot be reached. Check your connection, then try again.')

/** Reads a refusal. An answer without yfork's error body came from a proxy in front of it. */
export async function refusal(response: Response): Promise<YforkError> {
  const { error } = await response.json().catch(() => ({}))
  if (error?.code) return new YforkError('request', error.code, error.message, response.status)
  if (response.status >= 500) return unreachable()
  const message = `The server answered ${response.status}. Check that the address is a yfork server's.`
  return new YforkError('request', 'unexpected_answer', message, response.status)
}

/** Whether the same request may succeed later. */
export const isTemporary = ({ status = 500 }: YforkError): boolean => status >= 500 || [401, 408, 429].includes(status)

/** Whether a newer token may help. One that was revoked for a single document is `forbidden` there. */
export const isTokenRefusal = ({ status, code }: YforkError): boolean => status === 401 || code === 'forbidden'

/** Whether it only says that a draft is over or out of reach, which is news rather than a fault. */
export const isDraftGone = (error: YforkError | null): boolean => error?.code === 'closed' || error?.code === 'not_found'

/** A fault in the app's own code, whose message is shown. */
export const appError = (cause: unknown): YforkError =>
  Object.assign(new YforkError('provider', 'app_error', (cause as Error | null)?.message ?? String(cause)), { cause })

const KIND_OF_CODE: Record<string, ErrorKind> = {
  network_error: 'network',
  provider_error: 'provider',
  app_error: 'provider',
  parse_error: 'parse',
  truncated: 'parse',
  invalid_json: 'parse',
}

/** The fault that ended a run, if one did. */
export function runError(run: Run | null | undefined): YforkError | null {
  if (run?.outcome !== 'failed' || !run.error) return null
  const { code, message } = run.error
  return new YforkError(KIND_OF_CODE[code] ?? 'request', code, message)
}
