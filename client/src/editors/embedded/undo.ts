import * as Y from 'yjs'
import { allItems, liveItems, parentOf, typeOf, type YType } from '../shared/items.ts'
import { liveCopies, type Step, toRanges } from '../shared/ranges.ts'
import { acceptUndoably, idleStep, itemsToRestore, narrowWhenPopped } from '../shared/undo.ts'

/** Runs an accept as one undo step, which spares what teammates write in it. */
export const acceptInTree = (manager: Y.UndoManager, root: Y.XmlText, accept: () => Promise<Uint8Array>): Promise<void> =>
  acceptUndoably(manager, accept, (step) => narrowWhenPopped(step, manager, (transaction, whole) => sparingOthers(transaction, whole, root)))

const typeName = (type: YType): string => String((type._map.get('__type') ?? type._map.get('type'))?.content.getContent()[0])
/** Lexical keeps the properties of a text in a Y.Map before its letters. */
const isTextMap = (item: Y.Item): boolean => (typeOf(item) as unknown) instanceof Y.Map && typeName(typeOf(item)!) !== 'linebreak'

function sparingOthers(transaction: Y.Transaction, step: Step, root: Y.XmlText): Step {
  const restored = itemsToRestore(transaction, step)
  const added = liveCopies(transaction, step.insertions)
  const removed = new Set(added)

  const holdsOthers = (item: Y.Item): boolean => (added.has(item) ? typeOf(item) !== null && liveItems(typeOf(item)!).some(holdsOthers) : item.countable)
  /** A table keeps its grid. */
  const spare = (item: Y.Item, isInTable: boolean): void => {
    const type = typeOf(item)
    if (!type) return
    removed.delete(item)
    for (const attribute of type._map.values()) {
      spare(attribute, false)
      removed.delete(attribute)
    }
    const keepsAll = isInTable || typeName(type) === 'table'
    for (const child of liveItems(type)) if ((keepsAll && typeOf(child) instanceof Y.XmlText) || holdsOthers(child)) spare(child, keepsAll)
  }
  for (const item of added) if (removed.has(item) && holdsOthers(item)) spare(item, false)

  // Lexical deletes letters that have no map before them, so a map stays if any of its letters do.
  for (const parent of new Set([...added].filter(isTextMap).map(parentOf))) {
    let [isOpen, lastRemoved] = [false, undefined as Y.Item | undefined]
    for (const item of allItems(parent)) {
      if (removed.has(item) && isTextMap(item)) lastRemoved = item
      if (item.deleted ? !restored.has(item) : removed.has(item)) continue
      if (typeOf(item)) [isOpen, lastRemoved] = [isTextMap(item), undefined]
      else if (item.countable && !isOpen && lastRemoved) {
        spare(lastRemoved, false)
        isOpen = true
      }
    }
  }

  if (removed.size === 0 && restored.size === 0) return idleStep(transaction, root)
  return { insertions: toRanges(removed), deletions: toRanges(restored) }
}
