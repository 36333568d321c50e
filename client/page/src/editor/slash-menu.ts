import { type Editor, Extension } from '@tiptap/core'
import { isChangeOrigin } from '@tiptap/extension-collaboration'
import { Suggestion, type SuggestionOptions, type SuggestionProps } from '@tiptap/suggestion'
import { ICONS } from '../ui/icons.ts'
import { h, icon } from '../ui/widgets.ts'
import { type Command, offered } from './commands.ts'

/** No option is highlighted. */
const NONE = -1

/**
 * Typing a slash at the start of a word lists `commands`. After other text, as in "cd /", it may be meant as text,
 * so Enter runs a command only once the user has picked one.
 */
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
          const { parent, nodeAfter } = state.doc.resolve(range.from)
          const isCode = parent.type.spec.code || nodeAfter?.marks.some(({ type }) => type.spec.code)
          return !isCode && state.selection.to === range.to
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
  let active = NONE

  const highlight = (index: number): void => {
    active = index
    for (const [at, option] of [...menu.children].entries()) option.setAttribute('aria-selected', String(at === active))
    if (active === NONE) shown.editor.view.dom.removeAttribute('aria-activedescendant')
    else shown.editor.view.dom.setAttribute('aria-activedescendant', `slash-${active}`)
  }
  const firstChoice = ({ editor, range }: typeof shown): number =>
    editor.state.doc.resolve(range.from).parentOffset === 0 ? 0 : NONE
  const option = (command: Command, index: number): HTMLElement =>
    h(
      'div',
      {
        role: 'option',
        id: `slash-${index}`,
        class: 'nav-item',
        onclick: () => shown.command(command),
        // A pointer that rests where the menu opens has picked nothing.
        onpointermove: ({ movementX, movementY }: PointerEvent) => (movementX || movementY) && highlight(index),
      },
      icon(command.icon ?? ICONS.table),
      h('span', { class: 'label' }, command.label),
      command.hint && h('kbd', { 'aria-hidden': 'true' }, command.hint),
    )
  const update = (props: SuggestionProps<Command, Command>): void => {
    const kept = shown?.query === props.query ? active : firstChoice(props)
    shown = props
    items = matching(props.editor, commands, props.query)
    menu.replaceChildren(...items.map(option))
    highlight(Math.min(kept, items.length - 1))
  }
  return {
    onStart(props) {
      active = firstChoice(props)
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
      if (key === 'ArrowDown') highlight((active + 1) % items.length)
      else if (key === 'ArrowUp') highlight((active > 0 ? active : items.length) - 1)
      else if ((key === 'Enter' || key === 'Tab') && active !== NONE) shown.command(items[active])
      else return false
      menu.children[active]?.scrollIntoView({ block: 'nearest' })
      return true
    },
  }
}
