import * as Y from 'yjs'

/** One Yjs item that an edit inserted. Text is cut into a piece for each UTF-16 unit, as Yjs numbers it. */
interface Piece {
  id: Y.ID
  text: string
  siblings: Piece[]
  children: Piece[]
}

const keyOf = (id: Y.ID | null): string => `${id?.client} ${id?.clock}`

/**
 * The text that one editor's updates insert, read without the document that they belong to.
 * Each passage that was typed into older text gets a line of its own.
 */
export function typedText(updates: Uint8Array[]): string {
  const decoded = updates.map((update) => Y.decodeUpdate(update))
  const pieces = new Map<string, Piece>()
  const passages: Piece[][] = []

  /** The list that an item went into, and its index there. */
  const placeOf = ({ origin, rightOrigin, parent }: Y.Item): [Piece[], number] => {
    const [left, right] = [pieces.get(keyOf(origin)), pieces.get(keyOf(rightOrigin))]
    if (left) return [left.siblings, left.siblings.lastIndexOf(left) + 1]
    if (right) return [right.siblings, right.siblings.lastIndexOf(right)]
    const container = parent instanceof Y.ID && pieces.get(keyOf(parent))
    return [container ? container.children : passages[passages.push([]) - 1], 0]
  }

  for (const item of decoded.flatMap(({ structs }) => structs)) {
    if (!(item instanceof Y.Item) || item.parentSub !== null) continue
    const [siblings, index] = placeOf(item)
    const following = siblings.splice(index)
    for (const [offset, text] of textsOf(item).entries()) {
      const piece = { id: Y.createID(item.id.client, item.id.clock + offset), text, siblings, children: [] }
      pieces.set(keyOf(piece.id), piece)
      siblings.push(piece)
    }
    for (const piece of following) siblings.push(piece)
  }

  const deleted = Y.mergeDeleteSets(decoded.map(({ ds }) => ds))
  const read = (list: Piece[]): string =>
    list.map(({ id, text, children }) => (Y.isDeleted(deleted, id) ? '' : text + read(children))).join('')
  return passages.map(read).join('\n').replace(/\n+/g, '\n').trim()
}

function textsOf({ content }: Y.Item): string[] {
  if (content instanceof Y.ContentString) return content.str.split('')
  if (!(content instanceof Y.ContentType && content.type instanceof Y.XmlElement)) return ['']
  return [content.type.nodeName === 'image' ? '\n[image]' : '\n']
}
