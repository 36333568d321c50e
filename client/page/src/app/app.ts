import { BatchList } from '../batches/batch-list.ts'
import { BatchScreen } from '../batches/batch-screen.ts'
import { BatchSteps } from '../batches/batch-steps.ts'
import { OpenBatch } from '../batches/open-batch.ts'
import { type Context, DocumentView } from '../document/document-view.ts'
import { SCREENS } from '../document/obstacles.ts'
import { Library } from '../library/library.ts'
import { Outbox } from '../saving/outbox.ts'
import { linkTo, readRoute } from '../session/route.ts'
import type { Session } from '../session/session.ts'
import { closeModals } from '../ui/dialog.ts'
import { notices } from '../ui/notices.ts'
import { emptyState, h, skeleton } from '../ui/widgets.ts'
import { Drawer } from './drawer.ts'
import { sidebar } from './sidebar.ts'

/** The signed-in page: the sidebar, and the document or batch that the address names. It lasts as long as its session. */
export class App {
  readonly #context: Context
  readonly #sidebar: HTMLElement
  readonly #main = h('main', { tabindex: '-1' })
  readonly #drawer: Drawer
  #view: DocumentView | null = null
  #batch: { open: OpenBatch; steps: BatchSteps } | null = null
  #batchScreen: BatchScreen | null = null
  #home: 'loading' | 'offline' | 'empty' | null = null

  constructor(session: Session) {
    this.#context = { session, library: new Library(session), outbox: new Outbox(session), batches: new BatchList(session) }
    this.#sidebar = sidebar(this.#context)
    this.#drawer = new Drawer(this.#sidebar, this.#main, session.signal)
  }

  mount(parent: HTMLElement): void {
    const { session, library } = this.#context
    const { signal } = session
    const skip = h('button', { class: 'button skip', onclick: () => this.#view?.focus() }, 'Skip to the document')
    notices.replaceChildren()
    parent.replaceChildren(skip, this.#sidebar, this.#drawer.scrim, this.#main, notices)
    addEventListener('hashchange', () => this.#route(), { signal })
    library.subscribe(() => signal.aborted || this.#view || this.#showHome())
    signal.addEventListener('abort', () => {
      this.#close()
      this.#followBatch(null)
    })
    this.#route()
  }

  #close(): void {
    if (this.#view || this.#batchScreen) closeModals()
    this.#batchScreen?.destroy()
    this.#batchScreen = null
    this.#view?.destroy()
    this.#view = null
    document.title = 'yfork'
  }

  #route(): void {
    const { doc, fork, batch, token } = readRoute()
    if (token) return
    this.#followBatch(batch)
    if (doc !== this.#view?.name) {
      this.#close()
      this.#home = null
      if (!doc) return this.#batch ? this.#showBatch(this.#batch.open) : this.#showHome()
      this.#view = new DocumentView(this.#context, doc, this.#drawer.button)
      this.#show(this.#view.element)
    }
    if (this.#batch) {
      const { steps } = this.#batch
      if (!steps.element.isConnected) this.#main.prepend(steps.element)
      steps.moveTo(doc, fork)
    }
    if (!fork) return
    // The draft may be gone by the next reload, and its link should work a second time.
    history.replaceState(null, '', linkTo(doc, null, batch))
    this.#view?.openDraft(fork)
  }

  #followBatch(id: string | null): void {
    if (id === (this.#batch?.open.id ?? null)) return
    this.#batch?.open.destroy()
    this.#batch?.steps.element.remove()
    const open = id === null ? null : new OpenBatch(this.#context.session, id)
    this.#batch = open && { open, steps: new BatchSteps(open) }
  }

  #showBatch(open: OpenBatch): void {
    this.#batchScreen = new BatchScreen(this.#context.session, open, this.#context.batches, this.#drawer.button)
    this.#show(this.#batchScreen.element)
  }

  /** With no document in the address, the one that changed last opens. */
  #showHome(): void {
    const { session, library } = this.#context
    if (readRoute().doc || readRoute().batch) return
    const latest = library.docs?.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt))[0]
    if (latest) return location.replace(linkTo(latest.name))
    const home = library.docs ? 'empty' : library.isOffline ? 'offline' : 'loading'
    if (home === this.#home) return
    this.#home = home
    const canCreate = session.writablePrefix !== null
    const empty = {
      title: 'No documents yet',
      text: canCreate ? 'Start one, or import a Markdown or HTML file.' : 'Nothing has been shared with you.',
      action: canCreate && { label: 'New document', run: library.askToCreate },
    }
    const body = home === 'loading' ? skeleton() : emptyState(home === 'empty' ? empty : SCREENS.offline)
    this.#show(h('header', { class: 'top-bar' }, this.#drawer.button), body)
  }

  /** If the focus was in what this replaces, it stays in the main area. */
  #show(...content: HTMLElement[]): void {
    const isFirst = !this.#main.hasChildNodes()
    this.#main.replaceChildren(...content)
    if (!isFirst && document.activeElement === document.body) this.#main.focus()
  }
}
