import type { Schema } from 'prosemirror-model'
import type * as Y from 'yjs'
import { acceptUndoably, narrowWhenPopped, type StackItem } from '../../shared/undo.ts'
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
  const passages = manager.doc.transact((transaction) => passagesOf(transaction, step), acceptUndoably)
  narrowWhenPopped(step, manager, (transaction, whole) =>
    sparingOthers(transaction, undoMovedPassages(transaction, fragment, whole, { passages, known }), schema),
  )
}
