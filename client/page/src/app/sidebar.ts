import { type Fork, isRunning, isShared } from '@yfork/client'
import { type BatchList, titleOf } from '../batches/batch-list.ts'
import type { Context } from '../document/document-view.ts'
import { pickFileToImport } from '../library/files.ts'
import type { Entry, Library } from '../library/library.ts'
import { linkTo, readRoute } from '../session/route.ts'
import type { Session } from '../session/session.ts'
import { ICONS } from '../ui/icons.ts'
import { avatar, h, icon, iconButton, logo, refill } from '../ui/widgets.ts'
import { count } from '../ui/wording.ts'
import { changeCount, outcomes, threadCount, waitingForYou } from './reviews.ts'
import { signOut } from './sign-out.ts'
import { toggleTheme } from './theme.ts'

/** A list this long gets a search box. */
const FILTER_FROM = 12

export function sidebar(context: Context): HTMLElement {
  const { session, library, batches } = context
  const action = (label: string, path: string, onclick: () => void): HTMLElement | false =>
    session.writablePrefix !== null && h('button', { class: 'nav-item nav-action', onclick }, icon(path), label)
  return h(
    'nav',
    { class: 'sidebar', 'aria-label': 'Documents and drafts' },
    h('div', { class: 'brand' }, logo(), 'yfork'),
    action('New document', ICONS.plus, library.askToCreate),
    action('New text file', ICONS.codeBlock, library.askToCreateText),
    action('Import', ICONS.upload, () => pickFileToImport(session, library)),
    h(
      'div',
      { class: 'lists' },
      unsentDocuments(context),
      waitingForYou(context),
      inbox(context),
      outcomes(context),
      batchLinks(session, batches),
      documents(library, session.signal),
    ),
    h(
      'div',
      { class: 'account' },
      avatar(session.user),
      h('span', { class: 'label' }, session.user.name),
      iconButton('Switch between light and dark', ICONS.theme, toggleTheme),
      iconButton('Sign out', ICONS.signOut, () => void signOut(context)),
    ),
  )
}

const documentLink = ({ name, title }: Pick<Entry, 'name' | 'title'>, path: string, isOpen = false): HTMLElement =>
  h(
    'li',
    {},
    h(
      'a',
      { class: 'nav-item', href: linkTo(name), title: name, 'aria-current': isOpen && 'page' },
      icon(path),
      h('span', { class: 'label' }, title ?? name),
    ),
  )

/** The documents with edits that could not be sent. */
function unsentDocuments({ outbox, library }: Context): HTMLElement {
  const list = h('ul')
  const title = 'Edits not sent'
  const section = h('section', { class: 'unsent', 'aria-label': title, hidden: true }, h('h2', {}, title), list)
  outbox.subscribe(() => {
    const names = new Set(outbox.unsent.filter(({ failure }) => failure).map(({ doc }) => doc))
    section.hidden = names.size === 0
    refill(
      list,
      Array.from(names, (name) => documentLink({ name, title: library.titleOf(name) }, ICONS.alert)),
    )
  })
  return section
}

function batchLinks({ userId, signal }: Session, batches: BatchList): HTMLElement {
  const list = h('ul')
  const section = h('section', { 'aria-label': 'Batches', hidden: true }, h('h2', {}, 'Batches'), list)
  const render = (): void => {
    section.hidden = batches.batches.length === 0
    const items = batches.batches.map((batch) => {
      const detail = batch.owner === userId ? batch.agent : 'Waiting for your review'
      const label = h('span', { class: 'label' }, titleOf(batch), detail && h('small', { class: 'label' }, detail))
      const current = batch.id === readRoute().batch && 'true'
      const link = { class: 'nav-item draft', href: linkTo(null, null, batch.id), 'aria-current': current }
      return h('li', {}, h('a', link, icon(ICONS.batch), label))
    })
    refill(list, items)
  }
  batches.subscribe(render)
  addEventListener('hashchange', render, { signal })
  return section
}

function inbox({ session: { drafts }, batches, library }: Context): HTMLElement {
  const badge = h('span', { class: 'badge' })
  const list = h('ul')
  const none = h('p', { class: 'none' }, 'Your drafts wait here. Nobody else sees them until you share them.')
  const render = (): void => {
    const own = drafts.forks.filter(({ role }) => role === 'owner')
    const waiting = own.filter((fork) => progressOf(fork) && !batches.has(fork.batch)).toReversed()
    badge.textContent = waiting.length > 0 ? String(waiting.length) : ''
    none.hidden = waiting.length > 0
    refill(list, waiting.map((fork) => draftItem(fork, library.titleOf(fork.doc))))
  }
  for (const source of [drafts, batches, library]) source.subscribe(render)
  render()
  return h('section', { 'aria-label': 'Drafts' }, h('h2', {}, 'Drafts', badge), none, list)
}

/** What a draft holds for its owner, or null if nothing. */
function progressOf(fork: Fork): string | null {
  if (isRunning(fork)) return 'writing…'
  const changes = changeCount(fork)
  if (changes > 0) return count(changes, 'change')
  if (fork.comments.length > 0) return count(threadCount(fork), 'comment')
  if (fork.run?.error) return 'failed'
  return fork.run?.reply ? 'answered' : null
}

function draftItem(fork: Fork, doc: string): HTMLElement {
  const title = h('span', { class: 'label' }, fork.title ?? fork.run?.prompt ?? 'Draft')
  const detail = h('small', { class: 'label' }, [isShared(fork) && 'in review', progressOf(fork), fork.agent, doc].filter(Boolean).join(' · '))
  return h(
    'li',
    {},
    h(
      'a',
      { class: 'nav-item draft', href: linkTo(fork.doc, fork.id) },
      icon(fork.run || fork.agent ? ICONS.sparkle : ICONS.continue),
      h('span', { class: 'label' }, title, detail),
    ),
  )
}

function documents(library: Library, signal: AbortSignal): HTMLElement {
  const list = h('ul')
  const filter = h('input', {
    type: 'search',
    placeholder: 'Filter',
    'aria-label': 'Filter documents',
    oninput: () => render(),
  })
  const more = h('button', { class: 'nav-item', onclick: library.loadMore }, 'Show more')
  const render = (): void => {
    const open = readRoute().doc
    const docs = library.docs ?? []
    const wanted = filter.value.trim().toLowerCase()
    const shown = docs.filter(({ name, title = '' }) => [name, title].some((it) => it.toLowerCase().includes(wanted)))
    filter.hidden = docs.length < FILTER_FROM && filter.value === ''
    more.hidden = !library.hasMore
    refill(
      list,
      shown.map((doc) => documentLink(doc, ICONS.file, doc.name === open)),
    )
  }
  library.subscribe(render)
  addEventListener('hashchange', render, { signal })
  render()
  return h('section', { 'aria-label': 'Documents' }, h('h2', {}, 'Documents'), filter, list, more)
}
