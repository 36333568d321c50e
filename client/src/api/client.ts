import { Listeners } from '../common/listeners.ts'
import { isTokenRefusal, refusal, unreachable, YforkError } from './error.ts'
import type { Connection, Token } from './types.ts'

/** Authenticated calls to a yfork server's HTTP API. */
export class Api {
  readonly url: string
  readonly #source: Token
  readonly #renewals = new Listeners()
  /** Calls a listener whenever a refused token has been replaced. */
  readonly onRenewal = this.#renewals.subscribe
  #token: Promise<string> | null = null

  constructor({ url, token }: Connection) {
    const absolute = new URL(url, globalThis.location?.href).href
    this.url = absolute.replace(/^ws/, 'http').replace(/\/+$/, '')
    this.#source = token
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
      const token = await Promise.resolve().then(source)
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

  async get<T>(path: string): Promise<T> {
    return json(await this.fetch(path))
  }

  async post<T>(path: string, body: object = {}): Promise<T> {
    const headers = { 'content-type': 'application/json' }
    return json(await this.fetch(path, { method: 'POST', headers, body: JSON.stringify(body) }))
  }
}

export const json = <T>(response: Response): Promise<T> => response.json().catch(() => Promise.reject(unreachable()))

export const docPath = (doc: string): string => `/v1/docs/${encodeURIComponent(doc)}`
export const forkPath = (id: string): string => `/v1/forks/${encodeURIComponent(id)}`
