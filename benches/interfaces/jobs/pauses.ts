// Work that could hold up a document's typing. How long a key waits is measured however quick the work is.
import { randomBytes } from 'node:crypto'
import * as Y from 'yjs'
import { Draft } from '../draft.ts'
import { Link } from '../link.ts'
import type { Job, Subject } from '../subject.ts'

/** The server compacts a log whose tail outweighs both the document and this. */
const MIN_TAIL_BYTES = 256 << 10
const FILLER_BYTES = 16 << 10

/** A returning client has this share of what each client wrote. */
const returning = (name: string, share: number): Job => ({
  name,
  grows: 'linearly',
  mayPause: true,
  async round(it, time) {
    const { to } = Y.parseUpdateMeta(await it.as('yjs'))
    const known = new Map([...to].map(([client, clock]) => [client, Math.floor(clock * share)]))
    const link = await Link.toDocument(it.session.server, it.doc)
    await time(() => link.sync({ known })).finally(() => link.close())
  },
})

/** Overwrites one value until the log has to be compacted. */
async function fillLog(link: Link, bytes: number): Promise<void> {
  const [ydoc, updates] = [new Y.Doc(), [] as Uint8Array[]]
  ydoc.on('update', (update: Uint8Array) => updates.push(update))
  for (let sent = 0; sent < bytes; sent += FILLER_BYTES) {
    ydoc.getMap('filler').set('value', new Uint8Array(randomBytes(FILLER_BYTES)))
    await link.save(updates.splice(0))
  }
}

async function rewordHeadings(it: Subject): Promise<Draft> {
  const draft = await it.draft()
  const headings = await draft.blocks('kind=heading&limit=1000')
  const take = ` ${it.nextTake()}`
  await draft.suggest(headings.map(({ id, block }) => ({ type: 'update', id, block: block.replace(/(?=<\/h\d>$)/, take) })))
  return draft
}

export const pauses: Job[] = [
  returning('Return with most of the document', 0.99),
  returning('Return with half of it', 0.5),
  {
    name: 'Accept a change in each heading',
    grows: 'linearly',
    mayPause: true,
    round: async (it, time) => (await rewordHeadings(it)).post('accept', {}, time),
  },
  {
    name: 'Write until the log is compacted',
    grows: 'linearly',
    mayPause: true,
    async round(it, time) {
      const bytes = 1.2 * (await it.as('yjs')).length + MIN_TAIL_BYTES
      const link = await Link.toDocument(it.session.server, it.doc)
      await time(() => fillLog(link, bytes)).finally(() => link.close())
    },
  },
  {
    name: 'Open the first fork after a start',
    grows: 'linearly',
    mayPause: true,
    async prepare(it) {
      await it.session.server.restart()
      await Link.toDocument(it.session.server, it.doc).then((link) => link.sync().finally(() => link.close()))
    },
    round: (it, time) => it.draft(Draft.open(it.session, it.doc, time)),
  },
]
