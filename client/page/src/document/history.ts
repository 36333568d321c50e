import type { Editor } from '@tiptap/core'
import type { Node } from '@tiptap/pm/model'
import { docPath } from '@yfork/client'
import { uuidv4 } from 'lib0/random'
import { markChanges } from '../editor/changes.ts'
import { createViewer, showHtml } from '../editor/viewer.ts'
import type { Session } from '../session/session.ts'
import { lineIn, openModal, showDialog, textInput } from '../ui/dialog.ts'
import { ICONS } from '../ui/icons.ts'
import { notify } from '../ui/notices.ts'
import { button, h, iconButton } from '../ui/widgets.ts'
import { messageOf, Problem } from '../ui/wording.ts'

const LONGEST_NAME = 200
const PAGE_SIZE = 100

interface Version {
  id: string
  createdAt: string
  kind: 'automatic' | 'accept' | 'restore' | 'replace' | 'named'
  name: string | null
  users: string[]
}

interface VersionPage {
  versions: Version[]
  recentUsers: string[]
  names: Record<string, string>
}

/** A row of the list: a version, or null for the document as it is now, and the version before that. */
interface Entry {
  version: Version | null
  older: Version | undefined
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

/** A dialog that lists a document's versions, previews one with what changed in it, and restores it. */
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
  readonly #showChanges = h('input', { type: 'checkbox', checked: true, onchange: () => this.#markChanges() })
  /** With this in its key, a request that is sent again after a lost answer is done only once. */
  readonly #requestKey = uuidv4()
  #isRestoring = false
  /** Where the next page of versions starts. */
  #older: string | null = null
  /** The row that was picked last, which may still be loading. */
  #picked: Entry | null = null
  /** What the preview is compared with. */
  #before: Node | null = null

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
        h('label', { class: 'show-changes' }, this.#showChanges, 'Show changes'),
        iconButton('Close', ICONS.close, () => this.#dialog.close()),
      ),
      this.#list,
      sheet,
      h('div', { class: 'actions' }, this.#problem, save, this.#restore),
    )
  }

  open(): void {
    openModal(this.#dialog)
    this.#attempt(this.#loadFirst())
  }

  /** An empty list has no row that would try again, so it gets a button. */
  async #loadFirst(): Promise<void> {
    await this.#load().catch((error: unknown) => {
      if (!this.#list.hasChildNodes()) this.#list.append(button('Try again', () => this.#attempt(this.#loadFirst())))
      throw error
    })
  }

  #attempt(work: Promise<void>): void {
    this.#problem.textContent = ''
    work.catch((error: unknown) => {
      if (this.#dialog.open) this.#problem.textContent = messageOf(error)
    })
  }

  async #load(after = ''): Promise<void> {
    const query = new URLSearchParams({ after, limit: String(PAGE_SIZE + 1) })
    const { versions, recentUsers, names } = await this.#session.get<VersionPage>(`${this.#path}/versions?${query}`)
    if (after && after !== this.#older) return
    // The version after the page's last is read only to compare that one with it.
    const next = (this.#older = versions.length > PAGE_SIZE ? versions[PAGE_SIZE - 1].id : null)
    const people = (users: string[]): string => users.map((user) => (Object.hasOwn(names, user) ? names[user] : user)).join(', ')
    const items = versions
      .slice(0, PAGE_SIZE)
      .map((version, place) => this.#item({ version, older: versions[place + 1] }, people(version.users)))
    const hasChanged = versions.length > 0 && recentUsers.length > 0
    const now = hasChanged ? [this.#item({ version: null, older: versions[0] }, people(recentUsers))] : []
    if (!after) this.#list.replaceChildren(...now)
    this.#list.append(...items, this.#more)
    this.#more.hidden = next === null
    if (after) items[0]?.focus()
    else if (items.length > 0) (now[0] ?? items[0]).click()
    else
      this.#list.append(
        h('p', { class: 'none' }, 'No versions yet. They are saved as people edit, and before each accept.'),
      )
  }

  #item(entry: Entry, people: string): HTMLElement {
    const { version } = entry
    const label = h(
      'span',
      { class: 'label' },
      version ? (version.name ?? KINDS[version.kind]) : 'As it is now',
      version && h('small', { class: 'label' }, timeOf(version)),
      people && h('small', { class: 'label', title: people }, `Edited by ${people}`),
    )
    const item = h('button', { class: 'nav-item', onclick: () => this.#attempt(this.#preview(entry, item)) }, label)
    return item
  }

  async #preview(entry: Entry, item: HTMLElement): Promise<void> {
    if (this.#isRestoring) return
    this.#picked = entry
    this.#before = null
    this.#viewer.commands.clearContent()
    this.#restore.ariaDisabled = 'true'
    this.#list.querySelector('[aria-current]')?.removeAttribute('aria-current')
    item.setAttribute('aria-current', 'true')
    // A version can be shown and restored although the one before it cannot be read.
    const [html, older] = await Promise.all([this.#read(entry.version), entry.older && this.#read(entry.older).catch(() => undefined)])
    if (this.#picked !== entry || this.#viewer.isDestroyed) return
    if (older !== undefined) {
      showHtml(this.#viewer, older)
      this.#before = this.#viewer.state.doc
    }
    showHtml(this.#viewer, html)
    this.#markChanges()
    this.#viewer.view.dom.querySelector('ins, del')?.scrollIntoView({ block: 'center' })
    if (entry.version) this.#restore.ariaDisabled = null
  }

  #read(version: Version | null): Promise<string> {
    const query = new URLSearchParams({ ...(version && { version: version.id }), format: 'html' })
    return this.#session.request(`${this.#path}?${query}`, {}, (response) => response.text())
  }

  #markChanges(): void {
    markChanges(this.#viewer, this.#showChanges.checked ? this.#before : null)
  }

  async #restorePicked(): Promise<void> {
    if (this.#restore.ariaDisabled) return
    const version = this.#picked!.version!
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
      const name = lineIn(input)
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
