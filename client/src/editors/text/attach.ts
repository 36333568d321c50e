import * as Y from 'yjs'
import { adoptStyles } from '../../common/dom.ts'
import { codeOrNull } from '../../api/retry.ts'
import type { Assistant } from '../../review/assistant.ts'
import type { EditorLink, ForkFields } from '../../review/editor.ts'
import { Overlay } from '../shared/overlay.ts'
import type { Spot } from '../shared/spots.ts'
import type { TextDrawing } from './drawings.ts'
import type { TextEditor } from './editor.ts'
import { lineEndOf } from './offsets.ts'
import { TEXT_CSS } from './view.ts'

/** Shows an assistant's drafts in an editor of plain text, until the returned function is called. */
export function attachText(assistant: Assistant, editor: TextEditor): () => void {
  const { ytext, undoManager, dom } = editor
  if (ytext.doc !== assistant.options.ydoc) throw new Error("The assistant's ydoc is not the one that holds this Y.Text.")
  if (ytext.parent) throw new Error('yfork drafts a Y.Text that is a root of its Y.Doc, as `ydoc.getText(name)` gives.')
  const fragment = Y.findRootTypeKey(ytext)
  let drawn: readonly TextDrawing[] = []

  // These editors keep elements only for the lines in view, so where a change is comes from their geometry.
  const spots = (id?: string): Spot[] =>
    drawn
      .filter(({ suggestion, change }) => !id || id === suggestion || id === change)
      .map((drawing) => ({ ...drawing, box: () => editor.boxOf(drawing), scrollIntoView: () => editor.scrollTo(drawing) }))

  const overlay: Overlay<TextDrawing> = new Overlay(assistant, {
    dom: editor.scroller,
    spots,
    link: () => link,
    async loadScene() {
      const { TextScene } = await import('./on-demand.ts')
      return (events) => new TextScene(assistant, editor, fragment, events)
    },
    signature: (drawings) => (drawings.length > 0 ? JSON.stringify(drawings) : ''),
    dispatch(frame) {
      drawn = frame.drawings
      adoptStyles(dom, TEXT_CSS)
      editor.draw(frame)
    },
    visibleChanges(drawings) {
      const shown = drawings.filter(({ kind }) => kind !== 'stale')
      const folded = new Set(shown.filter((drawing) => !editor.boxOf(drawing)).map(({ change }) => change))
      return [...new Set(shown.map(({ change }) => change))].filter((change) => !folded.has(change))
    },
    hasDrifted: () => drawn.length > 0,
    isComposing: () => editor.isComposing(),
  })

  const link: EditorLink = {
    dom,
    fragment,
    forkFields: () => ({ editor: 'text', fragment, ...focusFields(editor) }),
    hasSelection: () => editor.selection().from < editor.selection().to,
    selectedText: () => editor.lines.slice(editor.selection().from, editor.selection().to),
    selectionBox: () => editor.boxOf({ kind: 'struck', ...editor.selection() }) ?? dom.getBoundingClientRect(),
    focus: () => editor.focus(),
    undoManager: () => undoManager,
    async undoable(accept) {
      const code = await codeOrNull(import('./on-demand.ts'))
      // Without that code, the merge simply arrives by sync.
      return code ? code.acceptInText(editor, accept) : void (await accept())
    },
    follow: () => overlay.follow(),
    reveal: (id) => overlay.viewport.reveal(id),
    revealBlock: (id) => editor.select(editor.lines.lineAt(lineEndOf(ytext, id))),
    boxOf: (change) => overlay.viewport.boxOf(change),
  }

  const onEdit = (_event: Y.YTextEvent, { local }: Y.Transaction): void => {
    if (!assistant.state.fork) return
    if (!local) overlay.afterRemoteChange(drawn)
    overlay.afterLocalChange()
  }
  ytext.observe(onEdit)
  const detach = assistant.editors.attach(link)
  return () => {
    ytext.unobserve(onEdit)
    overlay.destroy()
    detach()
  }
}

function focusFields(editor: TextEditor): Pick<ForkFields, 'selection' | 'cursor'> {
  const { from, to } = editor.selection()
  const position = (offset: number): unknown =>
    Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(editor.ytext, offset))
  return from === to ? { cursor: position(to) } : { selection: { anchor: position(from), head: position(to) } }
}
