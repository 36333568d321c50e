import type { Editor } from '@tiptap/core'
import { h, icon } from '../ui/widgets.ts'
import { type Command, offered } from './commands.ts'

/** A row of command buttons. It is one stop for Tab, and the arrow keys move within it. */
export function toolbar(editor: Editor, label: string, wanted: Command[][]): HTMLElement {
  const groups = wanted.map((group) => offered(editor, group)).filter((group) => group.length > 0)
  const buttons = new Map(groups.flat().map((command) => [command, commandButton(editor, command)]))
  const all = [...buttons.values()]
  const setTabStop = (stop: HTMLElement): void => all.forEach((button) => (button.tabIndex = button === stop ? 0 : -1))
  const onkeydown = (event: KeyboardEvent): void => {
    if (event.key === 'Escape') editor.view.focus()
    const at = all.indexOf(event.target as HTMLButtonElement)
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key]
    if (to === undefined) return
    event.preventDefault()
    const next = all.at(to % all.length)!
    setTabStop(next)
    next.focus()
  }
  const render = (): void => {
    if (editor.isDestroyed) return
    for (const [{ isActive, isEnabled }, button] of buttons) {
      if (isActive) button.setAttribute('aria-pressed', String(isActive(editor)))
      if (isEnabled) button.setAttribute('aria-disabled', String(!isEnabled(editor)))
    }
  }
  // The undo stack changes just after the transaction that it records.
  editor.on('transaction', () => requestAnimationFrame(render))
  render()
  setTabStop(all[0])
  const group = (commands: Command[]): HTMLElement =>
    h('div', { class: 'group' }, ...commands.map((command) => buttons.get(command)))
  // A click must leave the focus, and so the selection, in the editor.
  const onmousedown = (event: Event): void => event.preventDefault()
  return h(
    'div',
    { class: 'toolbar', role: 'toolbar', 'aria-label': label, onkeydown, onmousedown },
    ...groups.map(group),
  )
}

function commandButton(
  editor: Editor,
  { label, icon: path, hint, run, isEnabled, labelled }: Command,
): HTMLButtonElement {
  const showsLabel = labelled || !path
  const attributes = {
    type: 'button',
    class: showsLabel ? `text-button${labelled ? ' accent' : ''}` : 'icon-button',
    title: hint ? `${label} (${hint})` : label,
    'aria-label': !showsLabel && label,
    onclick: () => isEnabled?.(editor) !== false && run(editor),
  }
  return h('button', attributes, path && icon(path), showsLabel && label)
}
