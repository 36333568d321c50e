import { type Editor, Extension } from '@tiptap/core'
import { isChangeOrigin } from '@tiptap/extension-collaboration'
import { Suggestion, type SuggestionOptions, type SuggestionProps } from '@tiptap/suggestion'
import { ICONS } from '../ui/icons.ts'
import { h, icon } from '../ui/widgets.ts'
import { type Command, offered } from './commands.ts'

/** Typing a slash at the start of a block lists `commands`. Anywhere else it is text, as in "cd /". */
export const slashMenu = (commands: Command[]): Extension =>
  Extension.create({
    name: 'slashMenu',
    // Its keys come before those of lists and tables.
    priority: 200,
    addProseMirrorPlugins() {
      let isOpen = false
      const plugin = Suggestion<Command, Command>({
        editor: this.editor,
        char: '/',
        floatingUi: { strategy: 'fixed' },
        allow({ state, range, isActive = false }) {
          isOpen = isActive
          const { parent, parentOffset, nodeAfter } = state.doc.resolve(range.from)
          const isCode = parent.type.spec.code || nodeAfter?.marks.some(({ type }) => type.spec.code)
          return parentOffset === 0 && !isCode && state.selection.to === range.to
        },
        shouldShow({ editor, query, transaction }) {
          // Moving the caret to a slash, or pasting one, asks for no command.
          const isTyped = transaction.docChanged && !isChangeOrigin(transaction) && !transaction.getMeta('paste')
          return editor.isFocused && (isOpen || isTyped) && matching(editor, commands, query).length > 0
        },
        command({ editor, range, props: command }) {
          editor.commands.deleteRange(range)
          command.run(editor)
        },
        render: () => renderMenu(commands),
      })
      return [plugin]
    },
  })

/** The commands that can run here and have a word that starts with `query`. */
function matching(editor: Editor, commands: Command[], query: string): Command[] {
  const matches = ({ label, aliases = '' }: Command): boolean =>
    `${label.replaceAll(' ', '')} ${label} ${aliases}`
      .toLowerCase()
      .split(' ')
      .some((word) => word.startsWith(query.toLowerCase()))
  return offered(editor, commands).filter((command) => matches(command) && command.isEnabled?.(editor) !== false)
}

function renderMenu(commands: Command[]): ReturnType<NonNullable<SuggestionOptions<Command, Command>['render']>> {
  const onmousedown = (event: Event): void => event.preventDefault()
  const menu = h('div', {
    class: 'floating slash-menu',
    role: 'listbox',
    id: 'slash-menu',
    'aria-label': 'Insert',
    tabindex: '0',
    onmousedown,
  })
  let unmount = (): void => {}
  let shown: SuggestionProps<Command, Command>
  let items: Command[] = []
  let active = 0

  const highlight = (index: number): void => {
    active = (index + items.length) % items.length
    for (const [at, option] of [...menu.children].entries()) option.setAttribute('aria-selected', String(at === active))
    shown.editor.view.dom.setAttribute('aria-activedescendant', `slash-${active}`)
  }
  const option = (command: Command, index: number): HTMLElement =>
    h(
      'div',
      {
        role: 'option',
        id: `slash-${index}`,
        class: 'nav-item',
        onclick: () => shown.command(command),
        onpointermove: () => highlight(index),
      },
      icon(command.icon ?? ICONS.table),
      h('span', { class: 'label' }, command.label),
      command.hint && h('kbd', { 'aria-hidden': 'true' }, command.hint),
    )
  const update = (props: SuggestionProps<Command, Command>): void => {
    const kept = shown?.query === props.query ? active : 0
    shown = props
    items = matching(props.editor, commands, props.query)
    menu.replaceChildren(...items.map(option))
    highlight(kept)
  }
  return {
    onStart(props) {
      active = 0
      update(props)
      props.editor.view.dom.setAttribute('aria-controls', menu.id)
      unmount = props.mount(menu)
    },
    onUpdate: update,
    onExit({ editor }) {
      unmount()
      if (!editor.isDestroyed)
        for (const name of ['aria-controls', 'aria-activedescendant']) editor.view.dom.removeAttribute(name)
    },
    onKeyDown({ event: { key, shiftKey } }) {
      if (shiftKey || items.length === 0) return false
      if (key === 'Enter' || key === 'Tab') shown.command(items[active])
      else if (key !== 'ArrowDown' && key !== 'ArrowUp') return false
      else highlight(active + (key === 'ArrowDown' ? 1 : -1))
      menu.children[active]?.scrollIntoView({ block: 'nearest' })
      return true
    },
  }
}
