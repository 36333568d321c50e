import type * as Y from 'yjs'
import type { Assistant } from '../../review/assistant.ts'
import { type AssistantState, highlightedChange, isBusy } from '../../review/state.ts'
import { Mirror, type MirrorEvents } from '../shared/mirror.ts'
import type { DraftScene } from '../shared/overlay.ts'
import type { Owner } from '../shared/owner.ts'
import { Typist } from '../shared/typist.ts'
import { drawEdits, type Part, type TextDrawing, type TextEdit } from './drawings.ts'
import type { TextEditor } from './editor.ts'
import { type MarkedEdit, MarkReader } from './marks.ts'
import { unitFinder } from './offsets.ts'

const lengthOf = (drawing: TextDrawing): number =>
  'parts' in drawing ? drawing.parts.reduce((sum, { text }) => sum + text.length, 0) : 0

/** What one fork of a text looks like: its hunks as far as they are typed, and the AI's cursor. */
export class TextScene implements DraftScene<TextDrawing> {
  readonly mirror: Mirror
  readonly #assistant: Assistant
  readonly #editor: TextEditor
  readonly #marks: MarkReader
  readonly #typist = new Typist()
  #caret: TextDrawing | undefined
  /** A draft that was finished before it was opened appears at once. */
  #animate: boolean

  constructor(assistant: Assistant, editor: TextEditor, fragment: string, events: MirrorEvents) {
    this.mirror = new Mirror(assistant, events)
    this.#assistant = assistant
    this.#editor = editor
    this.#marks = new MarkReader(this.mirror.doc, fragment)
    this.#animate = assistant.state.fork === null
  }

  get isTyping(): boolean {
    return this.#typist.active !== null
  }

  showCaret(): void {
    if (this.#caret) this.#editor.scrollTo(this.#caret)
  }

  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): TextDrawing[] {
    const { ytext, lines } = this.#editor
    const marked = this.#marks.read().filter((edit) => !isHidden(edit))
    this.#animate ||= isBusy(state)
    const drawings = this.#type(drawEdits(locate(marked, ytext), lines), state)
    this.#animate ||= this.mirror.loaded
    const current = highlightedChange(state)
    const all = [...staleLines(state, ytext), ...drawings].sort((a, b) => a.from - b.from)
    return all.map((drawing) => (drawing.change === current ? { ...drawing, current: true } : drawing))
  }

  /** Cuts the new text down to what has been typed out, and puts the cursor at its end. */
  #type(drawings: readonly TextDrawing[], { suggestions, status }: AssistantState): TextDrawing[] {
    const lengths = new Map(suggestions.map(({ id }) => [id, 0]))
    for (const drawing of drawings) lengths.set(drawing.suggestion, (lengths.get(drawing.suggestion) ?? 0) + lengthOf(drawing))
    const left = new Map(this.#typist.advance(lengths, !this.#animate))
    const typed = drawings.flatMap((drawing) => {
      if (!('parts' in drawing)) return drawing
      const [length, budget] = [lengthOf(drawing), left.get(drawing.suggestion)!]
      left.set(drawing.suggestion, Math.max(0, budget - length))
      return budget >= length ? drawing : budget > 0 ? { ...drawing, parts: firstUnits(drawing.parts, budget) } : []
    })
    const writing = this.#typist.active ?? (status === 'ai-writing' ? suggestions.find((it) => it.status === 'writing')?.id : null)
    this.#caret = typed.findLast((drawing) => drawing.suggestion === writing && 'parts' in drawing)
    if (this.#caret) this.#caret.caret = this.#assistant.strings.writer(this.mirror.writer)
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

/** The first units of a text, or one more so as not to halve a character. */
function firstUnits(parts: readonly Part[], count: number): Part[] {
  return parts.flatMap(({ text, isNew }) => {
    const kept = count > 0 ? text.slice(0, text.codePointAt(count - 1)! > 0xffff ? count + 1 : count) : ''
    count -= text.length
    return kept ? { text: kept, isNew } : []
  })
}
