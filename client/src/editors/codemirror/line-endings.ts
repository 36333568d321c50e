// CodeMirror counts a line break as one position, so by default a text with `\r\n` drifts from its Y.Text, and later
// keys land in the wrong place for everyone. Here the `\r` is a character of its line, which is hidden and kept with
// its `\n`.
import {
  ChangeSet,
  type ChangeSpec,
  EditorSelection,
  EditorState,
  type Extension,
  type Text,
  Transaction,
  type TransactionSpec,
} from '@codemirror/state'
import { Decoration, type DecorationSet, EditorView } from '@codemirror/view'

const isInBreak = (doc: Text, at: number): boolean => at > 0 && doc.sliceString(at - 1, at + 1) === '\r\n'

/** A decoration over the `\r` of each line in view, and over `more` characters after it. */
function carriageReturns(view: EditorView, more: number): DecorationSet {
  const { doc } = view.state
  const ranges = []
  for (let at = view.viewport.from; at <= view.viewport.to; at++) {
    at = doc.lineAt(at).to
    if (isInBreak(doc, at)) ranges.push(Decoration.replace({}).range(at - 1, at + more))
  }
  return Decoration.set(ranges)
}

/** Gives the line breaks in and around what the user has changed the ending that the text has there. */
function mendBreaks({ changes, startState, newDoc }: Transaction): ChangeSpec[] {
  const mends = new Map<number, ChangeSpec>()
  changes.iterChangedRanges((oldFrom, _oldTo, from, to) => {
    const line = startState.doc.lineAt(oldFrom)
    const ending = isInBreak(startState.doc, line.to < startState.doc.length ? line.to : line.from - 1) ? '\r\n' : '\n'
    const start = Math.max(0, from - (isInBreak(newDoc, from - 1) ? 0 : 1))
    const end = isInBreak(newDoc, to + 1) ? to + 2 : to + 1
    for (const { 0: found, index } of newDoc.sliceString(start, end).matchAll(/\r\n?|\n/g)) {
      const at = start + index
      const isTouched = at < to && at + found.length > from
      // An edit at either side of a `\r\n` may have left one half of it.
      const insert = found === '\r' && (!isTouched || ending === '\r\n') ? '' : ending
      if (found !== ending && (isTouched || (ending === '\r\n' && found.length === 1)))
        mends.set(at, { from: at, to: at + found.length, insert })
    }
  })
  return [...mends.values()]
}

/**
 * Moving a line inserts `\ntext\r` inside a `\r\n`. One place to the left that gives the same text, and a later undo
 * then takes back whole line breaks.
 */
function outsideBreaks(transaction: Transaction): Transaction {
  const { startState, newSelection: selection, effects, scrollIntoView } = transaction
  const changes: ChangeSpec[] = []
  let isShifted = false
  transaction.changes.iterChanges((from, to, _from, _to, inserted) => {
    const insert = inserted.toString()
    const shifts = isInBreak(startState.doc, from) && isInBreak(startState.doc, to) && /^$|^\n[^]*\r$/.test(insert)
    changes.push(shifts ? { from: from - 1, to: to - 1, insert: `\r${insert}`.slice(0, -1) } : { from, to, insert })
    isShifted ||= shifts
  })
  const userEvent = transaction.annotation(Transaction.userEvent)
  return isShifted ? startState.update({ changes, selection, effects, scrollIntoView, userEvent, filter: false }) : transaction
}

function keepBreaksWhole(original: Transaction): Transaction | readonly TransactionSpec[] {
  // What the binding brings from the Y.Text is no user event, and must stay as it is.
  if (!original.annotation(Transaction.userEvent)) return original
  const transaction = outsideBreaks(original)
  const changes = mendBreaks(transaction)
  const mended = ChangeSet.of(changes, transaction.newDoc.length, '\n')
  const doc = changes.length > 0 ? mended.apply(transaction.newDoc) : transaction.newDoc
  const outside = (at: number): number => (isInBreak(doc, at) ? at - 1 : at)
  const { ranges, mainIndex } = transaction.newSelection.map(mended)
  if (changes.length === 0 && ranges.every(({ from, to }) => outside(from) === from && outside(to) === to)) return transaction
  const selection = EditorSelection.create(
    ranges.map(({ anchor, head }) => EditorSelection.range(outside(anchor), outside(head))),
    mainIndex,
  )
  return [transaction, { changes, selection, sequential: true }]
}

/** Keeps CodeMirror in step with a Y.Text whose lines end in `\r\n`, and gives new lines the text's own ending. */
export const lineEndings: Extension = [
  EditorState.lineSeparator.of('\n'),
  EditorState.transactionFilter.of(keepBreaksWhole),
  EditorView.decorations.of((view) => carriageReturns(view, 0)),
  EditorView.atomicRanges.of((view) => carriageReturns(view, 1)),
]
