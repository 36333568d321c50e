import type { Assistant } from '../review/assistant.ts'
import { h, icon } from '../common/dom.ts'
import type { YforkError } from '../api/error.ts'
import type { Suggestion } from '../api/types.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'
import { errorTitle, plainText } from './wording.ts'

const CONTEXT_CHARS = 60

const heading = (text: string): HTMLElement => h('strong', {}, icon(ICONS.warning), text)

export const errorNotice = (error: YforkError): HTMLElement =>
  h('div', { class: 'yfork-notice yfork-error' }, heading(errorTitle(error)), h('p', {}, error.message))

/** Shows what someone changed under a suggestion, and the three ways on. */
export function staleNotice(assistant: Assistant, suggestion: Suggestion): HTMLElement {
  const { id, before, after, current, kind, reason } = suggestion
  const gone = !current
  const proposal = { delete: 'Delete this block', move: 'Move this block' }[kind as string]
  return h(
    'div',
    { class: 'yfork-notice yfork-conflict' },
    heading(`Out of date: ${reason}`),
    h(
      'dl',
      {},
      h('dt', {}, 'Their edit'),
      kind === 'add'
        ? h('dd', {}, gone ? 'The block next to it is gone' : plainText(current))
        : difference(before, current),
      h('dt', {}, 'AI’s edit'),
      proposal ? h('dd', {}, proposal) : difference(kind === 'add' ? '' : before, after),
    ),
    h(
      'div',
      { class: 'yfork-choices' },
      assistant.state.canRetry && button('Retry', assistant.retry, { icon: ICONS.retry }),
      !gone && button('Show over their text', () => assistant.rebase(id)),
      button('Discard', () => assistant.reject(id)),
    ),
  )
}

/** A suggestion in words, for when no editor draws it. */
export const suggestionNotice = ({ kind, before, after }: Suggestion): HTMLElement =>
  h(
    'div',
    { class: 'yfork-notice' },
    h(
      'dl',
      {},
      h('dt', {}, `Suggested ${kind}`),
      difference(kind === 'add' ? '' : before, kind === 'move' ? before : after),
    ),
  )

/** The span in which two blocks differ, as whole words, with a little of the text around it. */
function difference(before: string | null | undefined, after: string | null | undefined): HTMLElement {
  const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' })
  const [old, fresh] = [before, after].map((html) =>
    Array.from(segmenter.segment(plainText(html)), ({ segment }) => segment),
  )
  const shared = Math.min(old.length, fresh.length)
  let start = 0
  let end = 0
  while (start < shared && old[start] === fresh[start]) start++
  while (start + end < shared && old.at(-end - 1) === fresh.at(-end - 1)) end++
  const [head, tail] = [old.slice(0, start).join(''), old.slice(old.length - end).join('')]
  const [removed, added] = [old, fresh].map((words) => words.slice(start, words.length - end).join(''))
  return h(
    'dd',
    {},
    head.length > CONTEXT_CHARS ? `…${head.slice(-CONTEXT_CHARS)}` : head,
    removed && h('del', {}, removed),
    added && h('ins', {}, added),
    tail.length > CONTEXT_CHARS ? `${tail.slice(0, CONTEXT_CHARS)}…` : tail,
    !removed && !added && before !== after && h('em', {}, ' (formatting)'),
  )
}
