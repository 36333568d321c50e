import { Api } from './client.ts'
import { unreachable } from './error.ts'
import { ROUTES } from './routes.ts'
import type { Connection } from './types.ts'
import type { Routes } from './wire.ts'

export interface CallOptions {
  signal?: AbortSignal
  /** Such as `Idempotency-Key`. */
  headers?: Record<string, string>
}

type Arguments<Input> = object extends Input
  ? [input?: Input, options?: CallOptions]
  : [input: Input, options?: CallOptions]

/** A function for each request of the HTTP API, named by its `operationId`. */
export type YforkClient = {
  readonly [Name in keyof Routes]: (...args: Arguments<Routes[Name]['input']>) => Promise<Routes[Name]['output']>
}

/** The parameters of the path and the query by their names, and the body. */
interface CallInput extends Record<string, unknown> {
  body?: unknown
  contentType?: string
}

/** Each function rejects with a `YforkError` unless its request succeeds. */
export function createClient(connection: Connection): YforkClient {
  const api = new Api(connection)
  const calls = Object.entries(ROUTES).map(([name, route]) => [
    name,
    (input: CallInput = {}, options: CallOptions = {}) => send(api, route, input, options),
  ])
  return Object.fromEntries(calls)
}

async function send(api: Api, route: string, input: CallInput, { signal, headers }: CallOptions): Promise<unknown> {
  const [method, template, raw] = route.split(' ')
  const { body, contentType, ...parameters } = input
  const isJson = isRecord(body)
  const type = contentType ?? (isJson ? 'application/json' : typeOfBytes(body))
  const init = {
    method,
    signal,
    headers: { ...(type && { 'content-type': type }), ...headers },
    body: (isJson ? JSON.stringify(body) : body) as BodyInit | undefined,
    duplex: 'half',
  }
  const response = await api.fetch(address(template, parameters), init)
  return raw ? response : response.status === 204 ? undefined : response.json().catch(() => Promise.reject(unreachable()))
}

/** Validation libraries give instances of classes, and parsers objects with no prototype. Node's streams look the same. */
const isRecord = (body: unknown): boolean =>
  Object.prototype.toString.call(body) === '[object Object]' && !(Symbol.asyncIterator in (body as object))

const typeOfBytes = (body: unknown): string | false =>
  (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) && 'application/octet-stream'

function address(template: string, parameters: Record<string, unknown>): string {
  const query = new URLSearchParams()
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== null && !template.includes(`{${name}}`)) query.set(name, String(value))
  }
  const path = template.replaceAll(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(parameters[name] ?? '')
    // A URL reads these as steps between folders, so the request would go to another route.
    if (['', '.', '..'].includes(value)) throw new TypeError(`"${name}" is missing, or is only dots.`)
    return encodeURIComponent(value)
  })
  return query.size > 0 ? `${path}?${query}` : path
}
