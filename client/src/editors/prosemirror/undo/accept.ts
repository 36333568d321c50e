import type { Schema } from 'prosemirror-model'
import type * as Y from 'yjs'
import type { Ranges, Step } from '../../shared/ranges.ts'
import { acceptUndoably, type StackItem } from '../../shared/undo.ts'
import { passagesOf, undoMovedPassages } from './passages.ts'
import { sparingOthers } from './scope.ts'

/** An editor's undo stack, and what it edits. */
export interface History {
  manager: Y.UndoManager
  fragment: Y.XmlFragment
  schema: Schema
}

/** Runs an accept as one undo step, which spares what teammates write in it and follows the text that they move. */
export const acceptInHistory = (history: History, accept: () => Promise<Uint8Array>): Promise<void> =>
  acceptUndoably(history.manager, accept, (step, known) => protect(step, history, known))

/** Makes a step work out what it reverts at the moment when it is popped, by when teammates may have edited or moved it. */
function protect(step: StackItem, { manager, fragment, schema }: History, known: Map<number, number>): void {
  const { doc } = manager
  let whole: Step = { insertions: step.insertions, deletions: step.deletions }
  const passages = doc.transact((transaction) => passagesOf(transaction, whole), acceptUndoably)
  const scopes = new WeakMap<Y.Transaction, Step>()
  const scope = (): Step => {
    const transaction = doc._transaction
    if (transaction?.origin !== manager) return whole
    if (!scopes.has(transaction)) {
      const inPlace = undoMovedPassages(transaction, fragment, whole, { passages, known })
      scopes.set(transaction, sparingOthers(transaction, inPlace, schema))
    }
    return scopes.get(transaction)!
  }
  for (const name of ['insertions', 'deletions'] as const) {
    Object.defineProperty(step, name, {
      get: () => scope()[name],
      set(ranges: Ranges) {
        whole = { ...whole, [name]: ranges }
      },
    })
  }
}
