import { type ContentMatch, Fragment, type Node, type NodeType, type Schema } from 'prosemirror-model'
import * as Y from 'yjs'
import { liveItems, parentOf, typeOf, type YType } from '../../shared/items.ts'
import { type Formats, markName, textNode } from '../nodes.ts'

/** Shared content as far as a schema can show it. */
export interface Projected {
  node: Node
  /** What was left out: `table` for a type, `link.title` for an attribute, `taskItem > taskList` for a nesting. */
  lacks: string[]
}

const standIns = new WeakSet<Node>()

/** Whether a node only holds the words of an element that the schema lacks. */
export const isStandIn = (node: Node): boolean => standIns.has(node)

/** Reads a shared fragment against an editor's schema, and writes nothing. It reads again only what has changed. */
export class Projection {
  readonly #fragment: Y.XmlFragment
  readonly #schema: Schema
  readonly #known = new WeakMap<YType, Projected>()

  constructor(fragment: Y.XmlFragment, schema: Schema) {
    this.#fragment = fragment
    this.#schema = schema
  }

  read(): Projected {
    return this.#element(this.#fragment, this.#schema.topNodeType)
  }

  forget(changed: YType): void {
    for (let type: YType | null = changed; type; type = type._item && parentOf(type._item)) this.#known.delete(type)
  }

  #element(element: Y.XmlFragment, type: NodeType): Projected {
    let projected = this.#known.get(element)
    if (projected) return projected
    const attrs = element instanceof Y.XmlElement ? element.getAttributes() : null
    const lacks = lackedAttributes(type, attrs)
    const content = this.#content(element, type, lacks)
    projected = { node: type.createAndFill(attrs, content) ?? type.create(attrs, content), lacks: [...new Set(lacks)] }
    this.#known.set(element, projected)
    return projected
  }

  #content(element: Y.XmlFragment, type: NodeType, lacks: string[]): Node[] {
    const items = liveItems(element)
    const content: Node[] = []
    let match = type.contentMatch
    let isMerged: boolean | undefined
    const add = (node: Node | null): boolean => {
      const next = node && (match.matchType(node.type) ?? (!element._item && matchAfterFilling(match, node)))
      if (!next) return false
      match = next
      content.push(node)
      return true
    }
    for (const item of items) {
      const child = typeOf(item)
      if (child instanceof Y.XmlText) {
        if (!this.#text(child, type, lacks).every(add)) lacks.push(`${type.name} > text`)
        continue
      }
      const name = child instanceof Y.XmlElement ? child.nodeName : 'text'
      const projected = child instanceof Y.XmlElement && this.#child(child)
      if (projected) lacks.push(...projected.lacks)
      if (projected && add(projected.node)) continue
      if (!projected) lacks.push(name)
      else if (!(isMerged ??= comesFromMerge(items, item))) lacks.push(`${type.name} > ${name}`)
      add(this.#standIn(item, name, match))
    }
    return content
  }

  /** Null if the schema has no such node. */
  #child(element: Y.XmlElement): Projected | null {
    const type = this.#schema.nodes[element.nodeName]
    const exists = this.#known.has(element) || (type && !type.isText && canCreate(type, element.getAttributes()))
    return exists ? this.#element(element, type) : null
  }

  #text(text: Y.XmlText, parent: NodeType, lacks: string[]): Node[] {
    const runs: { insert: unknown; attributes?: Formats }[] = text.toDelta()
    return runs.map(({ insert, attributes = {} }) => {
      const formats = Object.entries(attributes).filter(([key, attrs]) => {
        const name = markName(key)
        const type = this.#schema.marks[name]
        if (!type || !canCreate(type, attrs)) return void lacks.push(name)
        if (!parent.allowsMarkType(type)) return void lacks.push(`${parent.name} > ${name}`)
        lacks.push(...lackedAttributes(type, attrs))
        return true
      })
      if (typeof insert !== 'string') lacks.push('embed')
      return textNode(this.#schema, typeof insert === 'string' ? insert : INLINE_STAND_IN, Object.fromEntries(formats))
    })
  }

  /** One node in the place of one element, so that the positions after it still line up. */
  #standIn(item: Y.Item, name: string, match: ContentMatch): Node | null {
    const schema = this.#schema
    const wrappers = match.findWrapping(schema.nodes.text)
    if (!wrappers) return null
    if (wrappers.length === 0)
      return schema.text(item.content instanceof Y.ContentString ? item.content.str : INLINE_STAND_IN)
    const lineBreak = schema.linebreakReplacement
    const separator =
      lineBreak && wrappers.at(-1)!.contentMatch.matchType(lineBreak) ? lineBreak.create() : schema.text(' ')
    const lines = linesOf(typeOf(item))
    let content = (lines.length > 0 ? lines : [`[${name}]`]).flatMap((line) => [separator, schema.text(line)]).slice(1)
    for (const wrapper of wrappers.toReversed()) content = [wrapper.create(null, content)]
    standIns.add(content[0])
    return content[0]
  }
}

const INLINE_STAND_IN = '□'

type Typed = Pick<NodeType, 'name'> & { spec: { attrs?: object }; create(attrs: Formats[string]): unknown }

const lackedAttributes = ({ name, spec }: Typed, attrs: Formats[string]): string[] =>
  Object.entries(attrs ?? {}).flatMap(([key, value]) =>
    value == null || Object.hasOwn(spec.attrs ?? {}, key) ? [] : `${name}.${key}`,
  )

/** The binding adds what the top of a document is missing, such as a required title. */
function matchAfterFilling(match: ContentMatch, node: Node): ContentMatch | null {
  const filler = match.fillBefore(Fragment.from(node))
  return filler && match.matchFragment(filler.addToEnd(node))
}

/** False when an attribute that the schema requires is missing. */
function canCreate(type: Typed, attrs: Formats[string]): boolean {
  try {
    return Boolean(type.create(attrs))
  } catch {
    return false
  }
}

/**
 * Whether a child is out of place only because two valid edits were merged: both wrote at one place, as when two people
 * retype one BlockNote block, or they deleted all that stood before it. No schema holds that, so the binding repairs it.
 */
function comesFromMerge(siblings: readonly Y.Item[], child: Y.Item): boolean {
  const places = new Set(siblings.map(({ origin, rightOrigin }) => JSON.stringify([origin, rightOrigin])))
  return places.size < siblings.length || (child === siblings[0] && child.origin !== null)
}

function linesOf(type: YType | null): string[] {
  if (!type) return []
  const items = liveItems(type)
  const own = items.map(({ content }) => (content instanceof Y.ContentString ? content.str : '')).join('')
  return own ? [own] : items.flatMap((item) => linesOf(typeOf(item)))
}

/** What a fragment holds that an editor with this schema would delete. Empty if the editor is safe to bind. */
export const unsupportedContent = (fragment: Y.XmlFragment, schema: Schema): string[] =>
  new Projection(fragment, schema).read().lacks
