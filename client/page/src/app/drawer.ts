import { ICONS } from '../ui/icons.ts'
import { h, iconButton } from '../ui/widgets.ts'

/** The same width as in the style sheet. */
const NARROW = '(max-width: 860px)'

/** On a narrow screen, the sidebar slides over the rest of the page. */
export class Drawer {
  readonly button = iconButton('Documents and drafts', ICONS.menu, () => this.#show(true))
  readonly scrim = h('div', { class: 'scrim', onclick: () => this.#show(false) })
  readonly #sidebar: HTMLElement
  readonly #rest: HTMLElement
  readonly #narrow = matchMedia(NARROW)

  constructor(sidebar: HTMLElement, rest: HTMLElement, signal: AbortSignal) {
    this.#sidebar = sidebar
    this.#rest = rest
    this.button.classList.add('menu-button')
    const hide = (): void => this.#show(false)
    // It closes before an action runs, so that a dialog gives the focus back to something that is on show.
    const onClick = ({ target }: Event): unknown => (target as Element).closest('a, .nav-action') && hide()
    sidebar.addEventListener('click', onClick, { capture: true })
    sidebar.addEventListener('keydown', ({ key }) => key === 'Escape' && hide())
    this.#narrow.addEventListener('change', hide, { signal })
    addEventListener('hashchange', hide, { signal })
  }

  #show(open: boolean): void {
    if (this.#sidebar.classList.contains('open') === open) return
    this.#sidebar.classList.toggle('open', open)
    this.#rest.inert = open
    if (open) this.#sidebar.querySelector<HTMLElement>('button, a')?.focus()
    else this.button.focus()
  }
}
