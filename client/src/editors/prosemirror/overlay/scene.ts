import type { Node } from 'prosemirror-model'
import type { Assistant } from '../../../review/assistant.ts'
import { h } from '../../../common/dom.ts'
import { type AssistantState, isBusy } from '../../../review/state.ts'
import { type Change, ChangeReader } from './edits.ts'
import { anchorKey, type Drawing } from './decorations.ts'
import { Mirror, type MirrorEvents } from '../../yjs/mirror.ts'
import { Typist } from './typist.ts'
import { type RenderBlock, Widget } from './widget.ts'

/** What one fork looks like in the editor: its changes, their widgets as far as they are typed, and the AI's cursor. */
export class Scene {
  readonly mirror: Mirror
  readonly caret = h('span', { class: 'yfork-caret', 'aria-hidden': 'true' })
  readonly #reader: ChangeReader
  readonly #renderBlock: RenderBlock | undefined
  readonly #typist = new Typist()
  #widgets = new Map<string, Widget>()
  /** The widget that last grew. */
  #writing: Widget | null = null
  /** A draft that was finished before it was opened appears at once. */
  #animate: boolean

  constructor(assistant: Assistant, doc: Node, events: MirrorEvents, renderBlock?: RenderBlock) {
    this.mirror = new Mirror(assistant, events)
    this.#reader = new ChangeReader(this.mirror.doc, assistant.options.ydoc, doc.type.schema)
    this.#renderBlock = renderBlock
    this.#animate = assistant.state.fork === null
  }

  get isTyping(): boolean {
    return this.#typist.active !== null
  }

  /** Repaints the widgets that changed, and lists what the editor has to draw. */
  paint(state: AssistantState, doc: Node, isHidden: (suggestion: string) => boolean): Drawing[] {
    const running = isBusy(state)
    const changes = this.#reader.read().filter(({ suggestion }) => !isHidden(suggestion))
    const widgets = this.#matchWidgets(changes)
    this.#animate ||= running
    this.#type([...widgets.values()], state, doc)
    this.#animate ||= this.mirror.loaded

    // Nothing is singled out while the AI writes, or when there is only one.
    const current = running || state.suggestions.length < 2 ? null : state.current
    const drawings = changes.map((change): Drawing => {
      if (change.kind === 'removal') return { ...change, current: change.suggestion === current }
      const { key, dom, isBlock, suggestion } = widgets.get(change)!
      dom!.classList.toggle('yfork-current', suggestion === current)
      return { kind: 'widget', suggestion, anchor: change.anchor, key, dom: dom!, block: isBlock }
    })
    for (const { id, status, item } of state.suggestions) {
      if (status === 'stale' && item) drawings.push({ kind: 'stale', suggestion: id, item, current: id === current })
    }
    this.#placeCaret(state)
    return drawings
  }

  /** Gives each insertion the widget that it had before. */
  #matchWidgets(changes: readonly Change[]): Map<Change, Widget> {
    const byKey = new Map<string, Widget>()
    const byChange = new Map<Change, Widget>()
    const counts = new Map<string, number>()
    for (const change of changes) {
      if (change.kind !== 'insertion') continue
      const place = change.suggestion + anchorKey(change.anchor)
      counts.set(place, (counts.get(place) ?? 0) + 1)
      const key = `${place}#${counts.get(place)}`
      const widget = this.#widgets.get(key) ?? new Widget(change.suggestion)
      widget.setContent(change.nodes)
      byKey.set(key, widget)
      byChange.set(change, widget)
    }
    this.#widgets = byKey
    return byChange
  }

  #type(widgets: readonly Widget[], state: AssistantState, doc: Node): void {
    const lengths = new Map(state.suggestions.map(({ id }) => [id, 0]))
    for (const { suggestion, length } of widgets) lengths.set(suggestion, (lengths.get(suggestion) ?? 0) + length)
    const left = new Map(this.#typist.advance(lengths, !this.#animate))
    const grown: Widget[] = []
    const unfinished = state.suggestions.find(({ status }) => status === 'writing')?.id
    for (const widget of widgets) {
      const steps = Math.min(widget.length, left.get(widget.suggestion)!)
      left.set(widget.suggestion, left.get(widget.suggestion)! - steps)
      if (widget.paint(steps, doc, this.#renderBlock) && steps > 0) grown.push(widget)
    }
    const active = this.#typist.active ?? unfinished
    this.#writing = grown.findLast(({ suggestion }) => suggestion === active) ?? grown.at(-1) ?? this.#writing
  }

  /** The cursor follows the text as it appears, which may lag behind what the server has sent. */
  #placeCaret({ status }: AssistantState): void {
    const host = (status === 'ai-writing' || this.isTyping) && this.#writing?.dom
    const text = host && lastText(host)
    if (!text) return this.caret.remove()
    if (this.caret.dataset.name !== this.mirror.writer) this.caret.dataset.name = this.mirror.writer
    if (text.nextSibling !== this.caret) text.after(this.caret)
  }
}

const SHOW_TEXT = 4

const lastText = (element: HTMLElement): Text | null =>
  document.createTreeWalker(element, SHOW_TEXT).lastChild() as Text | null
