import type { AttributeSpec, MarkSpec, NodeSpec, Schema } from 'prosemirror-model'

/** What an editor does to a document unasked. The server does the same, so that no viewer has to. */
export interface Habits {
  /** It keeps a paragraph after a last block of any other type. */
  trailingParagraph?: boolean
  /** The node types to which it gives a unique `id`. */
  uniqueIds?: string[]
}

const FIELDS = ['content', 'marks', 'group', 'inline', 'atom', 'code', 'excludes', 'tableRole']

function describe(spec: NodeSpec | MarkSpec): object {
  const attrs = Object.entries<AttributeSpec>(spec.attrs ?? {}).map(([name, attr]) => [name, { default: attr.default }])
  const fields = Object.fromEntries(FIELDS.map((field) => [field, spec[field]]))
  return { ...fields, attrs: attrs.length > 0 ? Object.fromEntries(attrs) : undefined }
}

const describeAll = (types: Schema['nodes'] | Schema['marks']): object =>
  Object.fromEntries(Object.entries(types).map(([name, type]) => [name, describe(type.spec)]))

/** An editor's schema as the server takes it. */
export const describeSchema = (schema: Schema, habits: Habits = {}): object => ({
  topNode: schema.topNodeType.name,
  nodes: describeAll(schema.nodes),
  marks: describeAll(schema.marks),
  trailingParagraph: habits.trailingParagraph,
  uniqueIds: habits.uniqueIds,
})
