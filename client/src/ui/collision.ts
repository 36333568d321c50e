import { h, icon } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import { type AssistantState, type ReviewChange, currentChange, isReviewable } from '../review/state.ts'
import { button } from './button.ts'
import { valueInWords } from './data-difference.ts'
import { changeDifference, difference, plainLines } from './difference.ts'
import { ICONS } from './icons.ts'

/** The collision that the review points at. */
export class Collision {
  readonly element = h('div')
  readonly #assistant: Assistant
  #shown = ''

  constructor(assistant: Assistant) {
    this.#assistant = assistant
  }

  update(state: AssistantState): void {
    const stale = isReviewable(state) ? collision(state) : undefined
    const canRerun = state.canRetry && !state.acceptFailed
    const key = JSON.stringify([stale, canRerun])
    if (key === this.#shown) return
    this.#shown = key
    this.element.replaceChildren(stale ? staleNotice(this.#assistant, stale, canRerun) : '')
  }
}

/** The change that the review points at if that is stale, or else a stale one in its block, which is tinted for it. */
function collision(state: AssistantState): ReviewChange | undefined {
  const siblings = state.changes.filter(({ suggestion }) => suggestion.id === state.current)
  return [currentChange(state), ...siblings].find((change) => change?.status === 'stale')
}

/** Shows what someone changed under a change, and the three ways on. */
function staleNotice(assistant: Assistant, change: ReviewChange, canRerun: boolean): HTMLElement {
  const { strings } = assistant
  const { id, suggestion } = change
  const { before, current, kind, reason } = suggestion
  const gone = !current
  const proposal = { delete: strings.deleteBlock, move: strings.moveBlock }[kind as string]
  return h(
    'div',
    { class: 'yfork-notice yfork-conflict' },
    h('strong', {}, icon(ICONS.warning), strings.stale(change.reason ?? reason ?? '')),
    h(
      'dl',
      {},
      h('dt', {}, strings.theirEdit),
      change.data
        ? h('dd', {}, current ? valueInWords(JSON.parse(current)) : strings.valueGone)
        : kind === 'add'
        ? h('dd', {}, gone ? strings.neighbourGone : plainLines(current).join('\n'))
        : difference(before, current, strings),
      h('dt', {}, strings.aiEdit),
      proposal && !change.data ? h('dd', {}, proposal) : changeDifference(change, strings),
    ),
    h(
      'div',
      { class: 'yfork-choices' },
      canRerun && button(strings.retry, assistant.retry, { icon: ICONS.retry }),
      !gone && assistant.state.fork?.role === 'owner' && button(strings.rebase, () => assistant.rebase(id)),
      button(strings.discard, () => assistant.reject(id)),
    ),
  )
}
