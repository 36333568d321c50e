import type { Node, Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { liveItems, typeOf, type YType } from '../../shared/items.ts'
import { typedText } from '../../shared/typist.ts'
import { type Formats, textNode } from '../nodes.ts'

/** A fork's element as editor nodes. One that this editor lacks gives its content instead. */
export function elementNodes(schema: Schema, element: Y.XmlElement, content = childNodes(schema, element)): Node[] {
  const type = schema.nodes[element.nodeName]
  return type ? [type.create(element.getAttributes(), content)] : content
}

function childNodes(schema: Schema, parent: YType): Node[] {
  return liveItems(parent).flatMap((item) => {
    const child = typeOf(item)
    if (child instanceof Y.XmlElement) return elementNodes(schema, child)
    const runs: { insert: unknown; attributes?: Formats }[] = child instanceof Y.XmlText ? child.toDelta() : []
    return runs.flatMap(({ insert, attributes }) =>
      typeof insert === 'string' ? textNode(schema, insert, attributes ?? {}) : [],
    )
  })
}

/** How many steps it takes to type `nodes`: one for each character, and at least one for each node. */
export const typingLength = (nodes: readonly Node[]): number =>
  nodes.reduce((sum, node) => sum + (node.text?.length ?? Math.max(1, typingLength(node.children))), 0)

/** What shows of `nodes` after some steps of typing. A table row appears whole. */
export function typedPrefix(nodes: readonly Node[], steps: number): Node[] {
  const typed: Node[] = []
  for (const node of nodes) {
    if (steps <= 0) break
    const length = typingLength([node])
    if (length <= steps || node.type.spec.tableRole === 'row') typed.push(node)
    else if (node.text) typed.push(node.cut(0, typedText(node.text, steps).length))
    else typed.push(node.type.create(node.attrs, typedPrefix(node.children, steps), node.marks))
    steps -= length
  }
  return typed
}
