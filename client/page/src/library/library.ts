import { docPath } from '@yfork/client'
import { Listeners } from '../../../src/common/listeners.ts'
import { ownSchema } from '../editor/schema.ts'
import { Poll } from '../session/poll.ts'
import { linkTo } from '../session/route.ts'
import type { Session } from '../session/session.ts'
import { lineIn, showDialog, textInput } from '../ui/dialog.ts'
import { h } from '../ui/widgets.ts'
import { codeOf, isTemporary, Problem, quoted } from '../ui/wording.ts'
import { Creation, type Loss } from './creation.ts'
import { nameProblem, shortName } from './names.ts'

export interface Entry {
  name: string
  title?: string
  updatedAt: string
}

export type EditorKind = 'tiptap' | 'text' | 'json'

const PAGE_SIZE = 500
const LONGEST_TITLE = 1000
/** The extensions that the page has beside StarterKit. */
const EXTENSIONS = 'table,taskList,image'

/** The list of documents, kept current, and the making, renaming and deleting of them. */
export class Library {
  /** Null until the server has answered. While it is out of reach, the list stays as it was. */
  docs: readonly Entry[] | null = null
  hasMore = false
  isOffline = false
  readonly #session: Session
  readonly #poll: Poll
  readonly #creation: Creation
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  /** Documents that this page has created, and whose schema the server has yet to take. */
  readonly #owedSchemas = new Set<string>()
  #pages = 1

  constructor(session: Session) {
    this.#session = session
    this.#creation = new Creation(session)
    this.#poll = new Poll(() => this.#load(), session.signal)
  }

  /** What lists call a document. */
  titleOf(name: string): string {
    return this.docs?.find((doc) => doc.name === name)?.title ?? name
  }

  refresh(): Promise<void> {
    return this.#poll.now()
  }

  readonly loadMore = (): void => {
    this.#pages++
    void this.refresh()
  }

  readonly askToCreate = (): void => {
    const input = textInput(this.#session.writablePrefix ?? '')
    const submit = (): Promise<void> => this.createBlank(input.value.trim())
    showDialog({ title: 'New document', fields: { Name: input }, confirm: 'Create', submit })
  }

  readonly askToCreateText = (): void => {
    const input = textInput(this.#session.writablePrefix ?? '')
    const submit = (): Promise<unknown> => this.create(input.value.trim(), 'text/plain', '', 'text')
    const text = 'Plain text with numbered lines, for code or Markdown source.'
    showDialog({ title: 'New text file', text, fields: { Name: input }, confirm: 'Create', submit })
  }

  async createBlank(name: string): Promise<void> {
    await this.create(name, 'text/html', `${h('h1', {}, shortName(name)).outerHTML}<p></p>`)
  }

  /** Makes a document with the page's schema, opens it, and gives what it could not hold, if that is known. */
  async create(name: string, type: string, body: string | File, editor: EditorKind = 'tiptap'): Promise<Loss[] | null> {
    const problem = nameProblem(name) ?? this.#accessProblem(name)
    if (problem) throw problem
    const query = new URLSearchParams(editor === 'tiptap' ? { editor, extensions: EXTENSIONS } : { editor })
    const dropped = await this.#creation.create(name, { query, type, body })
    // A Yjs file is stored as it is, and may be another editor's.
    if (editor === 'tiptap' && type !== 'application/octet-stream') this.#owedSchemas.add(name)
    await this.#storeSchemas()
    if (!this.#session.signal.aborted) location.hash = linkTo(name)
    void this.refresh()
    return dropped
  }

  askToRename(name: string, title: string | undefined, onRenamed: () => unknown): void {
    const input = Object.assign(textInput(title ?? shortName(name), { required: false }), { maxLength: LONGEST_TITLE })
    const submit = async (): Promise<void> => {
      const body = JSON.stringify({ title: lineIn(input) })
      await this.#session.send(docPath(name), { method: 'PATCH', headers: { 'content-type': 'application/json' }, body })
      await Promise.all([this.refresh(), onRenamed()])
    }
    const text = 'Links to the document keep working.'
    showDialog({ title: 'Rename', text, fields: { Title: input }, confirm: 'Rename', submit })
    input.select()
  }

  askToDelete(name: string, title: string | undefined, onDeleted: () => unknown): void {
    const submit = async (): Promise<void> => {
      await this.#session.send(docPath(name), { method: 'DELETE' }).catch((error: unknown) => {
        // A teammate was first, or the answer to an earlier try was lost.
        if (codeOf(error) !== 'deleted') throw error
      })
      this.docs = this.docs?.filter((doc) => doc.name !== name) ?? null
      await this.refresh()
      await onDeleted()
    }
    const text = 'It goes for everyone, with all its drafts and versions. This cannot be undone.'
    showDialog({ title: `Delete ${quoted(title ?? name)}?`, text, confirm: 'Delete', danger: true, submit })
  }

  #accessProblem(name: string): Problem | null {
    if (this.#session.access(name) === 'write') return null
    const prefix = this.#session.writablePrefix
    const advice = prefix && !name.startsWith(prefix) ? ` Start it with ${quoted(prefix)}.` : ''
    return new Problem(`You may not create a document with this name.${advice}`)
  }

  /** The document exists whether or not this works, so a failure is tried again with each refresh. */
  async #storeSchemas(): Promise<void> {
    for (const name of this.#owedSchemas) {
      const body = JSON.stringify(ownSchema())
      const isOwed = await this.#session
        .send(`${docPath(name)}/schema`, { method: 'PUT', headers: { 'content-type': 'application/json' }, body })
        .then(() => false, isTemporary)
      if (!isOwed) this.#owedSchemas.delete(name)
    }
  }

  async #load(): Promise<void> {
    try {
      const docs: Entry[] = []
      let after: string | null = ''
      for (let page = 0; page < this.#pages && after !== null; page++) {
        const query: URLSearchParams = new URLSearchParams({ limit: String(PAGE_SIZE), after })
        const found = await this.#session.get<{ docs: Entry[]; next: string | null }>(`/v1/docs?${query}`)
        docs.push(...found.docs)
        after = found.next
      }
      this.docs = docs
      this.hasMore = after !== null
      this.isOffline = false
      void this.#storeSchemas()
    } catch (error) {
      if (codeOf(error) === 'unauthorized') return this.#session.end('refused')
      this.isOffline = true
    }
    this.#listeners.notify()
  }
}
