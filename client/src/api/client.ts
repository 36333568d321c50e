import { Listeners } from '../common/listeners.ts'
import { isTokenRefusal, refusal, unreachable, YforkError } from './error.ts'
import { unlessSilent } from './retry.ts'
import type { Connection, Token } from './types.ts'

/** A browser does not report an upload's progress, so a long request gets the time that a poor link would take. */
const UPLOAD_CHARS_PER_MS = 10

/** Authenticated calls to a yfork server's HTTP API. */
export class Api {
  readonly url: string
  readonly #source: Token
  readonly #patience: number | undefined
  readonly #renewals = new Listeners()
  /** Calls a listener whenever a refused token has been replaced. */
  readonly onRenewal = this.#renewals.subscribe
  #token: Promise<string> | null = null

  /** With `patience`, a token or a JSON answer fails once nothing of it has come for that many milliseconds. */
  constructor({ url, token }: Connection, patience?: number) {
    const absolute = new URL(url, globalThis.location?.href).href
    this.url = absolute.replace(/^ws/, 'http').replace(/\/+$/, '')
    this.#source = token
    this.#patience = patience
  }

  /** The token in use. Pass one that the server refused to get a newer one. */
  async token(refused?: string): Promise<string> {
    const source = this.#source
    if (typeof source === 'string') return source
    const held = this.#token
    if (held && (await held) !== refused) return held
    // Callers that were refused together share one renewal.
    if (this.#token === held || !this.#token) this.#token = this.#renew(source, refused)
    return this.#token
  }

  async #renew(source: () => string | Promise<string>, refused?: string): Promise<string> {
    try {
      const token = await unlessSilent(this.#patience, () => Promise.resolve().then(source))
      if (refused !== undefined && token !== refused) this.#renewals.notify()
      return token
    } catch (cause) {
      this.#token = null
      throw Object.assign(new YforkError('network', 'no_token', 'Signing in failed. Try again.'), { cause })
    }
  }

  /** Sends a request, renewing the token once if need be. Throws a `YforkError` unless it succeeds. */
  async fetch(path: string, init: RequestInit & { headers?: Record<string, string> } = {}): Promise<Response> {
    const send = async (token: string): Promise<Response> => {
      const headers = { ...init.headers, authorization: `Bearer ${token}` }
      const response = await fetch(this.url + path, { ...init, headers }).catch((cause: unknown) => {
        throw init.signal?.aborted ? cause : Object.assign(unreachable(), { cause })
      })
      if (!response.ok) throw await refusal(response)
      return response
    }
    const token = await this.token()
    return send(token).catch(async (error: unknown) => {
      // A streamed body is spent, so it cannot be sent again.
      const mayRenew = error instanceof YforkError && isTokenRefusal(error) && !(init.body instanceof ReadableStream)
      const renewed = mayRenew ? await this.token(token) : token
      if (renewed === token) throw error
      return send(renewed)
    })
  }

  get<T>(path: string): Promise<T> {
    return this.#call('GET', path)
  }

  /** The server carries out only one of the requests that have the same `idempotencyKey`. */
  async post<T>(path: string, body: object = {}, idempotencyKey?: string): Promise<T> {
    return this.#call('POST', path, JSON.stringify(body), idempotencyKey)
  }

  delete<T>(path: string): Promise<T> {
    return this.#call('DELETE', path)
  }

  #call<T>(method: string, path: string, body?: string, key?: string): Promise<T> {
    const patience = this.#patience && this.#patience + (body?.length ?? 0) / UPLOAD_CHARS_PER_MS
    return unlessSilent(patience, async (signal, alive) => {
      const headers = body ? { 'content-type': 'application/json', ...(key && { 'idempotency-key': key }) } : undefined
      const response = await this.fetch(path, { method, headers, body, signal })
      if (response.status === 204) return
      let text = ''
      try {
        alive()
        await readText(response.body!.getReader(), (more) => ((text += more), alive()))
        return JSON.parse(text)
      } catch {
        throw unreachable()
      }
    })
  }
}

/** Passes on a body's text as it arrives. */
export async function readText(reader: ReadableStreamDefaultReader<Uint8Array>, receive: (text: string) => void): Promise<void> {
  const decoder = new TextDecoder()
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read())
    receive(decoder.decode(chunk.value, { stream: true }))
}

export const docPath = (doc: string): string => `/v1/docs/${encodeURIComponent(doc)}`
export const forkPath = (id: string): string => `/v1/forks/${encodeURIComponent(id)}`
