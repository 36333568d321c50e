import { Editor, Extension, type Extensions } from '@tiptap/core'
import { Collaboration } from '@tiptap/extension-collaboration'
import { CollaborationCaret } from '@tiptap/extension-collaboration-caret'
import { Placeholder } from '@tiptap/extensions'
import { Plugin } from '@tiptap/pm/state'
import type { Assistant } from '@yfork/client'
import { type Authors, authorsExtension, yforkExtension } from '@yfork/client/tiptap'
import type { WebsocketProvider } from 'y-websocket'
import { h, safeColor } from '../ui/widgets.ts'
import { addLinkBar, addSelectionBar, addTableBar, toolbarKeys } from './bars.ts'
import { askAi, type Command, commentOn, suggestEdit, type TeamTools } from './commands.ts'
import { BLOCKS, DIVIDER, HEADINGS, HISTORY, LISTS, MARKS, TABLE, TEXT } from './commands.ts'
import { isExtra, type WithExtra } from './extras.ts'
import { FRAGMENT } from './fit.ts'
import { acceptImageFiles } from './images.ts'
import { LinkHandling } from './links.ts'
import { PastedStyles } from './pasted-styles.ts'
import { slashMenu } from './slash-menu.ts'
import { toolbar } from './toolbar.ts'

export interface EditorSetup {
  /** Where the text goes. */
  sheet: HTMLElement
  /** Where the formatting toolbar goes. */
  tools: HTMLElement
  provider: WebsocketProvider
  /** The nodes and marks that it may hold. */
  content: Extensions
  /** Absent where the document has a schema, which says what it may hold. */
  withExtra?: WithExtra
  user: { name: string; color: string }
  canWrite: boolean
  authors: Authors
  /** Absent for a user who may only read. */
  ai?: { assistant: Assistant; open(): void }
  team: TeamTools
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
  const { sheet, tools, provider, user, canWrite, ai, team } = setup
  const aiCommands = ai ? [askAi(ai.open)] : []
  const [lists, blocks] = [LISTS, BLOCKS].map((group) => group.map((command) => askingFirst(command, setup)))
  const editor: Editor = new Editor({
    ...COMMON_OPTIONS,
    element: sheet,
    editable: canWrite,
    enableContentCheck: true,
    // The SDK's guard reports here too.
    onContentError: () => queueMicrotask(() => editor.isDestroyed || setup.onUnknownContent()),
    extensions: [
      ...setup.content,
      Collaboration.configure({ document: provider.doc, field: FRAGMENT }),
      CollaborationCaret.configure({ provider, user, render: caret }),
      Placeholder.configure({
        placeholder: ({ node }) =>
          node.type.name === 'paragraph' ? 'Write, or press Space for AI and / for blocks' : '',
      }),
      slashMenu([...aiCommands, ...TABLE, TEXT, ...HEADINGS, ...lists, ...blocks, DIVIDER]),
      toolbarKeys(sheet, tools),
      LinkHandling,
      PastedStyles,
      authorsExtension(setup.authors),
      yforkExtension(team.assistant),
      ...(ai ? [spaceAsksAi(ai.open)] : []),
    ],
  })
  if (canWrite) {
    tools.append(toolbar(editor, 'Formatting', [aiCommands, HISTORY, HEADINGS, MARKS, lists, blocks]))
    addTableBar(editor, sheet)
    addLinkBar(editor, sheet)
    acceptImageFiles(editor, sheet, setup.withExtra)
  } else if (ai) {
    tools.append(toolbar(editor, 'AI', [aiCommands]))
  }
  const edits = canWrite ? MARKS : team.canSuggest ? [suggestEdit(() => team.compose('proposal'))] : []
  // Someone who may only read can comment in a draft that they review.
  const isUseful = (): boolean => ai !== undefined || team.assistant.state.fork !== null
  addSelectionBar(editor, sheet, [aiCommands, edits, [commentOn(() => team.compose('comment'))]], isUseful)
  // A dialog that closes gives back the focus but not the caret, and a key that is pressed at once would be lost.
  editor.on('focus', ({ event }) => (event.relatedTarget as Element | null)?.closest('dialog') && editor.view.focus())
  sheet.addEventListener('click', (event) => onSheetClick(editor, event))
  return editor
}

/** A command for an extra that the editor lacks stays on offer, if the user may allow that extra. */
function askingFirst(command: Command, { content, withExtra }: EditorSetup): Command {
  const { makes, run } = command
  if (!withExtra || !isExtra(makes) || content.some(({ name }) => name === makes)) return command
  return { ...command, makes: undefined, run: () => withExtra(makes, run) }
}

export function caret({ name, color }: Record<string, unknown>): HTMLElement {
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

/** A click under the text gives a line to write on. */
function onSheetClick(editor: Editor, event: MouseEvent): void {
  const isUnderText =
    event.target === event.currentTarget && event.clientY >= editor.view.dom.getBoundingClientRect().bottom
  if (!isUnderText || !editor.isEditable || !editor.state.selection.empty) return
  const { lastChild, content } = editor.state.doc
  if (lastChild?.type.name !== 'paragraph') editor.commands.insertContentAt(content.size, { type: 'paragraph' })
  editor.commands.focus('end')
}
