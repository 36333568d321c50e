import type { EditorView } from 'prosemirror-view'
import type { Assistant } from '../../../review/assistant.ts'
import type { EditorLink } from '../../../review/editor.ts'
import { holds } from '../../../review/editors.ts'
import { isBusy, isNamedBy, isReviewable } from '../../../review/state.ts'
import { Viewport } from '../../shared/viewport.ts'
import { type Drawing, signature, visibleChanges } from './decorations.ts'
import type { Owner } from './edits.ts'
import type { Scene } from './scene.ts'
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
  link(): EditorLink
  renderBlock?: RenderBlock
}

/** Keeps an editor's decorations in step with the assistant's draft, at most once a frame. */
export class Overlay {
  readonly viewport: Viewport
  readonly #assistant: Assistant
  readonly #canvas: Canvas
  readonly #subscriptions: (() => void)[]
  readonly #view: EditorView
  #Scene: typeof Scene | undefined
  #scene: Scene | null = null
  /** The scene that stays on show while its replacement loads. */
  #retired: Scene | null = null
  /** Of what the editor has drawn, or null if that has to be drawn again. */
  #signature: string | null = ''
  /** A local edit has moved the decorations since the last frame. */
  #mapped = false
  #cancelFrame: (() => void) | null = null
  /** Whether the draft was loaded when the assistant was last told what shows, or null if it has to be told again. */
  #reported: boolean | null = null
  /** Suggestions and changes whose text may be in the shared document already, and would show twice. */
  readonly #merged = new Set<string>()
  #accepting: readonly string[] = []

  constructor(assistant: Assistant, view: EditorView, canvas: Canvas) {
    this.#assistant = assistant
    this.#view = view
    this.#canvas = canvas
    this.viewport = new Viewport(assistant, view.dom)
    const resizes = globalThis.ResizeObserver && new ResizeObserver(this.#reportAgain)
    resizes?.observe(view.dom)
    view.dom.addEventListener('click', this.#reportAgain, true)
    this.#subscriptions = [
      assistant.subscribe(() => {
        this.#trackAccepts()
        this.schedule()
      }),
      () => resizes?.disconnect(),
      () => view.dom.removeEventListener('click', this.#reportAgain, true),
      () => this.viewport.destroy(),
    ]
    this.schedule()
  }

  /** What is left of `drawings` now that the shared document has changed from outside, perhaps by an accept. */
  afterRemoteChange(drawings: readonly Drawing[]): readonly Drawing[] {
    // The text that a change is about may have just arrived.
    const { changes, drawn } = this.#assistant.state
    if (changes.length !== drawn?.size) this.#reportAgain()
    if (this.#accepting.length === 0) return drawings
    for (const id of this.#accepting) this.#merged.add(id)
    this.#signature = null
    this.schedule()
    return drawings.filter((drawing) => !this.#isMerged(drawing))
  }

  afterLocalChange(): void {
    this.#mapped = true
    this.schedule()
  }

  follow(): void {
    this.viewport.follow()
    this.schedule()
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

  /** A change whose accept failed is still listed, and comes back. */
  #trackAccepts(): void {
    const { accepting, changes } = this.#assistant.state
    for (const id of this.#accepting.filter((id) => !accepting.includes(id))) {
      if (changes.some((change) => isNamedBy(change, id))) this.#merged.delete(id)
      else this.#merged.add(id)
    }
    this.#accepting = accepting
  }

  #draw(): void {
    const { state, editors } = this.#assistant
    const link = this.#canvas.link()
    const isOwn = state.fork ? holds(link, state.fork) : state.status !== 'closed' && editors.target === link
    const scene = this.#sceneFor(isOwn)
    const drawings = scene?.mirror.fork ? scene.paint(state, this.#view.state.doc, this.#isMerged) : []
    const frame = { drawings, prompting: isOwn && state.status === 'user-input' }
    const loaded = scene?.mirror.loaded ?? false
    const next = signature(drawings) + (frame.prompting ? '!' : '')
    if (this.#mapped && this.#canvas.hasDrifted()) this.#signature = null
    this.#mapped = false
    // Redrawing the text under an input method would end the composition.
    if (next !== this.#signature && this.#view.composing) return this.schedule()
    if (next !== this.#signature) {
      this.#signature = next
      this.#canvas.dispatch(frame)
      this.#reported = null
    }
    if (this.#reported !== loaded) this.#report(loaded, drawings)
    const finished = loaded && drawings.length > 0 && isReviewable(state) && (isBusy(state) || !scene!.isTyping)
    this.viewport.update(scene?.caret, finished)
    if (scene?.isTyping) this.schedule()
  }

  #report(loaded: boolean, drawings: readonly Drawing[]): void {
    this.#reported = loaded
    const elements = drawings.length > 0 ? this.viewport.elements() : []
    this.#assistant.editors.report(this.#canvas.link(), {
      order: [...new Set(elements.map(({ dataset }) => dataset.suggestion!))],
      drawn: loaded ? visibleChanges(drawings, elements) : null,
    })
  }

  /** Opening a toggle or a tab shows changes with no transaction. */
  readonly #reportAgain = (): void => {
    if (!this.#scene) return
    this.#reported = null
    this.schedule()
  }

  readonly #isMerged = ({ suggestion, change }: Owner): boolean =>
    this.#merged.has(suggestion) || this.#merged.has(change)

  /** The scene for this editor's draft. It is made when the prompt opens, since copying a document takes a moment. */
  #sceneFor(isOwn: boolean): Scene | null {
    const { fork } = this.#assistant.state
    const shown = this.#scene?.mirror.fork
    if (!isOwn || (shown && shown !== fork?.id)) {
      this.#scene?.mirror.destroy()
      this.#scene = this.#retired = null
      this.#merged.clear()
    }
    if (!isOwn || !this.#Scene) return isOwn ? this.#loadScene() : null
    const events = { change: this.schedule, retired: () => this.#retire() }
    this.#scene ??= new this.#Scene(this.#assistant, this.#view.state.doc, events, this.#canvas.renderBlock)
    if (fork && !this.#scene.mirror.fork) this.#scene.mirror.connect(fork.id)
    if (this.#scene.mirror.loaded || this.#retired?.mirror.fork !== fork?.id) this.#retired = null
    return this.#retired ?? this.#scene
  }

  /** If the code cannot be loaded, the panel shows the changes as cards. */
  #loadScene(): null {
    import('../on-demand.ts').then(
      (module) => {
        this.#Scene = module.Scene
        this.schedule()
      },
      () => {},
    )
    return null
  }

  #retire(): void {
    this.#scene?.mirror.destroy()
    this.#retired = this.#scene
    this.#scene = null
    this.schedule()
  }
}
