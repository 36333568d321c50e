import type { ContentMatch, Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { allItems, liveItems, parentOf, typeOf, type YType } from '../../shared/items.ts'
import { liveCopies, type Step, toRanges } from '../../shared/ranges.ts'
import { itemsToRestore } from '../../shared/undo.ts'

/**
 * Narrows an undo step so that it keeps what other people have written inside the elements that it added.
 * It keeps the structure around their text too, since an editor deletes any element that its schema refuses.
 */
export function sparingOthers(transaction: Y.Transaction, step: Step, schema: Schema): Step {
  const restored = itemsToRestore(transaction, step)
  const added = liveCopies(transaction, step.insertions)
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
