import * as Y from 'yjs'
import { findItem } from './items.ts'

type AnyType = Y.AbstractType<any>

/** Stands in for a type that has not been copied. Yjs drops whatever is written into it. */
const LEFT_OUT = new Y.ContentEmbed({})

/**
 * A copy of a Y.Doc that holds the children of only those types which were asked for, so its cost does not grow with
 * the document's. Every other item is a gap, as collected items are, and the two documents have one state vector.
 */
export class PartialCopy {
  readonly doc = new Y.Doc()
  readonly #source: Y.Doc
  readonly #onUpdate: (update: Uint8Array) => void
  #updates: Uint8Array[] = []

  /** `sourceChanged` is called inside the source's transaction, where the copy cannot be used. */
  constructor(source: Y.Doc, sourceChanged: () => void) {
    this.#source = source
    this.#onUpdate = (update) => {
      this.#updates.push(update)
      sourceChanged()
    }
    source.on('update', this.#onUpdate)
    for (const client of source.store.clients.keys())
      this.doc.store.clients.set(client, gap(client, 0, Y.getState(source.store, client)))
    for (const [name, root] of source.share) this.#copyChildren(root, this.doc.get(name))
  }

  /** Takes in what the source has gained since the last call. */
  catchUp(): void {
    for (const update of this.#updates.splice(0)) Y.applyUpdate(this.doc, update)
  }

  /** Copies the item `id` with its siblings. The copy must have caught up. */
  includeItem(id: Y.ID): void {
    const parent = findItem(this.#source, id)?.parent as AnyType | undefined
    if (parent?._item) this.includeChildren(parent._item.id)
  }

  /** Copies the attributes and children of the type `id`. Types among those stay empty items, with no type. */
  includeChildren(id: Y.ID): void {
    if (!findItem(this.doc, id)) this.includeItem(id)
    const [item, content] = [findItem(this.doc, id), findItem(this.#source, id)?.content]
    if (item?.content !== LEFT_OUT || item.deleted || !(content instanceof Y.ContentType)) return
    const copy = (item.content = content.copy())
    copy.type._integrate(this.doc, item)
    this.#copyChildren(content.type, copy.type)
  }

  destroy(): void {
    this.#source.off('update', this.#onUpdate)
    this.doc.destroy()
  }

  #copyChildren(from: AnyType, to: AnyType): void {
    const lists = [copyList(from._start, to)]
    to._start = lists[0][0] ?? null
    to._length = from._length
    for (const [key, last] of from._map) {
      let first = last
      while (first.left) first = first.left
      lists.push(copyList(first, to))
      to._map.set(key, lists.at(-1)!.at(-1)!)
    }
    // In order of their clocks, most items go near the end of their client's list, where splicing is cheap.
    for (const item of lists.flat().sort((a, b) => a.id.clock - b.id.clock)) this.#store(item)
  }

  /** Puts `item` in the gap that stood for it. */
  #store(item: Y.Item): void {
    const { client, clock } = item.id
    const structs = this.doc.store.clients.get(client)!
    const end = clock + item.length
    const [first, last] = [Y.findIndexSS(structs, clock), Y.findIndexSS(structs, end - 1)]
    const before = gap(client, structs[first].id.clock, clock)
    const after = gap(client, end, structs[last].id.clock + structs[last].length)
    structs.splice(first, last - first + 1, ...before, item, ...after)
  }
}

const gap = (client: number, start: number, end: number): Y.GC[] =>
  start < end ? [new Y.GC(Y.createID(client, start), end - start)] : []

function copyList(first: Y.Item | null, parent: AnyType): Y.Item[] {
  const copies: Y.Item[] = []
  let left: Y.Item | null = null
  for (let item = first; item; item = item.right) {
    const isType = item.content instanceof Y.ContentType || item.content instanceof Y.ContentDoc
    const content = isType ? LEFT_OUT : item.content.copy()
    const copy: Y.Item = new Y.Item(item.id, left, item.origin, null, item.rightOrigin, parent, item.parentSub, content)
    if (item.deleted) copy.markDeleted()
    if (left) left.right = copy
    copies.push((left = copy))
  }
  return copies
}
