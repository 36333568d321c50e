import type { Fork } from '../api/types.ts'
import type { EditorLink, EditorReport } from './editor.ts'

/** The editors that share one assistant, such as a title's and a body's. */
export class Editors {
  readonly #reports = new Map<EditorLink, EditorReport>()
  readonly #changed: () => void
  #lastFocused: EditorLink | null = null

  constructor(changed: () => void) {
    this.#changed = changed
  }

  get all(): EditorLink[] {
    return [...this.#reports.keys()]
  }

  /** The editor that a new request is about: the one that last had the focus. */
  get target(): EditorLink | null {
    return this.#lastFocused ?? this.all.at(-1) ?? null
  }

  get unsupported(): string[] {
    return [...new Set([...this.#reports.values()].flatMap(({ unsupported }) => unsupported))]
  }

  /** Adds an editor, until the returned function is called. */
  attach(editor: EditorLink): () => void {
    const onFocus = (): void => void (this.#lastFocused = editor)
    editor.dom.addEventListener('focusin', onFocus)
    this.#reports.set(editor, { order: [], drawn: null, unsupported: [] })
    return () => {
      editor.dom.removeEventListener('focusin', onFocus)
      this.#reports.delete(editor)
      if (this.#lastFocused === editor) this.#lastFocused = null
      this.#changed()
    }
  }

  report(editor: EditorLink, news: Partial<EditorReport>): void {
    const old = this.#reports.get(editor)
    if (!old) return
    const report = { ...old, ...news }
    // A suggestion leaves the editor just before it is settled, and has to keep its place until then.
    const listed = new Set(report.order)
    if (old.order.filter((id) => listed.has(id)).join() === report.order.join()) report.order = old.order
    if (JSON.stringify(report) === JSON.stringify(old)) return
    this.#reports.set(editor, report)
    this.#changed()
  }

  /** The editor of the fragment that a draft changes. */
  holding(fork: Fork): EditorLink | null {
    return [this.target, ...this.all].find((editor) => editor && holds(editor, fork)) ?? null
  }

  /** How a draft shows in its editor. With no such editor, nothing of it does. */
  reportOn(fork: Fork | null): Omit<EditorReport, 'unsupported'> {
    const editor = fork && this.holding(fork)
    return editor ? this.#reports.get(editor)! : { order: [], drawn: [] }
  }
}

export const holds = (editor: EditorLink, fork: Fork): boolean =>
  editor.holdsData?.(fork.fragment ?? '') ?? (fork.fragment ?? editor.fragment) === editor.fragment
