import type { Node } from 'prosemirror-model'
import * as Y from 'yjs'
import { liveItems, typeOf, type YType } from '../shared/items.ts'

/** An editor position as a Yjs relative position in JSON, or undefined while the shared document is empty. */
export function relativePosition(fragment: Y.XmlFragment, doc: Node, position: number): unknown {
  const $position = doc.resolve(position)
  let parent: YType | null = fragment
  for (let depth = 0; depth < $position.depth && parent; depth++)
    parent = childAt(parent, $position.node(depth), $position.index(depth))
  if (!parent || fragment.length === 0) return undefined
  const [type, index] = $position.parent.inlineContent
    ? inlinePlace(parent, $position.parent, $position.parentOffset)
    : [parent, $position.index()]
  return Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(type, index))
}

/** The element for a node's child. In inline content one Yjs text stands for many text nodes. */
function childAt(type: YType, node: Node, index: number): YType | null {
  const elements = liveItems(type)
    .map(typeOf)
    .filter((child) => child instanceof Y.XmlElement)
  return elements[node.children.slice(0, index).filter((child) => !child.isText).length] ?? null
}

function inlinePlace(parent: YType, node: Node, offset: number): [YType, number] {
  let start = 0
  const children = liveItems(parent).map(typeOf)
  for (const [index, child] of children.entries()) {
    if (child instanceof Y.XmlText && offset <= start + child.length) return [child, offset - start]
    if (offset <= start) return [parent, index]
    start += child instanceof Y.XmlText ? child.length : inlineSize(node.nodeAt(start))
  }
  return [parent, children.length]
}

/** An inline element that the schema lacks shows as one character. */
const inlineSize = (node: Node | null): number => (!node || node.isText ? 1 : node.nodeSize)
