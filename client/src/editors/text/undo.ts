import * as Y from 'yjs'
import { liveCopies, type Ranges, toRanges } from '../shared/ranges.ts'
import { acceptUndoably, type StackItem } from '../shared/undo.ts'
import type { TextEditor } from './editor.ts'

/** Runs an accept as one undo step. */
export const acceptInText = (editor: TextEditor, accept: () => Promise<Uint8Array>): Promise<void> =>
  acceptUndoably(editor.undoManager, accept, (step) => keepFromSkipping(step, editor))

/**
 * Yjs goes on to the step before if it finds nothing to do in one, as when a teammate has deleted the lines that an
 * accept added. That would undo the user's own typing, so such a step gets a character to delete.
 */
function keepFromSkipping(step: StackItem, { ytext, undoManager }: TextEditor): void {
  const { doc } = undoManager
  let { insertions } = step
  Object.defineProperty(step, 'insertions', {
    get() {
      const transaction = doc._transaction
      const isPopped = transaction?.origin === undoManager && !undoManager.currStackItem
      if (!isPopped || step.deletions.clients.size > 0 || liveCopies(transaction, insertions).size > 0) return insertions
      const id = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID))
      ytext.insert(0, ' ')
      return (insertions = toRanges([{ id, length: 1 }]))
    },
    set(ranges: Ranges) {
      insertions = ranges
    },
  })
}
