import { DocumentView } from './document.ts'
import { ICONS } from './icons.ts'
import { Library } from './library.ts'
import { linkTo, readRoute } from './route.ts'
import type { Session } from './session.ts'
import { sidebar } from './sidebar.ts'
import { emptyState, h, iconButton, toasts } from './widgets.ts'

/** The signed-in page: the sidebar, and the document that the address names. */
export class App {
  readonly #session: Session
  readonly #library: Library
  readonly #sidebar: HTMLElement
  readonly #main = h('main')
  readonly #menuButton = iconButton('Documents and drafts', ICONS.menu, () => this.#showSidebar(true))
  #view: DocumentView | null = null

  constructor(session: Session) {
    this.#session = session
    this.#library = new Library(session)
    this.#sidebar = sidebar(session, this.#library)
    this.#menuButton.classList.add('menu-button')
  }

  mount(parent: HTMLElement): void {
    const hide = (): void => this.#showSidebar(false)
    const skip = h('button', { class: 'button skip', onclick: () => this.#view?.focus() }, 'Skip to the document')
    parent.replaceChildren(skip, this.#sidebar, h('div', { class: 'scrim', onclick: hide }), this.#main, toasts)
    this.#sidebar.addEventListener('click', ({ target }) => (target as Element).closest('a, .nav-action') && hide())
    this.#sidebar.addEventListener('keydown', ({ key }) => key === 'Escape' && hide())
    addEventListener('hashchange', () => void this.#route())
    void this.#route()
  }

  /** On a narrow screen the sidebar is a drawer. */
  #showSidebar(open: boolean): void {
    if (this.#sidebar.classList.contains('open') === open) return
    this.#sidebar.classList.toggle('open', open)
    this.#main.inert = open
    ;(open ? this.#sidebar.querySelector<HTMLElement>('button, a') : this.#menuButton)?.focus()
  }

  async #route(): Promise<void> {
    const { doc, fork, token } = readRoute()
    if (token) return
    if (doc !== this.#view?.name) {
      this.#view?.destroy()
      this.#view = doc ? new DocumentView(this.#session, this.#library, doc, this.#menuButton) : null
      document.title = doc ? `${doc} · yfork` : 'yfork'
      if (this.#view) this.#main.replaceChildren(this.#view.element)
    }
    if (!doc) return this.#showFirstDocument()
    if (!fork) return
    // The draft may be gone by the next reload, and its link should work a second time.
    history.replaceState(null, '', linkTo(doc))
    this.#view?.openDraft(fork)
  }

  async #showFirstDocument(): Promise<void> {
    await this.#library.refresh()
    if (readRoute().doc) return
    const latest = this.#library.docs.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt))[0]
    if (latest) return location.replace(linkTo(latest.name))
    const canCreate = this.#session.writablePrefix !== null
    const create = canCreate && h('button', { class: 'button primary', onclick: this.#library.create }, 'New document')
    const text = canCreate ? 'Start one, or import a Markdown or HTML file.' : 'Nothing has been shared with you.'
    this.#main.replaceChildren(
      h('header', { class: 'top-bar' }, this.#menuButton),
      emptyState('No documents yet', text, create),
    )
  }
}
