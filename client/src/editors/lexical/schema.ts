import { DecoratorNode, ElementNode, type LexicalEditor, TextNode } from 'lexical'
import type { ElementType } from '../embedded/editor.ts'

/** The types that are no content of their own. */
const IMPLIED = new Set(['root', 'artificial', 'text', 'tab', 'code-highlight'])

/** The nodes that an editor has registered. It would show an empty document if it met any other. */
export function describeNodes(editor: LexicalEditor, described: Record<string, ElementType> = {}): object {
  const elements: Record<string, ElementType> = {}
  const marks: Record<string, object> = {}
  for (const [type, { klass }] of editor._nodes) {
    const node: unknown = klass.prototype
    if (IMPLIED.has(type)) continue
    if (node instanceof TextNode) marks[type] = { attrs: { mode: { validate: 'number' }, detail: { validate: 'number' } } }
    if (!(node instanceof ElementNode || node instanceof DecoratorNode)) continue
    const container = node instanceof ElementNode && answer(() => node.isShadowRoot())
    elements[type] = { inline: answer(() => node.isInline()), void: node instanceof DecoratorNode, container, ...described[type] }
  }
  return { editor: 'lexical', elements, marks }
}

/** A class whose answer depends on the node at hand has none. */
function answer(ask: () => boolean): boolean {
  try {
    return ask() === true
  } catch {
    return false
  }
}
