import { type BlockInfo, BlockType, EditorView } from '@codemirror/view'
import type { TextDrawing } from '../text/drawings.ts'
import type { TextEditor } from '../text/editor.ts'
import { drawFrame } from './decorations.ts'

/** The most of the window that the review bar covers, which a change is scrolled clear of. */
const BAR_SHARE = 0.35

export function codeMirrorEditor(view: EditorView, shared: Pick<TextEditor, 'ytext' | 'undoManager'>): TextEditor {
  const lineAt = (offset: number): { from: number; to: number } => {
    const { from, to, text } = view.state.doc.lineAt(Math.min(offset, view.state.doc.length))
    return { from, to: text.endsWith('\r') && to < view.state.doc.length ? to - 1 : to }
  }
  return {
    ...shared,
    dom: view.dom,
    scroller: view.scrollDOM,
    lines: { lineAt, slice: (from, to) => view.state.sliceDoc(from, to) },
    selection: () => view.state.selection.main,
    select: ({ from, to }) =>
      view.dispatch({ selection: { anchor: from, head: to }, effects: EditorView.scrollIntoView(from, { y: 'center' }) }),
    focus: () => view.focus(),
    isComposing: () => view.composing,
    draw: (frame) => view.dispatch({ effects: drawFrame.of(frame) }),
    boxOf: (drawing) => boxOf(view, drawing),
    scrollTo({ from }) {
      const height = Math.min(window.innerHeight, view.scrollDOM.clientHeight)
      const position = Math.min(from, view.state.doc.length)
      view.dispatch({ effects: EditorView.scrollIntoView(position, { yMargin: height * BAR_SHARE }) })
    },
  }
}

function boxOf(view: EditorView, { kind, ...range }: Pick<TextDrawing, 'kind' | 'from' | 'to'>): DOMRect | null {
  const { doc } = view.state
  const [from, to] = [range.from, range.to].map((offset) => Math.min(offset, doc.length))
  const [first, last] = [view.lineBlockAt(from), view.lineBlockAt(to)]
  // A fold makes one block of several lines, and shows only the first.
  if (doc.lineAt(from).from > first.from || doc.lineAt(to).from > last.from) return null
  // A line's block takes in the new lines above and below it.
  const textOf = (block: BlockInfo): BlockInfo =>
    (Array.isArray(block.type) && block.type.find(({ type }) => type === BlockType.Text)) || block
  const [top, bottom] =
    kind === 'above'
      ? [first.top, textOf(first).top]
      : kind === 'below'
        ? [textOf(last).bottom, last.bottom]
        : [textOf(first).top, textOf(last).bottom]
  const { left, width } = view.contentDOM.getBoundingClientRect()
  return new DOMRect(left, view.documentTop + top, width, bottom - top)
}
