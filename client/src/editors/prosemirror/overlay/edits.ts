import type { Node, Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { findItem, liveItems, parentOf, typeOf, type YType } from '../../yjs/items.ts'
import { elementNodes, type Formats, textNode } from '../nodes.ts'

/** A place in the shared document: after an item, or else at the start of a type (null is the root). */
export interface Anchor {
  after: Y.ID | null
  parent: Y.ID | null
  /** It goes before anything else at this place. */
  leads?: boolean
}

/** Shared content that a suggestion strikes: one element, or the text from `first` to `last`. */
export interface Removal {
  kind: 'removal'
  suggestion: string
  first: Y.ID
  last: Y.ID
  block: boolean
}

/** New content: a run of inline nodes, or one block. */
export interface Insertion {
  kind: 'insertion'
  suggestion: string
  anchor: Anchor
  nodes: Node[]
}

export type Change = Removal | Insertion

/** `keepsNested` marks the copy of a BlockNote block whose nested blocks an accept leaves as they are. */
type Flag = { id: string; type: 'insert' | 'delete'; keepsNested?: boolean }

const flagOf = (element: Y.XmlElement): Flag | undefined => element.getAttribute('suggestion') as Flag | undefined

const isMarker = ({ content, parentSub }: Y.Item): boolean =>
  parentSub === 'suggestion' ||
  (content instanceof Y.ContentFormat && (content.key === 'insertion' || content.key === 'deletion'))

/** Reads a fork's marks as changes to the shared document. After an update it reads only the elements that changed. */
export class ChangeReader {
  readonly #schema: Schema
  readonly #shared: Y.Doc
  /** The client id under which the server draws. */
  #overlay: number | null = null
  /** Shared elements with marks directly in them, and what they held when last read. */
  readonly #hosts = new Map<YType, Change[] | null>()
  readonly #nodes = new WeakMap<YType, Node[]>()

  constructor(fork: Y.Doc, shared: Y.Doc, schema: Schema) {
    this.#schema = schema
    this.#shared = shared
    fork.on('afterTransaction', (transaction) => this.#notice(transaction))
  }

  read(): Change[] {
    for (const [host, known] of this.#hosts) {
      const changes = known ?? (host._item?.deleted ? [] : this.#readHost(host))
      if (changes.length === 0) this.#hosts.delete(host)
      else this.#hosts.set(host, changes)
    }
    return [...this.#hosts.values()].flatMap((changes) => changes!)
  }

  #notice({ doc, beforeState, afterState, changed, deleteSet }: Y.Transaction): void {
    // `changed` omits the types that are new, so look through the new items too.
    for (const [client, end] of afterState) {
      const start = beforeState.get(client) ?? 0
      if (start === end || Y.getState(this.#shared.store, client) > 0) continue
      const structs = doc.store.clients.get(client)!
      const items = structs.slice(Y.findIndexSS(structs, start)).filter((struct) => struct instanceof Y.Item)
      if (items.some(isMarker)) this.#overlay = client
      if (client === this.#overlay) for (const item of items) this.#hosts.set(this.#hostOf(item), null)
    }
    for (const [type, keys] of changed) this.#forget(type as unknown as YType, keys.has('suggestion'))
    if (deleteSet.clients.size > 0)
      for (const host of this.#hosts.keys()) if (host._item?.deleted) this.#hosts.delete(host)
  }

  /** A change shows in the new elements around it, and in the first shared one. */
  #forget(changed: YType, flagChanged: boolean): void {
    for (let type: YType | null = changed; type; type = type._item && parentOf(type._item)) {
      this.#nodes.delete(type)
      if (this.#hosts.has(type)) this.#hosts.set(type, null)
      if (!(type instanceof Y.XmlText || this.#isNew(type._item) || (flagChanged && type === changed))) return
    }
  }

  #isNew(item: Y.Item | null): boolean {
    return item?.id.client === this.#overlay
  }

  /** The nearest shared element around an item of the overlay. A flag belongs to the flagged element's parent. */
  #hostOf(item: Y.Item): YType {
    let host = parentOf(item.parentSub === 'suggestion' ? (parentOf(item)._item ?? item) : item)
    while (host._item && (host instanceof Y.XmlText || this.#isNew(host._item))) host = parentOf(host._item)
    return host
  }

  #readHost(host: YType): Change[] {
    const changes: Change[] = []
    let anchor: Anchor = { after: null, parent: host._item?.id ?? null }
    let left: Y.ID | null = null
    // The root may have many thousands of children, so an unmarked one costs as little as it can.
    for (let item = host._start; item; item = item.right) {
      const child = item.deleted ? null : typeOf(item)
      if (!child) continue
      const isNew = this.#isNew(item)
      if (isNew && anchor.after !== left) anchor = { after: left, parent: null }
      if (!isNew) left = item.id
      if (child instanceof Y.XmlText) this.#readText(child, isNew ? anchor : { after: null, parent: item.id }, changes)
      else if (isNew || child._map.has('suggestion')) this.#readElement(child as Y.XmlElement, anchor, changes)
    }
    return changes
  }

  #readText(text: Y.XmlText, anchor: Anchor, changes: Change[]): void {
    const formats: Formats = {}
    for (const item of liveItems(text)) {
      const { content } = item
      // An editor may have marks of these names itself, and draws those on its own.
      if (content instanceof Y.ContentFormat && (this.#isNew(item) || !isMarker(item)))
        formats[content.key] = content.value as Formats[string]
      if (!(content instanceof Y.ContentString)) continue
      if (!this.#isNew(item)) {
        if (formats.deletion) strike(changes, String(formats.deletion.id), item, anchor)
        anchor = { after: item.lastId, parent: null }
      } else if (formats.insertion) {
        insert(changes, String(formats.insertion.id), anchor, [textNode(this.#schema, content.str, formats)])
      }
    }
  }

  #readElement(element: Y.XmlElement, anchor: Anchor, changes: Change[]): void {
    const { id } = element._item!
    const flag = flagOf(element)
    if (flag?.keepsNested) {
      this.#readOwnContent(element, flag.id, changes)
    } else if (this.#isNew(element._item)) {
      for (const [suggestion, nodes] of this.#newContent(element)) insert(changes, suggestion, anchor, nodes)
    } else if (flag?.type === 'delete' && this.#isNew(element._map.get('suggestion') ?? null)) {
      changes.push({ kind: 'removal', suggestion: flag.id, first: id, last: id, block: true })
    }
  }

  /** Narrows the struck block before `copy`, and the copy, to their own content. The nested blocks show in place. */
  #readOwnContent(copy: Y.XmlElement, suggestion: string, changes: Change[]): void {
    const removal = changes.findLast((change) => change.suggestion === suggestion)
    if (removal?.kind !== 'removal') return
    const content = (block: YType): Y.XmlElement => (block as Y.XmlElement).firstChild as Y.XmlElement
    const { id } = content(typeOf(findItem(copy.doc!, removal.first)!)!)._item!
    removal.first = removal.last = id
    const nodes = elementNodes(this.#schema, copy, elementNodes(this.#schema, content(copy)))
    insert(changes, suggestion, { after: id, parent: null, leads: true }, nodes)
  }

  /** A new element's nodes by suggestion. An unflagged one, such as a new group, wraps each of its children. */
  #newContent(element: Y.XmlElement): [string, Node[]][] {
    const flag = flagOf(element)
    if (flag) {
      if (!this.#nodes.has(element)) this.#nodes.set(element, elementNodes(this.#schema, element))
      return flag.type === 'insert' ? [[flag.id, this.#nodes.get(element)!]] : []
    }
    return this.#readHost(element).flatMap((change): [string, Node[]][] =>
      change.kind === 'insertion' ? [[change.suggestion, elementNodes(this.#schema, element, change.nodes)]] : [],
    )
  }
}

function strike(changes: Change[], suggestion: string, item: Y.Item, anchor: Anchor): void {
  const last = changes.at(-1)
  const continues = last?.kind === 'removal' && last.suggestion === suggestion && Y.compareIDs(last.last, anchor.after)
  if (continues) last.last = item.lastId
  else changes.push({ kind: 'removal', suggestion, first: item.id, last: item.lastId, block: false })
}

function insert(changes: Change[], suggestion: string, anchor: Anchor, nodes: Node[]): void {
  if (nodes.length === 0) return
  const last = changes.at(-1)
  const continues =
    last?.kind === 'insertion' && last.suggestion === suggestion && last.anchor === anchor && nodes[0].isInline
  if (continues) last.nodes.push(...nodes)
  else changes.push({ kind: 'insertion', suggestion, anchor, nodes: [...nodes] })
}
