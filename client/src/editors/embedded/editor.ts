// Lexical's and Slate's bindings keep each element in a Y.XmlText, so their drafts are read and drawn by the same code.
import type * as Y from 'yjs'
import type { ForkFields } from '../../review/editor.ts'

/** A place in one element's Y.XmlText. */
export interface TreePoint {
  type: Y.XmlText
  index: number
}

/** One of an app's types of element. Those that yfork knows by their names need only be listed. */
export interface ElementType {
  /** It stands among text. */
  inline?: boolean
  /** It holds nothing. */
  void?: boolean
  /** It holds blocks, and not text. */
  container?: boolean
  /** The properties that a model may read and set. */
  attrs?: Record<string, { default?: unknown }>
}

/** What a draft needs from such an editor. */
export interface TreeEditor {
  readonly dom: HTMLElement
  readonly root: Y.XmlText
  /** Its name and its schema, for a new fork. */
  fields(): Pick<ForkFields, 'editor' | 'schema'>
  undoManager(): Y.UndoManager | undefined
  /** The user's selection from start to end, even while the prompt has the focus. */
  selection(): [TreePoint, TreePoint] | null
  focus(): void
  isComposing(): boolean
  /** Null until the editor has rendered it. */
  elementOf(type: Y.AbstractType<any>): HTMLElement | null
  /** The place in the DOM of a point: at the letter after it, or with `isEnd` at the one before. */
  domPoint(point: TreePoint, isEnd: boolean): [Node, number] | null
  /** Whether a type is a part of a longer text, as a link or a line of code is. */
  isInline(type: Y.AbstractType<any>): boolean
  /** Whether such a part is a line break, or ends with one. */
  endsLine(type: Y.AbstractType<any>): boolean
  /** Tells the editor to leave an element of the draft alone. */
  adopt?(widget: HTMLElement): void
  /** Tells the editor that the changes to its DOM since it last looked were only the draft's. */
  ignoreMutations?(): void
  /** The classes that the app gives a node which is drawn with this tag. */
  classOf?(tag: string): string | undefined
}
