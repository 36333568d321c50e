import { type EditorState, type Range, StateEffect, StateField } from '@codemirror/state'
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view'
import type { Frame } from '../shared/overlay.ts'
import { ownerAttributes } from '../shared/owner.ts'
import type { Part, TextDrawing } from '../text/drawings.ts'
import { classesOf, newText } from '../text/view.ts'

export const drawFrame = StateEffect.define<Frame<TextDrawing>>()

/** About how tall a line is, in pixels, until the editor has measured it. */
const LINE_HEIGHT = 20

class NewText extends WidgetType {
  readonly #drawing: TextDrawing & { parts: Part[] }
  readonly #key: string

  constructor(drawing: TextDrawing & { parts: Part[] }) {
    super()
    this.#drawing = drawing
    this.#key = JSON.stringify({ ...drawing, from: 0, to: 0 })
  }

  eq(other: NewText): boolean {
    return this.#key === other.#key
  }

  get estimatedHeight(): number {
    const { kind, parts } = this.#drawing
    return kind === 'words' ? -1 : LINE_HEIGHT * parts.reduce((count, { text }) => count + text.split('\n').length - 1, 1)
  }

  toDOM(): HTMLElement {
    return newText(this.#drawing)
  }
}

function decorate({ drawings, prompting }: Frame<TextDrawing>, { doc, selection }: EditorState): DecorationSet {
  const ranges = drawings.flatMap((drawing): Range<Decoration> | Range<Decoration>[] => {
    const { kind, from, to } = drawing
    if ('parts' in drawing) {
      const widget = new NewText(drawing)
      if (kind === 'words') return Decoration.widget({ widget, side: 1 }).range(from)
      const line = doc.lineAt(from)
      return Decoration.widget({ widget, block: true, side: kind === 'above' ? -1 : 1 }).range(kind === 'above' ? line.from : line.to)
    }
    const spec = { class: classesOf(drawing), attributes: ownerAttributes(drawing) }
    if (kind === 'struck') return Decoration.mark({ ...spec, tagName: 'del' }).range(from, to)
    const [first, tint] = [doc.lineAt(from).number, Decoration.line(spec)]
    return Array.from({ length: doc.lineAt(to).number - first + 1 }, (_, index) => tint.range(doc.line(first + index).from))
  })
  // While the prompt has the focus, the browser no longer shows the selection that it is about.
  const { from, to } = selection.main
  if (prompting && from < to) ranges.push(Decoration.mark({ class: 'yfork-target' }).range(from, to))
  return Decoration.set(ranges, true)
}

/** The draft as decorations, so the editor's document stays as it is. */
export const draftDecorations = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(decorations, { effects, changes, state }) {
    const frame = effects.findLast((effect) => effect.is(drawFrame))
    return frame ? decorate(frame.value, state) : decorations.map(changes)
  },
  provide: (field) => [
    EditorView.decorations.from(field),
    EditorView.baseTheme({ 'div.yfork-inserted': { padding: '0 2px 0 6px' } }),
  ],
})
