import type { editor as monaco, IDisposable, IRange } from 'monaco-editor'
import type * as Y from 'yjs'
import type { Frame } from '../shared/overlay.ts'
import type { Lines, TextDrawing } from '../text/drawings.ts'
import type { TextEditor } from '../text/editor.ts'
import { classesOf } from '../text/view.ts'
import { Zones } from './zones.ts'

type Place = Pick<TextDrawing, 'kind' | 'from' | 'to'>

// Monaco's `TrackedRangeStickiness.NeverGrowsWhenTypingAtEdges`, `InjectedTextCursorStops.None` and `ScrollType.Immediate`.
export const NEVER_GROWS = 1
const NO_CURSOR_STOPS = 3
const AT_ONCE = 1
/** The share of the editor, at its foot, that the review bar may cover. */
const BAR_SHARE = 0.35

export function rangeIn(model: monaco.ITextModel, { from, to }: { from: number; to: number }): IRange {
  const [start, end] = [from, to].map((offset) => model.getPositionAt(offset))
  return { startLineNumber: start.lineNumber, startColumn: start.column, endLineNumber: end.lineNumber, endColumn: end.column }
}

/** Draws a draft with decorations and view zones, so the model stays as it is. */
export class MonacoEditor implements TextEditor {
  readonly dom: HTMLElement
  readonly scroller: HTMLElement
  readonly ytext: Y.Text
  readonly undoManager: Y.UndoManager
  readonly #editor: monaco.IStandaloneCodeEditor
  readonly #model: monaco.ITextModel
  readonly #decorations: monaco.IEditorDecorationsCollection
  readonly #zones: Zones
  readonly #listeners: IDisposable[]
  #drawings: readonly TextDrawing[] = []
  #isComposing = false

  readonly lines: Lines = {
    lineAt: (offset) => {
      const { lineNumber } = this.#model.getPositionAt(offset)
      const from = this.#model.getOffsetAt({ lineNumber, column: 1 })
      return { from, to: from + this.#model.getLineLength(lineNumber) }
    },
    slice: (from, to) => this.#model.getValueInRange(this.#range({ from, to })),
  }

  constructor(
    editor: monaco.IStandaloneCodeEditor,
    model: monaco.ITextModel,
    { ytext, undoManager }: Pick<TextEditor, 'ytext' | 'undoManager'>,
    onPick: (change: string) => void,
  ) {
    if (editor.getModel() !== model) throw new Error("The binding's model is not the one that this editor shows.")
    this.dom = editor.getDomNode()!
    this.scroller = this.dom.querySelector('.overflow-guard') ?? this.dom
    this.ytext = ytext
    this.undoManager = undoManager
    this.#editor = editor
    this.#model = model
    this.#decorations = editor.createDecorationsCollection()
    this.#zones = new Zones(editor)
    this.#listeners = [
      editor.onDidCompositionStart(() => (this.#isComposing = true)),
      editor.onDidCompositionEnd(() => (this.#isComposing = false)),
      // Monaco scrolls by moving its content, and the review follows scroll events.
      editor.onDidScrollChange(({ scrollTopChanged }) => scrollTopChanged && this.dom.dispatchEvent(new Event('scroll'))),
      editor.onMouseDown(({ target }) => {
        const change = this.#changeAt(target)
        if (change) onPick(change)
      }),
    ]
  }

  selection(): { from: number; to: number } {
    const selection = this.#editor.getSelection()!
    const [from, to] = [selection.getStartPosition(), selection.getEndPosition()].map((end) => this.#model.getOffsetAt(end))
    return { from, to }
  }

  select(range: { from: number; to: number }): void {
    this.#editor.setSelection(this.#range(range))
    this.#editor.revealRangeInCenter(this.#range(range), AT_ONCE)
  }

  focus(): void {
    this.#editor.focus()
  }

  isComposing(): boolean {
    return this.#isComposing
  }

  /** Monaco goes on showing its selection while the prompt has the focus, so that needs no drawing. */
  draw({ drawings }: Frame<TextDrawing>): void {
    this.#drawings = drawings
    this.#decorations.set(drawings.flatMap((drawing) => this.#decoration(drawing) ?? []))
    this.#zones.set(drawings, (offset) => this.#model.getPositionAt(offset).lineNumber)
  }

  boxOf(place: Place): DOMRect | null {
    const [top, bottom] = this.#span(place) ?? []
    if (top === undefined || bottom === undefined) return null
    const frame = this.dom.getBoundingClientRect()
    return new DOMRect(frame.left, frame.top + top - this.#editor.getScrollTop(), frame.width, bottom - top)
  }

  scrollTo(place: Place): void {
    const editor = this.#editor
    // Revealing a line also unfolds it.
    if (!this.#span(place)) this.select({ from: place.from, to: place.from })
    const [top, bottom] = this.#span(place) ?? [0, 0]
    const [scrolled, room] = [editor.getScrollTop(), editor.getLayoutInfo().height * (1 - BAR_SHARE)]
    if (top < scrolled || bottom > scrolled + room) editor.setScrollTop(top - Math.max(0, room - bottom + top) / 2, AT_ONCE)
    if (place.kind === 'words' || place.kind === 'struck') {
      const { startLineNumber: lineNumber, startColumn: column } = this.#range(place)
      editor.revealPosition({ lineNumber, column }, AT_ONCE)
    }
  }

  dispose(): void {
    for (const listener of this.#listeners) listener.dispose()
    this.draw({ drawings: [], prompting: false })
  }

  #range(offsets: { from: number; to: number }): IRange {
    return rangeIn(this.#model, offsets)
  }

  /** Its top and its bottom in the content. A folded line has the place of the line that it is folded under. */
  #span(place: Place): [top: number, bottom: number] | null {
    const editor = this.#editor
    const { startLineNumber: first, endLineNumber: last } = this.#range(place)
    const [top, bottom] = [editor.getTopForLineNumber(first), editor.getBottomForLineNumber(last)]
    if (first > 1 && editor.getBottomForLineNumber(first) <= editor.getBottomForLineNumber(first - 1)) return null
    if (place.kind === 'above') return [first > 1 ? editor.getBottomForLineNumber(first - 1) : 0, top]
    return place.kind === 'below' ? [bottom, bottom + this.#zones.heightAfter(last)] : [top, bottom]
  }

  #decoration(drawing: TextDrawing): monaco.IModelDeltaDecoration | null {
    const [range, classes] = [this.#range(drawing), classesOf(drawing)]
    const common = { stickiness: NEVER_GROWS, showIfCollapsed: true }
    if (drawing.kind === 'struck') return { range, options: { ...common, inlineClassName: classes } }
    if (!('parts' in drawing)) return { range, options: { ...common, isWholeLine: true, className: classes } }
    if (drawing.kind !== 'words') return null
    const content = drawing.parts.map(({ text }) => text).join('')
    const inlineClassName = drawing.caret === undefined ? classes : `${classes} yfork-typing`
    return { range, options: { ...common, after: { content, inlineClassName, cursorStops: NO_CURSOR_STOPS } } }
  }

  #changeAt(target: monaco.IMouseTarget): string | undefined {
    const zone = (target as Partial<monaco.IMouseTargetViewZone>).detail?.viewZoneId
    if (zone) return this.#zones.changeOf(zone)
    const offset = target.position ? this.#model.getOffsetAt(target.position) : -1
    return this.#drawings.find(({ from, to }) => from <= offset && offset <= to)?.change
  }
}
