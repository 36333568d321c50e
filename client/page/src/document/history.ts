import type { Editor } from '@tiptap/core'
import { docPath } from '@yfork/client'
import { uuidv4 } from 'lib0/random'
import { createViewer, showHtml } from '../editor/viewer.ts'
import type { Session } from '../session/session.ts'
import { openModal, showDialog, textInput } from '../ui/dialog.ts'
import { ICONS } from '../ui/icons.ts'
import { notify } from '../ui/notices.ts'
import { button, h, iconButton } from '../ui/widgets.ts'
import { messageOf, Problem } from '../ui/wording.ts'

const LONGEST_NAME = 200

interface Version {
  id: string
  createdAt: string
  kind: 'automatic' | 'accept' | 'restore' | 'replace' | 'named'
  name: string | null
}

const KINDS: Record<Version['kind'], string> = {
  automatic: 'Saved automatically',
  accept: 'Before an AI draft was accepted',
  restore: 'Before a restore',
  replace: 'Before it was replaced',
  named: 'Saved by hand',
}

const timeOf = ({ createdAt }: Version): string =>
  new Date(createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })

/** A dialog that lists a document's versions, previews one, and restores it. */
export class History {
  readonly #session: Session
  readonly #onRestore: (restoring: Promise<string>) => void
  readonly #path: string
  readonly #dialog: HTMLDialogElement
  readonly #viewer: Editor
  readonly #list = h('div', { class: 'versions', role: 'group', 'aria-label': 'Versions' })
  readonly #more = h(
    'button',
    { class: 'nav-item', onclick: () => this.#attempt(this.#load(this.#older!)) },
    'Show older',
  )
  readonly #problem = h('p', { class: 'problem', role: 'alert' })
  readonly #restore = button('Restore this version', () => this.#attempt(this.#restorePicked()), 'primary')
  /** With this in its key, a request that is sent again after a lost answer is done only once. */
  readonly #requestKey = uuidv4()
  #isRestoring = false
  /** Where the next page of versions starts. */
  #older: string | null = null
  /** The version that was picked last, which may still be loading. */
  #picked: Version | null = null

  /** `onRestore` is called as a restore starts, with the id of the version that will undo it. */
  constructor(session: Session, doc: string, onRestore: (restoring: Promise<string>) => void) {
    this.#session = session
    this.#onRestore = onRestore
    this.#restore.ariaDisabled = 'true'
    this.#path = docPath(doc)
    const sheet = h('div', { class: 'sheet' })
    const save = button('Save a version', () => this.#askForName())
    this.#viewer = createViewer(sheet)
    this.#dialog = h(
      'dialog',
      { class: 'history', 'aria-label': 'Version history', onclose: () => this.#viewer.destroy() },
      h(
        'header',
        {},
        h('h2', {}, 'Version history'),
        iconButton('Close', ICONS.close, () => this.#dialog.close()),
      ),
      this.#list,
      sheet,
      h('div', { class: 'actions' }, this.#problem, save, this.#restore),
    )
  }

  open(): void {
    openModal(this.#dialog)
    this.#attempt(this.#load())
  }

  #attempt(work: Promise<void>): void {
    this.#problem.textContent = ''
    work.catch((error: unknown) => {
      if (this.#dialog.open) this.#problem.textContent = messageOf(error)
    })
  }

  async #load(after = ''): Promise<void> {
    const { versions, next } = await this.#session.get<{ versions: Version[]; next: string | null }>(
      `${this.#path}/versions?${new URLSearchParams({ after })}`,
    )
    if (after && after !== this.#older) return
    this.#older = next
    const items = versions.map((version) => this.#item(version))
    if (!after) this.#list.replaceChildren()
    this.#list.append(...items, this.#more)
    this.#more.hidden = next === null
    if (after) items[0]?.focus()
    else if (items.length > 0) items[0].click()
    else
      this.#list.append(
        h('p', { class: 'none' }, 'No versions yet. They are saved as people edit, and before each accept.'),
      )
  }

  #item(version: Version): HTMLElement {
    const label = h(
      'span',
      { class: 'label' },
      version.name ?? KINDS[version.kind],
      h('small', { class: 'label' }, timeOf(version)),
    )
    const item = h('button', { class: 'nav-item', onclick: () => this.#attempt(this.#preview(version, item)) }, label)
    return item
  }

  async #preview(version: Version, item: HTMLElement): Promise<void> {
    if (this.#isRestoring) return
    this.#picked = version
    this.#viewer.commands.clearContent()
    this.#restore.ariaDisabled = 'true'
    this.#list.querySelector('[aria-current]')?.removeAttribute('aria-current')
    item.setAttribute('aria-current', 'true')
    const query = new URLSearchParams({ version: version.id, format: 'html' })
    const html = await this.#session.request(`${this.#path}?${query}`, {}, (response) => response.text())
    if (this.#picked !== version) return
    showHtml(this.#viewer, html)
    this.#restore.ariaDisabled = null
  }

  async #restorePicked(): Promise<void> {
    if (this.#restore.ariaDisabled) return
    const version = this.#picked!
    this.#isRestoring = true
    this.#restore.ariaDisabled = 'true'
    const path = `/versions/${encodeURIComponent(version.id)}/restore`
    const restoring = this.#post<{ before: string }>(path, {}, `${this.#requestKey} ${version.id}`)
    this.#onRestore(restoring.then(({ before }) => before))
    try {
      await restoring
      this.#dialog.close()
      const text = 'What it replaced is kept in the history.'
      notify({ title: `Restored the version of ${timeOf(version)}`, text, brief: true })
    } catch (error) {
      if (this.#dialog.open) throw error
      notify({ title: 'The restore failed', text: messageOf(error) })
    } finally {
      this.#isRestoring = false
      this.#restore.ariaDisabled = null
    }
  }

  #askForName(): void {
    const input = textInput()
    const keysByName = new Map<string, string>()
    const submit = async (): Promise<void> => {
      const name = input.value.replace(/\p{Cc}/gu, ' ').trim()
      if (!name) throw new Problem('Enter a name.')
      if ([...name].length > LONGEST_NAME) throw new Problem(`A version’s name has up to ${LONGEST_NAME} characters.`)
      if (!keysByName.has(name)) keysByName.set(name, uuidv4())
      await this.#post('/versions', { name }, keysByName.get(name)!)
      this.#attempt(this.#load())
    }
    showDialog({ title: 'Save a version', fields: { Name: input }, confirm: 'Save', submit })
  }

  #post<T>(path: string, body: object, key: string): Promise<T> {
    const headers = { 'content-type': 'application/json', 'idempotency-key': key }
    const init = { method: 'POST', headers, body: JSON.stringify(body) }
    return this.#session.request(this.#path + path, init, (response) => response.json())
  }
}
