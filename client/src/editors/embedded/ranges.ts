// From Yjs items to the editor's DOM.
import * as Y from 'yjs'
import type { ItemId } from '../../api/types.ts'
import { findItem, typeOf } from '../shared/items.ts'
import type { TreeEditor, TreePoint } from './editor.ts'

export function elementAt(editor: TreeEditor, id: ItemId): HTMLElement | null {
  const item = findItem(editor.root.doc!, id)
  const type = item && !item.deleted && typeOf(item)
  return type ? editor.elementOf(type) : null
}

export function rangeBetween(editor: TreeEditor, from: TreePoint, to: TreePoint): Range | null {
  const [start, end] = [editor.domPoint(from, false), editor.domPoint(to, true)]
  if (!start || !end) return null
  const range = document.createRange()
  // The editor may not have rendered its latest text yet.
  const within = ([node, offset]: [Node, number]): [Node, number] => [node, Math.min(offset, (node as Text).length ?? node.childNodes.length)]
  range.setStart(...within(start))
  range.setEnd(...within(end))
  return range
}

/** The range from one letter to another, with both. */
export function rangeOver(editor: TreeEditor, first: ItemId, last: ItemId): Range | null {
  const [from, to] = [first, last].map((item, isEnd) =>
    Y.createAbsolutePositionFromRelativePosition(Y.createRelativePositionFromJSON({ item, assoc: -isEnd }), editor.root.doc!, false),
  )
  return from && to && rangeBetween(editor, { ...from, type: from.type as Y.XmlText }, { ...to, type: to.type as Y.XmlText })
}
