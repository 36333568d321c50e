import type { Editor } from '@tiptap/core'
import type { Api } from '@yfork/client'
import { docPath } from '../../src/api/client.ts'
import { ICONS } from './icons.ts'
import { createViewer } from './viewer.ts'
import { h, iconButton, messageOf, showDialog, toast } from './widgets.ts'

interface Version {
  id: string
  createdAt: string
  kind: 'automatic' | 'accept' | 'restore' | 'named'
  name: string | null
}

const KINDS: Record<Version['kind'], string> = {
  automatic: 'Saved automatically',
  accept: 'Before an AI draft was accepted',
  restore: 'Before a restore',
  named: 'Saved by hand',
}

const timeOf = ({ createdAt }: Version): string =>
  new Date(createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })

/** A dialog that lists a document's versions, previews one, and restores it. */
export class History {
  readonly #api: Api
  readonly #path: string
  readonly #dialog: HTMLDialogElement
  readonly #viewer: Editor
  readonly #list = h('div', { class: 'versions', role: 'group', 'aria-label': 'Versions' })
  readonly #more = h('button', { class: 'nav-item' }, 'Show older')
  readonly #problem = h('p', { class: 'problem', role: 'alert' })
  readonly #restore = h(
    'button',
    { class: 'button primary', disabled: true, onclick: () => this.#attempt(this.#restoreShown()) },
    'Restore this version',
  )
  /** The version that was picked last, which may still be loading. */
  #picked: Version | null = null

  constructor(api: Api, doc: string, canWrite: boolean) {
    this.#api = api
    this.#path = docPath(doc)
    const sheet = h('div', { class: 'sheet' })
    const save = h('button', { class: 'button', onclick: () => this.#askForName() }, 'Save a version')
    const onclose = (): void => {
      this.#viewer.destroy()
      this.#dialog.remove()
    }
    this.#viewer = createViewer(sheet)
    this.#dialog = h(
      'dialog',
      { class: 'history', 'aria-label': 'Version history', onclose },
      h(
        'header',
        {},
        h('h2', {}, 'Version history'),
        iconButton('Close', ICONS.close, () => this.#dialog.close()),
      ),
      this.#list,
      sheet,
      h('div', { class: 'actions' }, this.#problem, canWrite && save, canWrite && this.#restore),
    )
  }

  open(): void {
    document.body.append(this.#dialog)
    this.#dialog.showModal()
    this.#attempt(this.#load())
  }

  #attempt(work: Promise<void>): void {
    this.#problem.textContent = ''
    work.catch((error: unknown) => (this.#problem.textContent = messageOf(error)))
  }

  async #load(after = ''): Promise<void> {
    const { versions, next } = await this.#api.get<{ versions: Version[]; next: string | null }>(
      `${this.#path}/versions?${new URLSearchParams({ after })}`,
    )
    const items = versions.map((version) => this.#item(version))
    if (!after) this.#list.replaceChildren()
    this.#list.append(...items, this.#more)
    this.#more.hidden = next === null
    this.#more.onclick = () => this.#attempt(this.#load(next!))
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
    this.#picked = version
    this.#restore.disabled = true
    this.#list.querySelector('[aria-current]')?.removeAttribute('aria-current')
    item.setAttribute('aria-current', 'true')
    const query = new URLSearchParams({ version: version.id, format: 'html' })
    const html = await (await this.#api.fetch(`${this.#path}?${query}`)).text()
    if (this.#picked !== version || this.#viewer.isDestroyed) return
    this.#viewer.commands.setContent(html)
    this.#restore.disabled = false
  }

  async #restoreShown(): Promise<void> {
    const version = this.#picked!
    await this.#api.post(`${this.#path}/versions/${encodeURIComponent(version.id)}/restore`)
    this.#dialog.close()
    toast(`Restored the version of ${timeOf(version)}. What it replaced is kept in the history.`)
  }

  #askForName(): void {
    const submit = async (name: string): Promise<void> => {
      await this.#api.post(`${this.#path}/versions`, { name })
      this.#attempt(this.#load())
    }
    showDialog({ title: 'Save a version', field: { label: 'Name', value: '' }, confirm: 'Save', submit })
  }
}
