/** Fields of a new fork. They override what the editor reports; `selection: null` frees the whole document. */
export interface ForkFields {
  title?: string
  selection?: { blocks: string[] } | { anchor: unknown; head: unknown } | null
  cursor?: unknown
  fragment?: string
  editor?: 'tiptap' | 'blocknote'
  schema?: object
}

/** What the assistant and its UI need from an editor. The editor plugins provide it. */
export interface EditorLink {
  readonly dom: HTMLElement
  forkFields(): ForkFields
  hasSelection(): boolean
  /** Where a prompt about the selection belongs, in viewport coordinates. */
  selectionBox(): { top: number; bottom: number }
  focus(): void
  undoManager(): { undo(): unknown; redo(): unknown } | undefined
  /** Runs an accept and applies its update so that one undo reverts it. */
  undoable(accept: () => Promise<Uint8Array>): Promise<void>
  /** Keeps the AI's cursor in view until the user takes over. */
  follow(): void
  reveal(suggestion: string): void
}
