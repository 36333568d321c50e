import type { Assistant } from '../../review/assistant.ts'
import type { EditorLink } from '../../review/editor.ts'
import { holds } from '../../review/editors.ts'
import { type AssistantState, isBusy, isReviewable } from '../../review/state.ts'
import type { Mirror, MirrorEvents } from './mirror.ts'
import type { Owner } from './owner.ts'
import { elementSpots, type Spots } from './spots.ts'
import type { Typist } from './typist.ts'
import { Viewport } from './viewport.ts'

/** What the editor is told to draw. Each editor has its own kind of drawing, placed by Yjs ids. */
export interface Frame<Drawing> {
  drawings: readonly Drawing[]
  /** The prompt is open on this editor's selection. */
  prompting: boolean
}

/** Turns the marks of one fork into drawings. */
export interface DraftScene<Drawing> {
  readonly mirror: Mirror
  readonly typist: Typist
  paint(state: AssistantState, isHidden: (owner: Owner) => boolean): Drawing[]
  /** Scrolls to the AI's cursor, if that shows. */
  showCaret(): void
}

export type SceneMaker<Drawing> = (events: MirrorEvents) => DraftScene<Drawing>

/** How the overlay reaches its editor. */
export interface Canvas<Drawing> {
  readonly dom: HTMLElement
  /** Where the changes are. The default is the elements in `dom` that have `data-suggestion` and `data-change`. */
  readonly spots?: Spots
  link(): EditorLink
  /** Most visits show no draft, so the code of a scene may be loaded with the first. */
  loadScene(): Promise<SceneMaker<Drawing>>
  /** Equal for two lists that the editor would draw alike. */
  signature(drawings: readonly Drawing[]): string
  dispatch(frame: Frame<Drawing>): void
  /** The ids of the changes of which a person can see every part, once these are drawn. The others get cards. */
  visibleChanges(drawings: readonly Drawing[]): string[]
  /** Whether local edits have moved any decoration off its place. */
  hasDrifted?(): boolean
  /** Redrawing the text under an input method would end the composition. */
  isComposing?(): boolean
}

/** Keeps an editor's decorations in step with the assistant's draft, at most once a frame. */
export class Overlay<Drawing extends Owner> {
  readonly viewport: Viewport
  readonly #assistant: Assistant
  readonly #canvas: Canvas<Drawing>
  readonly #spots: Spots
  readonly #subscriptions: (() => void)[]
  #makeScene: SceneMaker<Drawing> | undefined
  #scene: DraftScene<Drawing> | null = null
  /** The scene that stays on show while its replacement loads. */
  #retired: DraftScene<Drawing> | null = null
  /** The signature of what the editor has drawn, or null if that has to be drawn again. */
  #signature: string | null = ''
  /** A local edit has moved the decorations since the last frame. */
  #mapped = false
  #cancelFrame: (() => void) | null = null
  /** Whether the draft was loaded when the assistant was last told what shows, or null if it has to be told again. */
  #reported: boolean | null = null
  /** Suggestions and changes whose text may be in the shared document already, and would show twice. */
  readonly #merged = new Set<string>()
  #accepting: readonly string[] = []
  #isDestroyed = false

  constructor(assistant: Assistant, canvas: Canvas<Drawing>) {
    const { dom, spots = elementSpots(dom) } = canvas
    this.#assistant = assistant
    this.#canvas = canvas
    this.#spots = spots
    this.viewport = new Viewport(assistant, dom, spots)
    const resizes = globalThis.ResizeObserver && new ResizeObserver(this.#reportAgain)
    resizes?.observe(dom)
    dom.addEventListener('click', this.#reportAgain, true)
    this.#subscriptions = [
      assistant.subscribe(() => {
        this.#trackAccepts()
        // The draft downloads while the browser draws the panel, and not a frame later.
        if (assistant.state.fork && !this.#scene?.mirror.fork) queueMicrotask(() => this.#isDestroyed || this.#currentScene())
        this.schedule()
      }),
      () => resizes?.disconnect(),
      () => dom.removeEventListener('click', this.#reportAgain, true),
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
    if (this.#cancelFrame || this.#isDestroyed) return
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
    this.#isDestroyed = true
    this.#cancelFrame?.()
    for (const unsubscribe of this.#subscriptions) unsubscribe()
    this.#scene?.mirror.destroy()
  }

  /** A change whose accept failed is still listed, and comes back. */
  #trackAccepts(): void {
    const { accepting, changes } = this.#assistant.state
    if (accepting === this.#accepting) return
    const waiting = new Set(accepting)
    const listed = new Set(changes.flatMap(({ id, suggestion }) => [id, suggestion.id]))
    for (const id of this.#accepting.filter((id) => !waiting.has(id))) {
      if (listed.has(id)) this.#merged.delete(id)
      else this.#merged.add(id)
    }
    this.#accepting = accepting
  }

  /** Whether the draft on show, or else the open prompt, is this editor's. */
  get #isOwn(): boolean {
    const { state, editors } = this.#assistant
    const link = this.#canvas.link()
    return state.fork ? holds(link, state.fork) : state.status !== 'closed' && editors.target === link
  }

  #draw(): void {
    const { state } = this.#assistant
    const scene = this.#currentScene()
    const drawings = scene?.mirror.fork ? scene.paint(state, this.#isMerged) : []
    const frame = { drawings, prompting: this.#isOwn && state.status === 'user-input' }
    const loaded = scene?.mirror.loaded ?? false
    const next = this.#canvas.signature(drawings) + (frame.prompting ? '!' : '')
    if (this.#mapped && this.#canvas.hasDrifted?.()) this.#signature = null
    this.#mapped = false
    if (next !== this.#signature && this.#canvas.isComposing?.()) return this.schedule()
    if (next !== this.#signature) {
      this.#signature = next
      this.#canvas.dispatch(frame)
      this.#reported = null
    }
    if (this.#reported !== loaded) this.#report(loaded, drawings)
    const finished = loaded && drawings.length > 0 && isReviewable(state) && (isBusy(state) || !scene!.typist.isTyping)
    this.viewport.update(() => scene?.showCaret(), finished)
    if (scene?.typist.isTyping) this.schedule()
  }

  #report(loaded: boolean, drawings: readonly Drawing[]): void {
    this.#reported = loaded
    const spots = drawings.length > 0 ? this.#spots() : []
    this.#assistant.editors.report(this.#canvas.link(), {
      order: [...new Set(spots.map(({ suggestion }) => suggestion))],
      drawn: loaded ? this.#canvas.visibleChanges(drawings) : null,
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

  /** The scene for this editor's draft. It is made when the prompt opens, so that its code has loaded in time. */
  #currentScene(): DraftScene<Drawing> | null {
    const isOwn = this.#isOwn
    const { fork } = this.#assistant.state
    const shown = this.#scene?.mirror.fork
    if (!isOwn || (shown && shown !== fork?.id)) {
      this.#scene?.mirror.destroy()
      this.#scene = this.#retired = null
      this.#merged.clear()
    }
    if (!isOwn || !this.#makeScene) return isOwn ? this.#loadScene() : null
    this.#scene ??= this.#makeScene({ change: this.schedule, retired: () => this.#retire() })
    if (fork && !this.#scene.mirror.fork) this.#scene.mirror.connect(fork.id)
    if (this.#scene.mirror.loaded || this.#retired?.mirror.fork !== fork?.id) this.#retired = null
    return this.#retired ?? this.#scene
  }

  /** If the code cannot be loaded, the panel shows the changes as cards. */
  #loadScene(): null {
    this.#canvas.loadScene().then(
      (makeScene) => {
        this.#makeScene = makeScene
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
