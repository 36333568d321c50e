import type { ChainedCommands, Editor } from '@tiptap/core'
import type { Assistant } from '@yfork/client'
import type { Composition } from '@yfork/client/ui'
import { modKey } from '../../../src/ui/keys.ts'
import { ICONS } from '../ui/icons.ts'
import { askForImage } from './images.ts'
import { editLink, openLinkAtCaret } from './links.ts'

/** Something that the toolbars and the slash menu can do. */
export interface Command {
  label: string
  icon?: string
  /** Shows the label beside the icon. */
  labelled?: boolean
  /** Its shortcut, or the Markdown that does the same. */
  hint?: string
  /** Other words that find it in the slash menu. */
  aliases?: string
  /** The node or mark that it makes. It is offered only where the document's schema has that type. */
  makes?: string
  run(editor: Editor): void
  isActive?(editor: Editor): boolean
  isEnabled?(editor: Editor): boolean
}

function command(
  label: string,
  icon: string | undefined,
  apply: (chain: ChainedCommands) => ChainedCommands,
  more: Partial<Command> = {},
): Command {
  return { label, icon, run: (editor) => apply(editor.chain().focus()).run(), ...more }
}

const toggles = (name: string, attributes?: object): Partial<Command> => ({
  makes: name,
  isActive: (editor) => editor.isActive(name, attributes),
})

const mark = (label: string, name: 'bold' | 'italic' | 'underline' | 'strike' | 'code', keys: string): Command =>
  command(label, ICONS[name], (chain) => chain.toggleMark(name), { ...toggles(name), hint: `${modKey()}+${keys}` })

const heading = (level: 1 | 2 | 3): Command =>
  command(`Heading ${level}`, ICONS[`heading${level}`], (chain) => chain.toggleHeading({ level }), {
    ...toggles('heading', { level }),
    hint: '#'.repeat(level),
    aliases: `h${level}`,
  })

export const HISTORY = [
  command('Undo', ICONS.undo, (chain) => chain.undo(), {
    hint: `${modKey()}+Z`,
    isEnabled: (editor) => editor.can().undo(),
  }),
  command('Redo', ICONS.redo, (chain) => chain.redo(), {
    hint: `${modKey()}+Shift+Z`,
    isEnabled: (editor) => editor.can().redo(),
  }),
]

export const MARKS: Command[] = [
  mark('Bold', 'bold', 'B'),
  mark('Italic', 'italic', 'I'),
  mark('Underline', 'underline', 'U'),
  mark('Strikethrough', 'strike', 'Shift+S'),
  mark('Code', 'code', 'E'),
  { label: 'Link', icon: ICONS.link, run: editLink, ...toggles('link') },
]

export const TEXT = command('Text', ICONS.text, (chain) => chain.clearNodes())

export const HEADINGS = [heading(1), heading(2), heading(3)]

export const LISTS = [
  command('Bulleted list', ICONS.bullets, (chain) => chain.toggleBulletList(), { ...toggles('bulletList'), hint: '-' }),
  command('Numbered list', ICONS.numbers, (chain) => chain.toggleOrderedList(), {
    ...toggles('orderedList'),
    hint: '1.',
  }),
  command('Task list', ICONS.tasks, (chain) => chain.toggleTaskList(), {
    ...toggles('taskList'),
    hint: '[]',
    aliases: 'todo',
  }),
]

export const BLOCKS: Command[] = [
  command('Quote', ICONS.quote, (chain) => chain.toggleBlockquote(), { ...toggles('blockquote'), hint: '>' }),
  command('Code block', ICONS.codeBlock, (chain) => chain.toggleCodeBlock(), { ...toggles('codeBlock'), hint: '```' }),
  {
    label: 'Table',
    icon: ICONS.table,
    makes: 'table',
    run: (editor) =>
      editor
        .chain()
        .focus()
        .insertTable({ withHeaderRow: 'tableHeader' in editor.schema.nodes })
        .run(),
    isEnabled: (editor) => !editor.isActive('table'),
  },
  { label: 'Image', icon: ICONS.image, makes: 'image', aliases: 'picture photo img', run: askForImage },
]

export const DIVIDER = command('Divider', ICONS.divider, (chain) => chain.setHorizontalRule(), {
  makes: 'horizontalRule',
  hint: '---',
})

const inTable = (label: string, apply: (chain: ChainedCommands) => ChainedCommands): Command =>
  command(label, undefined, apply, { makes: 'table', isEnabled: (editor) => editor.isActive('table') })

export const TABLE = [
  inTable('Add row', (chain) => chain.addRowAfter()),
  inTable('Add column', (chain) => chain.addColumnAfter()),
  inTable('Delete row', (chain) => chain.deleteRow()),
  inTable('Delete column', (chain) => chain.deleteColumn()),
  inTable('Delete table', (chain) => chain.deleteTable()),
]

export const LINK: Command[] = [
  { label: 'Open', icon: ICONS.open, labelled: true, makes: 'link', run: openLinkAtCaret },
  { label: 'Edit', makes: 'link', run: editLink },
  command('Remove', undefined, (chain) => chain.unsetLink(), { makes: 'link' }),
]

/** Those of `commands` that the editor's schema allows. */
export const offered = ({ schema }: Editor, commands: Command[]): Command[] =>
  commands.filter(({ makes }) => !makes || makes in schema.nodes || makes in schema.marks)

/** What anyone can do with selected text, even someone who may only read and is asked for a review. */
export interface TeamTools {
  assistant: Assistant
  canSuggest: boolean
  compose(kind: Composition): void
}

export const commentOn = (open: () => void): Command => ({ label: 'Comment', icon: ICONS.comment, run: open })

export const suggestEdit = (open: () => void): Command => ({
  label: 'Suggest edit',
  icon: ICONS.continue,
  labelled: true,
  run: open,
})

export const askAi = (open: () => void): Command => ({
  label: 'Ask AI',
  icon: ICONS.sparkle,
  labelled: true,
  hint: `${modKey()}+J`,
  run: open,
})
