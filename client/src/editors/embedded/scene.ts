import type { Assistant } from '../../review/assistant.ts'
import { type AssistantState, highlightedChange, isBusy } from '../../review/state.ts'
import { Mirror, type MirrorEvents } from '../shared/mirror.ts'
import type { DraftScene } from '../shared/overlay.ts'
import type { Owner } from '../shared/owner.ts'
import { Typist } from '../shared/typist.ts'
import { type DraftNode, lengthOf, type TreeDrawing, typedOut } from './drawings.ts'
import type { TreeEditor } from './editor.ts'
import { MarkReader } from './marks.ts'

/** The new content of a drawing, in the pieces that are typed out. */
function insertionsOf(drawing: TreeDrawing): { owner?: Owner; nodes: DraftNode[] }[] {
  if (drawing.kind === 'block') return [{ owner: drawing, nodes: [drawing.node] }]
  return drawing.kind === 'line' ? drawing.parts.filter(({ owner }) => owner) : []
}

/** What one fork looks like: its marks as far as they are typed, and the AI's cursor. */
export class TreeScene implements DraftScene<TreeDrawing> {
  readonly mirror: Mirror
  readonly #assistant: Assistant
  readonly #editor: TreeEditor
  readonly #typist = new Typist()
  /** A draft that was finished before it was opened appears at once. */
  #animate: boolean

  constructor(assistant: Assistant, editor: TreeEditor, events: MirrorEvents) {
    this.mirror = new Mirror(assistant, events)
    this.#assistant = assistant
    this.#editor = editor
    this.#animate = assistant.state.fork === null
  }

  get isTyping(): boolean {
    return this.#typist.active !== null
  }

  showCaret(): void {
    this.#editor.dom.querySelector('.yfork-caret')?.scrollIntoView?.({ block: 'nearest' })
  }

  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): TreeDrawing[] {
    this.#animate ||= isBusy(state)
    const typed = this.#type(new MarkReader(this.mirror.doc, this.#editor, isHidden).read(), state)
    this.#animate ||= this.mirror.loaded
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
  #type(drawings: TreeDrawing[], { suggestions, status }: AssistantState): TreeDrawing[] {
    const lengths = new Map(suggestions.map(({ id }) => [id, 0]))
    for (const { owner, nodes } of drawings.flatMap(insertionsOf))
      lengths.set(owner!.suggestion, (lengths.get(owner!.suggestion) ?? 0) + lengthOf(nodes))
    const left = new Map(this.#typist.advance(lengths, !this.#animate))
    const cut = ({ suggestion }: Owner, nodes: DraftNode[]): DraftNode[] => {
      const steps = left.get(suggestion)!
      left.set(suggestion, steps - lengthOf(nodes))
      return typedOut(nodes, steps)
    }
    const typed = drawings.flatMap((drawing): TreeDrawing[] => {
      if (drawing.kind === 'block') return cut(drawing, [drawing.node]).map((node) => ({ ...drawing, node }))
      if (drawing.kind !== 'line') return [drawing]
      return [{ ...drawing, parts: drawing.parts.map(({ owner, nodes }) => ({ owner, nodes: owner ? cut(owner, nodes) : nodes })) }]
    })
    const writing = this.#typist.active ?? (status === 'ai-writing' ? suggestions.find((it) => it.status === 'writing')?.id : null)
    const last = typed.findLast((it) => insertionsOf(it).some(({ owner, nodes }) => owner!.suggestion === writing && nodes.length > 0))
    return typed.map((it) => (it === last ? { ...it, caret: this.#assistant.strings.writer(this.mirror.writer) } : it))
  }
}
