import type { LexicalEditor } from 'lexical'
import type { Assistant } from '../../review/assistant.ts'
import { attachTree } from '../embedded/attach.ts'
import { tintTree } from '../embedded/authors.ts'
import type { Authors } from '../shared/authors.ts'
import { type LexicalOptions, LexicalTree } from './editor.ts'

export type { ElementType } from '../embedded/editor.ts'
export { type Authors, watchAuthors } from '../shared/authors.ts'
export type { LexicalOptions }

/** Shows an assistant's drafts in a Lexical editor that is bound to its Y.Doc, until the returned function is called. */
export const registerYfork = (editor: LexicalEditor, assistant: Assistant, options: LexicalOptions = {}): (() => void) =>
  whileMounted(editor, (dom) => {
    const tree = new LexicalTree(editor, dom, assistant.options.ydoc, options)
    return [attachTree(assistant, tree), tree.followSelection()]
  })

/** Tints a Lexical editor's text by author, until the returned function is called. */
export const registerAuthors = (editor: LexicalEditor, authors: Authors, options: Pick<LexicalOptions, 'fragment'> = {}): (() => void) =>
  whileMounted(editor, (dom) => [tintTree(authors, new LexicalTree(editor, dom, authors.ydoc, options))])

/** Calls `attach` for each root element that the editor has, and the functions that it gives when that element goes. */
function whileMounted(editor: LexicalEditor, attach: (dom: HTMLElement) => (() => void)[]): () => void {
  let cleanups: (() => void)[] = []
  // Lexical also calls this at once, and with null when it is unregistered.
  return editor.registerRootListener((dom) => {
    for (const cleanup of cleanups.splice(0)) cleanup()
    if (dom) cleanups = attach(dom)
  })
}
