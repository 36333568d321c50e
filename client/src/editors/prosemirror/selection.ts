import type { Node, ResolvedPos } from 'prosemirror-model'
import { type EditorState, TextSelection, type Transaction } from 'prosemirror-state'
import { sharedEnds } from '../../common/shared-ends.ts'

// The binding ties a selection to Yjs items. Enter, a join and a retype delete those items and write copies, so the
// selection collapses or jumps although its words are still there. This finds them again by comparing the text.

const CONTEXT_CHARS = 16

const textOf = (doc: Node, from: number, to: number): string => doc.textBetween(from, to, '', () => '')

const around = ({ parent, parentOffset }: ResolvedPos): string =>
  textOf(parent, Math.max(0, parentOffset - CONTEXT_CHARS), parentOffset) +
  '|' +
  textOf(parent, parentOffset, Math.min(parent.content.size, parentOffset + CONTEXT_CHARS))

const fingerprint = ({ doc, selection }: EditorState): string =>
  selection.empty ? around(selection.$head) : textOf(doc, selection.from, selection.to)

/**
 * Puts the selection back on its words after a remote change, or gives null if it is fine or they are gone.
 * Unless `throughEdits` is set, it does so only when the change left all the text as it was.
 */
export function keepSelection(before: EditorState, after: EditorState, throughEdits: boolean): Transaction | null {
  const { selection } = before
  if (!(selection instanceof TextSelection) || fingerprint(before) === fingerprint(after)) return null
  const diffStart = before.doc.content.findDiffStart(after.doc.content)
  const diffEnd = before.doc.content.findDiffEnd(after.doc.content)
  if (diffStart === null || !diffEnd) return null

  // The stretch that holds the change and the selection, in both documents.
  const overlap = Math.max(0, diffStart - Math.min(diffEnd.a, diffEnd.b))
  const start = Math.min(diffStart, selection.$from.start())
  const oldEnd = Math.max(diffEnd.a + overlap, selection.$to.end())
  const newEnd = oldEnd + after.doc.content.size - before.doc.content.size
  const [old, fresh] = [textOf(before.doc, start, oldEnd), textOf(after.doc, start, newEnd)]
  if (old !== fresh && (!throughEdits || selection.empty)) return null
  const offsets = [selection.from, selection.to].map((position) => textOf(before.doc, start, position).length)
  const [first, last] = mapRange(old, fresh, offsets[0], offsets[1])

  /** The position at an offset. Between two blocks, `side` picks the one before (-1) or after (1). */
  const positionAt = (offset: number, side: number): number | undefined => {
    let found: number | undefined
    after.doc.nodesBetween(start, newEnd, (node, position) => {
      if (!node.isText || found !== undefined) return found === undefined
      const from = Math.max(start, position)
      const length = position + node.nodeSize - from
      if (side < 0 ? offset <= length : offset < length) found = from + offset
      offset -= length
    })
    return found
  }
  const { nodeBefore, nodeAfter } = selection.$head
  // A caret with no text beside it, as in an empty block, has nothing to hold on to.
  if (selection.empty ? !nodeBefore?.isText && !nodeAfter?.isText : first >= last) return null
  const from = positionAt(first, selection.empty && nodeBefore?.isText ? -1 : 1)
  const to = selection.empty ? from : positionAt(last, -1)
  if (from === undefined || to === undefined) return null
  const [anchor, head] = selection.anchor > selection.head ? [to, from] : [from, to]
  return after.tr.setSelection(TextSelection.create(after.doc, anchor, head))
}

/** Where a range of `old` is in `fresh`. A range that reaches into the edited part takes in all of that. */
function mapRange(old: string, fresh: string, from: number, to: number): [number, number] {
  const [prefix, suffix] = sharedEnds(old, fresh)
  const growth = fresh.length - old.length
  if (to <= prefix) return [from, to]
  if (from >= old.length - suffix) return [from + growth, to + growth]
  // Edits on both sides may have arrived together, with the words untouched between them.
  const words = old.slice(from, to)
  const found = fresh.indexOf(words, Math.min(from, prefix))
  const last = fresh.lastIndexOf(words, Math.max(from + growth, fresh.length - suffix - words.length))
  if (found >= 0 && found === last) return [found, found + words.length]
  return [Math.min(from, prefix), Math.max(to + growth, fresh.length - suffix)]
}
