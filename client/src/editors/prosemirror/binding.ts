import type { EditorState, Plugin } from 'prosemirror-state'
import type * as Y from 'yjs'

// Tiptap and BlockNote bind through different packages, so their plugins are found by name instead of by import.

const pluginNamed = (state: EditorState, name: string): Plugin | undefined =>
  state.plugins.find((plugin) => (plugin as Plugin & { key: string }).key.startsWith(`${name}$`))

export function syncPlugin(state: EditorState): Plugin<{ type: Y.XmlFragment }> {
  const plugin = pluginNamed(state, 'y-sync')
  if (!plugin) throw new Error('yfork needs an editor that is bound to a Y.Doc: add its collaboration extension.')
  return plugin
}

export const sharedFragment = (state: EditorState): Y.XmlFragment => syncPlugin(state).getState(state)!.type

export const undoManager = (state: EditorState): Y.UndoManager | undefined =>
  pluginNamed(state, 'y-undo')?.getState(state)?.undoManager
