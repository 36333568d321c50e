import { defaultKeymap, indentWithTab } from '@codemirror/commands'
import { search, searchKeymap } from '@codemirror/search'
import { EditorState } from '@codemirror/state'
import { drawSelection, EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view'
import { authorsExtension, yforkExtension } from '@yfork/client/codemirror'
import type { Composition } from '@yfork/client/ui'
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next'
import * as Y from 'yjs'
import { ICONS } from '../ui/icons.ts'
import { notify } from '../ui/notices.ts'
import { h, iconButton } from '../ui/widgets.ts'
import type { Surface, SurfaceSetup } from './surface.ts'
import { textCarets } from './text-carets.ts'

const THEME = EditorView.theme({
  '&': { flex: '1', minHeight: '0', fontSize: '13.5px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.6' },
  // The room at the foot lets the last lines scroll clear of the review bar.
  '.cm-content': { padding: '16px 0 340px' },
  '.cm-gutters': { border: 'none', padding: '0 6px 0 14px', background: 'var(--paper)', color: 'var(--muted)' },
  '.cm-cursor': { borderColor: 'var(--text)' },
  '.cm-selectionBackground': { background: 'color-mix(in srgb, var(--accent) 26%, transparent) !important' },
  '.cm-placeholder': { color: 'var(--muted)' },
  '.cm-panels': { borderColor: 'var(--line)', background: 'var(--side)', color: 'var(--text)' },
  '.cm-button, .cm-textfield': { background: 'var(--raised)', color: 'var(--text)' },
})

// CodeMirror styles a document with a <style> element, which the page's content policy forbids, and a shadow root with
// a constructed sheet. It notes the sheet on the root, so the document takes over that note from a root that is never shown.
const shadow = h('div', {}).attachShadow({ mode: 'open' })
new EditorView({ root: shadow }).destroy()
Object.assign(document, shadow)

/** A document of plain text, in CodeMirror. */
export class PlainText implements Surface {
  readonly #view: EditorView
  readonly #undoManager: Y.UndoManager

  constructor({ connection, canWrite, ai, team, authors, tools, scroller }: SurfaceSetup, root: string) {
    const ytext = connection.ydoc.getText(root)
    const undoManager = (this.#undoManager = new Y.UndoManager(ytext))
    scroller.replaceChildren()
    this.#view = new EditorView({
      parent: scroller,
      doc: ytext.toString(),
      extensions: [
        THEME,
        lineNumbers(),
        drawSelection(),
        search({ top: true }),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': 'Document' }),
        EditorState.readOnly.of(!canWrite),
        canWrite ? [placeholder('Write, or press Ctrl+J for AI'), keymap.of([...yUndoManagerKeymap, indentWithTab])] : [],
        keymap.of([...defaultKeymap, ...searchKeymap]),
        yCollab(ytext, null, { undoManager }),
        textCarets(ytext, connection.provider.awareness),
        yforkExtension(team.assistant, { ytext, undoManager }),
        authorsExtension(authors, ytext),
      ],
    })
    const ask = ai && h('button', { class: 'text-button accent', onclick: ai.open }, 'Ask AI')
    const history = [iconButton('Undo', ICONS.undo, () => undoManager.undo()), iconButton('Redo', ICONS.redo, () => undoManager.redo())]
    const compose = (kind: Composition) => (): void => {
      if (team.assistant.textSelection()) team.compose(kind)
      else notify({ title: 'Select some text first', brief: true })
    }
    const suggest = !canWrite && team.canSuggest && iconButton('Suggest edit', ICONS.continue, compose('proposal'))
    const groups = [
      ask && h('div', { class: 'group' }, ask),
      canWrite && h('div', { class: 'group' }, ...history),
      team.canSuggest && h('div', { class: 'group' }, suggest, iconButton('Comment', ICONS.comment, compose('comment'))),
    ]
    // A click must leave the focus, and so the selection, in the editor.
    const onmousedown = (event: Event): void => event.preventDefault()
    if (ai || canWrite) tools.append(h('div', { class: 'toolbar', onmousedown }, ...groups))
    if (canWrite && ytext.length === 0) this.focus()
  }

  focus(): void {
    this.#view.focus()
  }

  destroy(): void {
    this.#view.destroy()
    this.#undoManager.destroy()
  }
}
