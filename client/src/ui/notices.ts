import { isDraftGone, type YforkError } from '../api/error.ts'
import { h, icon } from '../common/dom.ts'
import type { Strings } from '../review/strings.ts'
import { ICONS } from './icons.ts'

/** The error of the last call or run. */
export class Notices {
  readonly element = h('div')
  readonly #strings: Strings
  #shown: string | undefined

  constructor(strings: Strings) {
    this.#strings = strings
  }

  update(error: YforkError | null): void {
    if (error?.message === this.#shown) return
    this.#shown = error?.message
    this.element.replaceChildren(error ? errorNotice(error, this.#strings) : '')
  }
}

function errorNotice(error: YforkError, strings: Strings): HTMLElement {
  return h(
    'div',
    { class: isDraftGone(error) ? 'yfork-notice' : 'yfork-notice yfork-error' },
    h('strong', {}, icon(error.code === 'closed' ? ICONS.check : ICONS.warning), strings.errorTitle(error)),
    h('p', {}, strings.errorMessage(error)),
  )
}
