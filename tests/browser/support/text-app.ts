// Stock CodeMirror and Monaco on their own bindings, each with the SDK. The tests call `openText`.
import { defaultKeymap, deleteCharBackward, insertNewline, moveLineUp } from '@codemirror/commands'
import { EditorView, keymap, lineNumbers } from '@codemirror/view'
import { createAssistant, type Assistant } from '@yfork/client'
import { authorsExtension, yforkExtension } from '@yfork/client/codemirror'
import { attachAssistant, attachAuthors, type Authors, watchAuthors } from '@yfork/client/monaco'
import { mountPanel } from '@yfork/client/ui'
import 'monaco-editor/esm/vs/editor/contrib/linesOperations/browser/linesOperations.js'
import * as monaco from 'monaco-editor/esm/vs/editor/editor.api.js'
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next'
import { MonacoBinding } from 'y-monaco'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

export type TextAction = 'enter' | 'backspace' | 'moveUp' | 'undo'

export interface OpenText {
  text(): string
  /** Focuses the editor, with the caret at an offset or at the end of the line break that holds it. */
  caret(offset: number): void
  type(text: string): void
  act(action: TextAction): void
  destroy(): void
}

function inCodeMirror(parent: HTMLElement, ytext: Y.Text, assistant: Assistant, authors: Authors): OpenText {
  const undoManager = new Y.UndoManager(ytext)
  const extensions = [
    lineNumbers(),
    EditorView.theme({ '&': { height: '100%' } }),
    keymap.of([...yUndoManagerKeymap, ...defaultKeymap]),
    yCollab(ytext, null, { undoManager }),
    yforkExtension(assistant, { ytext, undoManager }),
    authorsExtension(authors, ytext),
  ]
  const view = new EditorView({ parent, doc: ytext.toString(), extensions })
  const actions = { enter: insertNewline, backspace: deleteCharBackward, moveUp: moveLineUp, undo: () => undoManager.undo() }
  return {
    text: () => view.state.doc.toString(),
    caret(anchor) {
      view.focus()
      view.dispatch({ selection: { anchor }, userEvent: 'select' })
    },
    type: (text) => view.dispatch(view.state.update(view.state.replaceSelection(text), { userEvent: 'input.type' })),
    act: (action) => void actions[action](view),
    destroy: () => view.destroy(),
  }
}

function inMonaco(parent: HTMLElement, ytext: Y.Text, assistant: Assistant, authors: Authors): OpenText {
  const editor = monaco.editor.create(parent, { minimap: { enabled: false } })
  const model = editor.getModel()!
  const binding = new MonacoBinding(ytext, model, new Set([editor]))
  attachAssistant(assistant, editor, binding)
  attachAuthors(authors, editor, binding)
  const actions = { backspace: 'deleteLeft', moveUp: 'editor.action.moveLinesUpAction', undo: 'yfork.undo' }
  const type = (text: string) => editor.trigger('keyboard', 'type', { text })
  return {
    text: () => model.getValue(),
    caret(offset) {
      editor.focus()
      editor.setPosition(model.getPositionAt(offset))
    },
    type,
    act: (action) => (action === 'enter' ? type('\n') : editor.trigger('keyboard', actions[action], null)),
    destroy: () => editor.dispose(),
  }
}

async function openText({ kind, url, doc, token }: Record<string, string>) {
  const ydoc = new Y.Doc()
  const provider = new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token }, disableBc: true })
  await new Promise((resolve) => provider.once('sync', resolve))
  const [ytext, assistant] = [ydoc.getText('text'), createAssistant({ url, doc, ydoc, token })]
  const parent = document.querySelector('main')!.appendChild(document.createElement('div'))
  parent.style.cssText = 'height: 420px; border: 1px solid #ddd; font-size: 14px'
  const authors = watchAuthors({ url, doc, ydoc, token, visible: false })
  const editor = (kind === 'monaco' ? inMonaco : inCodeMirror)(parent, ytext, assistant, authors)
  const panel = mountPanel(assistant)
  return {
    ...editor,
    assistant,
    caret(offset: number) {
      // What follows is its own undo step, however quickly it comes.
      assistant.editor?.undoManager()?.stopCapturing()
      editor.caret(offset)
    },
    showAuthors: (visible: boolean) => authors.show(visible),
    shared: () => ytext.toString(),
    hasWritten: () => ydoc.store.clients.has(ydoc.clientID),
    destroy() {
      for (const part of [panel, editor, assistant, authors, provider, ydoc]) part.destroy()
      parent.remove()
    },
  }
}

// Monaco wants a worker for services that these tests never use.
const getWorker = () => new Worker(URL.createObjectURL(new Blob([''])))
Object.assign(window, { openText, MonacoEnvironment: { getWorker } })
