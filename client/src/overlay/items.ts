import * as Y from 'yjs'

export type YType = Y.XmlFragment | Y.XmlText

/** The item that holds `id`, unless `doc` has not received it or has collected it. */
export function findItem(doc: Y.Doc, id: { client: number; clock: number }): Y.Item | null {
  if (Y.getState(doc.store, id.client) <= id.clock) return null
  const struct = Y.getItem(doc.store, Y.createID(id.client, id.clock))
  return struct instanceof Y.Item ? struct : null
}

export const typeOf = (item: Y.Item): YType | null =>
  item.content instanceof Y.ContentType ? (item.content.type as YType) : null

export const parentOf = (item: Y.Item): YType => item.parent as YType

/** The items in `type` that are not deleted, format markers included. */
export function liveItems(type: YType): Y.Item[] {
  const items: Y.Item[] = []
  for (let item = type._start; item; item = item.right) if (!item.deleted) items.push(item)
  return items
}
