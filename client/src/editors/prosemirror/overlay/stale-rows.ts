// The server names only the block of a stale change. In a long list or table, that would not show where to look.
import type { Node } from 'prosemirror-model'
import type { Suggestion } from '../../../api/types.ts'

/** For each item of a list or row of a table, whether someone has edited it. */
export type EditedRows = readonly boolean[]

type Span = { from: number; to: number }

const known = new WeakMap<Suggestion, EditedRows>()

/** Empty for any other block. */
export function editedRows(suggestion: Suggestion): EditedRows {
  if (!known.has(suggestion)) {
    const before = new Set(rowsOf(suggestion.before))
    known.set(suggestion, rowsOf(suggestion.current).map((row) => !before.has(row)))
  }
  return known.get(suggestion)!
}

function rowsOf(html: string | null | undefined): string[] {
  if (!html || !/^<(ul|ol|table)/.test(html)) return []
  const block = new DOMParser().parseFromString(html, 'text/html').body.firstElementChild!
  return Array.from((block as HTMLTableElement).rows ?? block.children, ({ textContent }) => textContent!)
}

/** The edited rows of a block, or the whole block if there are none, or if the editor has other rows by now. */
export function spansOf(rows: EditedRows, block: Span, doc: Node): Span[] {
  const outer = doc.nodeAt(block.from)
  // BlockNote wraps each block in a container.
  const isWrapped = outer?.firstChild?.type.spec.tableRole === 'table'
  const parent = isWrapped ? outer.firstChild : outer
  if (parent?.childCount !== rows.length || !rows.includes(true)) return [block]
  const [spans, start] = [[] as Span[], block.from + (isWrapped ? 2 : 1)]
  parent.forEach(({ nodeSize }, offset, index) => {
    if (rows[index]) spans.push({ from: start + offset, to: start + offset + nodeSize })
  })
  return spans
}
