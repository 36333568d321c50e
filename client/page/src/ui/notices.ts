import { ICONS } from './icons.ts'
import { h, iconButton } from './widgets.ts'

const BRIEF_MS = 9000

export const notices = h('div', { class: 'notices', 'aria-live': 'polite' })

export interface Notice {
  title: string
  text?: string
  list?: string[]
  /** It goes by itself. Any other notice stays until it is dismissed. */
  brief?: boolean
}

/** Shows a notice above the earlier ones, in place of any with the same title. Gives the way to remove it. */
export function notify({ title, text, list, brief }: Notice): () => void {
  const element = h(
    'div',
    { class: 'notice', 'data-title': title },
    h(
      'div',
      {},
      h('strong', {}, title),
      text && h('p', {}, text),
      list && h('ul', { tabindex: '0' }, ...list.map((line) => h('li', {}, line))),
    ),
    iconButton('Dismiss', ICONS.close, () => element.remove()),
  )
  for (const other of notices.querySelectorAll<HTMLElement>('.notice'))
    if (other.dataset.title === title) other.remove()
  notices.prepend(element)
  if (brief) setTimeout(() => element.remove(), BRIEF_MS)
  return () => element.remove()
}
