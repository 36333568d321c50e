import * as Y from 'yjs'
import { codeOrNull } from '../../api/retry.ts'
import type { Assistant } from '../../review/assistant.ts'
import type { EditorLink, ForkFields } from '../../review/editor.ts'
import { itemOfBlock } from '../shared/items.ts'
import { Overlay } from '../shared/overlay.ts'
import type { TreeDrawing } from './drawings.ts'
import type { TreeEditor } from './editor.ts'
import type { Painter } from './painter.ts'
import { elementAt, rangeBetween, rangeOver } from './ranges.ts'

/** Shows an assistant's drafts in an editor, until the returned function is called. */
export function attachTree(assistant: Assistant, editor: TreeEditor): () => void {
  const { root, dom } = editor
  if (root.doc !== assistant.options.ydoc) throw new Error("The assistant's ydoc is not the one that this editor is bound to.")
  if (root.parent) throw new Error('yfork drafts an editor that is bound to a root of its Y.Doc.')
  const fragment = Y.findRootTypeKey(root)
  let painter: Painter | undefined

  const overlay: Overlay<TreeDrawing> = new Overlay(assistant, {
    dom,
    spots: (id) => painter?.spots(id) ?? [],
    link: () => link,
    async loadScene() {
      const { Painter, TreeScene } = await import('./on-demand.ts')
      painter ??= new Painter({ editor, strings: assistant.strings }, () => overlay.afterLocalChange())
      return (events) => new TreeScene(assistant, editor, events)
    },
    // What was to be drawn before the painter had loaded has not been drawn.
    signature: (drawings) => (painter ? JSON.stringify(drawings) : ''),
    dispatch: (frame) => painter?.draw(frame),
    visibleChanges: () => painter?.visibleChanges() ?? [],
    hasDrifted: () => true,
    isComposing: () => editor.isComposing(),
  })

  const selected = (): Range | null => {
    const selection = editor.selection()
    return selection && rangeBetween(editor, ...selection)
  }
  const link: EditorLink = {
    dom,
    fragment,
    forkFields: () => ({ ...editor.fields(), fragment, ...focusFields(editor) }),
    hasSelection: () => 'selection' in focusFields(editor),
    selectedText: () => selected()?.toString() ?? '',
    selectionBox: () => [selected()?.getBoundingClientRect()].find((box) => box?.height) ?? dom.getBoundingClientRect(),
    focus: () => editor.focus(),
    undoManager: () => editor.undoManager(),
    async undoable(accept) {
      const [code, manager] = [await codeOrNull(import('./on-demand.ts')), editor.undoManager()]
      // With no undo stack to feed, the merge simply arrives by sync.
      return code && manager ? code.acceptInTree(manager, root, accept) : void (await accept())
    },
    follow: () => overlay.follow(),
    reveal: (id) => overlay.viewport.reveal(id),
    revealBlock(id) {
      const item = itemOfBlock(id)
      const block = item && elementAt(editor, item)
      if (block) overlay.viewport.flash(block)
    },
    boxOf: (change) => overlay.viewport.boxOf(change),
    rangesOf: (comments) => comments.map(({ range }) => (range ? rangeOver(editor, range.first, range.last) : null)),
  }

  const onEdit = (_events: unknown, { local }: Y.Transaction): void => {
    if (!assistant.state.fork) return
    if (!local) overlay.afterRemoteChange([])
    overlay.afterLocalChange()
  }
  root.observeDeep(onEdit)
  const detach = assistant.editors.attach(link)
  return () => {
    root.unobserveDeep(onEdit)
    overlay.destroy()
    painter?.draw({ drawings: [], prompting: false })
    detach()
  }
}

function focusFields(editor: TreeEditor): Pick<ForkFields, 'selection' | 'cursor'> {
  const selection = editor.selection()
  if (!selection) return {}
  const [anchor, head] = selection.map(({ type, index }) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(type, index)))
  return JSON.stringify(anchor) === JSON.stringify(head) ? { cursor: head } : { selection: { anchor, head } }
}
