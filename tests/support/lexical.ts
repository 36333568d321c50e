// A real Lexical editor on a Y.Doc, bound as its React plugin binds it.
import { CodeHighlightNode, CodeNode } from '@lexical/code-core'
import { HorizontalRuleNode } from '@lexical/extension'
import { AutoLinkNode, LinkNode } from '@lexical/link'
import { ListItemNode, ListNode, registerList } from '@lexical/list'
import { HeadingNode, QuoteNode, registerRichText } from '@lexical/rich-text'
import { TableCellNode, TableNode, TableRowNode } from '@lexical/table'
import { createBinding, createUndoManager, type Provider, syncLexicalUpdateToYjs, syncYjsChangesToLexical } from '@lexical/yjs'
import { createEditor, type LexicalEditor } from 'lexical'
import * as Y from 'yjs'

const NODES = [
  HeadingNode, QuoteNode, ListNode, ListItemNode, LinkNode, AutoLinkNode, CodeNode, CodeHighlightNode,
  TableNode, TableRowNode, TableCellNode, HorizontalRuleNode,
]

/** The binding shows only what arrives afterwards, so `ydoc` should be empty. */
export function bindLexical(ydoc: Y.Doc, onError: (error: Error) => void): { editor: LexicalEditor; undoManager: Y.UndoManager } {
  const editor = createEditor({ nodes: NODES, onError })
  const awareness = { getLocalState: () => null, getStates: () => new Map(), on() {}, off() {}, setLocalState() {}, setLocalStateField() {} }
  const provider = { awareness } as unknown as Provider
  const binding = createBinding(editor, provider, 'main', ydoc, new Map([['main', ydoc]]))
  const root = binding.root.getSharedType()
  root.observeDeep((events, { origin }) => {
    if (origin !== binding) syncYjsChangesToLexical(binding, provider, events, origin instanceof Y.UndoManager, () => {})
  })
  editor.registerUpdateListener(({ prevEditorState, editorState, dirtyElements, dirtyLeaves, normalizedNodes, tags }) => {
    if (!tags.has('skip-collab')) syncLexicalUpdateToYjs(binding, provider, prevEditorState, editorState, dirtyElements, dirtyLeaves, normalizedNodes, tags)
  })
  registerRichText(editor)
  registerList(editor)
  return { editor, undoManager: createUndoManager(binding, root) }
}
