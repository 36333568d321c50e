import { type Drafts, watchDrafts } from '@yfork/client'
import type { Access, Claims } from '@yfork/client/server'
import { unreachable } from '../../../src/api/error.ts'
import { forgetToken, hasSignedOut } from './tokens.ts'

/** How long the server may take over a small question, and over an upload or other real work. */
const PATIENCE_MS = { read: 5000, work: 120_000 }

/** Why a session ended. */
export type Ending = 'signed-out' | 'refused' | 'replaced'

type Request = RequestInit & { headers?: Record<string, string> }

/** Who is signed in. The claims only shape the page: the server checks every request itself. */
export class Session {
  readonly url = new URL('.', location.href).href
  readonly token: string
  readonly userId: string
  readonly user: { id: string; name: string; color: string }
  readonly drafts: Drafts
  readonly #claims: Claims
  readonly #lifetime = new AbortController()
  /** Aborts when the session ends, with an `Ending` as its reason. */
  readonly signal = this.#lifetime.signal

  constructor(token: string, claims: Claims) {
    this.token = token
    this.userId = claims.sub
    this.#claims = claims
    this.user = { id: claims.sub, name: claims.name || claims.sub, color: colorOf(claims.sub) }
    this.drafts = watchDrafts({ url: this.url, token })
  }

  /** Ends this session when its user signs out in another tab. */
  followSignOut(): void {
    for (const type of ['storage', 'pageshow'])
      addEventListener(type, () => hasSignedOut(this.userId) && this.end('signed-out'), { signal: this.signal })
  }

  end(ending: Ending): void {
    if (this.signal.aborted) return
    if (ending !== 'replaced') forgetToken(this.token)
    this.drafts.destroy()
    this.#lifetime.abort(ending)
  }

  /** Reads some JSON. A server that hangs counts as one that cannot be reached. */
  get<T>(path: string): Promise<T> {
    return this.request(path, {}, (response) => response.json(), PATIENCE_MS.read)
  }

  /** Sends a request and reads its answer. Every failure is a `YforkError`. */
  async request<T>(
    path: string,
    init: Request,
    read: (response: Response) => Promise<T>,
    patience = PATIENCE_MS.work,
  ): Promise<T> {
    const signal = AbortSignal.timeout(patience)
    const response = await this.drafts.api
      .fetch(path, { ...init, signal })
      .catch((error: unknown) => Promise.reject(signal.aborted ? unreachable() : error))
    return read(response).catch(() => Promise.reject(unreachable()))
  }

  /** Sends a request whose answer says nothing but that it worked. */
  async send(path: string, init: Request): Promise<void> {
    await this.request(path, init, (response) => response.arrayBuffer())
  }

  access(doc: string): Access {
    const docs = this.#claims.docs ?? {}
    const matches = (pattern: string): boolean => pattern.endsWith('*') && doc.startsWith(pattern.slice(0, -1))
    const pattern = Object.hasOwn(docs, doc)
      ? doc
      : Object.keys(docs)
          .filter(matches)
          .sort((a, b) => b.length - a.length)[0]
    const access = docs[pattern] ?? 'none'
    return this.#claims.act && access === 'write' ? 'suggest' : access
  }

  /** A reader may ask questions if their token names `ai`. */
  get mayAsk(): boolean {
    return Boolean(this.#claims.ai)
  }

  /** How the name of a new document has to start, or null if this user can make none. */
  get writablePrefix(): string | null {
    const patterns = Object.entries(this.#claims.docs ?? {}).filter(
      ([pattern, access]) => pattern.endsWith('*') && access === 'write',
    )
    return patterns.map(([pattern]) => pattern.slice(0, -1)).sort()[0] ?? null
  }
}

/** All dark enough for white text. */
const COLORS = ['#be185d', '#0e7490', '#c2410c', '#1d4ed8', '#047857', '#a16207', '#9333ea']

export const colorOf = (user: string): string =>
  COLORS[[...user].reduce((hash, char) => (hash * 31 + char.codePointAt(0)!) % 9973, 0) % COLORS.length]
