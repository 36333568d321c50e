import * as Y from 'yjs'
import { findItem } from './items.ts'

export type AnyType = Y.AbstractType<any>
type Struct = Y.Item | Y.GC

/** Stands in for a type that has not been copied. Yjs drops whatever is written into it. */
const LEFT_OUT = new Y.ContentEmbed({})

/** `splice` takes them as arguments, of which there can be only so many. */
const STRUCTS_AT_ONCE = 4096

/**
 * A copy of a Y.Doc that holds the children of only those types which were asked for, so its cost does not grow with
 * the document's. Every other item is a gap, as collected items are, and the two documents have one state vector.
 * The types above those are there too, but what they list as their children means nothing.
 */
export class PartialCopy {
  readonly doc = new Y.Doc()
  readonly #source: Y.Doc
  readonly #onUpdate: (update: Uint8Array) => void
  /** The source's types whose children have been copied. */
  readonly #included = new WeakSet<AnyType>()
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
      this.doc.store.clients.set(client, [gap(client, 0, Y.getState(source.store, client))])
  }

  /** Takes in what the source has gained since the last call. */
  catchUp(): void {
    for (const update of this.#updates.splice(0)) Y.applyUpdate(this.doc, update)
  }

  /**
   * Copies the attributes and children of one of the source's types. Types among those stay empty items, with no type.
   * The copy must have caught up.
   */
  include(from: AnyType): void {
    const to = !this.#included.has(from) && this.#counterpart(from)
    if (!to) return
    this.#included.add(from)
    const copies: Y.Item[] = []
    to._start = this.#copyList(from._start, to, copies)
    to._length = from._length
    to._map.clear()
    for (const [key, last] of from._map) {
      let first = last
      while (first.left) first = first.left
      this.#copyList(first, to, copies)
      to._map.set(key, copies.at(-1)!)
    }
    this.#store(copies.sort(({ id: a }, { id: b }) => a.client - b.client || a.clock - b.clock))
  }

  destroy(): void {
    this.#source.off('update', this.#onUpdate)
    this.doc.destroy()
  }

  /** The copy's type for one of the source's, unless that is deleted. It is made if need be, without its siblings. */
  #counterpart(type: AnyType): AnyType | null {
    const source = type._item
    if (!source) return this.doc.get(Y.findRootTypeKey(type))
    if (source.deleted) return null
    let item = findItem(this.doc, source.id)
    if (!item) {
      const parent = this.#counterpart(source.parent as AnyType)
      if (!parent) return null
      this.#store([(item = copyItem(source, parent))])
    }
    if (item.deleted) return null
    if (item.content === LEFT_OUT) {
      const content = (item.content = (source.content as Y.ContentType).copy())
      content.type._integrate(this.doc, item)
    }
    return (item.content as Y.ContentType).type
  }

  /** Adds a list's copies to `copies`, and gives the first. A type that is here already keeps what it holds. */
  #copyList(first: Y.Item | null, parent: AnyType, copies: Y.Item[]): Y.Item | null {
    const start = copies.length
    let left: Y.Item | null = null
    for (let item = first; item; item = item.right) {
      const held = item.content instanceof Y.ContentType ? findItem(this.doc, item.id) : null
      const copy = held?.content instanceof Y.ContentType ? held : copyItem(item, parent)
      copy.left = left
      copy.right = null
      if (left) left.right = copy
      copies.push((left = copy))
    }
    return copies[start] ?? null
  }

  /** Puts items, sorted by id, in place of what stood for them. Those that share a gap go in together. */
  #store(items: readonly Y.Item[]): void {
    for (let next = 0; next < items.length;) {
      const { client, clock } = items[next].id
      const structs = this.doc.store.clients.get(client)!
      const first = Y.findIndexSS(structs, clock)
      const run: Struct[] = []
      let [last, end] = [first, structs[first].id.clock]
      do {
        const item = items[next++]
        if (end < item.id.clock) run.push(gap(client, end, item.id.clock))
        run.push(item)
        end = endOf(item)
        while (endOf(structs[last]) < end) last++
      } while (run.length < STRUCTS_AT_ONCE && items[next]?.id.client === client && items[next].id.clock < endOf(structs[last]))
      if (end < endOf(structs[last])) run.push(gap(client, end, endOf(structs[last])))
      structs.splice(first, last - first + 1, ...run)
    }
  }
}

const gap = (client: number, start: number, end: number): Y.GC => new Y.GC(Y.createID(client, start), end - start)
const endOf = ({ id, length }: Struct): number => id.clock + length

function copyItem({ id, origin, rightOrigin, parentSub, content, deleted }: Y.Item, parent: AnyType): Y.Item {
  const isType = content instanceof Y.ContentType || content instanceof Y.ContentDoc
  const copy = new Y.Item(id, null, origin, null, rightOrigin, parent, parentSub, isType ? LEFT_OUT : content.copy())
  if (deleted) copy.markDeleted()
  return copy
}
