import { rtop as result } from 'lib0/indexeddb'

const TABLE = 'edits'
const OPEN_TIMEOUT_MS = 3000

/** Names the edits that one tab made to a document while it had it open. Ids sort by age. */
export interface JournalKey {
  doc: string
  id: string
}

export interface Edit {
  /** Counts from 1 within its journal. */
  number: number
  update: Uint8Array
}

type EditKey = [user: string, doc: string, journal: string, number: number]

/** One user's edits that the server has not confirmed. They are in IndexedDB, or in memory where that fails. */
export class EditStore {
  readonly #database: string
  readonly #user: string
  /** By journal: the edits that IndexedDB has not taken, or not yet. */
  readonly #inMemory = new Map<string, { journal: JournalKey; edits: Map<number, Uint8Array>; failed: boolean }>()
  #connection: Promise<IDBDatabase> | null = null

  constructor(server: string, user: string) {
    this.#database = `yfork ${server}`
    this.#user = user
    addEventListener('beforeunload', (event) => this.#inMemory.size > 0 && event.preventDefault())
  }

  /** Whether the browser has refused some edit, which would then go with this tab. */
  get hasFailed(): boolean {
    return [...this.#inMemory.values()].some(({ failed }) => failed)
  }

  async add(journal: JournalKey, { number, update }: Edit): Promise<void> {
    const held = this.#inMemory.get(journal.id) ?? { journal, edits: new Map(), failed: false }
    this.#inMemory.set(journal.id, held)
    held.edits.set(number, update)
    const isStored = await this.#write((table) => table.put({ number, update }, this.#key(journal, number)))
    if (!isStored) held.failed = true
    else if (held.edits.delete(number) && held.edits.size === 0) this.#inMemory.delete(journal.id)
  }

  /** Removes a journal's edits up to and including this one. */
  async remove(journal: JournalKey, last = Infinity): Promise<void> {
    const edits = this.#inMemory.get(journal.id)?.edits
    for (const number of edits?.keys() ?? []) if (number <= last) edits!.delete(number)
    if (edits?.size === 0) this.#inMemory.delete(journal.id)
    await this.#write((table) => table.delete(this.#range(journal, last)))
  }

  /** The journals that hold any edit, oldest first. */
  async journals(): Promise<JournalKey[]> {
    const found = new Map([...this.#inMemory].map(([id, { journal }]) => [id, journal]))
    await this.#read(async (table) => {
      const request = table.openKeyCursor(IDBKeyRange.bound([this.#user], [this.#user, []]))
      for (let cursor: IDBCursor | null; (cursor = await result(request));) {
        const [, doc, id] = cursor.key as EditKey
        found.set(id, { doc, id })
        cursor.continue(this.#key({ doc, id }, Infinity))
      }
    })
    return [...found.values()].sort((a, b) => (a.id < b.id ? -1 : 1))
  }

  /** A journal's edits, in order. */
  async edits(journal: JournalKey): Promise<Edit[]> {
    const found = new Map(this.#inMemory.get(journal.id)?.edits)
    await this.#read(async (table) => {
      const stored: Edit[] = await result(table.getAll(this.#range(journal, Infinity)))
      for (const { number, update } of stored) found.set(number, update)
    })
    return [...found].map(([number, update]) => ({ number, update })).sort((a, b) => a.number - b.number)
  }

  #key({ doc, id }: JournalKey, number: number): EditKey {
    return [this.#user, doc, id, number]
  }

  #range(journal: JournalKey, last: number): IDBKeyRange {
    return IDBKeyRange.bound(this.#key(journal, 0), this.#key(journal, last))
  }

  /** Storage that cannot be read holds nothing. */
  async #read(action: (table: IDBObjectStore) => Promise<void>): Promise<void> {
    await this.#open()
      .then((database) => action(database.transaction(TABLE).objectStore(TABLE)))
      .catch(() => {})
  }

  /** Says whether the change was stored. */
  #write(action: (table: IDBObjectStore) => void): Promise<boolean> {
    const write = (database: IDBDatabase): Promise<boolean> =>
      new Promise((resolve) => {
        const transaction = database.transaction(TABLE, 'readwrite')
        transaction.oncomplete = () => resolve(true)
        transaction.onabort = () => resolve(false)
        action(transaction.objectStore(TABLE))
        transaction.commit()
      })
    return this.#open()
      .then(write)
      .catch(() => false)
  }

  /** A failure is not remembered, and clearing the site's data closes the connection, so this may open it again. */
  #open(): Promise<IDBDatabase> {
    if (this.#connection) return this.#connection
    const forget = (): void => void (this.#connection = null)
    this.#connection = new Promise((resolve, reject) => {
      const request = indexedDB.open(this.#database)
      request.onupgradeneeded = () => request.result.createObjectStore(TABLE)
      request.onerror = reject
      request.onsuccess = () => {
        const database = request.result
        database.onclose = database.onversionchange = () => {
          database.close()
          forget()
        }
        resolve(database)
      }
      setTimeout(reject, OPEN_TIMEOUT_MS)
    })
    this.#connection.catch(forget)
    return this.#connection
  }
}

const stores = new Map<string, EditStore>()

/** A user's store outlasts their session, so that what it holds in memory is there at their next sign-in. */
export function editStoreOf(server: string, user: string): EditStore {
  if (!stores.has(user)) stores.set(user, new EditStore(server, user))
  return stores.get(user)!
}
