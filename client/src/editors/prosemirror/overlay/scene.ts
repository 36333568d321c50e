import type { Node } from 'prosemirror-model'
import type { EditorView } from 'prosemirror-view'
import type { Assistant } from '../../../review/assistant.ts'
import { adoptStyles, h } from '../../../common/dom.ts'
import { type AssistantState, highlightedChange } from '../../../review/state.ts'
import { type Edit, EditReader } from './edits.ts'
import { anchorKey, type Drawing } from './decorations.ts'
import { Mirror, type MirrorEvents } from '../../shared/mirror.ts'
import type { DraftScene } from '../../shared/overlay.ts'
import type { Owner } from '../../shared/owner.ts'
import { Typist } from '../../shared/typist.ts'
import { OVERLAY_CSS } from './style.ts'
import { editedRows } from './stale-rows.ts'
import { type RenderBlock, type Renderer, Widget } from './widget.ts'

/** What one fork looks like in the editor: its edits, their widgets as far as they are typed, and the AI's cursor. */
export class Scene implements DraftScene<Drawing> {
  readonly mirror: Mirror
  readonly typist: Typist
  readonly #caret = h('span', { class: 'yfork-caret', 'aria-hidden': 'true' })
  readonly #view: EditorView
  readonly #reader: EditReader
  readonly #renderer: Renderer
  #widgets = new Map<string, Widget>()
  /** The widget that last grew. */
  #writing: Widget | null = null

  constructor(assistant: Assistant, view: EditorView, events: MirrorEvents, renderBlock?: RenderBlock) {
    this.mirror = new Mirror(assistant, events)
    this.typist = new Typist(assistant, this.mirror)
    this.#view = view
    adoptStyles(view.dom, OVERLAY_CSS)
    this.#reader = new EditReader(this.mirror.doc, assistant.options.ydoc, view.state.schema)
    this.#renderer = { strings: assistant.strings, renderBlock }
  }

  showCaret(): void {
    if (this.#caret.isConnected) this.#caret.scrollIntoView?.({ block: 'nearest' })
  }

  /** Repaints the widgets that changed, and lists what the editor has to draw. */
  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): Drawing[] {
    const edits = this.#reader.read().filter((edit) => !isHidden(edit))
    const widgets = this.#matchWidgets(edits)
    this.#type([...widgets.values()], state, this.#view.state.doc)

    const current = highlightedChange(state)
    const drawings = edits.map((edit): Drawing => {
      if (edit.kind === 'removal') return { ...edit, current: edit.change === current }
      const { key, dom, isBlock, suggestion, change } = widgets.get(edit)!
      dom!.classList.toggle('yfork-current', change === current)
      return { kind: 'widget', suggestion, change, anchor: edit.anchor, key, dom: dom!, block: isBlock }
    })
    this.#placeCaret(state)
    return [...staleBlocks(state, current), ...drawings]
  }

  /** Gives each insertion the widget that it had before. */
  #matchWidgets(edits: readonly Edit[]): Map<Edit, Widget> {
    const byKey = new Map<string, Widget>()
    const byEdit = new Map<Edit, Widget>()
    const counts = new Map<string, number>()
    for (const edit of edits) {
      if (edit.kind !== 'insertion') continue
      const place = edit.suggestion + edit.change + anchorKey(edit.anchor)
      counts.set(place, (counts.get(place) ?? 0) + 1)
      const key = `${place}#${counts.get(place)}`
      const widget = this.#widgets.get(key) ?? new Widget(edit, this.#renderer)
      widget.setContent(edit.nodes)
      byKey.set(key, widget)
      byEdit.set(edit, widget)
    }
    this.#widgets = byKey
    return byEdit
  }

  #type(widgets: readonly Widget[], state: AssistantState, doc: Node): void {
    const steps = this.typist.advance(state, widgets)
    const grown = widgets.filter((widget, index) => widget.paint(steps[index], doc) && steps[index] > 0)
    this.#writing = grown.findLast(({ suggestion }) => suggestion === this.typist.cursorIn) ?? grown.at(-1) ?? this.#writing
  }

  /** The cursor follows the text as it appears, which may lag behind what the server has sent. */
  #placeCaret({ status }: AssistantState): void {
    const host = (status === 'ai-writing' || this.typist.isTyping) && this.#writing?.dom
    const text = host && lastText(host)
    if (!text) return this.#caret.remove()
    const { name } = this.typist
    if (this.#caret.dataset.name !== name) this.#caret.dataset.name = name
    if (text.nextSibling !== this.#caret) text.after(this.#caret)
  }
}

/** A stale change is not drawn, so its block is tinted: once, however many of them it has. */
function staleBlocks({ changes }: AssistantState, current: string | null): Iterable<Drawing> {
  const blocks = new Map<string, Drawing>()
  for (const { id, status, suggestion } of changes) {
    const { item } = suggestion
    if (status === 'stale' && item && (id === current || !blocks.has(suggestion.id)))
      blocks.set(suggestion.id, { kind: 'stale', suggestion: suggestion.id, change: id, item, rows: editedRows(suggestion), current: id === current })
  }
  return blocks.values()
}

const SHOW_TEXT = 4

const lastText = (element: HTMLElement): Text | null =>
  document.createTreeWalker(element, SHOW_TEXT).lastChild() as Text | null
