import type { ContentMatch, Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { allItems, liveItems, parentOf, typeOf, type YType } from '../../yjs/items.ts'

/** Ranges of Yjs ids. Yjs calls them a delete set, whatever they are used for. */
export type Ranges = ReturnType<typeof Y.createDeleteSet>

interface Step {
  insertions: Ranges
  deletions: Ranges
}

export function toRanges(structs: Iterable<{ id: Y.ID; length: number }>): Ranges {
  const ranges = Y.createDeleteSet()
  for (const { id, length } of structs) {
    if (!ranges.clients.has(id.client)) ranges.clients.set(id.client, [])
    ranges.clients.get(id.client)!.push({ clock: id.clock, len: length })
  }
  for (const list of ranges.clients.values()) list.sort((a, b) => a.clock - b.clock)
  return ranges
}

/**
 * Narrows an undo step so that it keeps what other people have written inside the elements that it added.
 * It keeps the structure around their text too, since an editor deletes any element that its schema refuses.
 */
export function sparingOthers(transaction: Y.Transaction, step: Step, schema: Schema): Step {
  const restored = itemsIn(transaction, step.deletions)
  const added = standIns(transaction, step.insertions)
  const removed = new Set(added)

  const holdsOthers = (item: Y.Item): boolean => {
    const type = typeOf(item)
    if (!added.has(item) && !(type instanceof Y.XmlText)) return item.countable
    return type !== null && liveItems(type).some(holdsOthers)
  }
  const spare = (item: Y.Item, whole: boolean): void => {
    removed.delete(item)
    const type = typeOf(item)
    if (!type) return
    for (const attribute of type._map.values()) removed.delete(attribute)
    for (const child of whole ? liveItems(type) : childrenToKeep(type, holdsOthers, schema)) spare(child, whole)
  }

  for (const item of added) {
    const parent = parentOf(item)
    if (!typeOf(item) || (parent._item && added.has(parent._item)) || !holdsOthers(item)) continue
    spare(item, false)
    const siblings = allItems(parent)
    const afterUndo = siblings.filter((sibling) => (sibling.deleted ? restored.has(sibling) : !removed.has(sibling)))
    if (fits(parent, afterUndo, schema)) continue
    // There is no room for both the old element and the one that replaced it, so the replacement stays as it is.
    spare(item, true)
    for (const sibling of siblings) restored.delete(sibling)
  }
  return { insertions: toRanges(removed), deletions: toRanges(restored) }
}

function itemsIn(transaction: Y.Transaction, ranges: Ranges): Set<Y.Item> {
  const items = new Set<Y.Item>()
  Y.iterateDeletedStructs(transaction, ranges, (struct) => void (struct instanceof Y.Item && items.add(struct)))
  return items
}

/** The live items for `ranges`. One that was deleted and then restored by an undo lives on as a copy. */
function standIns(transaction: Y.Transaction, ranges: Ranges): Set<Y.Item> {
  const live = new Set<Y.Item>()
  while (ranges.clients.size > 0) {
    const items = [...itemsIn(transaction, ranges)]
    for (const item of items) if (!item.deleted) live.add(item)
    ranges = toRanges(items.flatMap(({ redone, length }) => (redone ? { id: redone, length } : [])))
  }
  return live
}

/** The fewest children that hold all the others' text and still make `type` valid. A table keeps its grid. */
function childrenToKeep(type: YType, holdsOthers: (item: Y.Item) => boolean, schema: Schema): Y.Item[] {
  const children = liveItems(type)
  const role = type instanceof Y.XmlElement && schema.nodes[type.nodeName]?.spec.tableRole
  if (role === 'table' || role === 'row') return children
  const needed = children.filter(holdsOthers)
  return (
    [needed, [...new Set([...children.slice(0, 1), ...needed])]].find((kept) => fits(type, kept, schema)) ?? children
  )
}

function fits(parent: YType, children: Y.Item[], schema: Schema): boolean {
  if (parent instanceof Y.XmlText) return true
  let match: ContentMatch | null | undefined = (
    parent instanceof Y.XmlElement ? schema.nodes[parent.nodeName] : schema.topNodeType
  )?.contentMatch
  for (const child of children.map(typeOf)) {
    match = match?.matchType(schema.nodes[child instanceof Y.XmlElement ? child.nodeName : 'text'])
  }
  return match?.validEnd ?? false
}
