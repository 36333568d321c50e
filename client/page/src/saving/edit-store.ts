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
    const keys = await this.#read<EditKey>((table) => table.getAllKeys(IDBKeyRange.bound([this.#user], [this.#user, []])))
    for (const [, doc, id] of keys) found.set(id, { doc, id })
    return [...found.values()].sort((a, b) => (a.id < b.id ? -1 : 1))
  }

  /** A journal's edits, in order. */
  async edits(journal: JournalKey): Promise<Edit[]> {
    const found = new Map(this.#inMemory.get(journal.id)?.edits)
    const stored = await this.#read<Edit>((table) => table.getAll(this.#range(journal, Infinity)))
    for (const { number, update } of stored) found.set(number, update)
    return [...found].map(([number, update]) => ({ number, update })).sort((a, b) => a.number - b.number)
  }

  #key({ doc, id }: JournalKey, number: number): EditKey {
    return [this.#user, doc, id, number]
  }

  #range(journal: JournalKey, last: number): IDBKeyRange {
    return IDBKeyRange.bound(this.#key(journal, 0), this.#key(journal, last))
  }

  /** Storage that cannot be read holds nothing. */
  #read<Entry>(ask: (table: IDBObjectStore) => IDBRequest): Promise<Entry[]> {
    return this.#transact('readonly', ask).then(
      ({ result }) => result,
      () => [],
    )
  }

  /** Says whether the change was stored. */
  #write(change: (table: IDBObjectStore) => IDBRequest): Promise<boolean> {
    return this.#transact('readwrite', change).then(
      () => true,
      () => false,
    )
  }

  /**
   * Each transaction is one request, committed at once. WebKit freezes a page that the user leaves, and a transaction
   * that is open then, even a read, blocks every later write of every tab.
   */
  async #transact(mode: IDBTransactionMode, makeRequest: (table: IDBObjectStore) => IDBRequest): Promise<IDBRequest> {
    const transaction = (await this.#open()).transaction(TABLE, mode)
    const request = makeRequest(transaction.objectStore(TABLE))
    transaction.commit()
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request)
      transaction.onabort = reject
    })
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
