import type { Assistant } from '../../review/assistant.ts'
import { type AssistantState, highlightedChange } from '../../review/state.ts'
import { Mirror, type MirrorEvents } from '../shared/mirror.ts'
import type { DraftScene } from '../shared/overlay.ts'
import type { Owner } from '../shared/owner.ts'
import { Typist } from '../shared/typist.ts'
import { type DraftNode, lengthOf, type TreeDrawing, typedOut } from './drawings.ts'
import type { TreeEditor } from './editor.ts'
import { TreeMarks } from './marks.ts'

/** The new content of a drawing, in the pieces that are typed out. */
function insertionsOf(drawing: TreeDrawing): { owner?: Owner; nodes: DraftNode[] }[] {
  if (drawing.kind === 'block') return [{ owner: drawing, nodes: [drawing.node] }]
  return drawing.kind === 'line' ? drawing.parts.filter(({ owner }) => owner) : []
}

/** What one fork looks like: its marks as far as they are typed, and the AI's cursor. */
export class TreeScene implements DraftScene<TreeDrawing> {
  readonly mirror: Mirror
  readonly typist: Typist
  readonly #editor: TreeEditor

  constructor(assistant: Assistant, editor: TreeEditor, events: MirrorEvents) {
    this.mirror = new Mirror(assistant, events)
    this.typist = new Typist(assistant, this.mirror)
    this.#editor = editor
  }

  showCaret(): void {
    this.#editor.dom.querySelector('.yfork-caret')?.scrollIntoView?.({ block: 'nearest' })
  }

  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): TreeDrawing[] {
    const typed = this.#type(new TreeMarks(this.mirror.doc, this.#editor, isHidden).read(), state)
    // A stale change is not drawn, so its block is tinted.
    const stale = state.changes.flatMap(({ id, status, suggestion: { id: suggestion, item } }): TreeDrawing[] =>
      status === 'stale' && item ? [{ kind: 'stale', suggestion, change: id, item }] : [],
    )
    const current = highlightedChange(state)
    return [...stale, ...typed].map((drawing) =>
      drawing.kind === 'line' ? { ...drawing, currentChange: current ?? undefined } : { ...drawing, current: drawing.change === current },
    )
  }

  /** Cuts the new content down to what has been typed out, and puts the cursor at its end. */
  #type(drawings: TreeDrawing[], state: AssistantState): TreeDrawing[] {
    const pieces = drawings.flatMap(insertionsOf).map(({ owner, nodes }) => ({ suggestion: owner!.suggestion, length: lengthOf(nodes) }))
    // The pieces are cut below in the order in which they were listed.
    const steps = this.typist.advance(state, pieces).values()
    const cut = (nodes: DraftNode[]): DraftNode[] => typedOut(nodes, steps.next().value!)
    const typed = drawings.flatMap((drawing): TreeDrawing[] => {
      if (drawing.kind === 'block') return cut([drawing.node]).map((node) => ({ ...drawing, node }))
      if (drawing.kind !== 'line') return [drawing]
      return [{ ...drawing, parts: drawing.parts.map(({ owner, nodes }) => ({ owner, nodes: owner ? cut(nodes) : nodes })) }]
    })
    const last = typed.findLast((it) => insertionsOf(it).some(({ owner, nodes }) => owner!.suggestion === this.typist.cursorIn && nodes.length > 0))
    return typed.map((it) => (it === last ? { ...it, caret: this.typist.name } : it))
  }
}
