import type { Connection } from '../saving/connection.ts'
import type { Outbox, Unsent } from '../saving/outbox.ts'
import { showDialog } from '../ui/dialog.ts'
import { notify } from '../ui/notices.ts'
import { button, h } from '../ui/widgets.ts'
import { codeOf } from '../ui/wording.ts'

const REPLACED = 'The document that you typed them in was deleted or replaced.'

const REASONS: Record<string, string> = {
  deleted: REPLACED,
  not_found: REPLACED,
  incomplete_update: REPLACED,
  forbidden: 'You may no longer edit this document.',
  unauthorized: 'They are sent when you sign in with access to this document.',
  too_large: 'They are larger than the server accepts.',
}

/** Tells the user about a document's edits that the server does not have, and shows those that it refused. */
export class UnsavedEdits {
  readonly #waiting = h('p', { class: 'banner', role: 'status' })
  readonly #refused = h('div')
  readonly element = h('div', {}, this.#waiting, this.#refused)
  readonly #outbox: Outbox
  readonly #doc: string
  readonly destroy: () => void
  #connection: Connection | null = null
  #shownIds = ''

  constructor(outbox: Outbox, doc: string) {
    this.#outbox = outbox
    this.#doc = doc
    this.destroy = outbox.subscribe(() => this.#render())
  }

  follow(connection: Connection | null): void {
    this.#connection = connection
    connection?.subscribe(() => this.#render())
    this.#render()
  }

  #render(): void {
    const unsent = this.#outbox.unsent.filter(({ doc }) => doc === this.#doc)
    const refused = unsent.filter(({ refusedText }) => refusedText !== undefined)
    const isWaiting = this.#connection
      ? this.#connection.state === 'offline' && this.#connection.hasUnsaved
      : unsent.length > refused.length
    const advice = this.#outbox.outlastsTab
      ? 'Your edits are kept in this browser, and are sent when the server is back.'
      : 'Keep this tab open until the server is back: this browser cannot store your edits.'
    const text = isWaiting ? advice : ''
    if (this.#waiting.textContent !== text) this.#waiting.textContent = text

    const ids = refused.map(({ id }) => id).join()
    if (ids !== this.#shownIds) this.#refused.replaceChildren(refused.length > 0 ? this.#box(refused) : '')
    this.#shownIds = ids
  }

  #box(refused: Unsent[]): HTMLElement {
    const typed = refused.flatMap(({ refusedText }) => refusedText || []).join('\n')
    const text = h('pre', { tabindex: '0' }, typed)
    // Unlike `navigator.clipboard`, this also works on a server without HTTPS.
    const copy = (): void => {
      getSelection()!.selectAllChildren(text)
      if (document.execCommand('copy')) notify({ title: 'Copied', brief: true })
    }
    const submit = (): Promise<void> => this.#outbox.discard(refused)
    const discard = (): void =>
      showDialog({
        title: 'Discard these edits?',
        text: 'This is their only copy.',
        confirm: 'Discard',
        danger: true,
        submit,
      })
    const reason = REASONS[codeOf(refused[0].failure) ?? ''] ?? 'The server refused them.'
    return h(
      'section',
      { class: 'refused-edits', 'aria-label': 'Edits that were not sent' },
      h('p', { role: 'alert' }, h('strong', {}, 'Some of your edits did not reach the server. '), reason),
      typed && text,
      h('div', { class: 'actions' }, button('Discard', discard), typed && button('Copy the text', copy)),
    )
  }
}
