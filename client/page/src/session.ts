import { type Api, type Drafts, watchDrafts } from '@yfork/client'
import type { Access, Claims } from '@yfork/client/server'
import { fromBase64UrlEncoded } from 'lib0/buffer'

const TOKEN_KEY = 'yfork-token'

/** Who is signed in. The claims only shape the page: the server checks every request itself. */
export class Session {
  readonly url = new URL('.', location.href).href
  readonly token: string
  readonly user: { name: string; color: string }
  readonly drafts: Drafts
  readonly api: Api
  readonly #claims: Claims

  constructor(token: string, claims: Claims) {
    this.token = token
    this.#claims = claims
    this.user = { name: claims.name || claims.sub, color: colorOf(claims.sub) }
    this.drafts = watchDrafts({ url: this.url, token })
    this.api = this.drafts.api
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

  /** How the name of a new document has to start, or null if this user can make none. */
  get writablePrefix(): string | null {
    const patterns = Object.entries(this.#claims.docs ?? {}).filter(
      ([pattern, access]) => pattern.endsWith('*') && access === 'write',
    )
    return patterns.map(([pattern]) => pattern.slice(0, -1)).sort()[0] ?? null
  }
}

/** Each tab keeps its own user. A new tab, such as an agent's review link, takes the last who signed in. */
export const storedToken = (): string | null => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY)

export function storeToken(token: string): void {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(TOKEN_KEY, token)
}

export function forgetToken(token: string): void {
  for (const storage of [sessionStorage, localStorage])
    if (storage.getItem(TOKEN_KEY) === token) storage.removeItem(TOKEN_KEY)
}

export function readClaims(token: string): Claims | null {
  try {
    const claims = JSON.parse(new TextDecoder().decode(fromBase64UrlEncoded(token.split('.')[1])))
    return typeof claims.sub === 'string' ? claims : null
  } catch {
    return null
  }
}

/** All dark enough for white text. */
const COLORS = ['#be185d', '#0e7490', '#c2410c', '#1d4ed8', '#047857', '#a16207', '#9333ea']

const colorOf = (user: string): string =>
  COLORS[[...user].reduce((hash, char) => (hash * 31 + char.codePointAt(0)!) % 9973, 0) % COLORS.length]
