import type { Extension } from '@codemirror/state'
import { EditorView, ViewPlugin } from '@codemirror/view'
import type * as Y from 'yjs'
import type { Assistant } from '../../review/assistant.ts'
import { attachText } from '../text/attach.ts'
import { draftDecorations } from './decorations.ts'
import { codeMirrorEditor } from './editor.ts'
import { lineEndings } from './line-endings.ts'

export { type Authors, watchAuthors } from '../shared/authors.ts'
export { authorsExtension } from './authors.ts'
export { lineEndings }

export interface CodeMirrorOptions {
  /** The text that `yCollab` binds. */
  ytext: Y.Text
  /** The one that `yCollab` has, so that the editor's undo takes back an accept. */
  undoManager: Y.UndoManager
}

/** The CodeMirror 6 extension that shows an assistant's drafts. Add it beside `yCollab`. It includes `lineEndings`. */
export function yforkExtension(assistant: Assistant, options: CodeMirrorOptions): Extension {
  return [
    lineEndings,
    draftDecorations,
    // A read-only editor takes the focus, and so the shortcuts, only if it has a tabindex.
    EditorView.contentAttributes.of({ tabindex: '0' }),
    ViewPlugin.define((view) => {
      const onClick = ({ target }: Event): void => {
        const change = (target as Element).closest('[data-change]')?.getAttribute('data-change')
        if (change) assistant.select(change)
      }
      const detach = attachText(assistant, codeMirrorEditor(view, options))
      view.contentDOM.addEventListener('click', onClick)
      return {
        destroy() {
          view.contentDOM.removeEventListener('click', onClick)
          detach()
        },
      }
    }),
  ]
}
