import { h, icon } from '../../../src/common/dom.ts'
import { ICONS } from './icons.ts'

export { h, icon }

export const iconButton = (label: string, path: string, onclick?: () => void): HTMLButtonElement =>
  h('button', { type: 'button', class: 'icon-button', title: label, 'aria-label': label, onclick }, icon(path))

export const button = (label: string, onclick: () => void, kind: 'primary' | '' = ''): HTMLButtonElement =>
  h('button', { type: 'button', class: `button ${kind}`, onclick }, label)

export const logo = (): HTMLElement => h('img', { src: 'assets/icon.svg', alt: '', class: 'logo' })

/** Other people's presence is theirs to write, so only a plain colour is used. */
export const safeColor = (color: unknown): string =>
  typeof color === 'string' && /^#[0-9a-f]{6}$/i.test(color) ? color : '#52525b'

export function avatar({ name, color }: { name?: unknown; color?: unknown }): HTMLElement {
  const label = String(name || 'Someone')
  const element = h(
    'span',
    { class: 'avatar', role: 'img', title: label, 'aria-label': label },
    [...label][0].toUpperCase(),
  )
  element.style.backgroundColor = safeColor(color)
  return element
}

/** Refills a list only when it would read differently, and keeps the focus on its link. */
export function refill(list: HTMLElement, items: HTMLElement[]): void {
  if (items.length === list.children.length && items.every((item, index) => item.isEqualNode(list.children[index])))
    return
  const focused = list.querySelector<HTMLAnchorElement>('a:focus')?.href
  list.replaceChildren(...items)
  if (focused) [...list.querySelectorAll('a')].find(({ href }) => href === focused)?.focus()
}

export const skeleton = (): HTMLElement => h('div', { class: 'sheet' }, h('div', { class: 'skeleton' }))

/** A screen with nothing to edit: what happened, and what to do. */
export interface EmptyState {
  title: string
  text: string
  icon?: string
  action?: { label: string; run(): void } | false
}

export const emptyState = ({ title, text, icon: path = ICONS.file, action }: EmptyState): HTMLElement =>
  h(
    'div',
    { class: 'empty' },
    icon(path),
    h('h2', {}, title),
    h('p', {}, text),
    action && button(action.label, action.run, 'primary'),
  )

/**
 * Makes a double click on a control count once, also when the first click has put something else under the pointer.
 * Toolbars and the review bar are left alone, since Undo and Next are meant to be repeated.
 */
export function ignoreSecondClicks(): void {
  let beganOnControl = false
  const ignore = (event: MouseEvent): void => {
    if (event.detail < 2) {
      const control = (event.target as Element).closest('button, .nav-item, .scrim')
      beganOnControl = control !== null && !control.closest('[role=toolbar], .yfork-panel')
    } else if (beganOnControl || (event.target as Element).matches('dialog')) {
      event.preventDefault()
      event.stopPropagation()
    }
  }
  for (const type of ['mousedown', 'click'] as const) addEventListener(type, ignore, { capture: true })
}
