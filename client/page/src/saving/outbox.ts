import { docPath } from '@yfork/client'
import { uuidv4 } from 'lib0/random'
import * as Y from 'yjs'
import { Listeners } from '../../../src/common/listeners.ts'
import { Poll } from '../session/poll.ts'
import type { Session } from '../session/session.ts'
import { isTemporary } from '../ui/wording.ts'
import { type Edit, type EditStore, editStoreOf, type JournalKey } from './edit-store.ts'
import { typedText } from './typed-text.ts'

/** What one request carries. The count is low because merging updates takes quadratic time. */
const BATCH = { edits: 200, bytes: 1 << 20 }

/** Where an open document records its edits until its socket has saved them. */
export interface Journal {
  add(edit: Edit): void
  /** The server has every edit up to this one on disk. */
  confirm(number: number): void
  /** Leaves the rest for the outbox to send. */
  close(): void
}

/** A journal that no socket of this tab is saving. */
export interface Unsent extends JournalKey {
  /** Why the last attempt to send it failed. */
  failure?: unknown
  /** What the user typed, once the server has refused it. It is not sent again unasked. */
  refusedText?: string
}

/** Sends the edits that closed documents, closed tabs and earlier sign-ins left unsaved. */
export class Outbox {
  unsent: readonly Unsent[] = []
  readonly #session: Session
  readonly #store: EditStore
  readonly #poll: Poll
  readonly #openJournals = new Set<string>()
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe

  constructor(session: Session) {
    this.#session = session
    this.#store = editStoreOf(session.url, session.userId)
    this.#poll = new Poll(() => this.#sendAll(), session.signal)
  }

  /** Whether unsaved edits will still be there after this tab has closed. */
  get outlastsTab(): boolean {
    return !this.#store.hasFailed
  }

  /** Whether edits to this document may still be on their way. */
  isSending(doc: string): boolean {
    return this.unsent.some((unsent) => unsent.doc === doc && unsent.refusedText === undefined)
  }

  openJournal(doc: string): Journal {
    const key = { doc, id: `${Date.now()} ${uuidv4()}` }
    this.#openJournals.add(key.id)
    return {
      add: (edit) => void this.#store.add(key, edit).then(() => this.outlastsTab || this.#listeners.notify()),
      confirm: (number) => void this.#store.remove(key, number),
      close: () => {
        this.#openJournals.delete(key.id)
        void this.send()
      },
    }
  }

  /** Resolves once it has tried to send all that is in the store now. */
  send(): Promise<void> {
    return this.#poll.now()
  }

  /** Sends again what the server has refused for this document. */
  retry(doc: string): Promise<void> {
    for (const unsent of this.unsent) if (unsent.doc === doc) unsent.refusedText = undefined
    return this.send()
  }

  /** The documents with unsaved edits, from any tab. */
  async unsavedDocs(): Promise<string[]> {
    return [...new Set((await this.#store.journals()).map(({ doc }) => doc))]
  }

  async discard(journals: readonly JournalKey[]): Promise<void> {
    await Promise.all(journals.map((journal) => this.#store.remove(journal)))
    this.#show(this.unsent.filter(({ id }) => !journals.some((journal) => journal.id === id)))
  }

  /** Discards the unsaved edits of one document, or of all. */
  async discardAll(doc?: string): Promise<void> {
    const journals = await this.#store.journals()
    await this.discard(journals.filter((journal) => doc === undefined || journal.doc === doc))
  }

  #show(unsent: readonly Unsent[]): void {
    this.unsent = unsent
    this.#listeners.notify()
  }

  // Another tab may be sending the same edits, which is harmless: Yjs applies an update once.
  async #sendAll(): Promise<void> {
    const journals = (await this.#store.journals()).filter(({ id }) => !this.#openJournals.has(id))
    const all = journals.map((journal): Unsent => this.unsent.find(({ id }) => id === journal.id) ?? journal)
    this.#show(all)
    for (const unsent of all) {
      if (this.#session.signal.aborted) return
      if (unsent.refusedText === undefined) await this.#send(unsent)
    }
  }

  async #send(unsent: Unsent): Promise<void> {
    try {
      for (const batch of batches(await this.#store.edits(unsent))) {
        const body = Y.mergeUpdates(batch.map(({ update }) => update)) as Uint8Array<ArrayBuffer>
        const headers = { 'content-type': 'application/octet-stream' }
        await this.#session.send(`${docPath(unsent.doc)}/updates`, { method: 'POST', headers, body })
        await this.#store.remove(unsent, batch.at(-1)!.number)
      }
      this.#show(this.unsent.filter((other) => other !== unsent))
    } catch (failure) {
      unsent.failure = failure
      if (!isTemporary(failure))
        unsent.refusedText = typedText((await this.#store.edits(unsent)).map(({ update }) => update))
      this.#listeners.notify()
    }
  }
}

function* batches(edits: Edit[]): Generator<Edit[]> {
  let batch: Edit[] = []
  let bytes = 0
  for (const edit of edits) {
    if (batch.length === BATCH.edits || (batch.length > 0 && bytes + edit.update.length > BATCH.bytes)) {
      yield batch
      batch = []
      bytes = 0
    }
    batch.push(edit)
    bytes += edit.update.length
  }
  if (batch.length > 0) yield batch
}
