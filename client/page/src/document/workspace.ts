import type { Editor } from '@tiptap/core'
import { type Assistant, createAssistant, docPath } from '@yfork/client'
import { mountPanel, type Panel } from '@yfork/client/ui'
import { combination } from '../../../src/ui/keys.ts'
import { createEditor } from '../editor/editor.ts'
import { askToAllow, type Extra, extrasIn, type WithExtra } from '../editor/extras.ts'
import { fits, FRAGMENT } from '../editor/fit.ts'
import { contentFor, stockContent, type StoredSchema } from '../editor/schema.ts'
import { createViewer, showHtml } from '../editor/viewer.ts'
import { Connection } from '../saving/connection.ts'
import type { Outbox } from '../saving/outbox.ts'
import { Poll } from '../session/poll.ts'
import type { Session } from '../session/session.ts'
import { notify } from '../ui/notices.ts'
import { h, skeleton } from '../ui/widgets.ts'
import { codeOf, isTemporary, messageOf } from '../ui/wording.ts'

const VIEWER_DELAY_MS = 400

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

/** A document that the server has let this user open: its socket, its editor and its assistant. */
export class Workspace {
  readonly connection: Connection
  readonly #session: Session
  readonly #name: string
  readonly #canWrite: boolean
  readonly #tools = h('div', { class: 'tools' })
  readonly #banner = h('p', { class: 'banner', role: 'status' })
  readonly #scroller = h('div', { class: 'scroller' }, skeleton())
  readonly element = h('div', { class: 'workspace' }, this.#tools, this.#banner, this.#scroller)
  readonly #lifetime = new AbortController()
  /** With no schema: the extras that the document has held, or that the user has allowed. */
  readonly #extras = new Set<Extra>()
  #schema: StoredSchema | null
  #assistant: Assistant | null = null
  #panel: Panel | null = null
  #editor: Editor | null = null
  #wantedDraft: string | null = null

  constructor(session: Session, outbox: Outbox, name: string, schema: StoredSchema | null) {
    this.#session = session
    this.#name = name
    this.#schema = schema
    this.#canWrite = session.access(name) === 'write'
    this.connection = new Connection(session, outbox, name)
    const { provider } = this.connection
    provider.awareness.setLocalStateField('user', session.user)
    provider.once('sync', () => this.#open())
    addEventListener('keydown', (event) => this.#onKey(event), { signal: this.#lifetime.signal })
  }

  focus(): void {
    this.#editor?.view.dom.focus()
  }

  openDraft(id: string): void {
    this.#wantedDraft = id
    this.#assistant?.openFork(id).then(
      ({ suggestions }) => suggestions[0] && this.#panel?.focus(),
      (error: unknown) =>
        codeOf(error) === 'not_found' && notify({ title: 'That draft is no longer open', brief: true }),
    )
  }

  /** Follows a schema that was stored while the document is open. */
  useSchema(schema: StoredSchema | null): void {
    if (JSON.stringify(schema) === JSON.stringify(this.#schema)) return
    this.#schema = schema
    if (this.#editor) this.#replaceEditor()
  }

  destroy(): void {
    this.#lifetime.abort()
    this.#panel?.destroy()
    this.#assistant?.destroy()
    this.#editor?.destroy()
    this.connection.close()
  }

  #open(): void {
    const { url, token, drafts } = this.#session
    const canSuggest = this.#session.access(this.#name) !== 'read'
    const { ydoc } = this.connection
    const hasAssistant = canSuggest || this.#session.mayAsk
    this.#assistant = hasAssistant ? createAssistant({ url, token, drafts, doc: this.#name, ydoc }) : null
    this.#showContent()
    const { childCount, lastChild } = this.#editor!.state.doc
    if (this.#editor!.isEditable && childCount <= 2 && lastChild?.content.size === 0)
      this.#editor!.commands.focus('end')
    const panelOptions = { container: this.element, canAccept: this.#canWrite, canSuggest, noModelHint: noModelHint() }
    this.#panel = this.#assistant && mountPanel(this.#assistant, panelOptions)
    if (this.#wantedDraft) this.openDraft(this.#wantedDraft)
  }

  #replaceEditor(): void {
    const { isFocused, state } = this.#editor!
    const { scrollTop } = this.#scroller
    this.#showContent()
    this.#editor!.commands.setTextSelection({ from: state.selection.anchor, to: state.selection.head })
    this.#scroller.scrollTop = scrollTop
    if (isFocused) this.#editor!.view.focus()
  }

  /** Adds the extras that the document holds, and says whether any is new. */
  #learnExtras(): boolean {
    const { size } = this.#extras
    for (const extra of extrasIn(this.connection.ydoc.getXmlFragment(FRAGMENT))) this.#extras.add(extra)
    return this.#extras.size > size
  }

  readonly #withExtra: WithExtra = (extra, use) =>
    askToAllow(extra, () => {
      if (this.#lifetime.signal.aborted) return
      this.#extras.add(extra)
      this.#replaceEditor()
      const editor = this.#editor!
      editor.view.focus()
      if (editor.isEditable && extra in editor.schema.nodes) use(editor)
    })

  #showContent(): void {
    this.#learnExtras()
    const content = this.#schema ? contentFor(this.#schema) : stockContent(this.#extras)
    if (!fits(this.connection.ydoc, content)) return this.#showViewer()
    const assistant = this.#assistant
    this.#editor = createEditor({
      sheet: this.#newSheet(),
      tools: this.#tools,
      provider: this.connection.provider,
      content,
      withExtra: this.#schema ? undefined : this.#withExtra,
      user: this.#session.user,
      canWrite: this.#canWrite,
      ai: assistant ? { assistant, open: () => this.#panel?.open() } : undefined,
      onUnknownContent: () => (this.#learnExtras() ? this.#replaceEditor() : this.#showViewer()),
    })
  }

  #newSheet(): HTMLElement {
    this.#editor?.destroy()
    this.#tools.replaceChildren()
    this.#banner.textContent = ''
    const sheet = h('div', { class: 'sheet' })
    this.#scroller.replaceChildren(sheet)
    return sheet
  }

  /** Shows the server's HTML of the document, and loads it again after each change. */
  #showViewer(): void {
    const viewer = (this.#editor = createViewer(this.#newSheet()))
    const showing = new AbortController()
    let isOutdated = true
    const load = async (): Promise<void> => {
      if (!isOutdated) return
      isOutdated = false
      try {
        const path = `${docPath(this.#name)}?format=html`
        const html = await this.#session.request(path, {}, (response) => response.text())
        showHtml(viewer, html)
      } catch (error) {
        if (isTemporary(error)) isOutdated = true
        else if (!viewer.isDestroyed) this.#banner.textContent = messageOf(error)
      }
    }
    const poll = new Poll(load, showing.signal)
    const onChange = (): void => {
      if (!isOutdated) setTimeout(() => void poll.now(), VIEWER_DELAY_MS)
      isOutdated = true
    }
    this.connection.ydoc.on('update', onChange)
    viewer.on('destroy', () => {
      showing.abort()
      this.connection.ydoc.off('update', onChange)
    })
    this.#banner.textContent =
      'This document uses features of another editor, so it is read-only here. You can still review its AI drafts.'
  }

  /** The panel takes Ctrl+J in the editor. This is for when the focus is anywhere else. */
  #onKey(event: KeyboardEvent): void {
    if (combination(event) !== 'Mod+j' || !this.#panel || document.querySelector('dialog[open]')) return
    event.preventDefault()
    this.#panel.open()
  }
}
