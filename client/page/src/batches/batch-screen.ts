import { type Fork, isRunning, STRINGS, type Suggestion, unsettled } from '@yfork/client'
import { isUnsettled } from '../../../src/api/types.ts'
import { changeDifference, difference, wordDifference } from '../../../src/ui/difference.ts'
import type { Session } from '../session/session.ts'
import { showDialog, textInput } from '../ui/dialog.ts'
import { ICONS } from '../ui/icons.ts'
import { notify } from '../ui/notices.ts'
import { button, emptyState, h, icon, skeleton } from '../ui/widgets.ts'
import { codeOf, count, isTemporary, messageOf, Problem } from '../ui/wording.ts'
import { type BatchList, titleOf } from './batch-list.ts'
import { linkToStep } from './batch-steps.ts'
import { type Batch, isWaiting, type OpenBatch } from './open-batch.ts'

const CHANGED = 'The batch has changed since you looked. Nothing was accepted: look through it again.'
const REFUSALS: Record<string, string> = {
  stale: CHANGED,
  superseded: CHANGED,
  settled: CHANGED,
  busy: 'A draft is still being written. Try again when it has finished.',
  overlap: 'Two drafts change the same passage. Review that document by itself first.',
  closed: 'This batch has been reviewed already.',
  accepting: 'The accept was interrupted, and will finish by itself.',
  forbidden: 'You may not change all of this batch’s documents. Review those that you can one by one.',
}

const inOwnWords = (error: unknown): Promise<never> => {
  const code = codeOf(error) ?? ''
  return Promise.reject(Object.hasOwn(REFUSALS, code) ? new Problem(REFUSALS[code]) : error)
}

const withStatus = (forks: Fork[], status: Suggestion['status']): Suggestion[] =>
  forks.flatMap(({ suggestions }) => suggestions.filter((suggestion) => suggestion.status === status))

/** A batch's documents with their changes, and what can be done to all of them at once. */
export class BatchScreen {
  readonly element: HTMLElement
  readonly destroy: () => void
  readonly #session: Session
  readonly #open: OpenBatch
  readonly #list: BatchList
  readonly #title = h('span', { class: 'label title' })
  readonly #body = h('div', { class: 'scroller' }, skeleton())

  constructor(session: Session, open: OpenBatch, list: BatchList, menuButton: HTMLElement) {
    this.#session = session
    this.#open = open
    this.#list = list
    this.element = h('div', { class: 'document' }, h('header', { class: 'top-bar' }, menuButton, this.#title), this.#body)
    this.destroy = open.subscribe(() => this.#render())
    this.#render()
    void open.refresh()
  }

  #render(): void {
    const { batch, failure } = this.#open
    this.#title.textContent = 'Batch'
    if (!batch) {
      const text = isTemporary(failure) ? messageOf(failure) : 'It was closed long ago, or it is not shared with you.'
      if (failure) this.#body.replaceChildren(emptyState({ title: 'This batch cannot be opened', text, icon: ICONS.batch }))
      return
    }
    document.title = `${titleOf(batch)} · yfork`
    const focused = this.#body.querySelector(':focus')?.textContent
    const heading = h('header', {}, h('h1', {}, titleOf(batch)), h('p', { role: 'status' }, this.#summary(batch)), this.#actions(batch))
    this.#body.replaceChildren(h('div', { class: 'batch' }, heading, ...batch.forks.map((fork) => forkCard(batch, fork))))
    if (focused) [...this.#body.querySelectorAll<HTMLElement>('a, button')].find((it) => it.textContent === focused)?.focus()
  }

  #summary({ status, forks, owner, agent, reviewers }: Batch): string {
    const waiting = forks.filter(isWaiting)
    const isOwn = owner === this.#session.userId
    const shared = [...reviewers.users, ...(reviewers.writers ? ['everyone who can edit'] : [])].join(', ')
    const from = [agent, !isOwn && (forks.find(({ ownerName }) => ownerName)?.ownerName ?? owner)].filter(Boolean).join(' for ')
    const progress =
      status === 'accepting'
        ? 'Being accepted…'
        : waiting.length > 0
          ? `${count(waiting.flatMap(unsettled).length, 'suggestion')} in ${count(waiting.length, 'document')}`
          : status === 'closed'
            ? `Reviewed: ${outcomeOf(forks)}`
            : 'No suggestions yet'
    const audience = status !== 'closed' && isOwn && (shared ? `Shared with ${shared}` : 'Only you can see this')
    return [progress, from && `From ${from}`, audience].filter(Boolean).join(' · ')
  }

  #actions(batch: Batch): HTMLElement | false {
    if (batch.status === 'closed' || batch.status === 'accepting') return false
    const isOwn = batch.owner === this.#session.userId
    const first = batch.forks.find(isWaiting)
    const canWrite = batch.forks.every(({ doc, status }) => status === 'closed' || this.#session.access(doc) === 'write')
    const canAccept = canWrite && withStatus(batch.forks, 'pending').length > 0
    return h(
      'div',
      { class: 'actions' },
      canAccept && button('Accept all', () => this.#askToAccept(batch), 'primary'),
      first && h('a', { class: 'button', href: linkToStep(batch.id, first) }, 'Review one by one'),
      isOwn && button('Request review', () => this.#askForReviewers(batch)),
      (isOwn || canWrite) && button('Reject all', () => this.#askToReject()),
    )
  }

  #askToAccept({ forks }: Batch): void {
    const documents = forks.filter((fork) => withStatus([fork], 'pending').length > 0).length
    const stale = withStatus(forks, 'stale').length
    const submit = async (): Promise<void> => {
      const { accepted, skipped } = await this.#open.accept(forks).catch(inOwnWords)
      const text = skipped.length > 0 ? `People’s edits got in the way of ${skipped.length} more.` : undefined
      notify({ title: `Accepted ${count(accepted.length, 'suggestion')}`, text, brief: !text })
      void this.#list.refresh()
    }
    const text = `This changes ${count(documents, 'document')} for everyone. Each keeps a version from before.`
    const leaves = stale > 0 ? ` It leaves out ${count(stale, 'suggestion')} whose text people have edited.` : ''
    const title = `Accept ${count(withStatus(forks, 'pending').length, 'suggestion')}?`
    showDialog({ title, text: text + leaves, confirm: 'Accept', submit })
  }

  #askToReject(): void {
    const submit = (): Promise<void> => this.#open.post('reject').then(() => this.#list.refresh(), inOwnWords)
    const text = 'Its open suggestions are thrown away, and the documents stay as they are.'
    showDialog({ title: 'Reject the whole batch?', text, confirm: 'Reject', danger: true, submit })
  }

  #askForReviewers({ reviewers }: Batch): void {
    const people = textInput(reviewers.users.join(', '), { required: false })
    const writers = h('input', { type: 'checkbox', checked: reviewers.writers })
    const submit = (): Promise<unknown> => {
      const users = people.value.split(',').flatMap((user) => user.trim() || [])
      return this.#open.post('share', { users, writers: writers.checked }).catch(inOwnWords)
    }
    const text = 'Reviewers see the title, and the drafts of the documents that they may read. Name nobody to take it back.'
    const fields = { 'User ids, separated by commas': people, 'Everyone who can edit': writers }
    showDialog({ title: 'Request review', text, fields, confirm: 'Save', submit })
  }
}

function outcomeOf(forks: Fork[]): string {
  const counts = (['accepted', 'rejected'] as const).map((status) => [withStatus(forks, status).length, status] as const)
  return counts.flatMap(([amount, status]) => (amount > 0 ? `${amount} ${status}` : [])).join(', ') || 'no changes'
}

function forkCard(batch: Batch, fork: Fork): HTMLElement {
  const waiting = unsettled(fork)
  const state = isRunning(fork) ? 'writing…' : waiting.length > 0 ? count(waiting.length, 'suggestion') : outcomeOf([fork])
  const link = h('a', { class: 'nav-item', href: linkToStep(batch.id, fork) }, icon(ICONS.file), h('span', { class: 'label' }, fork.doc), h('small', {}, state))
  const changes = waiting.flatMap((suggestion) => [
    h('dt', { class: suggestion.status }, suggestion.status === 'stale' ? 'Edited since' : KINDS[suggestion.kind]),
    ...differencesOf(fork, suggestion),
  ])
  const comments = fork.comments.flatMap(({ user, name, agent, quote, text }) => [
    h('dt', { class: 'label' }, agent ?? name ?? user),
    h('dd', {}, quote && h('q', {}, quote), text),
  ])
  const rows = [...changes, ...comments]
  return h('section', { 'aria-label': fork.doc }, h('h2', {}, link), rows.length > 0 && h('dl', {}, ...rows))
}

function differencesOf({ editor }: Fork, suggestion: Suggestion): HTMLElement[] {
  const { kind, before, after, changes } = suggestion
  if (editor === 'json') return changes.filter(isUnsettled).map((change) => changeDifference({ ...change, suggestion }, STRINGS))
  if (editor === 'text') return [h('dd', { class: 'plain' }, wordDifference(before ?? '', after ?? ''))]
  return [difference(before, kind === 'move' ? before : after, STRINGS)]
}

const KINDS: Record<Suggestion['kind'], string> = { update: 'Changes', add: 'Adds', delete: 'Removes', move: 'Moves' }
