import type * as Y from 'yjs'
import type { Assistant } from '../../review/assistant.ts'
import { type AssistantState, highlightedChange } from '../../review/state.ts'
import { Mirror, type MirrorEvents } from '../shared/mirror.ts'
import type { DraftScene } from '../shared/overlay.ts'
import type { Owner } from '../shared/owner.ts'
import { typedText, Typist } from '../shared/typist.ts'
import { drawEdits, type Part, type TextDrawing, type TextEdit } from './drawings.ts'
import type { TextEditor } from './editor.ts'
import { type MarkedEdit, TextMarks } from './marks.ts'
import { unitFinder } from './offsets.ts'

const lengthOf = (drawing: TextDrawing): number =>
  'parts' in drawing ? drawing.parts.reduce((sum, { text }) => sum + text.length, 0) : 0

/** What one fork of a text looks like: its hunks as far as they are typed, and the AI's cursor. */
export class TextScene implements DraftScene<TextDrawing> {
  readonly mirror: Mirror
  readonly typist: Typist
  readonly #editor: TextEditor
  readonly #marks: TextMarks
  #caret: TextDrawing | undefined

  constructor(assistant: Assistant, editor: TextEditor, fragment: string, events: MirrorEvents) {
    this.mirror = new Mirror(assistant, events)
    this.typist = new Typist(assistant, this.mirror)
    this.#editor = editor
    this.#marks = new TextMarks(this.mirror.doc, fragment)
  }

  showCaret(): void {
    if (this.#caret) this.#editor.scrollTo(this.#caret)
  }

  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): TextDrawing[] {
    const { ytext, lines } = this.#editor
    const marked = this.#marks.read().filter((edit) => !isHidden(edit))
    const drawings = this.#type(drawEdits(locate(marked, ytext), lines), state)
    const current = highlightedChange(state)
    const all = [...staleLines(state, ytext), ...drawings].sort((a, b) => a.from - b.from)
    return all.map((drawing) => (drawing.change === current ? { ...drawing, current: true } : drawing))
  }

  /** Cuts the new text down to what has been typed out, and puts the cursor at its end. */
  #type(drawings: readonly TextDrawing[], state: AssistantState): TextDrawing[] {
    const pieces = drawings.map((drawing) => ({ suggestion: drawing.suggestion, length: lengthOf(drawing) }))
    const steps = this.typist.advance(state, pieces)
    const typed = drawings.flatMap((drawing, index) => {
      if (!('parts' in drawing) || steps[index] === pieces[index].length) return drawing
      return steps[index] > 0 ? { ...drawing, parts: typedParts(drawing.parts, steps[index]) } : []
    })
    this.#caret = typed.findLast((drawing) => drawing.suggestion === this.typist.cursorIn && 'parts' in drawing)
    if (this.#caret) this.#caret.caret = this.typist.name
    return typed
  }
}

/** The edits in the order of the text, with what is struck and what is inserted at one place joined. */
function locate(marked: readonly MarkedEdit[], ytext: Y.Text): TextEdit[] {
  const find = unitFinder(
    ytext,
    marked.flatMap(({ struck, after }) => struck ?? after ?? []),
  )
  const located = marked.flatMap(({ struck, after, ...edit }) => {
    const from = struck ? find(struck[0])?.from : after ? find(after)?.to : 0
    const to = struck ? find(struck[1])?.to : from
    // Its text may not have arrived yet.
    return from === undefined || to === undefined ? [] : { ...edit, from, to }
  })
  const edits: TextEdit[] = []
  for (const edit of located.sort((a, b) => a.from - b.from || a.to - b.to || a.rank - b.rank)) {
    const last = edits.at(-1)
    if (last?.change === edit.change && last.to === edit.from && !last.inserted) Object.assign(last, edit, { from: last.from })
    else edits.push(edit)
  }
  return edits
}

/** A stale change is not drawn, so its line is tinted. */
function staleLines({ changes }: AssistantState, ytext: Y.Text): TextDrawing[] {
  const stale = changes.filter(({ status, suggestion }) => status === 'stale' && suggestion.item)
  const find = unitFinder(
    ytext,
    stale.map(({ suggestion }) => suggestion.item!),
  )
  return stale.map(({ id, suggestion }) => {
    const from = find(suggestion.item!)?.from ?? ytext.length
    return { kind: 'stale', suggestion: suggestion.id, change: id, from, to: from }
  })
}

/** What shows of some text after a number of steps. */
function typedParts(parts: readonly Part[], steps: number): Part[] {
  return parts.flatMap(({ text, isNew }) => {
    const typed = typedText(text, steps)
    steps -= text.length
    return typed ? { text: typed, isNew } : []
  })
}
