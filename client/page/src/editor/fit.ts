import { type Extensions, getSchema } from '@tiptap/core'
import type { Schema } from '@tiptap/pm/model'
import { unsupportedContent } from '@yfork/client/prosemirror'
import type * as Y from 'yjs'
import { isImplemented } from './schema.ts'

export const FRAGMENT = 'default'

/** Whether an editor with these extensions can hold all of the document. It would delete whatever it cannot. */
export function fits(ydoc: Y.Doc, content: Extensions): boolean {
  const schema = schemaOf(content)
  if (!schema) return false
  const fragment = ydoc.getXmlFragment(FRAGMENT)
  if (fragment.length > 0) return unsupportedContent(fragment, schema).length === 0
  const isEmpty = [...ydoc.share.values()].every((root) => root._length === 0 && root._map.size === 0)
  const firstBlocks = schema.topNodeType.createAndFill()?.children
  return isEmpty && firstBlocks !== undefined && firstBlocks.every(({ type }) => isImplemented(type.name))
}

/** Null for the schema of another kind of editor altogether. */
function schemaOf(content: Extensions): Schema | null {
  try {
    const schema = getSchema(content)
    return 'paragraph' in schema.nodes ? schema : null
  } catch {
    return null
  }
}
