import { DOMSerializer, Fragment, type Node, type Schema } from 'prosemirror-model'
import { h } from '../../../common/dom.ts'
import type { Strings } from '../../../review/strings.ts'
import type { Owner } from '../../shared/owner.ts'
import { defuse, withoutNewMedia } from './media.ts'
import { typedPrefix, typingLength } from './new-nodes.ts'

/** Draws a new block as the editor would, or leaves it to the schema's own `toDOM` by returning null. */
export type RenderBlock = (node: Node) => HTMLElement | null

/** What it takes to draw new content. */
export interface Renderer {
  strings: Strings
  renderBlock?: RenderBlock
}

let serial = 0

/** The element that shows one insertion. It is repainted in place, which the editor never notices. */
export class Widget {
  readonly suggestion: string
  readonly change: string
  /** Changes with `dom`, so that the editor draws it anew. */
  key = ''
  dom: HTMLElement | null = null
  nodes: readonly Node[] = []
  /** The typing steps that `nodes` take. */
  length = 0
  readonly #renderer: Renderer
  #painted = -1

  constructor({ suggestion, change }: Owner, renderer: Renderer) {
    this.suggestion = suggestion
    this.change = change
    this.#renderer = renderer
  }

  get isBlock(): boolean {
    return this.nodes[0].isBlock
  }

  setContent(nodes: readonly Node[]): void {
    if (nodes.length === this.nodes.length && nodes.every((node, index) => node.eq(this.nodes[index]))) return
    this.nodes = nodes
    this.length = typingLength(nodes)
    this.#painted = -1
  }

  /** Shows the first `steps` of the content, and returns whether it had to repaint. */
  paint(steps: number, doc: Node): boolean {
    if (steps === this.#painted) return false
    this.#painted = steps
    const nodes = typedPrefix(this.nodes, Math.max(1, steps)).map((node) => withoutNewMedia(node, doc))
    const fresh = this.#render(nodes)
    fresh.classList.add('ProseMirror-widget', 'yfork-inserted', this.isBlock ? 'yfork-block' : 'yfork-inline')
    fresh.classList.toggle('yfork-untyped', steps === 0)
    fresh.classList.toggle('yfork-current', this.dom?.classList.contains('yfork-current') ?? false)
    fresh.setAttribute('contenteditable', 'false')
    fresh.setAttribute('data-suggestion', this.suggestion)
    fresh.setAttribute('data-change', this.change)
    if (this.dom && isAlike(this.dom, fresh)) {
      if (this.dom.className !== fresh.className) this.dom.className = fresh.className
      patchChildren(this.dom, fresh)
    } else {
      // Drag and table handles follow the pointer, and would look for this content in the document.
      fresh.addEventListener('mousemove', (event) => event.stopPropagation())
      this.dom = fresh
      this.key = `yfork-${++serial}`
    }
    return true
  }

  #render(nodes: Node[]): HTMLElement {
    const { renderBlock, strings } = this.#renderer
    const serializer = serializerOf(nodes[0].type.schema)
    const content =
      (this.isBlock && renderBlock?.(nodes[0])) || serializer.serializeFragment(Fragment.fromArray(nodes), { document })
    const holder = h('ins', {}, content)
    defuse(holder, strings)
    for (const toggle of holder.querySelectorAll('details')) toggle.open = true
    if (!this.isBlock) return holder
    for (const empty of holder.querySelectorAll(':is(p, h1, h2, h3, h4, h5, h6, code):empty')) empty.append(h('br'))
    const block = holder.firstElementChild as HTMLElement
    // An image or a rule can hold neither a tint nor the AI's cursor.
    return block.hasChildNodes() && block.tagName !== 'SPAN' ? block : h('div', {}, block)
  }
}

const serializers = new WeakMap<Schema, DOMSerializer>()

/** The schema's own serializer, except that a leaf which only its node view draws, such as math, shows its attributes. */
function serializerOf(schema: Schema): DOMSerializer {
  if (serializers.has(schema)) return serializers.get(schema)!
  const stock = DOMSerializer.fromSchema(schema)
  const labelled = (node: Node): HTMLElement => {
    const { name, spec } = node.type
    const dom = spec.toDOM ? (stock.serializeNode(node.mark([]), { document }) as HTMLElement) : h('span')
    if (dom.hasChildNodes() || dom.matches('br, hr, img, video, audio, iframe, input')) return dom
    const values = Object.entries(node.attrs).flatMap(([key, value]) => (value && key !== 'id' ? String(value) : []))
    return h(node.isInline ? 'span' : 'div', { class: 'yfork-atom', title: name }, values.join(' · ') || name)
  }
  const leaves = Object.values(schema.nodes).filter(({ isLeaf, isText }) => isLeaf && !isText)
  const nodes = { ...stock.nodes, ...Object.fromEntries(leaves.map(({ name }) => [name, labelled])) }
  serializers.set(schema, new DOMSerializer(nodes, stock.marks))
  return serializers.get(schema)!
}

/** Whether two elements differ at most in their classes and content. */
const isAlike = (a: Element, b: Element): boolean =>
  a.tagName === b.tagName &&
  a.attributes.length === b.attributes.length &&
  [...a.attributes].every(({ name, value }) => name === 'class' || b.getAttribute(name) === value)

/** Changes as little as it can, since the browser restyles and repaints whatever is replaced. */
function patchChildren(target: Element, source: Element): void {
  const old = [...target.childNodes].filter((node) => (node as Element).className !== 'yfork-caret')
  for (const fresh of Array.from(source.childNodes) as Element[]) {
    const node = old.shift() as Element | undefined
    if (!node) target.append(fresh)
    else if (node.nodeName !== fresh.nodeName || node.className !== fresh.className) node.replaceWith(fresh)
    else if (node.nodeName === '#text') node.nodeValue = fresh.nodeValue
    else if (isAlike(node, fresh)) patchChildren(node, fresh)
    else node.replaceWith(fresh)
  }
  for (const node of old) node.remove()
}
