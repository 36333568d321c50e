import type { Authors } from '@yfork/client/prosemirror'
import { ICONS } from '../ui/icons.ts'
import { h, iconButton } from '../ui/widgets.ts'

/** The bar that says whose each tint is, while authors are shown. */
export function authorsLegend(authors: Authors): HTMLElement {
  const list = h('ul', { tabindex: '0' })
  const hide = iconButton('Hide authors', ICONS.close, () => authors.show(false))
  const element = h('section', { class: 'authors-legend', 'aria-label': 'Authors', hidden: true }, list, hide)
  authors.subscribe(() => {
    element.hidden = !authors.visible
    if (element.hidden) return
    const items = new Map<string, HTMLElement>()
    for (const { isAi, user, name, label, color } of authors.present()) {
      const text = isAi ? label : name
      const tint = h('span', { class: `label yfork-author${isAi ? ' yfork-ai-written' : ''}`, title: label }, text)
      tint.style.setProperty('--yfork-author', color)
      items.set(isAi ? `ai ${label}` : `user ${user}`, h('li', {}, tint))
    }
    list.replaceChildren(...(items.size > 0 ? items.values() : [h('li', {}, 'No authors are known for this text.')]))
  })
  return element
}
