import { type Fork, isShared, type Person } from '../../api/types.ts'
import { h } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { button } from '../button.ts'
import type { TeamOptions } from './options.ts'
import { Sender } from './text-form.ts'

const checkbox = (value: string, checked: boolean): HTMLInputElement => h('input', { type: 'checkbox', value, checked })

/** Asks who is to review the draft on show. */
export class ShareForm {
  readonly element = h('div')
  readonly #assistant: Assistant
  readonly #people: TeamOptions['people']
  readonly #closed: () => void
  #forkId: string | null = null

  constructor(assistant: Assistant, { people }: TeamOptions, closed: () => void) {
    this.#assistant = assistant
    this.#people = people
    this.#closed = closed
  }

  toggle(): void {
    const { fork } = this.#assistant.state
    if (this.#forkId || !fork) return this.#close()
    this.#forkId = fork.id
    this.element.replaceChildren(this.#form(fork))
    this.element.querySelector('input')!.focus()
  }

  /** What was ticked for one draft must not share another. */
  update(): void {
    if (this.#forkId && this.#forkId !== this.#assistant.state.fork?.id) this.#close()
  }

  readonly #close = (): void => {
    const hadFocus = this.element.matches(':focus-within')
    this.#forkId = null
    if (hadFocus) this.#closed()
    this.element.replaceChildren()
  }

  #form(fork: Fork): HTMLElement {
    const { strings, share } = this.#assistant
    const sender = new Sender(strings)
    const writers = checkbox('', fork.reviewers.writers)
    const list = h('div', { class: 'yfork-people' }, h('label', {}, writers, strings.allWriters))
    const boxes = new Map<string, HTMLInputElement>()
    const offer = ({ user, name }: Person): void => {
      if (user === fork.owner) return
      const box = boxes.get(user) ?? checkbox(user, fork.reviewers.users.includes(user))
      const label = box.parentElement ?? list.appendChild(h('label', {}, box, user))
      label.lastChild!.textContent = name || user
      boxes.set(user, box)
    }
    for (const user of fork.reviewers.users) offer({ user })
    // Without the app's list, people can still be named.
    Promise.resolve()
      .then(this.#people)
      .then((people) => people?.forEach(offer), reportError)
    const others = h('input', { class: 'yfork-field', placeholder: strings.otherPeople, 'aria-label': strings.otherPeople })
    const send = (users: string[], writers: boolean): Promise<void> =>
      sender.send(() => share({ users, writers }).then(this.#close))
    const confirm = button(isShared(fork) ? strings.save : strings.sendRequest, () => {
      const ticked = [...boxes.values()].filter(({ checked }) => checked).map(({ value }) => value)
      const users = [...ticked, ...others.value.split(',').map((user) => user.trim())].filter(Boolean)
      return users.length > 0 || writers.checked || isShared(fork) ? send(users, writers.checked) : others.focus()
    }, { primary: true })
    const onkeydown = (event: KeyboardEvent): void => {
      if (event.key === 'Escape') this.#close()
      else if (event.key === 'Enter' && !event.isComposing && event.target instanceof HTMLInputElement) {
        event.preventDefault()
        confirm.click()
      }
    }
    return h(
      'div',
      { class: 'yfork-notice yfork-form', role: 'group', 'aria-label': strings.reviewers, onkeydown },
      h('strong', {}, strings.whoReviews),
      list,
      others,
      h('p', { class: 'yfork-aside' }, strings.whatReviewersSee),
      sender.problem,
      h(
        'div',
        { class: 'yfork-buttons' },
        isShared(fork) && button(strings.withdraw, () => send([], false)),
        button(strings.cancel, this.#close),
        confirm,
      ),
    )
  }
}
