import * as Y from 'yjs'
import type { ItemId } from '../../api/types.ts'

export type YType = Y.XmlFragment | Y.XmlText

/** The item that holds `id`, unless `doc` has not received it or has collected it. */
export function findItem(doc: Y.Doc, id: ItemId): Y.Item | null {
  if (Y.getState(doc.store, id.client) <= id.clock) return null
  const struct = Y.getItem(doc.store, id as Y.ID)
  return struct instanceof Y.Item ? struct : null
}

/** The item that a block's id names in hex. Null for an id of another form. */
export function itemOfBlock(block: string): ItemId | null {
  const [client, clock] = block.split('-').map((digits) => parseInt(digits, 16))
  return clock >= 0 ? { client, clock } : null
}

export const typeOf = (item: Y.Item): YType | null =>
  item.content instanceof Y.ContentType ? (item.content.type as YType) : null

export const parentOf = (item: Y.Item): YType => item.parent as YType

/** The items in `type`, in order: deleted ones and format markers too. */
export function allItems(type: YType): Y.Item[] {
  const items: Y.Item[] = []
  for (let item = type._start; item; item = item.right) items.push(item)
  return items
}

export const liveItems = (type: YType): Y.Item[] => allItems(type).filter(({ deleted }) => !deleted)
