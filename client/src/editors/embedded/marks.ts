// Reads a fork's marks. Struck letters lie between `deletion` formats, and a struck element has the attribute
// `suggestion`. New text is an embedded Y.XmlText, and a new element a Y.XmlElement.
import * as Y from 'yjs'
import { findItem, liveItems, parentOf, typeOf, type YType } from '../shared/items.ts'
import { type Owner, ownerOf } from '../shared/owner.ts'
import type { DraftNode, LinePart, TreeDrawing } from './drawings.ts'
import type { TreeEditor } from './editor.ts'

const FLAG = 'suggestion'
/** The nodes that are blocks even among text, as a list under the words of an item is. */
const BLOCKS = /^(paragraph|heading|blockquote|codeBlock|table)$|List$/
/** How much unchanged text is repeated on either side of a change. */
const CONTEXT_CHARS = 80

const plain = (text: string): DraftNode => ({ text, marks: {} })

function nodesOf(type: Y.XmlText | Y.XmlElement): DraftNode[] {
  if (type instanceof Y.XmlText) return type.toDelta().map((run: any) => ({ text: run.insert, marks: run.attributes ?? {} }))
  return [{ name: type.nodeName, attrs: type.getAttributes(), children: (type.toArray() as Y.XmlText[]).flatMap(nodesOf) }]
}

/** The marks of one fork in one editor. */
export class TreeMarks {
  readonly #mirror: Y.Doc
  readonly #shared: Y.Doc
  readonly #editor: TreeEditor
  readonly #isHidden: (owner: Owner) => boolean
  readonly #drawings: TreeDrawing[] = []

  constructor(mirror: Y.Doc, editor: TreeEditor, isHidden: (owner: Owner) => boolean) {
    this.#mirror = mirror
    this.#shared = editor.root.doc!
    this.#editor = editor
    this.#isHidden = isHidden
  }

  read(): TreeDrawing[] {
    const holders = new Set<YType>()
    for (const [client, structs] of this.#mirror.store.clients) {
      if (this.#shared.store.clients.has(client)) continue
      for (const item of structs) {
        if (!(item instanceof Y.Item) || item.deleted) continue
        const element = parentOf(item)._item
        if (element && this.#isDrawn(element)) continue
        const owner = item.parentSub === FLAG && ownerOf(item.content.getContent()[0])
        if (owner && element && !this.#isHidden(owner)) this.#drawings.push({ ...owner, kind: 'struckElement', item: element.id })
        // A struck line break or mention changes how its line reads.
        const holder = owner ? element && parentOf(element) : parentOf(item)
        if (holder) holders.add(this.#lineAround(holder))
      }
    }
    for (const holder of holders) this.#readLine(holder)
    return this.#drawings
  }

  #isDrawn({ id }: Y.Item): boolean {
    return !this.#shared.store.clients.has(id.client)
  }

  /** The mirror holds only the types that have marks. */
  #sharedType({ id }: Y.Item): YType | null {
    const item = findItem(this.#shared, id)
    return item && !item.deleted ? typeOf(item) : null
  }

  #isInline(item: Y.Item): boolean {
    const type = this.#sharedType(item)
    return type !== null && this.#editor.isInline(type)
  }

  #lineAround(type: YType): YType {
    return type._item && this.#isInline(type._item) ? this.#lineAround(parentOf(type._item)) : type
  }

  #readLine(holder: YType): void {
    const parts: LinePart[] = []
    this.#readContent(holder, parts)
    const owner = parts.find((part) => part.owner)?.owner
    if (owner && holder._item) this.#drawings.push({ ...owner, kind: 'line', item: holder._item.id, parts: shortened(parts) })
  }

  #readContent(holder: YType, parts: LinePart[]): void {
    const items = liveItems(holder)
    const isText = (item: Y.Item): boolean => item.content instanceof Y.ContentString || (!this.#isDrawn(item) && this.#isInline(item))
    const hasText = holder._item !== null && items.some(isText)
    const keep = (text: string): void => {
      const [last] = parts.at(-1)?.owner ? [] : (parts.at(-1)?.nodes ?? [])
      if (last && 'text' in last) last.text += text
      else parts.push({ nodes: [plain(text)] })
    }
    let striking: Owner | null = null
    let struck: (TreeDrawing & { kind: 'struckText' }) | null = null
    let previousBlock: Y.Item | undefined

    for (const item of items) {
      const { content, id } = item
      if (content instanceof Y.ContentFormat) {
        if (content.key !== 'deletion' || !this.#isDrawn(item)) continue
        const owner = content.value && ownerOf(content.value as Record<string, unknown>)
        striking = owner && !this.#isHidden(owner) ? owner : null
        struck = null
      } else if (content instanceof Y.ContentString) {
        if (!striking) keep(content.str)
        else if (struck) struck.last = item.lastId
        else this.#drawings.push((struck = { ...striking, kind: 'struckText', first: id, last: item.lastId }))
        // A struck line break shows only in how the line would read.
        if (striking && content.str.includes('\n')) parts.push({ owner: striking, nodes: [] })
      } else if (this.#isDrawn(item)) {
        const nodes = nodesOf(typeOf(item) as Y.XmlText)
        const [node] = nodes
        if (!node) continue
        const owner = ownerOf('text' in node ? node.marks.insertion : node.attrs[FLAG])
        if (this.#isHidden(owner)) continue
        if ('text' in node || node.name === 'hardBreak' || (hasText && !BLOCKS.test(node.name))) parts.push({ owner, nodes })
        else this.#drawings.push({ ...owner, kind: 'block', node, ...this.#placeOfBlock(holder, previousBlock, hasText, items) })
      } else if (this.#isInline(item)) {
        const [type, copy] = [this.#sharedType(item)!, typeOf(item)]
        const flag = copy?._map.get(FLAG)
        const owner = flag && !flag.deleted ? ownerOf(flag.content.getContent()[0]) : striking
        if (type instanceof Y.XmlText && !(flag && owner)) this.#readContent(copy ?? type, parts)
        const endsLine = this.#editor.endsLine(type)
        if (endsLine && owner && !this.#isHidden(owner)) parts.push({ owner, nodes: [] })
        else if (endsLine) keep('\n')
      } else previousBlock = item
    }
  }

  #placeOfBlock(holder: YType, previous: Y.Item | undefined, hasText: boolean, items: Y.Item[]) {
    if (previous) return { item: previous.id, side: 'after' } as const
    const next = !hasText && items.find((item) => !this.#isDrawn(item) && this.#sharedType(item))
    if (next) return { item: next.id, side: 'before' } as const
    return { item: holder._item?.id ?? null, side: hasText ? 'after' : 'inside' } as const
  }
}

/** Leaves out the unchanged text that is far from a change, or on another line. */
function shortened(parts: LinePart[]): LinePart[] {
  return parts.map((part, index) => {
    const [node] = part.nodes
    if (part.owner || !('text' in node)) return part
    const [lines, letters] = [node.text.split('\n'), (text: string): string[] => [...text]]
    const head = index === 0 ? '' : letters(lines[0]).slice(0, CONTEXT_CHARS).join('')
    const tail = index === parts.length - 1 ? '' : letters(lines.at(-1)!).slice(-CONTEXT_CHARS).join('')
    if (head.length + tail.length >= node.text.replace(head && tail ? '\n' : '', '').length) return part
    const isCut = (index > 0 && head !== lines[0]) || (index < parts.length - 1 && tail !== lines.at(-1))
    const isBetween = index > 0 && index < parts.length - 1
    return { nodes: [plain(head + (isCut ? ' … ' : '') + (isBetween && lines.length > 1 ? '\n' : '') + tail)] }
  })
}
