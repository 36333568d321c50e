import type { EditorState } from 'prosemirror-state'
import type { EditorView } from 'prosemirror-view'
import * as Y from 'yjs'
import { codeOrNull } from '../../api/retry.ts'
import type { Overlay } from '../shared/overlay.ts'
import type { Drawing } from './overlay/decorations.ts'
import { sharedFragment, undoManager } from './binding.ts'
import { draftCode, loadDraftCode } from './draft-code.ts'
import { relativePosition } from './relative-position.ts'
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
      const code = await codeOrNull(loadDraftCode())
      const { state } = view
      const manager = undoManager(state)
      // With no undo stack to feed, the merge simply arrives by sync.
      if (!code || !manager) return void (await accept())
      return code.acceptInHistory({ manager, fragment: sharedFragment(state), schema: state.schema }, accept)
    },
    follow: () => overlay.follow(),
    reveal: (id) => overlay.viewport.reveal(id),
    revealBlock(id) {
      const element = draftCode?.blockElement(view, id)
      if (element) overlay.viewport.flash(element)
    },
    boxOf: (change) => overlay.viewport.boxOf(change),
    rangesOf: (comments) => draftCode?.commentRanges(view, comments) ?? comments.map(() => null),
  }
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
