import type * as Y from 'yjs'
import type { Frame } from '../shared/overlay.ts'
import type { Lines, TextDrawing } from './drawings.ts'

/** What a draft needs from an editor of plain text. Offsets count UTF-16 units, as the Y.Text's do. */
export interface TextEditor {
  readonly dom: HTMLElement
  /** The element that clips the text to what is in view. */
  readonly scroller: HTMLElement
  readonly ytext: Y.Text
  readonly undoManager: Y.UndoManager
  readonly lines: Lines
  selection(): { from: number; to: number }
  /** Selects a stretch, and scrolls to it. */
  select(range: { from: number; to: number }): void
  focus(): void
  /** Redrawing the text under an input method would end the composition. */
  isComposing(): boolean
  /** Replaces all that it has drawn. Until the next call, the editor moves that along with its text. */
  draw(frame: Frame<TextDrawing>): void
  /** Where a drawing is or would be, in viewport coordinates, even out of view. Null if its line is folded away. */
  boxOf(drawing: Pick<TextDrawing, 'kind' | 'from' | 'to'>): DOMRect | null
  scrollTo(drawing: Pick<TextDrawing, 'kind' | 'from' | 'to'>): void
}
