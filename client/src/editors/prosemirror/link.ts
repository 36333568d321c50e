import type { EditorState } from 'prosemirror-state'
import type { EditorView } from 'prosemirror-view'
import * as Y from 'yjs'
import type { Comment } from '../../api/types.ts'
import { changeElements } from '../shared/spots.ts'
import type { Overlay } from '../shared/overlay.ts'
import type { Drawing } from './overlay/decorations.ts'
import { sharedFragment, undoManager } from './binding.ts'
import { blockPosition, Positions, relativePosition } from './positions.ts'
import { describeSchema, type Habits } from './schema.ts'
import type { EditorLink, ForkFields } from '../../review/editor.ts'

type Traits = Habits & Pick<ForkFields, 'editor'>

/** What the assistant may ask of a ProseMirror editor. */
export function editorLink(view: EditorView, overlay: Overlay<Drawing>, traits: Traits): EditorLink {
  return {
    dom: view.dom,
    fragment: Y.findRootTypeKey(sharedFragment(view.state)),
    forkFields: () => forkFields(view.state, traits),
    hasSelection: () => !view.state.selection.empty,
    selectedText: () => {
      const { content } = view.state.selection.content()
      return content.textBetween(0, content.size, '\n')
    },
    selectionBox: () => ({
      top: view.coordsAtPos(view.state.selection.from).top,
      bottom: view.coordsAtPos(view.state.selection.to, -1).bottom,
    }),
    focus: () => (view.editable ? view.focus() : view.dom.focus({ preventScroll: true })),
    undoManager: () => undoManager(view.state),
    async undoable(accept) {
      const code = await import('./on-demand.ts').catch(() => null)
      const { state } = view
      const manager = undoManager(state)
      // With no undo stack to feed, the merge simply arrives by sync.
      if (!code || !manager) return void (await accept())
      return code.acceptInHistory({ manager, fragment: sharedFragment(state), schema: state.schema }, accept)
    },
    follow: () => overlay.follow(),
    reveal: (id) => overlay.viewport.reveal(id),
    revealBlock(id) {
      const position = blockPosition(sharedFragment(view.state), view.state.doc, id)
      const element = position !== undefined && view.nodeDOM(position)
      if (element) overlay.viewport.flash(element as HTMLElement)
    },
    boxOf: (change) => overlay.viewport.boxOf(change),
    rangesOf: (comments) => rangesOf(view, comments),
  }
}

function rangesOf(view: EditorView, comments: readonly Comment[]): (Range | null)[] {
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

function forkFields(state: EditorState, traits: Traits): ForkFields {
  const fragment = sharedFragment(state)
  const fields = {
    editor: traits.editor ?? 'tiptap',
    fragment: Y.findRootTypeKey(fragment),
    schema: describeSchema(state.schema, traits),
  }
  // A selection of table cells has a range for each.
  const { ranges, empty } = state.selection
  const ends = ranges.flatMap(({ $from, $to }) => [$from.pos, $to.pos])
  const [anchor, head] = [Math.min(...ends), Math.max(...ends)].map((position) =>
    relativePosition(fragment, state.doc, position),
  )
  return empty || !anchor || !head ? { ...fields, cursor: head } : { ...fields, selection: { anchor, head } }
}
