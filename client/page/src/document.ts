import type { Editor } from '@tiptap/core'
import { type Assistant, createAssistant } from '@yfork/client'
import { mountPanel, type Panel } from '@yfork/client/ui'
import { combination } from '../../src/ui/keys.ts'
import { Connection } from './connection.ts'
import { createEditor } from './editor.ts'
import { History } from './history.ts'
import type { Library } from './library.ts'
import { canHold } from './schema.ts'
import type { Session } from './session.ts'
import { documentMenu, people, saveIndicator } from './top-bar.ts'
import { createViewer, followDocument } from './viewer.ts'
import { emptyState, h, messageOf } from './widgets.ts'

/** Why the server closed the socket for good, by close code. */
const REFUSALS: Record<number, string> = {
  4401: 'Your sign-in has ended',
  4403: 'You have no access to this document',
  4404: 'This document does not exist, or was deleted',
  4413: 'This document is over the server’s size limit',
}

const noModelHint = (): HTMLElement =>
  h(
    'div',
    {},
    'To write and rewrite too, connect a model: set ',
    h('code', {}, 'YFORK_MODEL_KEY'),
    ' and start the server with ',
    h('code', {}, '--provider openai|anthropic|openai-compatible'),
    ' ',
    h('code', {}, '--model NAME'),
  )

/** One open document: its top bar, its editor and its assistant. */
export class DocumentView {
  readonly name: string
  readonly element: HTMLElement
  readonly #session: Session
  readonly #connection: Connection
  readonly #canWrite: boolean
  readonly #tools = h('div', { class: 'tools' })
  readonly #banner = h('p', { class: 'banner', role: 'status' })
  readonly #scroller = h('div', { class: 'scroller' }, h('div', { class: 'sheet' }, h('div', { class: 'skeleton' })))
  readonly #listening = new AbortController()
  #assistant: Assistant | null = null
  #panel: Panel | null = null
  #editor: Editor | null = null
  #wantedDraft: string | null = null

  constructor(session: Session, library: Library, name: string, menuButton: HTMLElement) {
    this.name = name
    this.#session = session
    this.#canWrite = session.access(name) === 'write'
    this.#connection = new Connection(session, name)
    const { provider } = this.#connection
    provider.awareness.setLocalStateField('user', session.user)
    const topBar = h(
      'header',
      { class: 'top-bar' },
      menuButton,
      h('span', { class: 'label title' }, name),
      saveIndicator(this.#connection, this.#canWrite),
      people(this.#connection),
      documentMenu(library, name, this.#canWrite, () => new History(session.api, name, this.#canWrite).open()),
    )
    this.element = h('div', { class: 'document' }, topBar, this.#tools, this.#banner, this.#scroller)

    provider.once('sync', () => {
      if (this.#listening.signal.aborted) return
      this.#open()
      if (!library.docs.some((doc) => doc.name === name)) void library.refresh()
    })
    provider.on('closed', ({ code, reason }) => {
      this.#refused(REFUSALS[code] ?? 'The server refused this document', reason)
      void library.refresh()
    })
    addEventListener('keydown', (event) => this.#onKey(event), { signal: this.#listening.signal })
  }

  focus(): void {
    this.#editor?.view.dom.focus()
  }

  openDraft(id: string): void {
    this.#wantedDraft = id
    this.#assistant?.openFork(id).then(
      ({ suggestions }) => suggestions[0] && this.#panel?.focus(),
      () => {},
    )
  }

  destroy(): void {
    this.#listening.abort()
    this.#closeAssistant()
    this.#editor?.destroy()
    this.#connection.close()
  }

  #open(): void {
    const { url, token, drafts } = this.#session
    const { ydoc } = this.#connection
    const mayDraft = this.#session.access(this.name) !== 'read'
    const assistant = mayDraft ? createAssistant({ url, token, drafts, doc: this.name, ydoc }) : null
    this.#assistant = assistant
    if (canHold(ydoc)) this.#openEditor()
    else this.#openViewer()
    const panelOptions = { container: this.element, canAccept: this.#canWrite, noModelHint: noModelHint() }
    this.#panel = assistant && mountPanel(assistant, panelOptions)
    if (this.#wantedDraft) this.openDraft(this.#wantedDraft)
  }

  #openEditor(): void {
    const assistant = this.#assistant
    this.#editor = createEditor({
      sheet: this.#newSheet(),
      tools: this.#tools,
      connection: this.#connection,
      user: this.#session.user,
      canWrite: this.#canWrite,
      ai: assistant ? { assistant, open: () => this.#panel?.open() } : undefined,
      onUnknownContent: () => this.#openViewer(),
    })
    const { childCount, lastChild } = this.#editor.state.doc
    const isNew = childCount <= 2 && lastChild?.content.size === 0
    if (isNew) this.#editor.commands.focus('end')
  }

  #newSheet(): HTMLElement {
    this.#editor?.destroy()
    this.#tools.replaceChildren()
    const sheet = h('div', { class: 'sheet' })
    this.#scroller.replaceChildren(sheet)
    return sheet
  }

  /** An editor deletes what its schema lacks, so such a document is shown from the server's HTML instead. */
  #openViewer(): void {
    this.#editor = createViewer(this.#newSheet())
    this.#banner.textContent =
      'This document uses features of another editor, so it is read-only here. You can still review its AI drafts.'
    followDocument(this.#editor, this.#session.api, this.name, this.#connection.ydoc)
  }

  #refused(title: string, reason: string): void {
    this.#closeAssistant()
    this.#tools.replaceChildren()
    this.element.classList.add('refused')
    // Unsaved text stays on show, so that it can be copied.
    if (this.#editor && this.#connection.hasUnsaved) {
      this.#editor.setEditable(false)
      this.#banner.textContent = `${title}. Your latest edits are not saved: copy them before you leave.`
    } else {
      const reload = h('button', { class: 'button', onclick: () => location.reload() }, 'Reload')
      this.#scroller.replaceChildren(emptyState(title, messageOf(reason), reload))
    }
  }

  #closeAssistant(): void {
    this.#panel?.destroy()
    this.#assistant?.destroy()
    this.#panel = this.#assistant = null
  }

  /** The panel takes Ctrl+J in the editor. This is for when the focus is anywhere else. */
  #onKey(event: KeyboardEvent): void {
    if (combination(event) !== 'Mod+j' || !this.#panel || document.querySelector('dialog[open]')) return
    event.preventDefault()
    this.#panel.open()
  }
}
