import { type Ancestor, type BaseEditor, type Descendant, type Element, type Point, Range, Text } from 'slate'
import { DOMEditor } from 'slate-dom'
import * as Y from 'yjs'
import type { ForkFields } from '../../review/editor.ts'
import type { ElementType, TreeEditor, TreePoint } from '../embedded/editor.ts'
import { liveItems, typeOf } from '../shared/items.ts'

/** An editor after `withYjs`, and for undo after `withYHistory`. */
export type BoundSlateEditor = BaseEditor & { sharedRoot: Y.XmlText; undoManager?: Y.UndoManager }

export interface SlateOptions {
  /** All the app's types of element, by their names. Without it, they are Plate's and those that the document holds. */
  elements?: Record<string, ElementType>
  /** With `elements`: the properties that a text can have. The default is Plate's, such as `bold`. */
  marks?: string[]
}

const CODE_LINE = /^code[-_]?line$/i

const isElement = (node: Descendant): node is Element => !Text.isText(node)
const unitsOf = (node: Descendant): number => (Text.isText(node) ? node.text.length : 1)
const typesIn = (parent: Y.XmlText): Y.XmlText[] => liveItems(parent).flatMap((item) => (typeOf(item) as Y.XmlText) ?? [])

/** Slate throws for a node that it has not rendered yet. */
function ifRendered<T>(find: () => T): T | null {
  try {
    return find()
  } catch {
    return null
  }
}

export class SlateTree implements TreeEditor {
  readonly dom: HTMLElement
  readonly root: Y.XmlText
  readonly #editor: BoundSlateEditor & DOMEditor
  readonly #options: SlateOptions
  /** By a list of children, which Slate replaces whenever it changes. */
  readonly #elements = new WeakMap<Descendant[], Map<unknown, Element>>()

  constructor(editor: BoundSlateEditor, options: SlateOptions) {
    this.#editor = editor as BoundSlateEditor & DOMEditor
    this.#options = options
    this.root = editor.sharedRoot
    const dom = ifRendered(() => DOMEditor.toDOMNode(this.#editor, this.#editor))
    if (!dom) throw new Error('Call registerYfork once the editor is mounted, as in an effect beside <Editable>.')
    this.dom = dom
  }

  fields(): Pick<ForkFields, 'editor' | 'schema'> {
    const { elements, marks = [] } = this.#options
    if (!elements) return { editor: 'slate' }
    const described = Object.entries(elements).map(([type, element]) => {
      const example = { type, children: [{ text: '' }] }
      return [type, { inline: this.#editor.isInline(example), void: this.#editor.isVoid(example), ...element }]
    })
    const markTypes = marks.map((name) => [name, { attrs: { value: {} } }])
    return { editor: 'slate', schema: { editor: 'slate', elements: Object.fromEntries(described), marks: Object.fromEntries(markTypes) } }
  }

  undoManager(): Y.UndoManager | undefined {
    return this.#editor.undoManager
  }

  selection(): [TreePoint, TreePoint] | null {
    const [from, to] = this.#editor.selection ? Range.edges(this.#editor.selection).map((point) => this.#treePoint(point)) : []
    return from && to ? [from, to] : null
  }

  focus(): void {
    DOMEditor.focus(this.#editor)
  }

  isComposing(): boolean {
    return DOMEditor.isComposing(this.#editor)
  }

  elementOf(type: Y.AbstractType<any>): HTMLElement | null {
    const node = this.#nodeOf(type)
    return node ? ifRendered(() => DOMEditor.toDOMNode(this.#editor, node)) : null
  }

  domPoint({ type, index }: TreePoint, isEnd: boolean): [Node, number] | null {
    const texts: [Text, number][] = []
    let start = 0
    for (const child of this.#nodeOf(type)?.children ?? []) {
      if (Text.isText(child) && index >= start && index <= start + child.text.length) texts.push([child, index - start])
      start += unitsOf(child)
    }
    const found = texts.at(isEnd ? 0 : -1)
    if (!found) return null
    return ifRendered(() => DOMEditor.toDOMPoint(this.#editor, { path: DOMEditor.findPath(this.#editor, found[0]), offset: found[1] }))
  }

  isInline(type: Y.AbstractType<any>): boolean {
    const node = this.#nodeOf(type)
    return this.endsLine(type) || (node !== undefined && this.#editor.isInline(node as Element))
  }

  endsLine(type: Y.AbstractType<any>): boolean {
    return type instanceof Y.XmlText && CODE_LINE.test(type.getAttribute('type'))
  }

  #nodeOf(type: Y.AbstractType<any>): Ancestor | undefined {
    if (!type.parent) return this.#editor
    const children = this.#nodeOf(type.parent)?.children
    if (!children) return undefined
    // A local edit reaches the Y.Doc a moment after the editor, so a list that lacks the type is made again.
    if (!this.#elements.get(children)?.has(type)) {
      const elements = children.filter(isElement)
      this.#elements.set(children, new Map(typesIn(type.parent as Y.XmlText).map((it, index) => [it, elements[index]])))
    }
    return this.#elements.get(children)!.get(type)
  }

  #treePoint({ path, offset }: Point): TreePoint | undefined {
    let [type, { children }]: [Y.XmlText | undefined, Ancestor] = [this.root, this.#editor]
    for (const index of path.slice(0, -1)) {
      type = type && typesIn(type)[children.slice(0, index).filter(isElement).length]
      children = (children[index] as Element).children
    }
    return type && { type, index: children.slice(0, path.at(-1)).reduce((sum, child) => sum + unitsOf(child), offset) }
  }
}
