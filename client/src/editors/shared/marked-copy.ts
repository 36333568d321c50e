import * as Y from 'yjs'
import { findItem, typeOf } from './items.ts'
import { type AnyType, PartialCopy } from './partial-copy.ts'

/** The server draws a fork's marks under a client id in this range, and one that the document lacks. */
const DRAWING_CLIENTS = { start: 1 << 12, end: 1 << 18 }
const NO_CLOCK = 2 ** 32

/** What the server drew in one message, and the shared items that this stands beside or inside. */
interface Marks {
  update: Uint8Array
  neighbours: Y.ID[]
  parents: Y.ID[]
  roots: string[]
}

/** The parts of the local shared document that a fork has marks in, with those marks. */
export class MarkedCopy {
  readonly doc: Y.Doc
  readonly #shared: Y.Doc
  readonly #copy: PartialCopy
  /** Marks wait here until the shared document has the items that they are anchored to. */
  #waiting: Marks[] = []

  /** `drewLate` is called when marks that had to wait have been drawn. */
  constructor(shared: Y.Doc, drewLate: () => void) {
    this.#shared = shared
    this.#copy = new PartialCopy(shared, () => {
      if (this.#waiting.length > 0) queueMicrotask(() => this.#draw() && drewLate())
    })
    this.doc = this.#copy.doc
    // Yjs would tidy redundant format markers, which the server's next redraw may rely on.
    this.doc.on('afterTransaction', (transaction) => void (transaction._needFormattingCleanup = false))
  }

  /** Takes the marks from an update of the fork. Its shared items come through the app's own provider. */
  receive(update: Uint8Array): void {
    const marks: Marks = { update, neighbours: [], parents: [], roots: [] }
    const skipped = new Map<number, number>()
    for (const struct of Y.decodeUpdate(update).structs) {
      if (!this.#isDrawn(struct.id)) skipped.set(struct.id.client, NO_CLOCK)
      else if (struct instanceof Y.Item) {
        for (const id of [struct.origin, struct.rightOrigin]) if (id && !this.#isDrawn(id)) marks.neighbours.push(id)
        if (struct.parent instanceof Y.ID && !this.#isDrawn(struct.parent)) marks.parents.push(struct.parent)
        if (typeof struct.parent === 'string') marks.roots.push(struct.parent)
      }
    }
    if (skipped.size > 0) marks.update = Y.diffUpdate(update, Y.encodeStateVector(skipped))
    this.#waiting.push(marks)
    this.#draw()
  }

  destroy(): void {
    this.#waiting = []
    this.#copy.destroy()
  }

  #isDrawn({ client }: Y.ID): boolean {
    return client >= DRAWING_CLIENTS.start && client < DRAWING_CLIENTS.end && !this.#shared.store.clients.has(client)
  }

  /** Whether it drew any. */
  #draw(): boolean {
    this.#copy.catchUp()
    const isMissing = ({ client, clock }: Y.ID): boolean => Y.getState(this.#shared.store, client) <= clock
    const blocked = this.#waiting.findIndex(({ neighbours, parents }) => [...neighbours, ...parents].some(isMissing))
    const ready = this.#waiting.splice(0, blocked < 0 ? Infinity : blocked)
    for (const { update, neighbours, parents, roots } of ready) {
      for (const id of neighbours) this.#include(findItem(this.#shared, id)?.parent as AnyType | undefined)
      for (const item of parents.map((id) => findItem(this.#shared, id))) this.#include(item && typeOf(item))
      for (const name of roots) this.#include(this.#shared.get(name))
      Y.applyUpdate(this.doc, update)
    }
    return ready.length > 0
  }

  /** Marks are read from the type around theirs. Where texts are embedded in texts, a line may go on further up. */
  #include(marked: AnyType | null | undefined): void {
    for (let type = marked; type; type = type.parent) {
      if (type !== marked && type !== marked!.parent && !(type instanceof Y.Text)) return
      this.#copy.include(type)
    }
  }
}
