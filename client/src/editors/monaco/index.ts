import type { editor as monaco } from 'monaco-editor'
import * as Y from 'yjs'
import type { Assistant } from '../../review/assistant.ts'
import { attachText } from '../text/attach.ts'
import { MonacoEditor } from './editor.ts'

export { type Authors, watchAuthors } from '../shared/authors.ts'
export { attachAuthors } from './authors.ts'

/** What yfork uses of y-monaco's `MonacoBinding`. */
export interface TextBinding {
  readonly ytext: Y.Text
  readonly monacoModel: monaco.ITextModel
  mux(job: () => void): unknown
}

export interface MonacoOptions {
  /** The default is a new one that tracks the binding's edits. */
  undoManager?: Y.UndoManager
}

// Monaco's `KeyMod`, `KeyCode` and `EndOfLineSequence`, whose module an app may load in its own way.
const KEY = { mod: 2048, shift: 1024, y: 55, z: 56 }
const EOL = { lf: 0, crlf: 1 }

/**
 * Shows an assistant's drafts in a Monaco editor, until the editor is disposed or the returned function is called.
 * Undo and redo go to a Y.UndoManager, since Monaco's own delete the wrong characters after a teammate's edit.
 */
export function attachAssistant(
  assistant: Assistant,
  editor: monaco.IStandaloneCodeEditor,
  binding: TextBinding,
  options: MonacoOptions = {},
): () => void {
  const { ytext, monacoModel: model } = binding
  const undoManager = options.undoManager ?? new Y.UndoManager(ytext, { trackedOrigins: new Set([binding]) })
  const textEditor = new MonacoEditor(editor, model, { ytext, undoManager }, assistant.select)
  const detach = attachText(assistant, textEditor)
  const action = (label: 'Undo' | 'Redo', ...keybindings: number[]): { dispose(): void } =>
    editor.addAction({
      id: `yfork.${label.toLowerCase()}`,
      label,
      keybindings,
      keybindingContext: 'editorTextFocus && !editorReadonly',
      run: () => void (label === 'Undo' ? undoManager.undo() : undoManager.redo()),
    })
  const followEndings = (): void => matchLineEndings(binding)
  const parts = [
    textEditor,
    action('Undo', KEY.mod | KEY.z),
    action('Redo', KEY.mod | KEY.shift | KEY.z, KEY.mod | KEY.y),
    { dispose: () => ytext.unobserve(followEndings) },
    { dispose: () => options.undoManager || undoManager.destroy() },
    { dispose: detach },
    editor.onDidDispose(() => dispose()),
    editor.onDidChangeModel(() => dispose()),
  ]
  const dispose = (): void => parts.splice(0).forEach((part) => part.dispose())
  ytext.observe(followEndings)
  return dispose
}

/** A model has one line ending, and converts what arrives to that. An empty one that gets the other would drift. */
function matchLineEndings({ ytext, monacoModel: model, mux }: TextBinding): void {
  const missing = ytext.length - model.getValueLength()
  if (missing !== 0 && Math.abs(missing) === model.getLineCount() - 1) mux(() => model.setEOL(missing > 0 ? EOL.crlf : EOL.lf))
}
