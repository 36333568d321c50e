import type { Editor } from '@tiptap/core'
import { docPath } from '@yfork/client'
import { createEditor } from '../editor/editor.ts'
import { askToAllow, type Extra, extrasIn, type WithExtra } from '../editor/extras.ts'
import { fits, FRAGMENT } from '../editor/fit.ts'
import { contentFor, stockContent, type StoredSchema } from '../editor/schema.ts'
import { createViewer, showHtml } from '../editor/viewer.ts'
import { Poll } from '../session/poll.ts'
import { h } from '../ui/widgets.ts'
import { isTemporary, messageOf } from '../ui/wording.ts'
import type { Surface, SurfaceSetup } from './surface.ts'

const VIEWER_DELAY_MS = 400

/** A document in the page's Tiptap editor, or read-only as the server's HTML if that editor cannot hold it. */
export class RichText implements Surface {
  readonly #setup: SurfaceSetup
  /** With no schema: the extras that the document has held, or that the user has allowed. */
  readonly #extras = new Set<Extra>()
  #schema: StoredSchema | null
  #editor: Editor | null = null

  constructor(setup: SurfaceSetup) {
    this.#setup = setup
    this.#schema = setup.schema
    this.#showContent()
    const { childCount, lastChild } = this.#editor!.state.doc
    if (this.#editor!.isEditable && childCount <= 2 && lastChild?.content.size === 0)
      this.#editor!.commands.focus('end')
  }

  focus(): void {
    this.#editor!.view.dom.focus()
  }

  useSchema(schema: StoredSchema | null): void {
    this.#schema = schema
    this.#replaceEditor()
  }

  destroy(): void {
    this.#editor!.destroy()
  }

  #replaceEditor(): void {
    const { isFocused, state } = this.#editor!
    const { scrollTop } = this.#setup.scroller
    this.#showContent()
    this.#editor!.commands.setTextSelection({ from: state.selection.anchor, to: state.selection.head })
    this.#setup.scroller.scrollTop = scrollTop
    if (isFocused) this.#editor!.view.focus()
  }

  /** Adds the extras that the document holds, and says whether any is new. */
  #learnExtras(): boolean {
    const { size } = this.#extras
    for (const extra of extrasIn(this.#setup.connection.ydoc.getXmlFragment(FRAGMENT))) this.#extras.add(extra)
    return this.#extras.size > size
  }

  readonly #withExtra: WithExtra = (extra, use) =>
    askToAllow(extra, () => {
      if (this.#editor!.isDestroyed) return
      this.#extras.add(extra)
      this.#replaceEditor()
      const editor = this.#editor!
      editor.view.focus()
      if (editor.isEditable && extra in editor.schema.nodes) use(editor)
    })

  #showContent(): void {
    // Such a schema may fit the page's editor, which would then write where its own editor never looks.
    if (this.#schema?.editor === 'lexical' || this.#schema?.editor === 'slate') return this.#showViewer()
    this.#learnExtras()
    const content = this.#schema ? contentFor(this.#schema) : stockContent(this.#extras)
    if (!fits(this.#setup.connection.ydoc, content)) return this.#showViewer()
    const { session, tools, connection, canWrite, ai, authors, team } = this.#setup
    this.#editor = createEditor({
      sheet: this.#newSheet(),
      tools,
      provider: connection.provider,
      content,
      withExtra: this.#schema ? undefined : this.#withExtra,
      user: session.user,
      canWrite,
      ai,
      authors,
      team,
      onUnknownContent: () => (this.#learnExtras() ? this.#replaceEditor() : this.#showViewer()),
    })
  }

  #newSheet(): HTMLElement {
    this.#editor?.destroy()
    this.#setup.tools.replaceChildren()
    this.#setup.banner.textContent = ''
    const sheet = h('div', { class: 'sheet' })
    this.#setup.scroller.replaceChildren(sheet)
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
        const path = `${docPath(this.#setup.name)}?format=html`
        const html = await this.#setup.session.request(path, {}, (response) => response.text())
        showHtml(viewer, html)
      } catch (error) {
        if (isTemporary(error)) isOutdated = true
        else if (!viewer.isDestroyed) this.#setup.banner.textContent = messageOf(error)
      }
    }
    const poll = new Poll(load, showing.signal)
    const onChange = (): void => {
      if (!isOutdated) setTimeout(() => void poll.now(), VIEWER_DELAY_MS)
      isOutdated = true
    }
    this.#setup.connection.ydoc.on('update', onChange)
    viewer.on('destroy', () => {
      showing.abort()
      this.#setup.connection.ydoc.off('update', onChange)
    })
    this.#setup.banner.textContent =
      'This document uses features of another editor, so it is read-only here. You can still review its AI drafts.'
  }
}
