import type { EditorState, Plugin, Transaction } from 'prosemirror-state'
import type * as Y from 'yjs'

// Tiptap and BlockNote bind through different packages, so their plugins are found by name instead of by import.

/** What y-prosemirror's binding and Tiptap's have in common. */
export interface Binding {
  readonly doc: Y.Doc
  readonly type: Y.XmlFragment
  /** The editor's node for each shared element. */
  readonly mapping: Map<unknown, unknown>
  mux(...jobs: (() => void)[]): unknown
  _forceRerender(): void
  /** Tiptap's way to its `contentError` event. */
  onInvalidContent?(error: Error): void
}

interface SyncState {
  type: Y.XmlFragment
  binding: Binding
}

const pluginNamed = (state: EditorState, name: string): Plugin | undefined =>
  state.plugins.find((plugin) => (plugin as Plugin & { key: string }).key.startsWith(`${name}$`))

export function syncPlugin(state: EditorState): Plugin<SyncState> {
  const plugin = pluginNamed(state, 'y-sync')
  if (!plugin) throw new Error('yfork needs an editor that is bound to a Y.Doc: add its collaboration extension.')
  return plugin
}

/** Works on a state that is still being built, in which the sync plugin may come later. */
export function bindingOf(state: EditorState): Binding {
  const plugin = syncPlugin(state)
  return (plugin.getState(state) ?? plugin.spec.state!.init({}, state)).binding
}

export const sharedFragment = (state: EditorState): Y.XmlFragment => syncPlugin(state).getState(state)!.type

/** Whether a transaction brings the editor up to date with the Y.Doc. */
export const isRemote = (transaction: Transaction, state: EditorState): boolean =>
  Boolean(transaction.getMeta(syncPlugin(state)))

export const undoManager = (state: EditorState): Y.UndoManager | undefined =>
  pluginNamed(state, 'y-undo')?.getState(state)?.undoManager
