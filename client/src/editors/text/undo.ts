import { liveCopies } from '../shared/ranges.ts'
import { acceptUndoably, idleStep, narrowWhenPopped } from '../shared/undo.ts'
import type { TextEditor } from './editor.ts'

/** Runs an accept as one undo step. */
export const acceptInText = ({ undoManager, ytext }: TextEditor, accept: () => Promise<Uint8Array>): Promise<void> =>
  acceptUndoably(undoManager, accept, (step) =>
    narrowWhenPopped(step, undoManager, (transaction, whole) => {
      const hasWork = whole.deletions.clients.size > 0 || liveCopies(transaction, whole.insertions).size > 0
      return hasWork ? whole : idleStep(transaction, ytext)
    }),
  )
