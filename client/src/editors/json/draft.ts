import * as Y from 'yjs'
import { namesOf } from '../../api/pointer.ts'
import { Listeners } from '../../common/listeners.ts'
import type { Assistant } from '../../review/assistant.ts'
import type { EditorLink } from '../../review/editor.ts'
import { isReviewable } from '../../review/state.ts'
import { changeElements, elementSpots } from '../shared/spots.ts'
import { acceptUndoably } from '../shared/undo.ts'
import { Viewport } from '../shared/viewport.ts'
import { applyChanges, type JsonChange, jsonChanges } from './preview.ts'
import { readRoots, type Roots } from './roots.ts'

export interface JsonOptions {
  /** The element that shows the data. The shortcuts work while the focus is in it. */
  dom: HTMLElement
  /** The app's own history, in which an accept is then one step. Without it, the draft keeps one of accepts alone. */
  undoManager?: Y.UndoManager
  /** A JSON Schema of the object of the roots, for a document that stores none. */
  schema?: object
  /** The paths of what the user has selected. A new request may change only those. */
  selection?: () => string[]
  /** Brings a value into view, when the review steps to its change or the user follows a reference. */
  reveal?: (names: readonly string[]) => void
}

/** A snapshot, which is replaced whenever the document or the draft changes. */
export interface JsonState<Value = Roots> {
  /** The shared document. */
  readonly value: Value
  /** The same with every pending change of the draft on show. Never write it back. */
  readonly preview: Value
  /** Those changes, and the stale ones. */
  readonly changes: readonly JsonChange[]
}

/** Connects an assistant to a view of JSON data. Its functions are bound, so they suit `useSyncExternalStore`. */
export class JsonDraft<Value = Roots> {
  readonly undoManager: Y.UndoManager
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #assistant: Assistant
  readonly #subscriptions: (() => void)[]
  #frame = 0
  #value: Roots | null = null
  #state: JsonState<Value> | null = null

  constructor(assistant: Assistant, options: JsonOptions) {
    const { ydoc } = assistant.options
    const viewport = new Viewport(assistant, options.dom, elementSpots(options.dom))
    this.#assistant = assistant
    this.undoManager = options.undoManager ?? new Y.UndoManager(ydoc, { trackedOrigins: new Set() })
    const link = this.#link(options, viewport)
    const onUpdate = (): void => {
      this.#value = null
      this.#changed()
    }
    // The bar lists each change for which the view has no element.
    const afterDrawing = (): void => {
      this.#frame = 0
      assistant.editors.report(link, { drawn: changeElements(options.dom).map(({ dataset }) => dataset.change!) })
      viewport.update(() => {}, isReviewable(assistant.state))
    }
    ydoc.on('update', onUpdate)
    this.#subscriptions = [
      () => ydoc.off('update', onUpdate),
      () => viewport.destroy(),
      () => !options.undoManager && this.undoManager.destroy(),
      () => this.#frame && cancelAnimationFrame(this.#frame),
      assistant.subscribe(() => {
        this.#changed()
        this.#frame ||= globalThis.requestAnimationFrame?.(afterDrawing)
      }),
      assistant.editors.attach(link),
    ]
    assistant.editors.report(link, { drawn: [] })
  }

  readonly getState = (): JsonState<Value> => {
    if (this.#state) return this.#state
    const value = (this.#value ??= readRoots(this.#assistant.options.ydoc))
    const changes = jsonChanges(this.#assistant.state.changes)
    return (this.#state = { value: value as Value, preview: applyChanges(value, changes) as Value, changes })
  }

  readonly destroy = (): void => {
    for (const unsubscribe of this.#subscriptions) unsubscribe()
  }

  readonly #changed = (): void => {
    this.#state = null
    this.#listeners.notify()
  }

  #link({ dom, schema, selection, reveal }: JsonOptions, viewport: Viewport): EditorLink {
    const selected = (): string[] => selection?.() ?? []
    return {
      dom,
      fragment: '',
      holdsData: (root) => root === '' || Object.hasOwn(this.getState().preview as object, root),
      forkFields: () => ({ editor: 'json', schema, selection: selected().length > 0 ? { blocks: selected() } : null }),
      hasSelection: () => selected().length > 0,
      selectedText: () => selected().join('\n'),
      selectionBox: () => ({ top: innerHeight, bottom: innerHeight }),
      focus: () => dom.focus({ preventScroll: true }),
      undoManager: () => this.undoManager,
      undoable: (accept) => acceptUndoably(this.undoManager, accept),
      follow: () => viewport.follow(),
      reveal: (id) => {
        const change = this.getState().changes.find((it) => it.id === id || it.suggestion.id === id)
        if (change) reveal?.(change.names)
        viewport.reveal(id)
      },
      revealBlock: (id) => reveal?.(namesOf(id.replace(/\$$/, ''))),
      boxOf: (change) => viewport.boxOf(change),
    }
  }
}

/** Call `destroy` on the result when the view goes. */
export const attachJson = <Value = Roots>(assistant: Assistant, options: JsonOptions): JsonDraft<Value> =>
  new JsonDraft(assistant, options)
