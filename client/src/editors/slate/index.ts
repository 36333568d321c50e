import type { Assistant } from '../../review/assistant.ts'
import { attachTree } from '../embedded/attach.ts'
import { tintTree } from '../embedded/authors.ts'
import type { Authors } from '../shared/authors.ts'
import { type BoundSlateEditor, type SlateOptions, SlateTree } from './editor.ts'

export type { ElementType } from '../embedded/editor.ts'
export { type Authors, watchAuthors } from '../shared/authors.ts'
export type { BoundSlateEditor, SlateOptions }

/** Shows an assistant's drafts in a mounted Slate or Plate editor that is bound to its Y.Doc, until the returned function is called. */
export const registerYfork = (editor: BoundSlateEditor, assistant: Assistant, options: SlateOptions = {}): (() => void) =>
  attachTree(assistant, new SlateTree(editor, options))

/** Tints a mounted Slate or Plate editor's text by author, until the returned function is called. */
export const registerAuthors = (editor: BoundSlateEditor, authors: Authors): (() => void) => tintTree(authors, new SlateTree(editor, {}))
