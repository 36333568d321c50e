// How the edits of a draft are shown. Edits within a line stand in it. A hunk that adds or removes line breaks shows as
// in a diff: its old lines, then its new ones, with the words that differ highlighted in both.
import type { Owner } from '../shared/owner.ts'

/** The editor's text. A line ends before its line break, be that `\n` or `\r\n`. */
export interface Lines {
  lineAt(offset: number): { from: number; to: number }
  slice(from: number, to: number): string
}

/** What a change puts in place of a stretch of the text. */
export interface TextEdit extends Owner {
  from: number
  to: number
  inserted: string
}

/** Some text of the new lines, which is new or kept. Its line breaks are `\n`. */
export interface Part {
  text: string
  isNew: boolean
}

export type Shape =
  /** Characters that go. */
  | { kind: 'struck'; from: number; to: number }
  /** The whole lines from `from` to `to`, which a hunk replaces, or in which a change has turned stale. */
  | { kind: 'old' | 'stale'; from: number; to: number }
  /** New text in a line, or new lines above or below the line that holds `from`. */
  | { kind: 'words' | 'above' | 'below'; from: number; to: number; parts: Part[] }

export type TextDrawing = Owner &
  Shape & {
    current?: boolean
    /** The name on the AI's cursor, if that is at the end of this. */
    caret?: string
  }

const BREAK = /\r?\n/g

/** The edits must be in the order of the text. */
export function drawEdits(edits: readonly TextEdit[], lines: Lines): TextDrawing[] {
  const hunks: TextEdit[][] = []
  for (const edit of edits) {
    const last = hunks.at(-1)?.at(-1)
    const continues = last?.change === edit.change && edit.from <= lines.lineAt(last.to).to
    if (continues) hunks.at(-1)!.push(edit)
    else hunks.push([edit])
  }
  return hunks.flatMap((hunk) => {
    const { suggestion, change } = hunk[0]
    return drawHunk(hunk, lines).map((shape) => ({ ...shape, suggestion, change }))
  })
}

function drawHunk(hunk: readonly TextEdit[], lines: Lines): Shape[] {
  const struck = hunk.flatMap(({ from, to }): Shape[] => (from < to ? [{ kind: 'struck', from, to }] : []))
  const [first, last] = [lines.lineAt(hunk[0].from), lines.lineAt(hunk.at(-1)!.to)]
  if (first.from === last.from && !hunk.some(({ inserted }) => inserted.includes('\n'))) {
    const words = hunk.filter(({ inserted }) => inserted)
    return [...struck, ...words.map(({ to, inserted }): Shape => ({ kind: 'words', from: to, to, parts: newParts(inserted) }))]
  }
  return [...struck, ...((hunk.length === 1 && wholeLines(hunk[0], lines)) || rewrittenLines(hunk, lines))]
}

const newParts = (text: string): Part[] => [{ text: text.replace(BREAK, '\n'), isNew: true }]

/** For an edit that only takes out and puts in whole lines, each with the line break after it or each with the one before. */
function wholeLines({ from, to, inserted }: TextEdit, lines: Lines): Shape[] | null {
  const [first, last] = [lines.lineAt(from), lines.lineAt(to)]
  const shapes = (old: Shape, kind: 'above' | 'below', text: string): Shape[] => [
    ...(from < to ? [old] : []),
    ...(inserted ? [{ kind, from: to, to, parts: newParts(text) }] : []),
  ]
  if (from === first.from && to === last.from && /^$|\n$/.test(inserted.slice(-1))) {
    return shapes({ kind: 'old', from, to: Math.max(from, to - 1) }, 'above', inserted.replace(/\r?\n$/, ''))
  }
  if (from === first.to && to === last.to && /^$|^\r?\n/.test(inserted)) {
    const start = from + (lines.slice(from, Math.min(to, from + 2)) === '\r\n' ? 2 : 1)
    return shapes({ kind: 'old', from: start, to }, 'below', inserted.replace(/^\r?\n/, ''))
  }
  return null
}

function rewrittenLines(hunk: readonly TextEdit[], lines: Lines): Shape[] {
  const [from, to] = [lines.lineAt(hunk[0].from).from, lines.lineAt(hunk.at(-1)!.to).to]
  const kept = (start: number, end: number): Part => ({ text: lines.slice(start, end).replace(BREAK, '\n'), isNew: false })
  const parts = hunk.flatMap((edit, index) => [kept(hunk[index - 1]?.to ?? from, edit.from), ...newParts(edit.inserted)])
  parts.push(kept(hunk.at(-1)!.to, to))
  const below: Shape = { kind: 'below', from: to, to, parts: parts.filter(({ text }) => text) }
  return from < to ? [{ kind: 'old', from, to }, below] : [below]
}
