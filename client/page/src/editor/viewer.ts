import { Editor } from '@tiptap/core'
import { COMMON_OPTIONS } from './editor.ts'
import { ALL_CONTENT } from './schema.ts'

/** Shows HTML, for content that the page must not edit. */
export const createViewer = (sheet: HTMLElement): Editor =>
  new Editor({ ...COMMON_OPTIONS, element: sheet, editable: false, extensions: ALL_CONTENT })

/** Fills a viewer with the server's HTML. It draws no inline styles, which the page's policy would report. */
export function showHtml(viewer: Editor, html: string): void {
  if (!viewer.isDestroyed) viewer.commands.setContent(html.replace(/(<[^<>]*) style="[^"]*"/g, '$1'))
}
