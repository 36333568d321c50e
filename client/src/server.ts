import { Api, forkPath } from './api/client.ts'
import type { Connection } from './api/types.ts'
import type { Applied, OperationResult, RunError } from './api/wire.ts'

export { Api } from './api/client.ts'
export { YforkError } from './api/error.ts'
export { type CallOptions, createClient, type YforkClient } from './api/typed-client.ts'
export type * as wire from './api/wire.ts'

export type Access = 'none' | 'read' | 'suggest' | 'write'

export interface Claims {
  /** The user's id. */
  sub: string
  /** The name to show. */
  name?: string
  /** Access by document name, or by a prefix ending in `*`. The longest match wins. Without it, the server asks `--authorize-url`. */
  docs?: Record<string, Access>
  /** For a server with `--jwt-issuer` or `--jwt-audience`. */
  iss?: string
  aud?: string
  /** Use of the model. With `true` or an object, a reader may ask questions too. */
  ai?: boolean | { tokensPerDay?: number; models?: string[] }
  /** The customer under which usage is counted. */
  tenant?: string
  admin?: boolean
  /** Marks an agent that drafts for `sub`. */
  act?: { sub: string }
  /** Expiry in seconds since the epoch. The default is an hour from now. */
  exp?: number
}

const encoder = new TextEncoder()

function base64url(bytes: Uint8Array): string {
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''))
  return base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')
}

/** Signs a token with the server's `YFORK_SECRET`. The secret must never reach a browser. */
export async function signToken(claims: Claims, secret: string): Promise<string> {
  if (!secret) throw new TypeError("signToken needs the server's secret (YFORK_SECRET).")
  const iat = Math.floor(Date.now() / 1000)
  const body = [
    { alg: 'HS256', typ: 'JWT' },
    { iat, ...claims, exp: claims.exp ?? iat + 3600 },
  ]
    .map((part) => base64url(encoder.encode(JSON.stringify(part))))
    .join('.')
  const key = await crypto.subtle.importKey('raw', encoder.encode(secret), { name: 'HMAC', hash: 'SHA-256' }, false, [
    'sign',
  ])
  return `${body}.${base64url(new Uint8Array(await crypto.subtle.sign('HMAC', key, encoder.encode(body))))}`
}

export interface PipeOptions extends Connection {
  /** The fork's id. */
  fork: string
  /** The JSON input of `applyDocumentOperations`, in pieces as the model writes it. */
  input: AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>
  /** The `base` of the read that the model saw. */
  base?: string
  /** The model's name, for the merge history. */
  model?: string
  format?: 'html' | 'markdown'
  signal?: AbortSignal
}

export interface PipeResult extends Applied {
  /** One for each operation. */
  results: (OperationResult & ({ ok: true; suggestions: string[] } | { ok: false; error: RunError }))[]
}

/** Streams a model's tool input into a fork, whose owner sees the edits while the model is still writing. */
export async function pipeOperations(options: PipeOptions): Promise<PipeResult> {
  const query = new URLSearchParams()
  for (const name of ['base', 'model', 'format'] as const) if (options[name]) query.set(name, options[name])

  let inputFailure: { cause: unknown } | undefined
  const chunks = encodeChunks(options.input)
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const chunk = await chunks.next().catch((cause: unknown) => void (inputFailure = { cause }))
      if (!chunk || chunk.done) controller.close()
      else controller.enqueue(chunk.value)
    },
    cancel: () => void chunks.return(),
  })
  const init = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
    duplex: 'half',
    signal: options.signal,
  }
  try {
    const response = await new Api(options).fetch(`${forkPath(options.fork)}/operations?${query}`, init)
    return await response.json()
  } catch (error) {
    throw inputFailure ? inputFailure.cause : error
  }
}

/** A model's deltas may split a surrogate pair, whose first half then waits for the second. */
async function* encodeChunks(input: PipeOptions['input']): AsyncGenerator<Uint8Array, void, void> {
  let held = ''
  for await (const chunk of input) {
    if (typeof chunk !== 'string') {
      yield chunk
      continue
    }
    const text = held + chunk
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : ''
    if (text.length > held.length) yield encoder.encode(text.slice(0, text.length - held.length))
  }
}
