// One document of mixed content on a server of its own, which the jobs work on.
import { mixed, SECTION } from './content.ts'
import { Draft } from './draft.ts'
import { makeHistory, replay } from './history.ts'
import type { Session, Timer } from './session.ts'

export interface Job {
  name: string
  /** What its time may grow with: nothing, or the document. Jobs on no document have none. */
  grows?: 'never' | 'linearly'
  /** Whether it is timed on PostgreSQL too. */
  usesStore?: boolean
  /** Whether it stops the server, so that nobody can type meanwhile. */
  restarts?: boolean
  /** Whether a key's wait is measured even if the job is quick. */
  mayPause?: boolean
  /** Runs before each round, and before anyone joins to type. */
  prepare?(subject: Subject): Promise<unknown>
  round(subject: Subject, time: Timer): Promise<unknown>
}

/** Making a history takes longer than replaying it, so both stores share one. */
const pasts = new Map<string, { state: Uint8Array; updates: Uint8Array[] }>()

export class Subject {
  readonly path: string
  /** The start of the heading in the middle, which no other block holds. */
  readonly middle: string
  private readonly exports = new Map<string, Buffer>()
  private readonly drafts: Draft[] = []
  private takes = 0

  private constructor(
    readonly session: Session,
    readonly doc: string,
    blocks: number,
  ) {
    this.path = `/v1/docs/${doc}`
    this.middle = `Section ${Math.floor(blocks / SECTION / 2)}:`
  }

  static async create(session: Session, blocks: number, withHistory: boolean): Promise<Subject> {
    const key = `${session.editor} ${blocks}`
    const known = pasts.get(key)
    const doc = await (known ? session.create(known.state, 'yjs') : session.create(mixed(blocks, session.editor)))
    if (withHistory) {
      const state = known?.state ?? (await session.bytes('GET', `/v1/docs/${doc}?format=yjs`))
      pasts.set(key, known ?? { state, updates: makeHistory(state) })
      await replay(session, doc, pasts.get(key)!.updates)
    }
    return new Subject(session, doc, blocks)
  }

  /** The document as a file. */
  async as(format: string): Promise<Buffer> {
    if (!this.exports.has(format)) this.exports.set(format, await this.session.bytes('GET', `${this.path}?format=${format}`))
    return this.exports.get(format)!
  }

  /** A fork that is rejected when the round ends, unless it is closed by then. */
  async draft(opening: Promise<Draft> = Draft.open(this.session, this.doc)): Promise<Draft> {
    return this.drafts[this.drafts.push(await opening) - 1]
  }

  /** Words that no earlier round has written. */
  nextTake(): string {
    return `take ${this.takes++}`
  }

  /** An operation that rewords the heading in the middle. */
  async rewording(draft: Draft): Promise<object> {
    const [{ id }] = await draft.blocks(`kind=heading&find=${this.middle}&limit=1`)
    return { type: 'update', id, block: `<h2>${this.middle} ${this.nextTake()}</h2>` }
  }

  /** A fork with one suggestion. */
  async drafted(): Promise<Draft> {
    const draft = await this.draft()
    await draft.suggest([await this.rewording(draft)])
    return draft
  }

  async endRound(): Promise<void> {
    for (const { path } of this.drafts.splice(0)) await this.session.server.request('POST', `${path}/reject`)
  }
}
