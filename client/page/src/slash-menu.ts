import { Extension } from '@tiptap/core'
import { Suggestion, type SuggestionOptions, type SuggestionProps } from '@tiptap/suggestion'
import type { Command } from './commands.ts'
import { h, icon } from './widgets.ts'

/** Typing a slash lists `commands`. */
export const slashMenu = (commands: Command[]): Extension =>
  Extension.create({
    name: 'slashMenu',
    addProseMirrorPlugins() {
      const plugin = Suggestion<Command, Command>({
        editor: this.editor,
        char: '/',
        floatingUi: { strategy: 'fixed' },
        allow: ({ state, range }) => !state.doc.resolve(range.from).parent.type.spec.code,
        shouldShow: ({ editor, query }) => editor.isFocused && matching(commands, query).length > 0,
        command({ editor, range, props: command }) {
          editor.commands.deleteRange(range)
          command.run(editor)
        },
        render: () => renderMenu(commands),
      })
      return [plugin]
    },
  })

const squash = (text: string): string => text.toLowerCase().replaceAll(' ', '')
const matching = (commands: Command[], query: string): Command[] =>
  commands.filter(({ label }) => squash(label).includes(squash(query)))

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
      icon(command.icon!),
      h('span', { class: 'label' }, command.label),
      command.hint && h('kbd', { 'aria-hidden': 'true' }, command.hint),
    )
  const update = (props: SuggestionProps<Command, Command>): void => {
    const kept = shown?.query === props.query ? active : 0
    shown = props
    items = matching(commands, props.query)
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
    onKeyDown({ event: { key } }) {
      if (key === 'Enter' || key === 'Tab') shown.command(items[active])
      else if (key !== 'ArrowDown' && key !== 'ArrowUp') return false
      else highlight(active + (key === 'ArrowDown' ? 1 : -1))
      menu.children[active]?.scrollIntoView({ block: 'nearest' })
      return true
    },
  }
}
