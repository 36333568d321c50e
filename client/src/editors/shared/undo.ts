import * as Y from 'yjs'
import { holdGarbage } from '../../common/garbage.ts'
import { itemsIn, type Ranges, type Step, toRanges } from './ranges.ts'

export type StackItem = Y.UndoManager['undoStack'][number]

/**
 * Prepares an accept's undo step, or the inverse that undoing or redoing it leaves. `known` is the document's state
 * vector without what came after the step.
 */
export type Protect = (step: StackItem, known: Map<number, number>) => void

type Decoded = ReturnType<typeof Y.decodeUpdate>

const accepts = new WeakSet<StackItem>()
const watched = new WeakSet<Y.UndoManager>()

/**
 * Runs an accept, and puts its update on the undo stack as one step. The merge may come by sync first,
 * even joined with a teammate's update, so the step is built from the answer and not from a transaction.
 */
export async function acceptUndoably(
  manager: Y.UndoManager,
  accept: () => Promise<Uint8Array>,
  protect?: Protect,
): Promise<void> {
  const { doc } = manager
  const known = stateVector(doc)
  const release = holdGarbage(doc)
  const update = await accept().catch((error: unknown) => {
    release()
    throw error
  })
  if (update.length === 0) return release()
  const decoded = Y.decodeUpdate(update)
  // What the accept both wrote and deleted never needs restoring.
  for (const { id, length } of decoded.structs) known.set(id.client, id.clock + length)
  const record = (): void => {
    if (!hasArrived(doc, decoded)) return
    doc.off('afterAllTransactions', record)
    if (keepDeleted(doc, decoded.ds, known)) push(manager, decoded, known, protect)
    release()
  }
  Y.applyUpdate(doc, update, acceptUndoably)
  doc.on('afterAllTransactions', record)
  record()
}

/** Lets `narrow` decide what a step reverts at the moment when it is popped, by when teammates may have edited it. */
export function narrowWhenPopped(
  step: StackItem,
  manager: Y.UndoManager,
  narrow: (transaction: Y.Transaction, whole: Step) => Step,
): void {
  let whole: Step = { insertions: step.insertions, deletions: step.deletions }
  const scopes = new WeakMap<Y.Transaction, Step>()
  const scope = (): Step => {
    const transaction = manager.doc._transaction
    // To restore an attribute, Yjs also reads the steps that are still on its stacks.
    const isPopped = transaction?.origin === manager && !manager.undoStack.includes(step) && !manager.redoStack.includes(step)
    if (!isPopped) return whole
    if (!scopes.has(transaction)) scopes.set(transaction, narrow(transaction, whole))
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

/** The items that undoing a step brings back. What it both wrote and deleted never comes back. */
export const itemsToRestore = (transaction: Y.Transaction, { insertions, deletions }: Step): Set<Y.Item> =>
  new Set([...itemsIn(transaction, deletions)].filter(({ id }) => !Y.isDeleted(insertions, id)))

/**
 * Yjs goes on to the step before if it finds nothing to do in one, as when a teammate has deleted all that an accept
 * added. That would undo the user's own typing, so this writes a character and gives a step that deletes it again.
 */
export function idleStep({ doc }: Y.Transaction, text: Y.Text): Step {
  const id = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID))
  text.insert(0, ' ')
  return { insertions: toRanges([{ id, length: 1 }]), deletions: toRanges([]) }
}

const stateVector = (doc: Y.Doc): Map<number, number> => Y.decodeStateVector(Y.encodeStateVector(doc))

/** False while the update waits for an edit that is still on its way. */
function hasArrived(doc: Y.Doc, { structs, ds }: Decoded): boolean {
  const has = (client: number, end: number): boolean => Y.getState(doc.store, client) >= end
  return (
    structs.every(({ id, length }) => has(id.client, id.clock + length)) &&
    [...ds.clients].every(([client, ranges]) => ranges.every(({ clock, len }) => has(client, clock + len)))
  )
}

/**
 * Keeps what the accept deleted from being collected. False if some of it arrived already deleted, as it does after a
 * reconnection: an undo could not bring that text back.
 */
function keepDeleted(doc: Y.Doc, deleted: Ranges, known: Map<number, number>): boolean {
  let complete = true
  doc.transact((transaction) => {
    Y.iterateDeletedStructs(transaction, deleted, (struct) => {
      let item = struct instanceof Y.Item && !(struct.content instanceof Y.ContentDeleted) ? struct : null
      if (!item && struct.id.clock + struct.length > (known.get(struct.id.client) ?? 0)) complete = false
      for (; item; item = (item.parent as Y.XmlElement)._item) item.keep = true
    })
  }, acceptUndoably)
  return complete
}

function push(manager: Y.UndoManager, { structs, ds }: Decoded, known: Map<number, number>, protect?: Protect): void {
  const step: StackItem = { insertions: toRanges(structs), deletions: ds, meta: new Map() }
  manager.clear(false, true)
  protect?.(step, known)
  accepts.add(step)
  manager.undoStack.push(step)
  manager.stopCapturing()

  if (watched.has(manager)) return
  watched.add(manager)
  // Undo and redo each leave their inverse on the other stack, and that needs the same care.
  manager.on('stack-item-popped', ({ stackItem, type }) => {
    const inverse = (type === 'undo' ? manager.redoStack : manager.undoStack).at(-1)
    if (!inverse || !accepts.has(stackItem)) return
    protect?.(inverse, stateVector(manager.doc))
    accepts.add(inverse)
    manager.stopCapturing()
  })
}
