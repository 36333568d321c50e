import { type Fork, isRunning, unsettled } from '@yfork/client'
import { ICONS } from './icons.ts'
import type { Library } from './library.ts'
import { linkTo, readRoute } from './route.ts'
import { forgetToken, type Session } from './session.ts'
import { toggleTheme } from './theme.ts'
import { avatar, h, icon, iconButton, logo } from './widgets.ts'

/** A list this long gets a search box. */
const FILTER_FROM = 12

export function sidebar(session: Session, library: Library): HTMLElement {
  const action = (label: string, path: string, onclick: () => void): HTMLElement | false =>
    session.writablePrefix !== null && h('button', { class: 'nav-item nav-action', onclick }, icon(path), label)
  const signOut = (): void => {
    forgetToken(session.token)
    location.reload()
  }
  return h(
    'nav',
    { class: 'sidebar', 'aria-label': 'Documents and drafts' },
    h('div', { class: 'brand' }, logo(), 'yfork'),
    action('New document', ICONS.plus, library.create),
    action('Import', ICONS.upload, library.pickFile),
    h('div', { class: 'lists' }, inbox(session), documents(library)),
    h(
      'div',
      { class: 'account' },
      avatar(session.user),
      h('span', { class: 'label' }, session.user.name),
      iconButton('Switch between light and dark', ICONS.theme, toggleTheme),
      iconButton('Sign out', ICONS.signOut, signOut),
    ),
  )
}

/** Refills a list only when it would read differently, and keeps the focus on its link. */
function refill(list: HTMLElement, items: HTMLElement[]): void {
  if (items.length === list.children.length && items.every((item, index) => item.isEqualNode(list.children[index])))
    return
  const focused = list.querySelector<HTMLAnchorElement>('a:focus')?.href
  list.replaceChildren(...items)
  if (focused) [...list.querySelectorAll('a')].find(({ href }) => href === focused)?.focus()
}

function inbox({ drafts }: Session): HTMLElement {
  const badge = h('span', { class: 'badge' })
  const list = h('ul')
  const none = h('p', { class: 'none' }, 'AI drafts wait here for your review. Nobody else sees them.')
  const render = (): void => {
    const waiting = drafts.forks.filter((fork) => isRunning(fork) || unsettled(fork).length > 0).toReversed()
    badge.textContent = waiting.length > 0 ? String(waiting.length) : ''
    none.hidden = waiting.length > 0
    refill(list, waiting.map(draftItem))
  }
  drafts.subscribe(render)
  render()
  return h('section', { 'aria-label': 'Drafts' }, h('h2', {}, 'Drafts', badge), none, list)
}

function draftItem(fork: Fork): HTMLElement {
  const { length } = unsettled(fork)
  const progress = isRunning(fork) ? 'writing…' : `${length} suggestion${length === 1 ? '' : 's'}`
  const title = h('span', { class: 'label' }, fork.title ?? fork.run?.prompt ?? 'Draft')
  const detail = h('small', { class: 'label' }, [progress, fork.agent, fork.doc].filter(Boolean).join(' · '))
  return h(
    'li',
    {},
    h(
      'a',
      { class: 'nav-item draft', href: linkTo(fork.doc, fork.id) },
      icon(ICONS.sparkle),
      h('span', { class: 'label' }, title, detail),
    ),
  )
}

function documents(library: Library): HTMLElement {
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
    const names = library.docs
      .map(({ name }) => name)
      .filter((name) => name.toLowerCase().includes(filter.value.trim().toLowerCase()))
    filter.hidden = library.docs.length < FILTER_FROM && filter.value === ''
    more.hidden = !library.hasMore
    const item = (name: string): HTMLElement =>
      h(
        'li',
        {},
        h(
          'a',
          { class: 'nav-item', href: linkTo(name), title: name, 'aria-current': name === open && 'page' },
          icon(ICONS.file),
          h('span', { class: 'label' }, name),
        ),
      )
    refill(list, names.map(item))
  }
  library.subscribe(render)
  addEventListener('hashchange', render)
  render()
  return h('section', { 'aria-label': 'Documents' }, h('h2', {}, 'Documents'), filter, list, more)
}
