import * as Y from 'yjs'
import { allItems, liveItems, parentOf } from '../../shared/items.ts'
import type { Formats } from '../nodes.ts'
import { itemsIn, liveCopies, type Span, type Step, toRanges } from '../../shared/ranges.ts'

// Yjs undoes by item. A teammate's Enter, join or retype deletes the items and writes copies, and Yjs would then put
// the old words back where the copy no longer is. So an undo step also remembers its edits as text.

const CONTEXT_CHARS = 24
/** How much of its context a copy has to share with a passage. */
const LEAST_MATCH = 8

/** One place in a text that a step rewrote. */
export interface Passage {
  inserted: Span[]
  deleted: Span[]
  /** The unchanged characters next to it. */
  neighbours: Span[]
  /** What the step wrote, and the text on either side. */
  text: string
  left: string
  right: string
  /** What it replaced, as a Yjs delta. */
  original: { insert: string; attributes: Formats }[]
}

/** A run of the document's text, and where it starts in its own text and in that of the whole document. */
interface Piece {
  text: Y.XmlText
  index: number
  start: number
  length: number
  /** Whether it was written after the step. */
  isNew: boolean
}

/** Call it right after the step has been applied. */
export function passagesOf(transaction: Y.Transaction, step: Step): Passage[] {
  const inserted = itemsIn(transaction, step.insertions)
  const deleted = itemsIn(transaction, step.deletions)
  const parents = new Set([...inserted, ...deleted].map(parentOf))
  return [...parents].flatMap((text) =>
    text instanceof Y.XmlText && !deleted.has(text._item!) ? passagesIn(text, inserted, deleted) : [],
  )
}

function passagesIn(text: Y.XmlText, inserted: Set<Y.Item>, deleted: Set<Y.Item>): Passage[] {
  const starts = new Map<Passage, number>()
  let whole = ''
  let oldFormats: Formats = {}
  let passage: Passage | null = null
  let neighbours: Span[] = []
  for (const item of allItems(text)) {
    const { content, id, length } = item
    const existedBefore = !inserted.has(item) && (deleted.has(item) || !item.deleted)
    const existsAfter = !deleted.has(item) && (inserted.has(item) || !item.deleted)
    if (content instanceof Y.ContentFormat && existedBefore)
      oldFormats = { ...oldFormats, [content.key]: content.value as Formats[string] }
    if (!(content instanceof Y.ContentString)) continue
    if (existedBefore && existsAfter) {
      passage?.neighbours.push({ id, length: 1 })
      passage = null
      neighbours = [{ id: item.lastId, length: 1 }]
    } else if (existedBefore || existsAfter) {
      passage ??= { inserted: [], deleted: [], neighbours, text: '', left: '', right: '', original: [] }
      if (!starts.has(passage)) starts.set(passage, whole.length)
      passage[existsAfter ? 'inserted' : 'deleted'].push({ id, length })
      if (existsAfter) passage.text += content.str
      else passage.original.push({ insert: content.str, attributes: oldFormats })
    }
    if (existsAfter) whole += content.str
  }
  return Array.from(starts, ([found, start]) => ({
    ...found,
    left: whole.slice(Math.max(0, start - CONTEXT_CHARS), start),
    right: whole.slice(start + found.text.length, start + found.text.length + CONTEXT_CHARS),
  }))
}

/**
 * Undoes the passages whose items are gone at their copies, and gives the rest of the step, for Yjs to undo.
 * A passage with no clear copy stays as people left it. `known` is the state vector from the time of the step.
 */
export function undoMovedPassages(
  transaction: Y.Transaction,
  fragment: Y.XmlFragment,
  step: Step,
  { passages, known }: { passages: Passage[]; known: Map<number, number> },
): Step {
  const moved = passages.filter((passage) => hasLostItems(transaction, passage))
  const { pieces, whole } = moved.length > 0 ? readText(fragment, known) : { pieces: [], whole: '' }
  if (pieces.length === 0) return step

  const places = moved.map((passage) => ({ passage, start: findCopy(passage, pieces, whole) }))
  // What is left of an insertion that replaced nothing can still be taken out.
  const handled = places.filter(({ passage, start }) => start >= 0 || passage.original.length > 0)
  const spans = handled.flatMap(({ passage }) => [...passage.inserted, ...passage.deleted])
  const taken = itemsIn(transaction, toRanges(spans))
  const [insertions, deletions] = [step.insertions, step.deletions].map((ranges) =>
    toRanges([...itemsIn(transaction, ranges)].filter((item) => !taken.has(item))),
  )

  // From the end backwards, so that each edit leaves the places of the others as they are.
  let limit = Infinity
  for (const { passage, start } of places.sort((a, b) => b.start - a.start)) {
    if (start < 0 || start + passage.text.length > limit) continue
    restore(passage, start, pieces)
    limit = start
  }

  // Yjs goes on to the step before if it finds nothing to do in this one, so it gets a character to delete.
  const { doc } = transaction
  const id = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID))
  pieces[0].text.insert(0, ' ')
  return { insertions: Y.mergeDeleteSets([insertions, toRanges([{ id, length: 1 }])]), deletions }
}

function hasLostItems(transaction: Y.Transaction, { inserted, neighbours, text }: Passage): boolean {
  const liveLength = (spans: Span[]): number =>
    [...liveCopies(transaction, toRanges(spans))].reduce((sum, { length }) => sum + length, 0)
  return text ? liveLength(inserted) < text.length : neighbours.length > 0 && liveLength(neighbours) === 0
}

/** The whole document's text, with nothing between its blocks. */
function readText(fragment: Y.XmlFragment, known: Map<number, number>): { pieces: Piece[]; whole: string } {
  const pieces: Piece[] = []
  let whole = ''
  for (const text of fragment.createTreeWalker((type) => type instanceof Y.XmlText) as Iterable<Y.XmlText>) {
    let index = 0
    for (const { content, id, length, countable } of liveItems(text)) {
      if (content instanceof Y.ContentString) {
        pieces.push({
          text,
          index,
          start: whole.length,
          length,
          isNew: id.clock + length > (known.get(id.client) ?? 0),
        })
        whole += content.str
      }
      if (countable) index += length
    }
  }
  return { pieces, whole }
}

/** Where the one best copy of a passage starts, among newer text, or -1. */
function findCopy({ text, left, right }: Passage, pieces: Piece[], whole: string): number {
  let best = { start: -1, score: Math.min(LEAST_MATCH, left.length + right.length) - 0.5 }
  let start = 0
  for (const piece of pieces) {
    if (!piece.isNew) continue
    for (start = Math.max(start, piece.start - text.length); start <= piece.start + piece.length; start++) {
      if (!whole.startsWith(text, start)) continue
      let [before, after] = [0, 0]
      while (before < left.length && whole[start - before - 1] === left.at(-before - 1)) before++
      while (after < right.length && whole[start + text.length + after] === right[after]) after++
      const score = before + after
      if (score >= best.score) best = { start: score > best.score ? start : -1, score }
    }
  }
  return best.start
}

function restore({ text, original, left }: Passage, start: number, pieces: Piece[]): void {
  const end = start + text.length
  const covered = pieces.filter((piece) => piece.start < end && piece.start + piece.length > start && text)
  for (const piece of covered.toReversed()) {
    const from = Math.max(start, piece.start)
    piece.text.delete(piece.index + from - piece.start, Math.min(end, piece.start + piece.length) - from)
  }
  // A deletion at the start of its block belongs with the text after it.
  const home = covered[0] ?? pieces.find((piece) => piece.start + piece.length > start - (left ? 1 : 0))
  let index = home && home.index + start - home.start
  for (const { insert, attributes } of home ? original : []) {
    home.text.insert(index, insert, { ...attributes })
    index += insert.length
  }
}
