import { Editor } from '@tiptap/core'
import type { Api } from '@yfork/client'
import type * as Y from 'yjs'
import { docPath } from '../../src/api/client.ts'
import { COMMON_OPTIONS } from './editor.ts'
import { CONTENT } from './schema.ts'
import { messageOf, toast } from './widgets.ts'

const REFRESH_MS = 400

/** Shows HTML, for content that the page must not edit. */
export const createViewer = (sheet: HTMLElement): Editor =>
  new Editor({ ...COMMON_OPTIONS, element: sheet, editable: false, extensions: CONTENT })

/** Keeps a viewer filled with the server's HTML of a document, as `ydoc` changes. */
export function followDocument(viewer: Editor, api: Api, name: string, ydoc: Y.Doc): void {
  const load = async (): Promise<void> => {
    const html = await (await api.fetch(`${docPath(name)}?format=html`)).text()
    if (!viewer.isDestroyed) viewer.commands.setContent(html)
  }
  let timer = 0
  const loadSoon = (delay: number): void => {
    timer ||= setTimeout(() => {
      timer = 0
      if (!viewer.isDestroyed) load().catch((error: unknown) => toast(messageOf(error)))
    }, delay)
  }
  ydoc.on('update', () => loadSoon(REFRESH_MS))
  loadSoon(0)
}
