import type { Schema } from 'prosemirror-model'
import { type EditorState, TextSelection, type Transaction } from 'prosemirror-state'
import type { EditorView } from 'prosemirror-view'
import type * as Y from 'yjs'
import type { YType } from '../../shared/items.ts'
import { type Binding, isRemote, syncPlugin } from '../binding.ts'
import { Projection } from './projection.ts'

/**
 * Keeps an editor from deleting shared content that its schema lacks. The binding would delete such a node or mark on
 * sight and such an attribute at the next key, for everyone. So while there is any, the binding is paused, and the
 * editor is read-only and shows a projection of the document.
 */
export class SchemaGuard {
  /** What the document holds and the schema lacks. */
  unsupported: readonly string[] = []
  /** Whether the binding is kept from reading and writing. */
  paused = false
  readonly #binding: Binding
  readonly #schema: Schema
  readonly #migrates: RegExp | undefined
  /** Null while the guard does not follow the document. */
  #projection: Projection | null = null
  #attached: { view: EditorView; changed(): void } | null = null
  #needsShowing = false

  /** Make it before the editor's view, whose first render already deletes. `migrates` matches what the editor itself converts. */
  constructor(binding: Binding, schema: Schema, migrates?: RegExp) {
    this.#binding = binding
    this.#schema = schema
    this.#migrates = migrates
    // The binding renders and writes only inside its mutex.
    const { mux } = binding
    binding.mux = (...jobs) => {
      this.#watch()
      return this.paused ? undefined : mux(...jobs)
    }
  }

  /** `changed` is called now, and whenever `unsupported` may have changed. */
  attach(view: EditorView, changed: () => void): void {
    this.#attached = { view, changed }
    this.#watch()
    this.#show()
  }

  detach(): void {
    this.#binding.doc.off('beforeObserverCalls', this.#notice)
    this.#binding.doc.off('afterTransaction', this.#show)
    this.#attached = this.#projection = null
  }

  allows(transaction: Transaction, state: EditorState): boolean {
    return !this.paused || !transaction.docChanged || isRemote(transaction, state)
  }

  #watch(): void {
    if (this.#projection) return
    this.#projection = new Projection(this.#binding.type, this.#schema)
    this.#binding.doc.on('beforeObserverCalls', this.#notice)
    this.#binding.doc.on('afterTransaction', this.#show)
    this.#check()
  }

  readonly #notice = ({ changed, origin }: Y.Transaction): void => {
    for (const type of changed.keys()) this.#projection!.forget(type as unknown as YType)
    const isOwnEdit = this.#attached && origin === syncPlugin(this.#attached.view.state).spec.key
    if (changed.size > 0 && !isOwnEdit) this.#check()
  }

  #check(): void {
    this.unsupported = this.#projection!.read().lacks.filter((name) => !this.#migrates?.test(name))
    this.paused ||= this.unsupported.length > 0
    this.#needsShowing = this.paused
    // With no nodes on record, the cursor plugin places no cursors among nodes that it would not find.
    if (this.paused) this.#binding.mapping.clear()
  }

  readonly #show = (): void => {
    if (!this.#attached || !this.#needsShowing) return
    const { view, changed } = this.#attached
    this.#needsShowing = false
    this.paused = this.unsupported.length > 0
    if (this.paused) view.dispatch(this.#projectInto(view.state))
    else this.#binding._forceRerender()
    changed()
  }

  #projectInto(state: EditorState): Transaction {
    const { anchor, head } = state.selection
    const transaction = state.tr.replaceWith(0, state.doc.content.size, this.#projection!.read().node.content)
    const { doc } = transaction
    const [$anchor, $head] = [anchor, head].map((position) => doc.resolve(Math.min(position, doc.content.size)))
    return transaction
      .setSelection(TextSelection.between($anchor, $head))
      .setMeta(syncPlugin(state), { isChangeOrigin: true })
      .setMeta('addToHistory', false)
  }
}
