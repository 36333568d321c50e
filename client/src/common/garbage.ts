/** A Y.Doc, which discards deleted content while `gc` is set. */
interface Collected {
  gc: boolean
}

/** For each document, how many holds there are, and what `gc` was before the first. */
const holds = new WeakMap<Collected, { count: number; gc: boolean }>()

/** Keeps a document's deleted content, which an undo has to bring back, until the returned function is called. */
export function holdGarbage(doc: Collected): () => void {
  const hold = holds.get(doc) ?? { count: 0, gc: doc.gc }
  holds.set(doc, hold)
  hold.count++
  doc.gc = false
  return () => {
    if (--hold.count > 0) return
    doc.gc = hold.gc
    holds.delete(doc)
  }
}
