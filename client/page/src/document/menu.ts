import { download, DOWNLOADS } from '../library/files.ts'
import type { Session } from '../session/session.ts'
import { ICONS } from '../ui/icons.ts'
import { h, icon, iconButton } from '../ui/widgets.ts'

interface Actions {
  rename(): void
  showHistory(): void
  showAuthors(): void
  remove(): void
}

/** The More button, and what it offers for the document as a whole. */
export function documentMenu(session: Session, name: string, actions: Actions): HTMLElement {
  const { rename, showHistory, showAuthors, remove } = actions
  const canWrite = session.access(name) === 'write'
  const button = iconButton('More', ICONS.more)
  const item = (label: string, path: string, run: () => unknown): HTMLElement => {
    const onclick = (): void => {
      menu.hidePopover()
      // A dialog gives the focus back to where it found it, and this item will be hidden.
      button.focus()
      run()
    }
    return h('button', { class: 'nav-item', onclick }, icon(path), label)
  }
  const menu = h(
    'div',
    { class: 'floating document-menu', popover: 'auto' },
    canWrite && item('Rename', ICONS.rename, rename),
    item('Show authors', ICONS.authors, showAuthors),
    canWrite && item('Version history', ICONS.history, showHistory),
    ...DOWNLOADS.map((kind) => item(`Download as ${kind.label}`, ICONS.download, () => download(session, name, kind))),
    canWrite && item('Delete', ICONS.trash, remove),
  )
  button.popoverTargetElement = menu
  return h('div', {}, button, menu)
}
