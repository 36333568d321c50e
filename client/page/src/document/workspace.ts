import { type Assistant, createAssistant, docPath, type Person } from '@yfork/client'
import { type Authors, watchAuthors } from '@yfork/client/prosemirror'
import { mountPanel, type Panel } from '@yfork/client/ui'
import type { MergePage } from '../../../src/api/wire.ts'
import { combination } from '../../../src/ui/keys.ts'
import type { StoredSchema } from '../editor/schema.ts'
import { Connection } from '../saving/connection.ts'
import type { Outbox } from '../saving/outbox.ts'
import { colorOf, type Session } from '../session/session.ts'
import { h, skeleton } from '../ui/widgets.ts'
import { authorsLegend } from './authors-legend.ts'
import type { Surface } from './surface.ts'
import { loadSurface } from './surfaces.ts'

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
  readonly authors: Authors
  readonly #session: Session
  readonly #name: string
  readonly #canWrite: boolean
  readonly #tools = h('div', { class: 'tools' })
  readonly #banner = h('p', { class: 'banner', role: 'status' })
  readonly #scroller = h('div', { class: 'scroller' }, skeleton())
  readonly element = h('div', { class: 'workspace' }, this.#tools, this.#banner, this.#scroller)
  readonly #lifetime = new AbortController()
  #schema: StoredSchema | null
  #assistant: Assistant | null = null
  #panel: Panel | null = null
  #surface: Surface | null = null
  #wantedDraft: string | null = null

  constructor(session: Session, outbox: Outbox, name: string, schema: StoredSchema | null) {
    this.#session = session
    this.#name = name
    this.#schema = schema
    this.#canWrite = session.access(name) === 'write'
    this.connection = new Connection(session, outbox, name)
    const { provider, ydoc } = this.connection
    this.authors = watchAuthors({ url: session.url, token: session.token, doc: name, ydoc, color: colorOf, visible: false })
    this.#tools.after(authorsLegend(this.authors))
    provider.awareness.setLocalStateField('user', session.user)
    provider.once('sync', () => void this.#open())
    addEventListener('keydown', (event) => this.#onKey(event), { signal: this.#lifetime.signal })
  }

  focus(): void {
    this.#surface?.focus()
  }

  openDraft(id: string): void {
    this.#wantedDraft = id
    this.#assistant?.openFork(id).then(
      ({ suggestions }) => suggestions[0] && this.#panel?.focus(),
      // The panel says why.
      () => {},
    )
  }

  /** Follows a schema that was stored while the document is open. */
  useSchema(schema: StoredSchema | null): void {
    if (JSON.stringify(schema) === JSON.stringify(this.#schema)) return
    this.#schema = schema
    this.#surface?.useSchema?.(schema)
  }

  destroy(): void {
    this.#lifetime.abort()
    this.#panel?.destroy()
    this.#assistant?.destroy()
    this.#surface?.destroy()
    this.authors.destroy()
    this.connection.close()
  }

  async #open(): Promise<void> {
    const { url, token, drafts } = this.#session
    const canSuggest = this.#session.access(this.#name) !== 'read'
    const { ydoc } = this.connection
    const assistant = (this.#assistant = createAssistant({ url, token, drafts, doc: this.#name, ydoc }))
    const makeSurface = await loadSurface({
      session: this.#session,
      name: this.#name,
      connection: this.connection,
      schema: this.#schema,
      canWrite: this.#canWrite,
      authors: this.authors,
      ai: this.#mayAsk() ? { assistant, open: () => this.#panel?.open() } : undefined,
      team: { assistant, canSuggest, compose: (kind) => this.#panel?.compose(kind) },
      tools: this.#tools,
      banner: this.#banner,
      scroller: this.#scroller,
    }).catch(() => void (this.#banner.textContent = 'The editor for this document could not be loaded. Reload the page.'))
    if (!makeSurface || this.#lifetime.signal.aborted) return
    this.#surface = makeSurface()
    const panelOptions = { container: this.element, canAccept: this.#canWrite, canSuggest, noModelHint: noModelHint() }
    this.#panel = mountPanel(assistant, { ...panelOptions, canAsk: this.#mayAsk(), sharing: true, people: this.#people })
    if (this.#wantedDraft) this.openDraft(this.#wantedDraft)
  }

  #mayAsk(): boolean {
    return this.#session.access(this.#name) !== 'read' || this.#session.mayAsk
  }

  /** Those who are here now, and those whose drafts were accepted or who accepted one. */
  readonly #people = async (): Promise<Person[]> => {
    const history = await this.#session.get<MergePage>(`${docPath(this.#name)}/merges`).catch(() => null)
    const earlier = (history?.merges ?? []).flatMap(({ user, name, acceptedBy, acceptedByName }) => [
      { user, name },
      { user: acceptedBy, name: acceptedByName },
    ])
    const states = this.connection.provider.awareness.getStates().values()
    const present = Array.from(states, ({ user }) => ({ user: user?.id, name: user?.name }))
    // Presence is theirs to write, so the id that the draft would go to always shows.
    return [...present, ...earlier].flatMap(({ user, name }) =>
      typeof user === 'string' ? { user, name: name && name !== user ? `${name} (${user})` : user } : [],
    )
  }

  /** The panel takes Ctrl+J in the editor. This is for when the focus is anywhere else. */
  #onKey(event: KeyboardEvent): void {
    if (combination(event) !== 'Mod+j' || !this.#panel || document.querySelector('dialog[open]')) return
    event.preventDefault()
    this.#panel.open()
  }
}
