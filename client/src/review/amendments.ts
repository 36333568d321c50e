import { isTemporary, type YforkError } from '../api/error.ts'

/** Sends a change's new text, and gives the change's new id, or null if nothing is left of it. */
type Send = (change: string, text: string) => Promise<string | null>

/** A reviewer's rewordings. Each gives its change a new id, so they go one at a time, and only the latest text waits. */
export class Amendments {
  readonly #successors = new Map<string, string>()
  readonly #waiting = new Map<string, { text: string; sent: Promise<string | null> }>()
  readonly #unsent = new Map<string, string>()
  #last: Promise<unknown> | null = null

  /** Settles once every text so far has been answered, and rejects if the last one failed. Null if none is on its way. */
  get pending(): Promise<unknown> | null {
    return this.#last
  }

  /** The id that a change has now. */
  readonly latest = (id: string): string => {
    while (this.#successors.has(id)) id = this.#successors.get(id)!
    return id
  }

  /** A change's latest text, if that failed in a way that may pass. */
  unsent(change: string): string | undefined {
    return this.#unsent.get(change)
  }

  add(id: string, text: string, send: Send): Promise<string | null> {
    this.#unsent.delete(this.latest(id))
    const queued = this.#waiting.get(id)
    if (queued) return Object.assign(queued, { text }).sent
    const sendLatest = async (): Promise<string | null> => {
      const [change, waiting] = [this.latest(id), this.#waiting.get(id)!]
      this.#waiting.delete(id)
      const successor = await send(change, waiting.text).catch((error: YforkError) => {
        const isLatest = ![...this.#waiting.keys()].some((other) => this.latest(other) === change)
        if (isLatest && isTemporary(error)) this.#unsent.set(change, waiting.text)
        throw error
      })
      if (successor) this.#successors.set(change, successor)
      return successor
    }
    const sent = Promise.resolve(this.#last).then(sendLatest, sendLatest)
    const finish = (): void => void (this.#last === sent && (this.#last = null))
    void sent.then(finish, finish)
    this.#waiting.set(id, { text, sent })
    this.#last = sent
    return sent
  }
}
