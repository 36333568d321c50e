import { type Capabilities, isShared } from '../api/types.ts'
import { adoptStyles, capture, h, icon } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import type { Request } from '../review/request.ts'
import { type AssistantState, isBusy, isReviewable } from '../review/state.ts'
import { attempt, button, setText } from './button.ts'
import { Cards } from './cards.ts'
import type { DraftControls } from './draft-controls.ts'
import { ICONS } from './icons.ts'
import { Notices } from './notices.ts'
import { offerFor, takesFollowUps } from './offer.ts'
import { place } from './placement.ts'
import { Prompt } from './prompt.ts'
import { ReviewBar } from './review-bar.ts'
import { consume, Shortcuts } from './shortcuts.ts'
import { PANEL_CSS } from './style.ts'
import type { Team } from './team/index.ts'
import type { Composition, TeamOptions } from './team/options.ts'
import { activity, announcement, note } from './wording.ts'

export interface PanelOptions extends TeamOptions {
  /** Where to put it. The default is the document's body. */
  container?: HTMLElement
  /** False for a user who may use no model, and so only reviews other people's drafts. */
  canAsk?: boolean
  /** What to say when the server has no model. */
  noModelHint?: Node | string
}

/** The prompt, which opens under the selection, and the review bar, which docks at the foot of the editor. */
export class Panel {
  readonly element: HTMLElement
  readonly #assistant: Assistant
  readonly #prompt: Prompt
  readonly #review: ReviewBar
  readonly #notices: Notices
  readonly #cards: Cards
  #controls: DraftControls | undefined
  #isLoadingControls = false
  readonly #options: PanelOptions
  readonly #title = h('span', { class: 'yfork-title' })
  readonly #audience = h('span', { class: 'yfork-private' })
  readonly #teamSlots = { actions: h('span'), body: h('div') }
  #team: Promise<Team | null> | null = null
  #isDestroyed = false
  /** Whether the last single click, or the first of a double click, was on the panel. */
  #wasPressed = false
  readonly #head: HTMLElement
  readonly #meter = h('progress')
  readonly #note = h('p', { class: 'yfork-note' })
  readonly #activity = h('span', { class: 'yfork-activity' })
  readonly #progress: HTMLElement
  readonly #hint: HTMLElement
  readonly #live = h('div', { class: 'yfork-live', role: 'status' })
  readonly #subscriptions: (() => void)[]
  #capabilities: Capabilities | null = null
  #shown: AssistantState | null = null
  /** What became of the selection on which the prompt was opened. */
  #selection: 'none' | 'held' | 'gone' = 'none'

  constructor(assistant: Assistant, options: PanelOptions) {
    const { container = document.body, canAccept = true, noModelHint } = options
    const { strings } = assistant
    this.#assistant = assistant
    this.#prompt = new Prompt(strings, (request) => this.#send(request))
    this.#review = new ReviewBar(assistant, canAccept, this.#render)
    this.#notices = new Notices(strings)
    this.#cards = new Cards(assistant, this.#render)
    this.#options = options
    this.#head = h(
      'div',
      { class: 'yfork-head' },
      this.#title,
      this.#audience,
      this.#teamSlots.actions,
      button(strings.hide, assistant.hide, { icon: ICONS.minimise, compact: true }),
    )
    this.#progress = h(
      'div',
      { class: 'yfork-row yfork-progress' },
      icon(ICONS.sparkle),
      this.#activity,
      this.#meter,
      button(strings.stop, assistant.stop, { icon: ICONS.stop, tooltip: strings.withShortcut(strings.stop, 'Esc') }),
    )
    this.#hint = h('div', { class: 'yfork-hint' }, noModelHint ?? strings.noModel)
    this.element = h(
      'section',
      { class: 'yfork-panel', 'aria-label': strings.panel, tabindex: '-1', hidden: true },
      this.#head,
      this.#note,
      this.#notices.element,
      this.#cards.element,
      this.#teamSlots.body,
      this.#progress,
      this.#prompt.row,
      this.#prompt.menu,
      this.#hint,
      this.#review.element,
    )
    container.append(this.element, this.#live)
    adoptStyles(this.element, PANEL_CSS)

    const amend = (): void => this.#controls?.amend()
    const { element: panel } = this
    const controls = { panel, input: this.#prompt.input, review: this.#review, open: this.#onOpenKey, amend }
    const { ydoc } = assistant.options
    ydoc.on('update', this.#followSelection)
    this.#subscriptions = [
      assistant.subscribe(this.#render),
      capture('keydown', new Shortcuts(assistant, controls).onKey, false),
      // Only the mousedown that follows can tell whether a press is the second of a double click.
      capture('pointerdown', (event) => this.#wasPressed || this.#closePromptUnlessIn(event)),
      capture('mousedown', (event) => this.#onMouseDown(event), false),
      () => ydoc.off('update', this.#followSelection),
      capture('scroll', () => this.#place()),
      capture('resize', () => this.#place()),
    ]
    this.#loadCapabilities()
    this.#render()
  }

  /** Opens the prompt. If the user's own draft of this editor is on show and nothing is selected, it goes to that draft's bar. */
  readonly open = (): void => {
    const { state, editors, editor, open } = this.#assistant
    if (this.#options.canAsk === false) return this.focus()
    const isAboutOtherText = !this.#hasFocus() && (editors.target !== editor || editor?.hasSelection())
    if (state.status === 'closed' || (state.fork && !takesFollowUps(state)) || (state.status !== 'user-input' && isAboutOtherText)) open()
    this.focus()
  }

  /** Moves the focus to the prompt, or to the bar of the draft on show. */
  readonly focus = (): void => {
    ;(this.#prompt.row.hidden ? this.element : this.#prompt.input).focus({ preventScroll: true })
  }

  /** Opens a box for a comment on the selected text, or for the text to suggest in its place. */
  readonly compose = (kind: Composition): void => this.#withTeam((team) => team.compose(kind))

  readonly destroy = (): void => {
    this.#isDestroyed = true
    void this.#team?.then((team) => team?.destroy())
    for (const unsubscribe of this.#subscriptions) unsubscribe()
    this.#review.destroy()
    this.#cards.destroy()
    this.#controls?.destroy()
    this.element.remove()
    this.#live.remove()
  }

  /** A second press leaves the empty prompt for the draft that stepped aside, so that the keyboard reaches its bar. */
  readonly #onOpenKey = (): void => {
    const { state, close, getState } = this.#assistant
    const leavesPrompt = state.status === 'user-input' && this.#hasFocus() && this.#prompt.input.value === ''
    if (leavesPrompt) close()
    if (leavesPrompt && getState().fork) this.focus()
    else this.open()
  }

  /** Most drafts have no comments and are never shared, so that code loads on demand. A failed load is tried again. */
  #withTeam(use: (team: Team) => void): void {
    const slots = { panel: this.element, ...this.#teamSlots }
    this.#team ??= import('./team/index.ts').then(
      ({ Team }) => (this.#isDestroyed ? null : new Team(this.#assistant, this.#options, slots)),
      () => (this.#team = null),
    )
    void this.#team.then((team) => team && !this.#isDestroyed && use(team))
  }

  /** The controls of a draft load when the panel first opens. A failed load is tried again. */
  #loadControls(): void {
    if (this.#isLoadingControls) return
    this.#isLoadingControls = true
    const host = { panel: this.element, head: this.#head, notices: this.#notices.element, review: this.#review, focus: this.focus }
    import('./draft-controls.ts').then(
      ({ DraftControls }) => this.#isDestroyed || (this.#controls = new DraftControls(this.#assistant, host)),
      () => (this.#isLoadingControls = false),
    )
  }

  #loadCapabilities(): void {
    attempt(async () => {
      this.#capabilities = await this.#assistant.capabilities()
      this.#render()
    })
  }

  #send(request: Request): void {
    const { state, editor, followUp, ask } = this.#assistant
    // The request would otherwise go to the whole document unasked.
    this.#selection = this.#selection === 'held' && !editor?.hasSelection() ? 'gone' : 'none'
    if (this.#selection === 'gone') return this.#render()
    const text = this.#prompt.input.value
    this.#prompt.reset()
    // A refused request gives the user their words back.
    void (takesFollowUps(state) ? followUp(request) : ask(request)).catch(() => this.#prompt.reset(text))
  }

  #closePromptUnlessIn(event: Event): void {
    const { state, close } = this.#assistant
    if (state.status === 'user-input' && !event.composedPath().includes(this.element)) close()
  }

  /** The first click of a double click may close, move or shrink the panel. The second is not meant for what was under it. */
  #onMouseDown(event: MouseEvent): void {
    const isOnPanel = event.composedPath().includes(this.element)
    if (event.detail > 1 && this.#wasPressed && !isOnPanel) return consume(event)
    if (event.detail < 2) this.#wasPressed = isOnPanel
    this.#closePromptUnlessIn(event)
  }

  /** A teammate's edit can move the selection that the prompt stands under. Some editors draw it a moment later. */
  readonly #followSelection = (): void => {
    if (this.#shown?.status === 'user-input') setTimeout(() => this.#place())
  }

  #hasFocus(): boolean {
    return this.element.matches(':focus-within')
  }

  readonly #render = (): void => {
    if (this.#isDestroyed) return
    const { state, editor } = this.#assistant
    const previous = this.#shown
    const hadFocus = this.#hasFocus()
    const opened = state.status === 'user-input' && previous?.status !== 'user-input'
    this.#shown = state
    if (opened || state.status !== 'user-input') this.#selection = opened && editor?.hasSelection() ? 'held' : 'none'
    this.#fill(state)
    if (opened || (state.status === 'thinking' && previous?.status === 'error')) this.#prompt.reset()
    if (!this.#capabilities && (opened || (state.online && previous?.online === false))) this.#loadCapabilities()
    // Measuring forces a layout, so it is not done for every streamed word.
    if (state.status !== previous?.status || state.status === 'user-input') this.#place()
    if (hadFocus && hasMovedOn(previous, state)) return editor?.focus()
    const lostControl = !this.#hasFocus() || this.element.querySelector(':is([hidden], [hidden] *):focus')
    // The panel itself holds the focus while it has no text box, and passes it on when one appears.
    const awaitsControl = previous?.status !== state.status && this.element.matches(':focus')
    if (opened || (hadFocus && (lostControl || awaitsControl))) this.focus()
  }

  #fill(state: AssistantState): void {
    const { strings } = this.#assistant
    const { status, fork } = state
    const running = isBusy(state)
    const noModel = this.#capabilities?.model === null && !this.#assistant.options.backend
    this.element.hidden = status === 'closed'
    this.element.dataset.status = status
    this.#head.hidden = !fork
    const isReviewer = fork?.role === 'reviewer'
    const title = strings.title(fork?.agent ?? '', fork?.title ?? fork?.run?.prompt ?? '')
    setText(this.#title, isReviewer ? strings.reviewTitle(fork.ownerName ?? fork.owner) : title)
    setText(this.#audience, isReviewer ? '' : fork && isShared(fork) ? strings.shared(fork.reviewers) : strings.private)
    if (this.#team || (fork && (this.#options.sharing || isShared(fork) || fork.comments.length > 0)))
      this.#withTeam((team) => team.update(Boolean(this.#capabilities?.model)) && this.#place())
    setText(this.#note, this.#selection === 'gone' ? strings.selectionGone : note(state, strings))
    this.#progress.hidden = !running
    setText(this.#activity, activity(state, strings))
    const progress = fork?.run?.progress
    this.#meter.hidden = !progress
    this.#meter.value = progress ? progress.done / (progress.total || 1) : 0
    this.#meter.ariaLabel = this.#activity.textContent
    this.#prompt.row.hidden = running || isReviewer || (noModel && fork !== null)
    this.#prompt.update(offerFor(this.#assistant, this.#capabilities, this.#options))
    this.#hint.hidden = !noModel || status !== 'user-input'
    this.#review.element.hidden = status === 'user-input' || (running && !isReviewable(state))
    this.#review.update(state, this.#cards.update(state))
    this.#notices.update(state.error)
    this.#controls?.update()
    if (status !== 'closed') this.#loadControls()
    const message = this.#selection === 'gone' ? strings.selectionGone : announcement(state, strings)
    if (this.#live.textContent !== message) this.#live.textContent = message
  }

  #place(): void {
    if (this.#isDestroyed) return
    const { editor, state } = this.#assistant
    if (!this.element.hidden) place(this.element, editor, state.status === 'user-input')
    this.#controls?.place()
  }
}

/** Whether what the user typed next would go to no draft, or to one that they have not looked at yet. */
function hasMovedOn(previous: AssistantState | null, state: AssistantState): boolean {
  const { status, fork } = state
  if (status === 'closed') return true
  if (previous?.status === 'user-input') return fork !== null
  const isStarting = !fork && isBusy(state)
  return status !== 'user-input' && !isStarting && Boolean(previous?.fork) && previous!.fork!.id !== fork?.id
}
