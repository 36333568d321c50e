import * as Y from 'yjs'

/** Ranges of Yjs ids. Yjs calls them a delete set, whatever they are used for. */
export type Ranges = ReturnType<typeof Y.createDeleteSet>

export interface Span {
  id: Y.ID
  length: number
}

/** One entry of an undo or redo stack. */
export interface Step {
  insertions: Ranges
  deletions: Ranges
}

export function toRanges(spans: Iterable<Span>): Ranges {
  const ranges = Y.createDeleteSet()
  for (const { id, length } of spans) {
    if (!ranges.clients.has(id.client)) ranges.clients.set(id.client, [])
    ranges.clients.get(id.client)!.push({ clock: id.clock, len: length })
  }
  for (const list of ranges.clients.values()) list.sort((a, b) => a.clock - b.clock)
  return ranges
}

/** The items for `ranges`, split at their ends. */
export function itemsIn(transaction: Y.Transaction, ranges: Ranges): Set<Y.Item> {
  const items = new Set<Y.Item>()
  Y.iterateDeletedStructs(transaction, ranges, (struct) => void (struct instanceof Y.Item && items.add(struct)))
  return items
}

/** The live items for `ranges`. One that was deleted and then restored by an undo lives on as a copy. */
export function liveCopies(transaction: Y.Transaction, ranges: Ranges): Set<Y.Item> {
  const live = new Set<Y.Item>()
  while (ranges.clients.size > 0) {
    const items = [...itemsIn(transaction, ranges)]
    for (const item of items) if (!item.deleted) live.add(item)
    ranges = toRanges(items.flatMap(({ redone, length }) => (redone ? { id: redone, length } : [])))
  }
  return live
}
