// The page's blocks that a stock Tiptap lacks, and would delete for everyone.
import type { Editor } from '@tiptap/core'
import * as Y from 'yjs'
import { showDialog } from '../ui/dialog.ts'

/** Each by the name of its outer node. */
export const EXTRAS = {
  table: { label: 'tables', nodes: ['table', 'tableRow', 'tableHeader', 'tableCell'] },
  taskList: { label: 'task lists', nodes: ['taskList', 'taskItem'] },
  image: { label: 'images', nodes: ['image'] },
}

export type Extra = keyof typeof EXTRAS

/** Runs `use` on an editor that has this extra, if the user agrees to it. That editor replaces the present one. */
export type WithExtra = (extra: Extra, use: (editor: Editor) => void) => void

export const isExtra = (name = ''): name is Extra => Object.hasOwn(EXTRAS, name)

export function extrasIn(fragment: Y.XmlFragment): Set<Extra> {
  const elements = fragment.createTreeWalker((type) => type instanceof Y.XmlElement)
  return new Set([...elements].map((element) => (element as Y.XmlElement).nodeName).filter(isExtra))
}

export function askToAllow(extra: Extra, onAllowed: () => void): void {
  const { label } = EXTRAS[extra]
  showDialog({
    title: `Allow ${label} in this document?`,
    text: `It was made outside this page. If it is opened in an editor that has no ${label}, that editor may delete them for everyone.`,
    confirm: `Allow ${label}`,
    // The editor cannot take the focus until this dialog has closed.
    submit: () => setTimeout(onAllowed),
  })
}
