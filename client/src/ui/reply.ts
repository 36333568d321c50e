import { h } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import type { AssistantState } from '../review/state.ts'
import type { renderMarkdown } from './markdown.ts'

/** What the model said: a question's answer as Markdown with references, and anything else as plain text. */
export class Reply {
  readonly element = h('div', { class: 'yfork-reply', tabindex: '0' })
  readonly #assistant: Assistant
  #render: typeof renderMarkdown | undefined
  #shown = ''

  constructor(assistant: Assistant) {
    this.#assistant = assistant
  }

  update({ reply, fork }: AssistantState): void {
    const { question, references = [] } = fork?.run ?? {}
    if (question && !this.#render) this.#load()
    const render = question && this.#render
    const key = `${Boolean(render)} ${references.length} ${reply}`
    if (key === this.#shown) return
    this.#shown = key
    this.element.hidden = reply.trim() === ''
    this.element.classList.toggle('yfork-answer', Boolean(render))
    const cite = (label: string): HTMLElement | null => {
      const index = references.findIndex((reference) => reference.label === label)
      return index < 0 ? null : this.#reference(index + 1, references[index].block)
    }
    this.element.replaceChildren(...(render ? render(reply, cite) : [reply]))
  }

  /** The renderer loads with the first question. Until then the answer is plain text. */
  #load(): void {
    import('./markdown.ts').then(
      (module) => {
        this.#render = module.renderMarkdown
        this.update(this.#assistant.state)
      },
      () => {},
    )
  }

  #reference(number: number, block: string): HTMLElement {
    const label = this.#assistant.strings.reference(number)
    // While the answer streams, this button is replaced between the press and the release.
    const reveal = (): void => this.#assistant.editor?.revealBlock(block)
    const attributes = {
      type: 'button',
      class: 'yfork-reference',
      title: label,
      'aria-label': label,
      onpointerdown: reveal,
      onclick: reveal,
    }
    return h('button', attributes, String(number))
  }
}
