// Creating a document so that it can be tried again. An `Idempotency-Key` covers only a POST, and this is a PUT.
import { docPath } from '@yfork/client'
import type { Session } from '../session/session.ts'
import { codeOf, isTemporary } from '../ui/wording.ts'

/** One kind of content that a conversion left out or simplified. */
export interface Loss {
  what: string
  count: number
}

export interface Upload {
  query: URLSearchParams
  type: string
  body: string | File
}

export class Creation {
  readonly #session: Session
  /** By name: what was sent while that name was free, and has had no answer. */
  readonly #unanswered = new Map<string, Upload['body']>()

  constructor(session: Session) {
    this.#session = session
  }

  /** Gives what the document could not hold, or null if an earlier try made it and that answer was lost. */
  async create(name: string, { query, type, body }: Upload): Promise<Loss[] | null> {
    if (await this.#isFree(name)) this.#unanswered.set(name, body)
    try {
      const init = { method: 'PUT', headers: { 'content-type': type }, body }
      const path = `${docPath(name)}?${query}`
      const { dropped } = await this.#session.request<{ dropped: Loss[] }>(path, init, (response) => response.json())
      this.#unanswered.delete(name)
      return dropped
    } catch (error) {
      if (isTemporary(error)) throw error
      const mayBeOwn = codeOf(error) === 'exists' && this.#unanswered.get(name) === body
      const isOwn = mayBeOwn && (await this.#wasStartedByUser(name, body))
      this.#unanswered.delete(name)
      if (!isOwn) throw error
      return null
    }
  }

  #isFree(name: string): Promise<boolean> {
    return this.#session.get(`${docPath(name)}/info`).then(
      () => false,
      (error: unknown) => (isTemporary(error) ? Promise.reject(error) : ['not_found', 'deleted'].includes(codeOf(error)!)),
    )
  }

  /** The lost try may never have arrived, and a teammate may have taken the name since. */
  async #wasStartedByUser(name: string, body: Upload['body']): Promise<boolean> {
    type History = { versions: { users: string[] }[]; recentUsers: string[]; next: string | null }
    const { versions, recentUsers, next } = await this.#session.get<History>(`${docPath(name)}/versions`)
    const firstUsers = versions.at(-1)?.users ?? recentUsers
    // Nobody has edited an empty file.
    if (firstUsers.length === 0) return (typeof body === 'string' ? body.length : body.size) === 0
    return next === null && firstUsers.every((user) => user === this.#session.userId)
  }
}
