import type { Fork } from '@yfork/client'
import { linkTo } from '../session/route.ts'
import { ICONS } from '../ui/icons.ts'
import { h, icon } from '../ui/widgets.ts'
import { titleOf } from './batch-list.ts'
import type { OpenBatch } from './open-batch.ts'

/** Opens one document of a batch, with its draft if that is still open. */
export const linkToStep = (batch: string, { doc, id, status }: Fork): string =>
  linkTo(doc, status === 'closed' ? null : id, batch)

/** The bar above a document that leads to the batch's other documents. */
export class BatchSteps {
  readonly element = h('nav', { class: 'batch-steps', 'aria-label': 'Batch', hidden: true })
  readonly #open: OpenBatch
  #doc = ''
  /** A batch may have several drafts of one document. */
  #fork: string | null = null

  constructor(open: OpenBatch) {
    this.#open = open
    open.subscribe(() => this.#render())
  }

  moveTo(doc: string, fork: string | null): void {
    this.#doc = doc
    this.#fork = fork
    this.#render()
  }

  #render(): void {
    const { id, batch } = this.#open
    const forks = batch?.forks ?? []
    const named = forks.findIndex((fork) => fork.id === this.#fork)
    const place = named < 0 ? forks.findIndex(({ doc }) => doc === this.#doc) : named
    this.element.hidden = place < 0
    if (!batch || place < 0) return
    const overview = linkTo(null, null, id)
    const step = (label: string, fork: Fork | undefined): HTMLElement =>
      h('a', { class: 'button', href: fork && linkToStep(id, fork), role: 'link', 'aria-disabled': !fork && 'true' }, label)
    const focused = [...this.element.children].indexOf(document.activeElement!)
    this.element.replaceChildren(
      h('a', { class: 'nav-item', href: overview }, icon(ICONS.batch), h('span', { class: 'label' }, titleOf(batch))),
      h('span', { class: 'place' }, `${place + 1} of ${forks.length}`),
      step('Previous', forks[place - 1]),
      forks[place + 1] ? step('Next', forks[place + 1]) : h('a', { class: 'button', href: overview }, 'Finish'),
    )
    ;(this.element.children[focused] as HTMLElement | undefined)?.focus()
  }
}
