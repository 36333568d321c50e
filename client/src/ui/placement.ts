import type { EditorLink } from '../review/editor.ts'

const GAP = 8
const WIDTH = { least: 480, most: 720 }

/** Centres the panel on the editor's column: beside the selection, or else docked at the foot of the window. */
export function place(panel: HTMLElement, editor: EditorLink | null, besideSelection: boolean): void {
  const { style } = panel
  const viewport = document.documentElement.clientWidth
  const column = (editor?.dom ?? panel.parentElement!).getBoundingClientRect()
  const width = Math.min(Math.max(column.width + 2 * GAP, WIDTH.least), WIDTH.most, viewport - 2 * GAP)
  style.width = `${width}px`
  style.left = `${Math.max(GAP, Math.min(column.left + (column.width - width) / 2, viewport - width - GAP))}px`
  style.top = besideSelection && editor && column.height > 0 ? `${topBeside(editor, panel.offsetHeight)}px` : ''
  style.bottom = style.top && 'auto'
}

/** Under the selection, or else above it, or else as low as it fits. */
function topBeside(editor: EditorLink, height: number): number {
  const { top, bottom } = editor.selectionBox()
  const lowest = window.innerHeight - height - GAP
  const below = bottom + GAP
  const above = top - GAP - height
  return Math.max(GAP, Math.min(lowest, below <= lowest || above < GAP ? below : above))
}
