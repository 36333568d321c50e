import { docPath } from '../../src/api/client.ts'
import { Listeners } from '../../src/common/listeners.ts'
import { linkTo } from './route.ts'
import type { Session } from './session.ts'
import { h, messageOf, showDialog, toast } from './widgets.ts'

export interface Entry {
  name: string
  updatedAt: string
}

const PAGE_SIZE = 500

const MEDIA_TYPES: Record<string, string> = {
  md: 'text/markdown',
  markdown: 'text/markdown',
  txt: 'text/plain',
  html: 'text/html',
  htm: 'text/html',
  json: 'application/json',
  ydoc: 'application/octet-stream',
}

/** The list of documents, and what can be done to a document as a whole. */
export class Library {
  docs: readonly Entry[] = []
  hasMore = false
  readonly #session: Session
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  #pages = 1

  constructor(session: Session) {
    this.#session = session
    addEventListener('focus', () => void this.refresh())
    void this.refresh()
  }

  /** While the server is out of reach, the list stays as it was. */
  async refresh(): Promise<void> {
    const docs: Entry[] = []
    let after: string | null = ''
    for (let page = 0; page < this.#pages && after !== null; page++) {
      const query: URLSearchParams = new URLSearchParams({ limit: String(PAGE_SIZE), after })
      const found = await this.#session.api
        .get<{ docs: Entry[]; next: string | null }>(`/v1/docs?${query}`)
        .catch(() => null)
      if (!found) return
      docs.push(...found.docs)
      after = found.next
    }
    this.docs = docs
    this.hasMore = after !== null
    this.#listeners.notify()
  }

  readonly loadMore = (): void => {
    this.#pages++
    void this.refresh()
  }

  readonly create = (): void => {
    const submit = (name: string): Promise<void> =>
      this.#put(name, 'text/html', `${h('h1', {}, name.split('/').at(-1)).outerHTML}<p></p>`)
    showDialog({
      title: 'New document',
      field: { label: 'Name', value: this.#session.writablePrefix ?? '' },
      confirm: 'Create',
      submit,
    })
  }

  async import(file: File): Promise<void> {
    const [, stem, extension = ''] = /^(.*?)(?:\.([^.]+))?$/s.exec(file.name)!
    const type = MEDIA_TYPES[extension.toLowerCase()]
    if (!type) return toast(`${file.name} cannot be imported. Use Markdown, text, HTML or ProseMirror JSON.`)
    const value = (this.#session.writablePrefix ?? '') + stem
    const submit = (name: string): Promise<void> => this.#put(name, type, file)
    await submit(value).catch((error: unknown) => {
      showDialog({
        title: `Import ${file.name}`,
        field: { label: 'Name', value },
        confirm: 'Import',
        error: messageOf(error),
        submit,
      })
    })
  }

  readonly pickFile = (): void => {
    const input = h('input', {
      type: 'file',
      accept: Object.keys(MEDIA_TYPES)
        .map((extension) => `.${extension}`)
        .join(),
    })
    input.addEventListener('change', () => input.files?.[0] && void this.import(input.files[0]))
    input.click()
  }

  async download(name: string, format: 'markdown' | 'html'): Promise<void> {
    try {
      const response = await this.#session.api.fetch(`${docPath(name)}?format=${format}`)
      const href = URL.createObjectURL(await response.blob())
      h('a', { href, download: `${name.split('/').at(-1)}.${format === 'html' ? 'html' : 'md'}` }).click()
      URL.revokeObjectURL(href)
    } catch (error) {
      toast(messageOf(error))
    }
  }

  delete(name: string): void {
    const submit = async (): Promise<void> => {
      await this.#session.api.fetch(docPath(name), { method: 'DELETE' })
      location.hash = ''
    }
    const text = 'It goes for everyone, with all its drafts. This cannot be undone.'
    showDialog({ title: `Delete “${name}”?`, text, confirm: 'Delete', danger: true, submit })
  }

  async #put(name: string, type: string, body: BodyInit): Promise<void> {
    const response = await this.#session.api.fetch(`${docPath(name)}?editor=tiptap`, {
      method: 'PUT',
      headers: { 'content-type': type },
      body,
    })
    const { dropped = [] }: { dropped?: string[] } = await response.json()
    if (dropped.length > 0) toast(`Imported without: ${dropped.join(', ')}`)
    location.hash = linkTo(name)
    await this.refresh()
  }
}
