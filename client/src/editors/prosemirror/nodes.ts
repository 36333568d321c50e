import type { Mark, Node, Schema } from 'prosemirror-model'

/** The format attributes in force at some point of a Yjs text. */
export type Formats = Record<string, Record<string, unknown> | null>

/** Marks that may overlap themselves, such as comments, have a hash after their name. */
const HASH_SUFFIX = /--[\w+/=]{8}$/

export const markName = (key: string): string => key.replace(HASH_SUFFIX, '')

export function textNode(schema: Schema, text: string, formats: Formats): Node {
  let marks: readonly Mark[] = []
  for (const [key, attrs] of Object.entries(formats)) {
    const type = key === 'insertion' || key === 'deletion' ? undefined : schema.marks[markName(key)]
    if (type && attrs) marks = type.create(attrs).addToSet(marks)
  }
  return schema.text(text, marks)
}
