import type { AppToolCall } from '../api/wire.ts'
import { h, icon } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import type { AssistantState } from '../review/state.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'

/** The app's tools that the run has called, and the question whether the next one may run. */
export class Tools {
  readonly element = h('div', { class: 'yfork-tools' })
  readonly #assistant: Assistant
  #shown = ''

  constructor(assistant: Assistant) {
    this.#assistant = assistant
  }

  update({ fork }: AssistantState): void {
    const calls = fork?.run?.tools ?? []
    const key = JSON.stringify(calls)
    if (key === this.#shown) return
    this.#shown = key
    this.element.hidden = calls.length === 0
    this.element.replaceChildren(
      ...calls.map((call) => (call.state === 'waiting' ? this.#approval(call) : this.#line(call))),
    )
    this.element.scrollTop = (this.element.lastChild as HTMLElement | null)?.offsetTop ?? 0
  }

  #line({ title, state }: AppToolCall): HTMLElement {
    const path = { done: ICONS.check, failed: ICONS.warning, declined: ICONS.close }[state as string] ?? ICONS.sparkle
    return h('p', {}, icon(path), this.#assistant.strings.tool(title, state))
  }

  /** The whole input is shown, since that is what the user allows. */
  #approval({ id, title, input }: AppToolCall): HTMLElement {
    const { strings, answerTool } = this.#assistant
    const fields = Object.entries(input).flatMap(([name, value]) => [
      h('dt', {}, name),
      h('dd', {}, typeof value === 'string' ? value : JSON.stringify(value)),
    ])
    return h(
      'div',
      { class: 'yfork-notice' },
      h('strong', {}, strings.tool(title, 'waiting')),
      h('dl', {}, ...fields),
      h(
        'div',
        { class: 'yfork-choices' },
        button(strings.allow, () => answerTool(id, true)),
        button(strings.decline, () => answerTool(id, false)),
      ),
    )
  }
}
