// The seam between the review and an editor. A new editor implements `EditorLink` in a folder of its own under editors/.

import type { Comment } from '../api/types.ts'

/** Fields of a new fork. They override what the editor reports; `selection: null` frees the whole document. */
export interface ForkFields {
  title?: string
  selection?: { blocks: string[] } | { anchor: unknown; head: unknown } | null
  cursor?: unknown
  fragment?: string
  editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
  schema?: object
}

/** What the assistant and its UI need from an editor. The editor plugins provide it. */
export interface EditorLink {
  readonly dom: HTMLElement
  /** The name of the Y.Doc's root that it edits. */
  readonly fragment: string
  /** Only a view of JSON has it, since that shows several roots. An empty name stands for all of them. */
  holdsData?(root: string): boolean
  forkFields(): ForkFields
  hasSelection(): boolean
  selectedText(): string
  /** Where a prompt about the selection belongs, in viewport coordinates. */
  selectionBox(): { top: number; bottom: number }
  focus(): void
  undoManager(): { undo(): unknown; redo(): unknown } | undefined
  /** Runs an accept and applies its update so that one undo reverts it. */
  undoable(accept: () => Promise<Uint8Array>): Promise<void>
  /** Keeps the AI's cursor in view, and then goes to the draft's changes, until the user takes over. */
  follow(): void
  /** Scrolls to a change or a suggestion. */
  reveal(id: string): void
  /** Scrolls to a block, by the id that the server gives it, and flashes it. */
  revealBlock(id: string): void
  /** Where a change is drawn, in viewport coordinates, or null if that is out of view. */
  boxOf(change: string): DOMRect | null
  /** Where the words of each comment are now. Comments with no range are listed in the panel. */
  rangesOf?(comments: readonly Comment[]): (Range | null)[]
}

/** What an editor tells the assistant about itself. */
export interface EditorReport {
  /** The ids of the suggestions that it draws, from top to bottom. */
  order: readonly string[]
  /** The ids of the changes that a person can see whole, or null until it has loaded the draft. */
  drawn: readonly string[] | null
  /** What the shared document holds and its schema lacks. */
  unsupported: readonly string[]
}
