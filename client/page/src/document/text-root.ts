import * as Y from 'yjs'
import type { SurfaceSetup } from './surface.ts'

/** The root that yfork writes a new text to. */
const DEFAULT_ROOT = 'text'

function* itemsOf(root: Y.AbstractType<any>): Generator<Y.Item> {
  for (let item = root._start; item; item = item.right) if (!item.deleted) yield item
}

/** The name of the Y.Text that holds the document, if it is plain text. As on the server, rich text comes first. */
export function textRoot({ connection, schema }: Pick<SurfaceSetup, 'connection' | 'schema'>): string | null {
  const roots = [...connection.ydoc.share].filter(([name]) => !/title|^name$/i.test(name))
  const contents = roots.map(([name, root]) => ({ name, all: [...itemsOf(root)].map(({ content }) => content) }))
  const isRich = (content: unknown): boolean =>
    content instanceof Y.ContentType && (content.type instanceof Y.XmlElement || content.type instanceof Y.XmlText)
  const text = contents.find(({ name, all }) => name !== 'quill' && all[0] && all.every((it) => it instanceof Y.ContentString))
  if (schema?.editor === 'text') return text?.name ?? roots.find(([, root]) => root._start)?.[0] ?? DEFAULT_ROOT
  return text && !schema && !contents.some(({ all }) => all.some(isRich)) ? text.name : null
}
