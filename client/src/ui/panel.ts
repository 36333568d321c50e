import type { Assistant } from '../review/assistant.ts'
import { adoptStyles, capture, h, icon } from '../common/dom.ts'
import { type AssistantState, currentSuggestion, isBusy } from '../review/state.ts'
import type { Capabilities, Request } from '../api/types.ts'
import { attempt, button } from './button.ts'
import { ICONS } from './icons.ts'
import { combination } from './keys.ts'
import { errorNotice, staleNotice, suggestionNotice } from './notices.ts'
import { place } from './placement.ts'
import { Prompt } from './prompt.ts'
import { ReviewBar } from './review-bar.ts'
import { PANEL_CSS } from './style.ts'
import { activity, announcement, note } from './wording.ts'

export interface PanelOptions {
  /** Where to put it. The default is the document's body. */
  container?: HTMLElement
  /** False for a user who may suggest but not write. */
  canAccept?: boolean
  /** What to say when the server has no model. */
  noModelHint?: Node | string
}

/** The prompt, which opens under the selection, and the review bar, which docks at the foot of the editor. */
export class Panel {
  readonly element: HTMLElement
  readonly #assistant: Assistant
  readonly #prompt = new Prompt((request) => this.#send(request))
  readonly #review: ReviewBar
  readonly #title = h('span', { class: 'yfork-title' })
  readonly #head: HTMLElement
  readonly #reply = h('p', { class: 'yfork-reply', tabindex: '0' })
  readonly #note = h('p', { class: 'yfork-note' })
  readonly #notices = h('div')
  readonly #activity = h('span', { class: 'yfork-activity' })
  readonly #progress: HTMLElement
  readonly #hint: HTMLElement
  readonly #live = h('div', { class: 'yfork-live', role: 'status' })
  readonly #subscriptions: (() => void)[]
  #capabilities: Capabilities | null = null
  #shown: AssistantState | null = null
  #noticesKey = ''

  constructor(assistant: Assistant, { container = document.body, canAccept = true, noModelHint }: PanelOptions) {
    this.#assistant = assistant
    this.#review = new ReviewBar(assistant, canAccept)
    const putAway = button('Hide for later', assistant.close, { icon: ICONS.minimise, compact: true })
    this.#head = h(
      'div',
      { class: 'yfork-head' },
      this.#title,
      h('span', { class: 'yfork-private' }, 'Only you can see this'),
      putAway,
    )
    this.#progress = h(
      'div',
      { class: 'yfork-row yfork-progress' },
      icon(ICONS.sparkle),
      this.#activity,
      button('Stop', assistant.stop, { icon: ICONS.stop, shortcut: 'Esc' }),
    )
    this.#hint = h(
      'div',
      { class: 'yfork-hint' },
      noModelHint ??
        'No model is connected, so only spelling is on offer. To add one, start yfork with --provider and --model.',
    )
    this.element = h(
      'section',
      { class: 'yfork-panel', 'aria-label': 'AI assistant', tabindex: '-1', hidden: true },
      this.#head,
      this.#reply,
      this.#note,
      this.#notices,
      this.#progress,
      this.#prompt.row,
      this.#prompt.menu,
      this.#hint,
      this.#review.element,
    )
    container.append(this.element, this.#live)
    adoptStyles(this.element, PANEL_CSS)

    this.#subscriptions = [
      assistant.subscribe(() => this.#render()),
      capture('keydown', (event) => this.#onKey(event), false),
      capture('pointerdown', (event) => this.#closePromptUnlessIn(event)),
      capture('scroll', () => this.#place()),
      capture('resize', () => this.#place()),
    ]
    this.#loadCapabilities()
    this.#render()
  }

  /** Opens the prompt. If a draft is on show and nothing is selected, it moves the focus to that draft's bar. */
  readonly open = (): void => {
    const { state, editor, open } = this.#assistant
    if (state.status === 'closed' || (state.status !== 'user-input' && editor?.hasSelection() && !this.#hasFocus()))
      open()
    this.#focus()
  }

  readonly destroy = (): void => {
    for (const unsubscribe of this.#subscriptions) unsubscribe()
    this.element.remove()
    this.#live.remove()
  }

  #loadCapabilities(): void {
    attempt(async () => {
      this.#capabilities = await this.#assistant.capabilities()
      this.#render()
    })
  }

  #send(request: Request): void {
    const { state, followUp, ask } = this.#assistant
    const text = this.#prompt.input.value
    this.#prompt.reset()
    // A refused request gives the user their words back.
    void (state.fork ? followUp(request) : ask(request)).catch(() => this.#prompt.reset(text))
  }

  #closePromptUnlessIn(event: Event): void {
    const { state, close } = this.#assistant
    if (state.status === 'user-input' && !event.composedPath().includes(this.element)) close()
  }

  #hasFocus(): boolean {
    return this.element.matches(':focus-within')
  }

  #focus(): void {
    ;(this.#prompt.row.hidden ? this.element : this.#prompt.input).focus({ preventScroll: true })
  }

  #onKey(event: KeyboardEvent): void {
    const path = event.composedPath()
    const inPanel = path.includes(this.element)
    const editor = this.#assistant.editor
    if (event.isComposing || !(inPanel || (editor && path.includes(editor.dom)))) return
    const action = this.#keymap(inPanel)[combination(event)]
    if (!action) return
    event.preventDefault()
    event.stopPropagation()
    attempt(action)
  }

  /** Keys that the editor or the text box needs are left to them. */
  #keymap(inPanel: boolean): Record<string, (() => unknown) | false> {
    const { state, editor, next, previous, stop, close } = this.#assistant
    const running = !this.#progress.hidden
    const reviewing = !running && state.suggestions.length > 0
    const commanding = inPanel && this.#prompt.input.value === '' && state.status !== 'user-input'
    const history = editor?.undoManager()
    return {
      'Mod+j': this.open,
      escape: inPanel && (running ? stop : reviewing ? () => editor?.focus() : close),
      'Alt+arrowdown': reviewing && next,
      'Alt+arrowup': reviewing && previous,
      arrowdown: reviewing && commanding && next,
      arrowup: reviewing && commanding && previous,
      'Mod+enter': reviewing && commanding && (() => this.#review.acceptAll.click()),
      'Alt+enter': reviewing && (commanding || !inPanel) && (() => this.#review.acceptOne.click()),
      'Alt+backspace': reviewing && commanding && (() => this.#review.rejectOne.click()),
      'Mod+z': commanding && (() => history?.undo()),
      'Mod+Shift+z': commanding && (() => history?.redo()),
    }
  }

  #render(): void {
    const { state, editor } = this.#assistant
    const previous = this.#shown
    const hadFocus = this.#hasFocus()
    const opened = state.status === 'user-input' && previous?.status !== 'user-input'
    this.#shown = state
    this.#fill(state)
    if (opened || (state.status === 'thinking' && previous?.status === 'error')) this.#prompt.reset()
    if (opened && !this.#capabilities) this.#loadCapabilities()
    // Measuring forces a layout, so it is not done for every streamed word.
    if (state.status !== previous?.status || state.status === 'user-input') this.#place()
    if (hadFocus && hasMovedOn(previous, state)) return editor?.focus()
    const lostControl = !this.#hasFocus() || this.element.querySelector(':is([hidden], [hidden] *):focus')
    const awaitsControl = previous?.status !== state.status && this.element.matches(':focus')
    if (opened || (hadFocus && (lostControl || awaitsControl))) this.#focus()
  }

  #fill(state: AssistantState): void {
    const { status, fork } = state
    const running = isBusy(state)
    const noModel = this.#capabilities?.model === null
    this.element.hidden = status === 'closed'
    this.element.dataset.status = status
    this.#head.hidden = !fork
    setText(this.#title, [fork?.agent, fork?.title ?? fork?.run?.prompt].filter(Boolean).join(': ') || 'Draft')
    setText(this.#reply, state.reply)
    setText(this.#note, note(state))
    this.#progress.hidden = !running
    setText(this.#activity, activity(state))
    this.#prompt.row.hidden = running || (noModel && fork !== null)
    this.#prompt.update(fork || running ? 'follow-up' : 'first', this.#capabilities)
    this.#hint.hidden = !noModel || status !== 'user-input'
    this.#review.element.hidden = running || status === 'user-input'
    if (!running) this.#review.update(state)
    this.#fillNotices(state, running)
    const message = announcement(state)
    if (this.#live.textContent !== message) this.#live.textContent = message
  }

  #fillNotices(state: AssistantState, running: boolean): void {
    const current = running ? undefined : currentSuggestion(state)
    const explained = current?.status === 'stale' || !this.#assistant.editor ? current : undefined
    const key = JSON.stringify([state.error?.message, explained])
    if (key === this.#noticesKey) return
    this.#noticesKey = key
    this.#notices.replaceChildren(state.error ? errorNotice(state.error) : '')
    if (explained?.status === 'stale') this.#notices.append(staleNotice(this.#assistant, explained))
    else if (explained) this.#notices.append(suggestionNotice(explained))
  }

  #place(): void {
    const { editor, state } = this.#assistant
    if (!this.element.hidden) place(this.element, editor, state.status === 'user-input')
  }
}

/** Whether what the user typed next would go to no draft, or to one that they have not looked at yet. */
function hasMovedOn(previous: AssistantState | null, { status, fork }: AssistantState): boolean {
  if (status === 'closed') return true
  if (previous?.status === 'user-input') return fork !== null
  return status !== 'user-input' && Boolean(previous?.fork) && previous!.fork!.id !== fork?.id
}

function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text
  element.hidden = text.trim() === ''
}
