import * as Y from 'yjs'
import type { ItemId } from '../../api/types.ts'
import { type Owner, ownerOf } from '../shared/owner.ts'

/** What a change does at one place, by the ids of shared characters. */
export interface MarkedEdit extends Owner {
  /** The first and the last unit that it strikes. */
  struck?: [first: ItemId, last: ItemId]
  /** The unit that it follows, or null at the start of the text. */
  after: ItemId | null
  inserted: string
  /** Orders the edits that follow the same unit. */
  rank: number
}

const formatOf = ({ content }: Y.Item): Y.ContentFormat | null => (content instanceof Y.ContentFormat ? content : null)

/** Reads the suggestion marks in a fork's text. It notes each mark as it arrives, so it never walks the whole text. */
export class TextMarks {
  readonly #openings = new Set<Y.Item>()

  constructor(mirror: Y.Doc, fragment: string) {
    const text = mirror.getText(fragment)
    mirror.on('afterTransaction', ({ beforeState, afterState }) => {
      for (const [client, end] of afterState) {
        const start = beforeState.get(client) ?? 0
        const structs = mirror.store.clients.get(client)!
        for (const struct of start < end ? structs.slice(Y.findIndexSS(structs, start)) : []) {
          if (struct instanceof Y.Item && struct.parent === text && formatOf(struct)?.value) this.#openings.add(struct)
        }
      }
    })
  }

  /** In no order. What a change strikes and what it inserts there are two edits. */
  read(): MarkedEdit[] {
    const edits: MarkedEdit[] = []
    for (const opening of this.#openings) {
      if (opening.deleted) this.#openings.delete(opening)
      else edits.push(...readMark(opening))
    }
    return edits
  }
}

function readMark(opening: Y.Item): MarkedEdit[] {
  const { key, value } = formatOf(opening)!
  const marked: Y.Item[] = []
  for (let item = opening.right; item && (item.deleted || formatOf(item)?.key !== key); item = item.right) {
    if (!item.deleted && item.content instanceof Y.ContentString) marked.push(item)
  }
  if (marked.length === 0) return []
  // One client id writes both the marks and the draft's own characters, so any other id is shared text.
  let [left, rank] = [opening.left, 0]
  for (; left && (left.deleted || !left.countable || left.id.client === opening.id.client); rank++) left = left.left
  const edit = { ...ownerOf(value as Record<string, unknown>), after: left && left.lastId, inserted: '', rank }
  if (key === 'deletion') return [{ ...edit, struck: [marked[0].id, marked.at(-1)!.lastId] }]
  const inserted = marked.map(({ content }) => (content as Y.ContentString).str).join('')
  return key === 'insertion' ? [{ ...edit, inserted }] : []
}
