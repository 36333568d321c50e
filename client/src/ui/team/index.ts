// What a team adds to the panel: comments, sharing, and suggesting by hand. It is loaded when it is first needed.
import { adoptStyles, h } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { isBusy } from '../../review/state.ts'
import { isShared } from '../../api/types.ts'
import { button, setLabel } from '../button.ts'
import { ICONS } from '../icons.ts'
import { Composer } from './composer.ts'
import type { Composition, TeamOptions } from './options.ts'
import { ShareForm } from './share-form.ts'
import { TEAM_CSS } from './style.ts'
import { Threads } from './threads.ts'

/** Where it goes in the panel. */
export interface TeamSlots {
  panel: HTMLElement
  actions: HTMLElement
  body: HTMLElement
}

export class Team {
  readonly #assistant: Assistant
  readonly #options: TeamOptions
  readonly #panel: HTMLElement
  readonly #threads: Threads
  readonly #form: ShareForm
  readonly #comment: HTMLButtonElement
  readonly #share: HTMLButtonElement
  #composer: Composer | null = null

  constructor(assistant: Assistant, options: TeamOptions, { panel, actions, body }: TeamSlots) {
    const { strings } = assistant
    this.#assistant = assistant
    this.#options = options
    this.#panel = panel
    this.#threads = new Threads(assistant, options)
    this.#form = new ShareForm(assistant, options, () => this.#share.focus())
    this.#comment = button(strings.comment, () => this.compose('change'), { icon: ICONS.comment, compact: true })
    this.#share = button(strings.requestReview, () => this.#form.toggle(), { icon: ICONS.people })
    this.#share.classList.add('yfork-share')
    actions.append(h('span', { class: 'yfork-team' }, this.#comment, this.#share))
    body.append(this.#threads.list, this.#form.element)
    panel.before(this.#threads.margin)
    adoptStyles(panel, TEAM_CSS)
  }

  compose(kind: Composition | 'change'): void {
    this.#composer?.destroy()
    this.#composer = new Composer(this.#assistant, kind, this.#panel)
  }

  /** Returns true when the first comment has come or the last has gone, since a page may then move its editor. */
  update(hasModel: boolean): boolean {
    const { state, strings } = this.#assistant
    const { fork, changes } = state
    const { sharing = false, canSuggest = true } = this.#options
    const hasContent = fork !== null && !isBusy(state) && changes.length + fork.comments.length > 0
    this.#comment.hidden = !hasContent || !(sharing || isShared(fork))
    this.#share.hidden = !sharing || fork?.role !== 'owner' || !(isShared(fork) || (hasContent && canSuggest))
    setLabel(this.#share, fork && isShared(fork) ? strings.reviewers : strings.requestReview)
    this.#form.update()
    this.#composer?.update()
    const hadNone = this.#threads.margin.hidden
    this.#threads.update(hasModel)
    return hadNone !== this.#threads.margin.hidden
  }

  destroy(): void {
    this.#composer?.destroy()
    this.#threads.destroy()
  }
}
