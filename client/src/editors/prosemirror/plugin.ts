import { type EditorState, Plugin, PluginKey, type Transaction } from 'prosemirror-state'
import { Decoration, DecorationSet, type EditorView } from 'prosemirror-view'
import type { Assistant } from '../../review/assistant.ts'
import { adoptStyles } from '../../common/dom.ts'
import { sharedFragment, syncPlugin } from './binding.ts'
import { editorLink } from './link.ts'
import type { Habits } from './schema.ts'
import type { EditorLink } from '../../review/editor.ts'
import { decorate, ranges } from './overlay/decorations.ts'
import { type Frame, Overlay } from './overlay/overlay.ts'
import { OVERLAY_CSS } from './overlay/style.ts'
import type { RenderBlock } from './overlay/widget.ts'

export interface PluginOptions extends Habits {
  /** The document's layout. Plain ProseMirror has Tiptap's, the default. */
  editor?: 'tiptap' | 'blocknote'
  renderBlock?: RenderBlock
  /** A class for the editor while it shows these new blocks. */
  editorClass?: (blocks: HTMLElement[]) => string
}

interface OverlayState extends Frame {
  decorations: DecorationSet
}

const key = new PluginKey<OverlayState>('yfork')

/**
 * Attaches an assistant to a ProseMirror editor that is bound to its `ydoc`.
 * The draft is drawn as decorations, so the editor's document and schema stay as they are.
 */
export function yforkPlugin(assistant: Assistant, options: PluginOptions = {}): Plugin {
  let attached: { view: EditorView; overlay: Overlay; link: EditorLink } | null = null
  let detaching = false

  const attach = (view: EditorView): NonNullable<typeof attached> => {
    if (sharedFragment(view.state).doc !== assistant.options.ydoc)
      throw new Error("The assistant's ydoc is not the one that this editor is bound to.")
    // Tiptap would answer any transaction by appending a paragraph, and showing a draft must write nothing.
    const dispatch = (frame: Frame): void =>
      view.dispatch(view.state.tr.setMeta(key, frame).setMeta('skipTrailingNode', true))
    const overlay = new Overlay(assistant, view, {
      dispatch,
      hasDrifted: () => hasDrifted(view.state),
      renderBlock: options.renderBlock,
    })
    return { view, overlay, link: editorLink(view, overlay, options) }
  }
  const detach = (): void => {
    attached?.overlay.destroy()
    if (assistant.editor === attached?.link) assistant.editor = null
    attached = null
  }

  return new Plugin<OverlayState>({
    key,
    state: {
      init: () => ({ drawings: [], prompting: false, decorations: DecorationSet.empty }),
      apply: (transaction, value, previous) => applyTransaction(transaction, value, previous, attached?.overlay),
    },
    props: {
      decorations: decorationsOf,
      attributes(state) {
        const blocks = key
          .getState(state)!
          .drawings.flatMap((drawing) => (drawing.kind === 'widget' && drawing.block ? drawing.dom : []))
        return { class: options.editorClass?.(blocks) ?? '' }
      },
      handleDOMEvents: {
        click(_view, { target }) {
          const suggestion = (target as Element).closest?.('[data-suggestion]')?.getAttribute('data-suggestion')
          if (suggestion) assistant.select(suggestion)
        },
      },
    },
    // An editor remakes its plugin views whenever a plugin is added, and the draft has to outlast that.
    view(view) {
      detaching = false
      if (attached?.view !== view) detach()
      attached ??= attach(view)
      assistant.editor = attached.link
      adoptStyles(view.dom, OVERLAY_CSS)
      return {
        destroy() {
          detaching = true
          queueMicrotask(() => detaching && detach())
        },
      }
    },
  })
}

function applyTransaction(
  transaction: Transaction,
  value: OverlayState,
  previous: EditorState,
  overlay?: Overlay,
): OverlayState {
  let frame: Frame | undefined = transaction.getMeta(key)
  if (!frame && (!transaction.docChanged || value.drawings.length === 0)) return value
  // A local edit reaches Yjs only after this, so it is mapped. A remote one replaces whole blocks, so it cannot be.
  if (!frame && !transaction.getMeta(syncPlugin(previous))) {
    overlay?.afterLocalChange()
    return { ...value, decorations: value.decorations.map(transaction.mapping, transaction.doc) }
  }
  frame ??= { ...value, drawings: overlay?.afterRemoteChange(value.drawings) ?? [] }
  const decorations = decorate(frame.drawings, sharedFragment(previous), transaction.doc)
  return { ...frame, decorations: DecorationSet.create(transaction.doc, decorations) }
}

/** The binding may record a local edit otherwise than the editor made it, and it is the Yjs items that count. */
function hasDrifted(state: EditorState): boolean {
  const { drawings, decorations } = key.getState(state)!
  return ranges(decorations.find()) !== ranges(decorate(drawings, sharedFragment(state), state.doc))
}

/** While the prompt has the focus, the browser no longer shows the selection that it is about. */
function decorationsOf(state: EditorState): DecorationSet {
  const { decorations, prompting } = key.getState(state)!
  const { from, to, empty } = state.selection
  return prompting && !empty
    ? decorations.add(state.doc, [Decoration.inline(from, to, { class: 'yfork-target' })])
    : decorations
}
