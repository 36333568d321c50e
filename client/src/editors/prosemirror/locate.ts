// Where the things that a draft refers to are in the editor's DOM.
import type { EditorView } from 'prosemirror-view'
import type { Comment } from '../../api/types.ts'
import { changeElements } from '../shared/spots.ts'
import { sharedFragment } from './binding.ts'
import { blockPosition, Positions } from './positions.ts'

/** The element of a block, by the id that the server gives it. */
export function blockElement(view: EditorView, id: string): HTMLElement | null {
  const position = blockPosition(sharedFragment(view.state), view.state.doc, id)
  return position === undefined ? null : (view.nodeDOM(position) as HTMLElement | null)
}

export function commentRanges(view: EditorView, comments: readonly Comment[]): (Range | null)[] {
  const positions = new Positions(sharedFragment(view.state), view.state.doc)
  return comments.map(({ range: items, change }) => {
    const range = new Range()
    const drawn = change ? changeElements(view.dom, change).at(-1) : undefined
    if (drawn) return (range.selectNodeContents(drawn), range)
    const [from, to] = items ? [positions.range(items.first)?.from, positions.range(items.last)?.to] : []
    if (from === undefined || to === undefined || from > to) return null
    const [start, end] = [view.domAtPos(from, 1), view.domAtPos(to, -1)]
    range.setStart(start.node, start.offset)
    range.setEnd(end.node, end.offset)
    return range
  })
}
