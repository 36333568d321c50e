import type { Node, Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { findItem, liveItems, parentOf, typeOf, type YType } from '../../shared/items.ts'
import { type Owner, ownerOf } from '../../shared/owner.ts'
import { type Formats, textNode } from '../nodes.ts'
import { elementNodes } from './new-nodes.ts'

/** A place in the shared document: after an item, or else at the start of a type (null is the root). */
export interface Anchor {
  after: Y.ID | null
  parent: Y.ID | null
  /** It goes before anything else at this place. */
  leads?: boolean
}

/** Shared content that a change strikes: one element, or the text from `first` to `last`. */
export interface Removal extends Owner {
  kind: 'removal'
  first: Y.ID
  last: Y.ID
  block: boolean
}

/** New content: a run of inline nodes, or one block. */
export interface Insertion extends Owner {
  kind: 'insertion'
  anchor: Anchor
  nodes: Node[]
}

/** A part of a change, as it is drawn. */
export type Edit = Removal | Insertion

/** `keepsNested` is set on the copy of a BlockNote block whose nested blocks an accept leaves as they are. */
type Flag = { id: string; change?: string; type: 'insert' | 'delete'; keepsNested?: boolean }

const flagOf = (element: Y.XmlElement): Flag | undefined => element.getAttribute('suggestion') as Flag | undefined

const isMarker = ({ content, parentSub }: Y.Item): boolean =>
  parentSub === 'suggestion' ||
  (content instanceof Y.ContentFormat && (content.key === 'insertion' || content.key === 'deletion'))

/** Reads a fork's marks as edits of the shared document. After an update it reads only the elements that changed. */
export class EditReader {
  readonly #schema: Schema
  readonly #shared: Y.Doc
  /** The client id under which the server draws. */
  #drawingClient: number | null = null
  /** Shared elements with marks directly in them, and what they held when last read. */
  readonly #hosts = new Map<YType, Edit[] | null>()
  readonly #nodes = new WeakMap<YType, Node[]>()

  constructor(fork: Y.Doc, shared: Y.Doc, schema: Schema) {
    this.#schema = schema
    this.#shared = shared
    fork.on('afterTransaction', (transaction) => this.#notice(transaction))
  }

  read(): Edit[] {
    for (const [host, known] of this.#hosts) {
      const edits = known ?? (host._item?.deleted ? [] : this.#readHost(host))
      if (edits.length === 0) this.#hosts.delete(host)
      else this.#hosts.set(host, edits)
    }
    return [...this.#hosts.values()].flatMap((edits) => edits!)
  }

  #notice({ doc, beforeState, afterState, changed, deleteSet }: Y.Transaction): void {
    // `changed` omits the types that are new, so look through the new items too.
    for (const [client, end] of afterState) {
      const start = beforeState.get(client) ?? 0
      if (start === end || Y.getState(this.#shared.store, client) > 0) continue
      const structs = doc.store.clients.get(client)!
      const items = structs.slice(Y.findIndexSS(structs, start)).filter((struct) => struct instanceof Y.Item)
      if (items.some(isMarker)) this.#drawingClient = client
      if (client === this.#drawingClient) for (const item of items) this.#hosts.set(this.#hostOf(item), null)
    }
    for (const [type, keys] of changed) this.#forget(type as unknown as YType, keys.has('suggestion'))
    if (deleteSet.clients.size > 0)
      for (const host of this.#hosts.keys()) if (host._item?.deleted) this.#hosts.delete(host)
  }

  /** An update shows in the new elements around it, and in the first shared one. */
  #forget(changed: YType, flagChanged: boolean): void {
    for (let type: YType | null = changed; type; type = type._item && parentOf(type._item)) {
      this.#nodes.delete(type)
      if (this.#hosts.has(type)) this.#hosts.set(type, null)
      if (!(type instanceof Y.XmlText || this.#isNew(type._item) || (flagChanged && type === changed))) return
    }
  }

  #isNew(item: Y.Item | null): boolean {
    return item?.id.client === this.#drawingClient
  }

  /** The nearest shared element around an item that the server drew. A flag belongs to the flagged element's parent. */
  #hostOf(item: Y.Item): YType {
    let host = parentOf(item.parentSub === 'suggestion' ? (parentOf(item)._item ?? item) : item)
    while (host._item && (host instanceof Y.XmlText || this.#isNew(host._item))) host = parentOf(host._item)
    return host
  }

  #readHost(host: YType): Edit[] {
    const edits: Edit[] = []
    let anchor: Anchor = { after: null, parent: host._item?.id ?? null }
    let left: Y.ID | null = null
    // The root may have many thousands of children, so an unmarked one costs as little as it can.
    for (let item = host._start; item; item = item.right) {
      if (item.deleted) continue
      const child = typeOf(item)
      const isNew = this.#isNew(item)
      if (isNew && anchor.after !== left) anchor = { after: left, parent: null }
      if (!isNew) left = item.id
      if (child instanceof Y.XmlText) this.#readText(child, isNew ? anchor : { after: null, parent: item.id }, edits)
      else if (child && (isNew || child._map.has('suggestion'))) this.#readElement(child as Y.XmlElement, anchor, edits)
    }
    return edits
  }

  #readText(text: Y.XmlText, anchor: Anchor, edits: Edit[]): void {
    const formats: Formats = {}
    for (const item of liveItems(text)) {
      const { content } = item
      // An editor may have marks of these names itself, and draws those on its own.
      if (content instanceof Y.ContentFormat && (this.#isNew(item) || !isMarker(item)))
        formats[content.key] = content.value as Formats[string]
      if (!(content instanceof Y.ContentString)) continue
      if (!this.#isNew(item)) {
        if (formats.deletion) strike(edits, ownerOf(formats.deletion), item, anchor)
        anchor = { after: item.lastId, parent: null }
      } else if (formats.insertion) {
        insert(edits, ownerOf(formats.insertion), anchor, [textNode(this.#schema, content.str, formats)])
      }
    }
  }

  #readElement(element: Y.XmlElement, anchor: Anchor, edits: Edit[]): void {
    const { id } = element._item!
    const flag = flagOf(element)
    if (flag?.keepsNested) {
      this.#readOwnContent(element, ownerOf(flag), edits)
    } else if (this.#isNew(element._item)) {
      for (const [owner, nodes] of this.#newContent(element)) insert(edits, owner, anchor, nodes)
    } else if (flag?.type === 'delete' && this.#isNew(element._map.get('suggestion') ?? null)) {
      edits.push({ kind: 'removal', ...ownerOf(flag), first: id, last: id, block: true })
    }
  }

  /** Narrows the struck block before `copy`, and the copy, to their own content. The nested blocks show in place. */
  #readOwnContent(copy: Y.XmlElement, owner: Owner, edits: Edit[]): void {
    const removal = edits.findLast(({ change }) => change === owner.change)
    if (removal?.kind !== 'removal') return
    const [{ id }] = liveItems(typeOf(findItem(copy.doc!, removal.first)!)!)
    removal.first = removal.last = id
    const nodes = elementNodes(this.#schema, copy, elementNodes(this.#schema, copy.firstChild as Y.XmlElement))
    insert(edits, owner, { after: id, parent: null, leads: true }, nodes)
  }

  /** A new element's nodes by change. An unflagged one, such as a new group, wraps each of its children. */
  #newContent(element: Y.XmlElement): [Owner, Node[]][] {
    const flag = flagOf(element)
    if (flag) {
      if (!this.#nodes.has(element)) this.#nodes.set(element, elementNodes(this.#schema, element))
      return flag.type === 'insert' ? [[ownerOf(flag), this.#nodes.get(element)!]] : []
    }
    return this.#readHost(element).flatMap((edit): [Owner, Node[]][] =>
      edit.kind === 'insertion' ? [[edit, elementNodes(this.#schema, element, edit.nodes)]] : [],
    )
  }
}

function strike(edits: Edit[], { suggestion, change }: Owner, item: Y.Item, anchor: Anchor): void {
  const last = edits.at(-1)
  const continues = last?.kind === 'removal' && last.change === change && Y.compareIDs(last.last, anchor.after)
  if (continues) last.last = item.lastId
  else edits.push({ kind: 'removal', suggestion, change, first: item.id, last: item.lastId, block: false })
}

function insert(edits: Edit[], { suggestion, change }: Owner, anchor: Anchor, nodes: Node[]): void {
  if (nodes.length === 0) return
  const last = edits.at(-1)
  const continues = last?.kind === 'insertion' && last.change === change && last.anchor === anchor && nodes[0].isInline
  if (continues) last.nodes.push(...nodes)
  else edits.push({ kind: 'insertion', suggestion, change, anchor, nodes: [...nodes] })
}
