// The toolbars that float over the text, and the keys that reach them.
import { type Editor, Extension, isTextSelection } from '@tiptap/core'
import { BubbleMenuPlugin, type BubbleMenuPluginProps } from '@tiptap/extension-bubble-menu'
import { h } from '../ui/widgets.ts'
import { type Command, LINK, offered, TABLE } from './commands.ts'
import { toolbar } from './toolbar.ts'

interface Bar {
  label: string
  groups: Command[][]
  /** Shown after its buttons. */
  hint?: string
  isWanted(): boolean
  placing: Pick<BubbleMenuPluginProps, 'options' | 'getReferencedVirtualElement'>
}

function addBar(editor: Editor, sheet: HTMLElement, { label, groups, hint, isWanted, placing }: Bar): void {
  if (offered(editor, groups.flat()).length === 0) return
  const element = h('div', { class: 'floating bar' }, toolbar(editor, label, groups), hint && h('kbd', {}, hint))
  const pluginKey = `${label} bar`
  // The bar would otherwise stay over the text while a prompt or a dialog has the focus.
  const hideUnlessFocusStays = ({ relatedTarget }: FocusEvent): void => {
    if (!editor.isDestroyed && !sheet.contains(relatedTarget as Node)) editor.commands.setMeta(pluginKey, 'hide')
  }
  editor.on('blur', ({ event }) => hideUnlessFocusStays(event))
  editor.registerPlugin(
    BubbleMenuPlugin({
      ...placing,
      pluginKey,
      editor,
      element,
      appendTo: sheet,
      updateDelay: 120,
      options: { shift: { padding: 8 }, ...placing.options },
      shouldShow: ({ view }) => (view.hasFocus() || element.matches(':focus-within')) && isWanted(),
    }),
  )
}

export function addSelectionBar(editor: Editor, sheet: HTMLElement, groups: Command[][], isUseful: () => boolean): void {
  const isWanted = (): boolean => {
    const { selection } = editor.state
    return isUseful() && !selection.empty && (isTextSelection(selection) || selection.$from.depth === 0)
  }
  addBar(editor, sheet, { label: 'Selection', groups, isWanted, placing: { options: { placement: 'top' } } })
}

export function addLinkBar(editor: Editor, sheet: HTMLElement): void {
  const isWanted = (): boolean => editor.state.selection.empty && editor.isActive('link')
  addBar(editor, sheet, { label: 'Link', groups: [LINK], isWanted, placing: { options: { placement: 'top' } } })
}

export function addTableBar(editor: Editor, sheet: HTMLElement): void {
  const table = (): Element | null => {
    const { node } = editor.view.domAtPos(editor.state.selection.from)
    return (node instanceof Element ? node : node.parentElement)?.closest('.tableWrapper') ?? null
  }
  addBar(editor, sheet, {
    label: 'Table',
    groups: [TABLE],
    hint: 'Alt+F10',
    isWanted: () => editor.isActive('table'),
    placing: {
      getReferencedVirtualElement: table,
      // It stays on the screen while the foot of a long table is not.
      options: {
        placement: 'bottom-end',
        offset: 6,
        flip: false,
        shift: { padding: 8, crossAxis: true },
        scrollTarget: sheet.parentElement!,
      },
    },
  })
}

/** Alt+F10 moves the focus to the nearest toolbar. So does Escape in a table, where Tab only moves between cells. */
export function toolbarKeys(sheet: HTMLElement, tools: HTMLElement): Extension {
  const focusBar = (within: HTMLElement, label = ''): boolean => {
    const stop = within.querySelector<HTMLElement>(`[role=toolbar]${label && `[aria-label=${label}]`} [tabindex="0"]`)
    stop?.focus()
    return stop !== null
  }
  return Extension.create({
    name: 'toolbarKeys',
    addKeyboardShortcuts: () => ({
      'Alt-F10': () => focusBar(sheet, 'Table') || focusBar(sheet) || focusBar(tools),
      Escape: () => focusBar(sheet, 'Table'),
    }),
  })
}
