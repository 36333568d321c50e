import { Editor, Extension, isTextSelection } from '@tiptap/core'
import { BubbleMenuPlugin } from '@tiptap/extension-bubble-menu'
import { Collaboration } from '@tiptap/extension-collaboration'
import { CollaborationCaret } from '@tiptap/extension-collaboration-caret'
import { Placeholder } from '@tiptap/extensions'
import { Plugin } from '@tiptap/pm/state'
import type { Assistant } from '@yfork/client'
import { yforkExtension } from '@yfork/client/tiptap'
import { askAi, BLOCKS, type Command, DIVIDER, HEADINGS, HISTORY, LISTS, MARKS, TABLE, TEXT } from './commands.ts'
import type { Connection } from './connection.ts'
import { CONTENT, FRAGMENT } from './schema.ts'
import { slashMenu } from './slash-menu.ts'
import { toolbar } from './toolbar.ts'
import { h, safeColor } from './widgets.ts'

export interface EditorSetup {
  /** Where the text goes. */
  sheet: HTMLElement
  /** Where the formatting toolbar goes. */
  tools: HTMLElement
  connection: Connection
  user: { name: string; color: string }
  canWrite: boolean
  /** Absent for a user who may only read. */
  ai?: { assistant: Assistant; open(): void }
  /** The document now holds something that this editor lacks. */
  onUnknownContent(): void
}

/** The page's styles come from its style sheet, since its policy forbids inline ones. */
export const COMMON_OPTIONS = {
  injectCSS: false,
  editorProps: {
    attributes: { role: 'textbox', 'aria-multiline': 'true', 'aria-label': 'Document', tabindex: '0' },
    scrollMargin: 96,
    scrollThreshold: 48,
  },
}

export function createEditor(setup: EditorSetup): Editor {
  const { sheet, connection, user, canWrite, ai } = setup
  const aiCommands = ai ? [askAi(ai.open)] : []
  const editor = new Editor({
    ...COMMON_OPTIONS,
    element: sheet,
    editable: canWrite,
    enableContentCheck: true,
    onContentError: () => queueMicrotask(setup.onUnknownContent),
    extensions: [
      ...CONTENT,
      Collaboration.configure({ document: connection.ydoc, field: FRAGMENT }),
      CollaborationCaret.configure({ provider: connection.provider, user, render: caret }),
      Placeholder.configure({
        placeholder: ({ node }) =>
          node.type.name === 'paragraph' ? 'Write, or press Space for AI and / for blocks' : '',
      }),
      slashMenu([...aiCommands, TEXT, ...HEADINGS, ...LISTS, ...BLOCKS, DIVIDER]),
      ...(ai ? [yforkExtension(ai.assistant), spaceAsksAi(ai.open)] : []),
    ],
  })
  if (canWrite) setup.tools.append(toolbar(editor, 'Formatting', [aiCommands, HISTORY, HEADINGS, MARKS, LISTS, BLOCKS]))
  else if (ai) setup.tools.append(toolbar(editor, 'AI', [aiCommands]))
  if (canWrite) addTableBar(editor, sheet)
  if (ai) addSelectionBar(editor, sheet, canWrite ? [aiCommands, MARKS] : [aiCommands])
  sheet.addEventListener('click', (event) => onSheetClick(editor, event))
  return editor
}

function caret({ name, color }: Record<string, unknown>): HTMLElement {
  const element = h('span', { class: 'caret', 'data-name': String(name ?? 'Someone'), 'aria-hidden': 'true' })
  element.style.setProperty('--color', safeColor(color))
  return element
}

const spaceAsksAi = (open: () => void): Extension =>
  Extension.create({
    name: 'spaceAsksAi',
    addProseMirrorPlugins: () => [
      new Plugin({
        props: {
          // Text input rather than a key, because phone keyboards report no keys.
          handleTextInput({ state, composing }, from, to, text) {
            const { parent } = state.doc.resolve(from)
            if (text !== ' ' || from !== to || composing || parent.type.spec.code || parent.content.size > 0)
              return false
            open()
            return true
          },
        },
      }),
    ],
  })

function addSelectionBar(editor: Editor, sheet: HTMLElement, groups: Command[][]): void {
  const element = h('div', { class: 'floating' }, toolbar(editor, 'Selection', groups))
  // The bar would otherwise stay over the text while the prompt has the focus.
  editor.on(
    'blur',
    ({ event }) => !element.contains(event.relatedTarget as Node) && editor.commands.setMeta('selectionBar', 'hide'),
  )
  editor.registerPlugin(
    BubbleMenuPlugin({
      pluginKey: 'selectionBar',
      editor,
      element,
      appendTo: sheet,
      updateDelay: 120,
      options: { placement: 'top', shift: { padding: 8 } },
      shouldShow: ({ view, state: { selection } }) =>
        (view.hasFocus() || element.matches(':focus-within')) &&
        !selection.empty &&
        (isTextSelection(selection) || selection.$from.depth === 0),
    }),
  )
}

function addTableBar(editor: Editor, sheet: HTMLElement): void {
  const table = (): Element | null => {
    const { node } = editor.view.domAtPos(editor.state.selection.from)
    return (node instanceof Element ? node : node.parentElement)?.closest('table') ?? null
  }
  editor.registerPlugin(
    BubbleMenuPlugin({
      pluginKey: 'tableBar',
      editor,
      element: h('div', { class: 'floating' }, toolbar(editor, 'Table', [TABLE])),
      appendTo: sheet,
      getReferencedVirtualElement: table,
      options: { placement: 'bottom-end', offset: 6, shift: { padding: 8 } },
      shouldShow: ({ view, element }) =>
        (view.hasFocus() || element.matches(':focus-within')) && editor.isActive('table'),
    }),
  )
}

function onSheetClick(editor: Editor, event: MouseEvent): void {
  const target = event.target as Element
  const link = target.closest<HTMLAnchorElement>('a[href]')
  if (link && editor.isEditable && (event.ctrlKey || event.metaKey)) window.open(link.href, '_blank', 'noopener')
  // A click under the text gives a line to write on.
  const isUnderText = target === event.currentTarget && event.clientY >= editor.view.dom.getBoundingClientRect().bottom
  if (!isUnderText || !editor.isEditable || !editor.state.selection.empty) return
  const { lastChild, content } = editor.state.doc
  if (lastChild?.type.name !== 'paragraph') editor.commands.insertContentAt(content.size, { type: 'paragraph' })
  editor.commands.focus('end')
}
