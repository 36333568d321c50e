import { type EditorState, Plugin, PluginKey, type Transaction } from 'prosemirror-state'
import { Decoration, DecorationSet, type EditorView } from 'prosemirror-view'
import { adoptStyles, h } from '../../common/dom.ts'
import type { Assistant } from '../../review/assistant.ts'
import { type Frame, Overlay } from '../shared/overlay.ts'
import { changeElements } from '../shared/spots.ts'
import { type Binding, bindingOf, isRemote, sharedFragment } from './binding.ts'
import { draftCode, loadDraftCode } from './draft-code.ts'
import { SchemaGuard } from './guard/guard.ts'
import { GUARD_CSS } from './guard/style.ts'
import { editorLink } from './link.ts'
import type { Drawing } from './overlay/decorations.ts'
import type { RenderBlock } from './overlay/widget.ts'
import type { Habits } from './schema.ts'
import { keepSelection } from './selection.ts'

export interface PluginOptions extends Habits {
  /** The document's layout. Plain ProseMirror has Tiptap's, the default. */
  editor?: 'tiptap' | 'blocknote'
  renderBlock?: RenderBlock
  /** A class for the editor while it shows these new blocks. */
  editorClass?: (blocks: HTMLElement[]) => string
  /** Matches the names of old content that the editor converts by itself, which is no reason to stop editing. */
  migrates?: RegExp
}

interface PluginState extends Frame<Drawing> {
  decorations: DecorationSet
  guard: SchemaGuard
}

/** A plugin's hold on one view. */
interface Attachment {
  view: EditorView
  overlay: Overlay<Drawing>
  release(): void
}

const key = new PluginKey<PluginState>('yfork')
/** An editor may build several states over one binding, which must be guarded once. */
const guards = new WeakMap<Binding, SchemaGuard>()

/**
 * Attaches an assistant to a ProseMirror editor that is bound to its `ydoc`.
 * The draft is drawn as decorations, so the editor's document and schema stay as they are.
 */
export function yforkPlugin(assistant: Assistant, options: PluginOptions = {}): Plugin {
  let attached: Attachment | null = null
  let detaching = false
  const detach = (): void => {
    attached?.release()
    attached = null
  }

  return new Plugin<PluginState>({
    key,
    state: {
      init(_config, state) {
        const binding = bindingOf(state)
        if (!guards.has(binding)) guards.set(binding, new SchemaGuard(binding, state.schema, options.migrates))
        return { drawings: [], prompting: false, decorations: DecorationSet.empty, guard: guards.get(binding)! }
      },
      apply: (transaction, value, previous) => applyTransaction(transaction, value, previous, attached?.overlay),
    },
    filterTransaction: (transaction, state) => key.getState(state)!.guard.allows(transaction, state),
    appendTransaction: (transactions, before, after) =>
      transactions.some((transaction) => transaction.docChanged && isRemote(transaction, after))
        ? keepSelection(before, after, key.getState(after)!.prompting)
        : null,
    props: {
      editable: (state) => !key.getState(state)!.guard.paused,
      decorations: (state) => decorationsOf(state, assistant),
      attributes(state) {
        const blocks = key
          .getState(state)!
          .drawings.flatMap((drawing) => (drawing.kind === 'widget' && drawing.block ? drawing.dom : []))
        // A read-only editor takes the focus, and so the shortcuts, only if it has a tabindex.
        return { class: options.editorClass?.(blocks) ?? '', tabindex: '0' }
      },
      handleDOMEvents: {
        click(_view, { target }) {
          const change = (target as Element).closest?.('[data-change]')?.getAttribute('data-change')
          if (change) assistant.select(change)
        },
      },
    },
    // An editor remakes its plugin views whenever a plugin is added, and the draft has to outlast that.
    view(view) {
      detaching = false
      if (attached && attached.view !== view) detach()
      attached ??= attach(assistant, view, options)
      adoptStyles(view.dom, GUARD_CSS)
      return {
        destroy() {
          detaching = true
          queueMicrotask(() => detaching && detach())
        },
      }
    },
  })
}

function attach(assistant: Assistant, view: EditorView, options: PluginOptions): Attachment {
  const binding = bindingOf(view.state)
  if (binding.doc !== assistant.options.ydoc)
    throw new Error("The assistant's ydoc is not the one that this editor is bound to.")
  const overlay: Overlay<Drawing> = new Overlay(assistant, {
    dom: view.dom,
    async loadScene() {
      const { Scene } = await loadDraftCode()
      return (events) => new Scene(assistant, view, events, options.renderBlock)
    },
    signature: (drawings) => draftCode?.signature(drawings) ?? '',
    visibleChanges: (drawings) => (drawings.length > 0 ? draftCode!.visibleChanges(drawings, changeElements(view.dom)) : []),
    isComposing: () => view.composing,
    // Tiptap would answer any transaction by appending a paragraph, and showing a draft must write nothing.
    dispatch: (frame) => view.dispatch(view.state.tr.setMeta(key, frame).setMeta('skipTrailingNode', true)),
    hasDrifted: () => hasDrifted(view.state),
    link: () => link,
  })
  const link = editorLink(view, overlay, options)
  const detachEditor = assistant.editors.attach(link)
  const { guard } = key.getState(view.state)!
  let wasPaused = false
  guard.attach(view, () => {
    const { paused, unsupported } = guard
    const isNews = paused && !wasPaused
    wasPaused = paused
    assistant.editors.report(link, { unsupported })
    if (isNews) binding.onInvalidContent?.(new RangeError(assistant.strings.unsupported(unsupported)))
  })
  return {
    view,
    overlay,
    release() {
      overlay.destroy()
      guard.detach()
      detachEditor()
    },
  }
}

function applyTransaction(
  transaction: Transaction,
  value: PluginState,
  previous: EditorState,
  overlay?: Overlay<Drawing>,
): PluginState {
  let frame: Frame<Drawing> | undefined = transaction.getMeta(key)
  if (!frame && (!transaction.docChanged || value.drawings.length === 0)) return value
  // A local edit reaches Yjs only after this, so it is mapped. A remote one replaces whole blocks, so it cannot be.
  if (!frame && !isRemote(transaction, previous)) {
    overlay?.afterLocalChange()
    return { ...value, decorations: value.decorations.map(transaction.mapping, transaction.doc) }
  }
  frame ??= { ...value, drawings: overlay?.afterRemoteChange(value.drawings) ?? [] }
  const decorations = draftCode?.decorate(frame.drawings, sharedFragment(previous), transaction.doc) ?? []
  return { ...value, ...frame, decorations: DecorationSet.create(transaction.doc, decorations) }
}

/** The binding may record a local edit otherwise than the editor made it, and it is the Yjs items that count. */
function hasDrifted(state: EditorState): boolean {
  const { drawings, decorations } = key.getState(state)!
  if (!draftCode) return false
  const { decorate, ranges } = draftCode
  return ranges(decorations.find()) !== ranges(decorate(drawings, sharedFragment(state), state.doc))
}

function decorationsOf(state: EditorState, { strings }: Assistant): DecorationSet {
  const { decorations, prompting, guard } = key.getState(state)!
  const { from, to, empty } = state.selection
  const more: Decoration[] = []
  // While the prompt has the focus, the browser no longer shows the selection that it is about.
  if (prompting && !empty) more.push(Decoration.inline(from, to, { class: 'yfork-target' }))
  if (guard.paused) {
    const reason = strings.unsupported(guard.unsupported)
    const banner = (): HTMLElement => h('div', { class: 'yfork-unsupported', role: 'status' }, reason)
    more.push(Decoration.widget(0, banner, { key: reason, side: -3 }))
  }
  return decorations.add(state.doc, more)
}
