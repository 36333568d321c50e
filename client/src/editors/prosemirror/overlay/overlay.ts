import type { Node } from 'prosemirror-model'
import type { EditorView } from 'prosemirror-view'
import type { Assistant } from '../../../review/assistant.ts'
import { capture, prefersReducedMotion } from '../../../common/dom.ts'
import { type Drawing, signature } from './decorations.ts'
import { Scene } from './scene.ts'
import type { RenderBlock } from './widget.ts'

/** What the editor is told to draw. */
export interface Frame {
  drawings: readonly Drawing[]
  prompting: boolean
}

/** How the overlay reaches its editor. */
export interface Canvas {
  dispatch(frame: Frame): void
  /** Whether local edits have moved any decoration off its place. */
  hasDrifted(): boolean
  renderBlock?: RenderBlock
}

/** Input by which the user takes the view back from the AI. */
const TAKEOVER_EVENTS = ['wheel', 'touchmove', 'pointerdown', 'keydown'] as const
const SCROLL_KEYS = /^(Page|Home|End)/

/** Keeps an editor's decorations in step with the assistant's draft, at most once a frame. */
export class Overlay {
  readonly #assistant: Assistant
  readonly #canvas: Canvas
  readonly #subscriptions: (() => void)[]
  readonly #view: EditorView
  #scene: Scene | null = null
  /** The scene that stays on show while its replacement loads. */
  #retired: Scene | null = null
  /** Of what the editor has drawn, or null if that has to be drawn again. */
  #signature: string | null = ''
  /** A local edit has moved the decorations since the last frame. */
  #mapped = false
  #cancelFrame: (() => void) | null = null
  #following = false
  /** Suggestions whose text may be in the shared document already, and would show twice. */
  readonly #merged = new Set<string>()
  #accepting: readonly string[] = []

  constructor(assistant: Assistant, view: EditorView, canvas: Canvas) {
    this.#assistant = assistant
    this.#view = view
    this.#canvas = canvas
    this.#subscriptions = [
      assistant.subscribe(() => {
        this.#trackAccepts()
        this.schedule()
      }),
      ...TAKEOVER_EVENTS.map((type) => capture(type, this.#takeOver)),
    ]
    this.schedule()
  }

  /** What is left of `drawings` now that the shared document has changed from outside, perhaps by an accept. */
  afterRemoteChange(drawings: readonly Drawing[]): readonly Drawing[] {
    if (this.#accepting.length === 0) return drawings
    for (const id of this.#accepting) this.#merged.add(id)
    this.#signature = null
    this.schedule()
    return drawings.filter(({ suggestion }) => !this.#merged.has(suggestion))
  }

  afterLocalChange(): void {
    this.#mapped = true
    this.schedule()
  }

  follow(): void {
    this.#following = true
  }

  reveal(suggestion: string): void {
    const element = this.#marked().find(({ dataset }) => dataset.suggestion === suggestion)
    element?.scrollIntoView?.({ block: 'nearest', behavior: prefersReducedMotion() ? 'auto' : 'smooth' })
  }

  readonly schedule = (): void => {
    if (this.#cancelFrame) return
    // Without animation frames, as in a test DOM, a timer does.
    const [request, cancel] =
      typeof requestAnimationFrame === 'function'
        ? [requestAnimationFrame, cancelAnimationFrame]
        : [setTimeout, clearTimeout]
    const handle = (request as typeof requestAnimationFrame)(() => {
      this.#cancelFrame = null
      this.#draw()
    })
    this.#cancelFrame = () => cancel(handle)
  }

  destroy(): void {
    this.#cancelFrame?.()
    this.#cancelFrame = () => {}
    for (const unsubscribe of this.#subscriptions) unsubscribe()
    this.#scene?.mirror.destroy()
  }

  #marked(): HTMLElement[] {
    return [...this.#view.dom.querySelectorAll<HTMLElement>('[data-suggestion]')]
  }

  /** A suggestion whose accept failed is still listed, and comes back. */
  #trackAccepts(): void {
    const { accepting, suggestions } = this.#assistant.state
    for (const id of this.#accepting.filter((id) => !accepting.includes(id))) {
      if (suggestions.some((suggestion) => suggestion.id === id)) this.#merged.delete(id)
      else this.#merged.add(id)
    }
    this.#accepting = accepting
  }

  readonly #takeOver = (event: Event): void => {
    const inPanel = (event.target as Element).closest?.('.yfork-panel, input, textarea')
    const scrolls =
      event.type === 'wheel' || event.type === 'touchmove' || SCROLL_KEYS.test((event as KeyboardEvent).key ?? '')
    if (scrolls || !inPanel) this.#following = false
  }

  #draw(): void {
    const { state } = this.#assistant
    const scene = this.#sceneFor(this.#view.state.doc)
    const drawings = scene?.mirror.fork ? scene.paint(state, this.#view.state.doc, (id) => this.#merged.has(id)) : []
    const frame = { drawings, prompting: state.status === 'user-input' }
    const next = signature(drawings) + (frame.prompting ? '!' : '')
    if (this.#mapped && this.#canvas.hasDrifted()) this.#signature = null
    this.#mapped = false
    // Redrawing the text under an input method would end the composition.
    const waiting = next !== this.#signature && this.#view.composing
    if (next !== this.#signature && !waiting) {
      this.#signature = next
      this.#canvas.dispatch(frame)
      this.#assistant.arrange([...new Set(this.#marked().map(({ dataset }) => dataset.suggestion!))])
    }
    if (this.#following && scene?.caret.isConnected) scene.caret.scrollIntoView?.({ block: 'nearest' })
    if (waiting || scene?.isTyping) this.schedule()
  }

  /** The scene for the draft on show. It is made when the prompt opens, since copying a document takes a moment. */
  #sceneFor(doc: Node): Scene | null {
    const { status, fork } = this.#assistant.state
    const shown = this.#scene?.mirror.fork
    if (status === 'closed' || (shown && shown !== fork?.id)) {
      this.#scene?.mirror.destroy()
      this.#scene = this.#retired = null
      this.#merged.clear()
    }
    if (status === 'closed') return null
    this.#scene ??= new Scene(
      this.#assistant,
      doc,
      { change: this.schedule, retired: () => this.#retire() },
      this.#canvas.renderBlock,
    )
    if (fork && !this.#scene.mirror.fork) this.#scene.mirror.connect(fork.id)
    if (this.#scene.mirror.loaded || this.#retired?.mirror.fork !== fork?.id) this.#retired = null
    return this.#retired ?? this.#scene
  }

  #retire(): void {
    this.#scene?.mirror.destroy()
    this.#retired = this.#scene
    this.#scene = null
    this.schedule()
  }
}
