// The sidebar's lists of reviews: those that wait for this user, and what became of those that they asked for.
import { type Fork, unsettled, watchOutcomes } from '@yfork/client'
import { changesOf } from '../../../src/review/state.ts'
import type { Context } from '../document/document-view.ts'
import { linkTo } from '../session/route.ts'
import { ICONS } from '../ui/icons.ts'
import { notify } from '../ui/notices.ts'
import { h, icon, iconButton, refill } from '../ui/widgets.ts'
import { count, messageOf } from '../ui/wording.ts'

function entry(href: string, path: string, title: string, ...details: (Node | string)[]): HTMLElement {
  const label = h('span', { class: 'label' }, h('span', { class: 'label' }, title), h('small', { class: 'label' }, ...details))
  return h('a', { class: 'nav-item draft', href }, icon(path), label)
}

/** As the review bar counts them. */
export const changeCount = (fork: Fork): number => unsettled(fork).flatMap(changesOf).length

export const threadCount = ({ comments }: Fork): number => comments.filter(({ replyTo }) => !replyTo).length

/** What a draft holds for a reviewer, or an empty string if nothing. */
function contentOf(fork: Fork): string {
  const amounts = Object.entries({ change: changeCount(fork), comment: threadCount(fork) })
  return amounts.flatMap(([noun, amount]) => (amount > 0 ? count(amount, noun) : [])).join(', ')
}

export function waitingForYou({ session: { drafts }, batches, library }: Context): HTMLElement {
  const [title, badge, list] = ['Waiting for you', h('span', { class: 'badge' }), h('ul')]
  const section = h('section', { 'aria-label': title }, h('h2', {}, title, badge), list)
  const item = (fork: Fork): HTMLElement =>
    h('li', {}, entry(linkTo(fork.doc, fork.id), ICONS.people, `${fork.ownerName ?? fork.owner} · ${library.titleOf(fork.doc)}`, contentOf(fork)))
  const render = (): void => {
    const waiting = drafts.forks.filter((fork) => fork.role === 'reviewer' && contentOf(fork) && !batches.has(fork.batch))
    section.hidden = waiting.length === 0
    badge.textContent = String(waiting.length)
    refill(list, waiting.map(item))
  }
  for (const source of [drafts, batches, library]) source.subscribe(render)
  render()
  return section
}

function verdictOf(forks: Fork[]): { text: string; icon: string } {
  const changes = forks.flatMap(({ suggestions }) => suggestions).flatMap(({ changes }) => changes)
  const accepted = changes.filter(({ status }) => status === 'accepted').length
  if (changes.length === 0) return { text: 'Closed', icon: ICONS.check }
  if (accepted === 0) return { text: 'Rejected', icon: ICONS.close }
  return { text: accepted === changes.length ? 'Accepted' : `${accepted} of ${changes.length} accepted`, icon: ICONS.check }
}

export function outcomes({ session: { drafts }, library }: Context): HTMLElement {
  const [title, list, reviewed] = ['Reviewed', h('ul'), watchOutcomes(drafts)]
  const section = h('section', { 'aria-label': title, hidden: true }, h('h2', {}, title), list)
  const dismiss = (forks: Fork[]): void =>
    void reviewed.dismiss(...forks.map(({ id }) => id)).catch((error) => notify({ title: 'That could not be dismissed', text: messageOf(error) }))
  /** One fork, or those of one batch. */
  const item = (forks: Fork[]): HTMLElement => {
    const [[fork], verdict] = [forks, verdictOf(forks)]
    const by = [...new Set(forks.flatMap(({ reviewedBy }) => reviewedBy).map(({ user, name }) => name ?? user))].join(', ')
    const [href, name] = forks.length > 1 ? [linkTo(null, null, fork.batch), `Batch of ${forks.length} drafts`] : [linkTo(fork.doc), library.titleOf(fork.doc)]
    const reasons = forks.flatMap(({ comments }) => comments).map(({ text }) => h('q', { title: text }, text))
    const link = entry(href, verdict.icon, name, `${verdict.text} by ${by}`, ...reasons)
    return h('li', { class: 'outcome', 'data-fork': fork.id }, link, iconButton('Dismiss', ICONS.minimise, () => dismiss(forks)))
  }
  const render = (): void => {
    section.hidden = reviewed.forks.length === 0
    const groups = new Map<string, Fork[]>()
    for (const fork of reviewed.forks.toReversed()) groups.set(fork.batch ?? fork.id, [...(groups.get(fork.batch ?? fork.id) ?? []), fork])
    refill(list, [...groups.values()].map(item))
  }
  for (const source of [reviewed, library]) source.subscribe(render)
  return section
}
