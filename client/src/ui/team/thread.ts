import type { Comment } from '../../api/types.ts'
import { h } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { button } from '../button.ts'
import { ICONS } from '../icons.ts'
import { Sender, textForm } from './text-form.ts'

/** Each first comment, followed by all the replies under it. */
export function threadsOf(comments: readonly Comment[]): Comment[][] {
  const byComment = new Map<string | null | undefined, Comment[]>()
  for (const comment of comments) {
    const thread = byComment.get(comment.replyTo) ?? []
    byComment.set(comment.id, thread)
    thread.push(comment)
  }
  return [...new Set(byComment.values())]
}

/** One thread's card. It stays the same element, so that a reply that is being typed outlasts other people's. */
export class Thread {
  readonly element: HTMLElement
  readonly #assistant: Assistant
  readonly #comments = h('div', { class: 'yfork-comments' })
  readonly #resolve: HTMLElement
  first: Comment
  #shown = ''

  constructor(assistant: Assistant, first: Comment, activate: () => void) {
    const { strings, comment, removeComment } = assistant
    const sender = new Sender(strings)
    this.#assistant = assistant
    this.first = first
    this.#resolve = button(strings.resolve, () => sender.send(() => removeComment(first.id)), {
      icon: ICONS.check,
      compact: true,
    })
    const reply = textForm(strings, {
      label: strings.reply,
      action: strings.reply,
      submit: (text) => comment(text, { replyTo: first.id }),
      cancel: () => {
        reply.querySelector('textarea')!.value = ''
        this.element.focus({ preventScroll: true })
      },
    })
    const attributes = { class: 'yfork-thread', tabindex: '0', 'aria-label': strings.comment, onfocusin: activate }
    this.element = h('article', attributes, this.#resolve, this.#comments, sender.problem, reply)
  }

  update(comments: Comment[], mayResolve: boolean): void {
    const { strings } = this.#assistant
    const { quote, outdated } = (this.first = comments[0])
    const shown = JSON.stringify([quote, outdated, comments.map(({ id }) => id)])
    this.#resolve.hidden = !mayResolve
    if (shown === this.#shown) return
    this.#shown = shown
    const entries = comments.map(({ user, name, agent, model, text }) => {
      const commenter = strings.commenter(name || user, agent, model)
      return h('div', {}, h('strong', { title: commenter }, commenter), h('p', {}, text))
    })
    if (quote) entries[0].firstElementChild!.after(h('blockquote', {}, outdated ? h('del', {}, quote) : quote))
    this.#comments.replaceChildren(...entries)
  }
}
