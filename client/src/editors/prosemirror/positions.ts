import type { Node } from 'prosemirror-model'
import * as Y from 'yjs'
import type { ItemId } from '../../api/types.ts'
import { findItem, itemOfBlock, parentOf, typeOf, type YType } from '../shared/items.ts'
import { isStandIn } from './guard/projection.ts'

/** Where a type's content starts in the editor, with the editor's node for an element. */
interface Place {
  start: number
  node: Node | null
}

/** The places of a type's children, as far as they have been needed. */
interface Children {
  known: Map<Y.Item, Place>
  rest: Iterator<unknown>
}

/**
 * Finds Yjs items of the shared document in the editor's document, by walking the two side by side.
 * It holds for one state of both, and goes through each parent at most once, and no further than it has to.
 */
export class Positions {
  readonly #fragment: Y.XmlFragment
  readonly #doc: Node
  readonly #children = new Map<YType, Children>()

  constructor(fragment: Y.XmlFragment, doc: Node) {
    this.#fragment = fragment
    this.#doc = doc
  }

  /** The range of one character or element. It is empty if that is deleted, and null if it has no place. */
  range(id: ItemId): { from: number; to: number } | null {
    const item = findItem(this.#fragment.doc!, id)
    const place = item && this.#place(item)
    if (!item || !place) return null
    const size =
      item.deleted || !item.countable ? 0 : (place.node?.nodeSize ?? (typeOf(item) as Y.XmlText | null)?.length)
    if (size !== undefined) return { from: place.start, to: place.start + size }
    const from = place.start + id.clock - item.id.clock
    return { from, to: from + 1 }
  }

  /** The start of an element's or text's content, or of the document for null. */
  inside(id: ItemId | null): number | null {
    const item = id && findItem(this.#fragment.doc!, id)
    const type = id ? item && typeOf(item) : this.#fragment
    return (type && this.#content(type)?.start) ?? null
  }

  #content(type: YType): Place | null {
    if (type === this.#fragment) return { start: 0, node: this.#doc }
    const item = type._item
    const place = item && !item.deleted && this.#place(item)
    if (!place) return null
    return place.node ? { start: place.start + 1, node: place.node } : place
  }

  #place(item: Y.Item): Place | undefined {
    const type = parentOf(item)
    if (!this.#children.has(type)) {
      const known = new Map<Y.Item, Place>()
      this.#children.set(type, { known, rest: this.#walk(type, known) })
    }
    const { known, rest } = this.#children.get(type)!
    if (!known.has(item)) for (let step = rest.next(); !step.done && step.value !== item;) step = rest.next()
    return known.get(item)
  }

  /** Gives each child once it has put its place in `places`. */
  *#walk(type: YType, places: Map<Y.Item, Place>): Generator<Y.Item> {
    const parent = this.#content(type)
    if (!parent) return
    let offset = 0
    let index = 0
    for (let item = type._start; item; item = item.right) {
      const child = item.deleted ? null : typeOf(item)
      let node: Node | null = null
      if (child instanceof Y.XmlElement) {
        node =
          (parent.node?.inlineContent
            ? parent.node.nodeAt(Math.min(offset, parent.node.content.size))
            : parent.node?.maybeChild(index++)) ?? null
        if (node && isStandIn(node)) {
          offset += node.nodeSize
          continue
        }
        // The editor shows something else here, so no later position can be trusted.
        if (node?.type.name !== child.nodeName) break
      }
      places.set(item, { start: parent.start + offset, node })
      if (!item.deleted && item.countable) offset += node?.nodeSize ?? child?.length ?? item.length
      yield item
    }
  }
}

/** Where a block starts. The server names it by the editor's own id, or else by its Yjs item in hex, with a `$` after either. */
export function blockPosition(fragment: Y.XmlFragment, doc: Node, id: string): number | undefined {
  let found: number | undefined
  doc.descendants((node, position) => {
    if (node.isBlock && `${node.attrs.id}$` === id) found ??= position
    return !node.inlineContent
  })
  const item = found === undefined ? itemOfBlock(id) : null
  const range = item && new Positions(fragment, doc).range(item)
  return range && range.from < range.to ? range.from : found
}
