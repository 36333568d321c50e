import { $getNodeByKey, $getSelection, $isElementNode, $isRangeSelection, type LexicalEditor, type LexicalNode, setDOMUnmanaged } from 'lexical'
import * as Y from 'yjs'
import type { ForkFields } from '../../review/editor.ts'
import type { ElementType, TreeEditor, TreePoint } from '../embedded/editor.ts'
import { describeNodes } from './schema.ts'

export interface LexicalOptions {
  /** The name of the root that the editor is bound to. The default is `root`. */
  fragment?: string
  /** The editor's undo stack. That of `CollaborationPlugin` is found by itself. */
  undoManager?: Y.UndoManager
  /** More about the app's own nodes, by their types: the properties that a model may set, for one. */
  elements?: Record<string, ElementType>
}

/** What the binding keeps beside each Yjs type. It is the only way from one to its node. */
interface CollabNode {
  _key: string
  _children?: CollabNode[]
  _text?: string
  getSize(): number
  getSharedType(): Y.XmlText
}

interface KeyedPoint {
  key: string
  offset: number
}

const UNDO_MANAGER = Symbol.for('@lexical/yjs/UndoManager')
/** Where a theme has the classes of each tag. */
const THEME_PATHS: Record<string, string> = {
  p: 'paragraph', blockquote: 'quote', pre: 'code', hr: 'hr', a: 'link', ul: 'list.ul', ol: 'list.ol', li: 'list.listitem',
  table: 'table', tr: 'tableRow', td: 'tableCell', th: 'tableCell', strong: 'text.bold', em: 'text.italic', code: 'text.code',
}

const collabOf = (type: Y.AbstractType<any>): CollabNode | undefined => (type as { _collabNode?: CollabNode })._collabNode
const sizeOf = (nodes: CollabNode[] = []): number => nodes.reduce((sum, node) => sum + node.getSize(), 0)

export class LexicalTree implements TreeEditor {
  readonly dom: HTMLElement
  readonly root: Y.XmlText
  readonly #editor: LexicalEditor
  readonly #options: LexicalOptions
  /** Lexical forgets its selection when the prompt takes the focus. */
  #selection: KeyedPoint[] = []

  constructor(editor: LexicalEditor, dom: HTMLElement, ydoc: Y.Doc, options: LexicalOptions) {
    this.dom = dom
    this.root = ydoc.get(options.fragment ?? 'root', Y.XmlText)
    this.#editor = editor
    this.#options = options
  }

  /** Until the returned function is called. */
  followSelection(): () => void {
    const remember = (): void =>
      this.#read(() => {
        const selection = $getSelection()
        const points = selection?.getStartEndPoints()?.map(({ key, offset }) => ({ key, offset }))
        if (points) this.#selection = $isRangeSelection(selection) && selection.isBackward() ? points.reverse() : points
      })
    remember()
    return this.#editor.registerUpdateListener(remember)
  }

  fields(): Pick<ForkFields, 'editor' | 'schema'> {
    return { editor: 'lexical', schema: describeNodes(this.#editor, this.#options.elements) }
  }

  undoManager(): Y.UndoManager | undefined {
    return this.#options.undoManager ?? (this.#editor as { [UNDO_MANAGER]?: Y.UndoManager })[UNDO_MANAGER]
  }

  selection(): [TreePoint, TreePoint] | null {
    const [from, to] = this.#read(() => this.#selection.map((point) => this.#treePoint(point)))
    return from && to ? [from, to] : null
  }

  focus(): void {
    this.dom.focus({ preventScroll: true })
    this.#editor.focus()
  }

  isComposing(): boolean {
    return this.#editor.isComposing()
  }

  elementOf(type: Y.AbstractType<any>): HTMLElement | null {
    return this.#editor.getElementByKey(collabOf(type)?._key ?? '')
  }

  domPoint({ type, index }: TreePoint, isEnd: boolean): [Node, number] | null {
    const texts: [CollabNode, number][] = []
    let start = 0
    for (const child of collabOf(type)?._children ?? []) {
      // A text's letters follow its map.
      if (child._text !== undefined && index >= start && index <= start + child.getSize()) texts.push([child, Math.max(0, index - start - 1)])
      start += child.getSize()
    }
    const [child, offset] = texts.at(isEnd ? 0 : -1) ?? []
    const element = child ? this.#editor.getElementByKey(child._key) : this.elementOf(type)
    if (!element) return null
    const text = child && document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode()
    return text ? [text, offset!] : [element, index > 0 ? element.childNodes.length : 0]
  }

  isInline(type: Y.AbstractType<any>): boolean {
    return type instanceof Y.Map || this.#read(() => $getNodeByKey(collabOf(type)?._key ?? '')?.isInline() ?? false)
  }

  endsLine(type: Y.AbstractType<any>): boolean {
    return type instanceof Y.Map && type.get('__type') === 'linebreak'
  }

  adopt(widget: HTMLElement): void {
    setDOMUnmanaged(widget)
  }

  /** Lexical answers a new child by putting its last selection back, which would undo a click that it has yet to hear of. */
  ignoreMutations(): void {
    this.#editor._observer?.takeRecords()
  }

  classOf(tag: string): string | undefined {
    const path = (THEME_PATHS[tag] ?? `heading.${tag}`).split('.')
    const classes = path.reduce((theme: any, key) => theme?.[key], this.#editor._config.theme)
    return typeof classes === 'string' ? classes : undefined
  }

  #read<T>(read: () => T): T {
    return this.#editor.getEditorState().read(read, { editor: this.#editor })
  }

  #collab(node: LexicalNode): CollabNode | undefined {
    const parent = node.getParent()
    return parent ? this.#collab(parent)?._children?.find(({ _key }) => _key === node.getKey()) : collabOf(this.root)
  }

  #treePoint({ key, offset }: KeyedPoint): TreePoint | undefined {
    const node = $getNodeByKey(key)
    const element = $isElementNode(node) ? node : node?.getParent()
    const holder = element?.isAttached() ? this.#collab(element) : undefined
    if (!node || !holder) return undefined
    const before = holder._children?.slice(0, node === element ? offset : node.getIndexWithinParent())
    return { type: holder.getSharedType(), index: sizeOf(before) + (node === element ? 0 : 1 + offset) }
  }
}
