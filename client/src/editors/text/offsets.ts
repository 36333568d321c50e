import type * as Y from 'yjs'
import type { ItemId } from '../../api/types.ts'
import { findItem, itemOfBlock } from '../shared/items.ts'

/** Where a UTF-16 unit is in a text. One that is deleted has no length. */
export interface UnitRange {
  from: number
  to: number
}

/** Finds any number of units in one pass over a text's items. Gives null for one that the text has not received. */
export function unitFinder(text: Y.Text, ids: readonly ItemId[]): (id: ItemId) => UnitRange | null {
  const wanted = new Set(ids.flatMap((id) => findItem(text.doc!, id) ?? []))
  const starts = new Map<Y.Item | null, number>()
  for (let item = text._start, offset = 0; item && starts.size < wanted.size; item = item.right) {
    if (wanted.has(item)) starts.set(item, offset)
    if (!item.deleted && item.countable) offset += item.length
  }
  return (id) => {
    const item = findItem(text.doc!, id)
    const start = starts.get(item)
    if (!item || start === undefined) return null
    const from = item.deleted ? start : start + id.clock - item.id.clock
    return { from, to: item.deleted ? from : from + 1 }
  }
}

/** The end of the line that has this block id. A line goes by the line break that ends it, and the last by no item. */
export function lineEndOf(text: Y.Text, block: string): number {
  const id = itemOfBlock(block)
  return (id && unitFinder(text, [id])(id)?.from) ?? text.length
}
