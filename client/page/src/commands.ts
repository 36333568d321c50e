import type { ChainedCommands, Editor } from '@tiptap/core'
import { modKey } from '../../src/ui/keys.ts'
import { ICONS } from './icons.ts'
import { showDialog } from './widgets.ts'

/** Something that the toolbars and the slash menu can do. */
export interface Command {
  label: string
  icon?: string
  /** Shows the label beside the icon. */
  labelled?: boolean
  /** Its shortcut, or the Markdown that does the same. */
  hint?: string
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

const active = (name: string, attributes?: object): Partial<Command> => ({
  isActive: (editor) => editor.isActive(name, attributes),
})

const mark = (label: string, name: 'bold' | 'italic' | 'underline' | 'strike' | 'code', keys: string): Command =>
  command(label, ICONS[name], (chain) => chain.toggleMark(name), { ...active(name), hint: `${modKey()}+${keys}` })

const heading = (level: 1 | 2 | 3): Command =>
  command(`Heading ${level}`, ICONS[`heading${level}`], (chain) => chain.toggleHeading({ level }), {
    ...active('heading', { level }),
    hint: '#'.repeat(level),
  })

function editLink(editor: Editor): void {
  const submit = (address: string): void => {
    const chain = editor.chain().focus().extendMarkRange('link')
    const href = /^([a-z][a-z0-9+.-]*:|[/#])/i.test(address) ? address : `https://${address}`
    if (!address) return void chain.unsetLink().run()
    if (!editor.can().setLink({ href })) throw new Error('That address cannot be linked here.')
    if (editor.state.selection.empty && !editor.isActive('link'))
      chain.insertContent({ type: 'text', text: address, marks: [{ type: 'link', attrs: { href } }] }).run()
    else chain.setLink({ href }).run()
  }
  const field = {
    label: 'Address (leave it empty to remove the link)',
    value: editor.getAttributes('link').href ?? '',
    optional: true,
  }
  showDialog({ title: 'Link', field, confirm: 'Save', submit })
}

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
  { label: 'Link', icon: ICONS.link, run: editLink, ...active('link') },
]

export const TEXT = command('Text', ICONS.text, (chain) => chain.clearNodes())

export const HEADINGS = [heading(1), heading(2), heading(3)]

export const LISTS = [
  command('Bulleted list', ICONS.bullets, (chain) => chain.toggleBulletList(), { ...active('bulletList'), hint: '-' }),
  command('Numbered list', ICONS.numbers, (chain) => chain.toggleOrderedList(), {
    ...active('orderedList'),
    hint: '1.',
  }),
  command('Task list', ICONS.tasks, (chain) => chain.toggleTaskList(), { ...active('taskList'), hint: '[]' }),
]

export const BLOCKS = [
  command('Quote', ICONS.quote, (chain) => chain.toggleBlockquote(), { ...active('blockquote'), hint: '>' }),
  command('Code block', ICONS.codeBlock, (chain) => chain.toggleCodeBlock(), { ...active('codeBlock'), hint: '```' }),
  command('Table', ICONS.table, (chain) => chain.insertTable({ rows: 3, cols: 3 }), {
    isEnabled: (editor) => !editor.isActive('table'),
  }),
]

export const DIVIDER = command('Divider', ICONS.divider, (chain) => chain.setHorizontalRule(), { hint: '---' })

export const TABLE = [
  command('Add row', undefined, (chain) => chain.addRowAfter()),
  command('Add column', undefined, (chain) => chain.addColumnAfter()),
  command('Delete row', undefined, (chain) => chain.deleteRow()),
  command('Delete column', undefined, (chain) => chain.deleteColumn()),
  command('Delete table', undefined, (chain) => chain.deleteTable()),
]

export const askAi = (open: () => void): Command => ({
  label: 'Ask AI',
  icon: ICONS.sparkle,
  labelled: true,
  hint: `${modKey()}+J`,
  run: open,
})
