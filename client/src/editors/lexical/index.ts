import type { LexicalEditor } from 'lexical'
import type { Assistant } from '../../review/assistant.ts'
import { attachTree } from '../embedded/attach.ts'
import { type LexicalOptions, LexicalTree } from './editor.ts'

export type { ElementType } from '../embedded/editor.ts'
export type { LexicalOptions }

/** Shows an assistant's drafts in a Lexical editor that is bound to its Y.Doc, until the returned function is called. */
export function registerYfork(editor: LexicalEditor, assistant: Assistant, options: LexicalOptions = {}): () => void {
  let detach: (() => void) | undefined
  // It is also called now, and with null when it is removed.
  return editor.registerRootListener((dom) => {
    detach?.()
    detach = undefined
    if (!dom) return
    const tree = new LexicalTree(editor, dom, assistant.options.ydoc, options)
    const cleanups = [attachTree(assistant, tree), tree.followSelection()]
    detach = () => cleanups.forEach((cleanup) => cleanup())
  })
}
