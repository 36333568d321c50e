import { Extension, type Extensions, getSchema } from '@tiptap/core'
import { Image } from '@tiptap/extension-image'
import { TaskItem, TaskList } from '@tiptap/extension-list'
import { TableKit } from '@tiptap/extension-table'
import { StarterKit } from '@tiptap/starter-kit'
import * as Y from 'yjs'
import { ICONS } from './icons.ts'
import { h, icon } from './widgets.ts'

export const FRAGMENT = 'default'

/** The page loads nothing from other hosts, so such an image shows as a link to it. */
const LocalImage = Image.extend({
  addNodeView:
    () =>
    ({ node }) => {
      const { src, alt } = node.attrs
      const url = URL.canParse(src, location.href) ? new URL(src, location.href) : null
      if (url?.protocol === 'data:' || url?.origin === location.origin)
        return { dom: h('img', { src, alt: alt ?? '' }) }
      const link =
        url?.protocol.startsWith('http') &&
        h('a', { href: url.href, target: '_blank', rel: 'noopener noreferrer' }, `Open on ${url.host}`)
      return { dom: h('div', { class: 'remote-image' }, icon(ICONS.file), h('span', {}, alt || 'Image'), link) }
    },
}).configure({ allowBase64: true })

/** Keeps the block ids that other editors write, which typing would otherwise strip. */
const KeepIds = Extension.create({
  name: 'keepIds',
  addGlobalAttributes: () => [
    {
      types: 'nodes',
      attributes: { id: { default: null, rendered: false, keepOnSplit: false, parseHTML: () => null } },
    },
  ],
})

/** What the page's editor can hold. */
export const CONTENT: Extensions = [
  // Without a trailing node, looking at a document never writes to it.
  StarterKit.configure({ undoRedo: false, trailingNode: false, link: { openOnClick: false } }),
  TableKit,
  TaskList,
  TaskItem.configure({ nested: true }),
  LocalImage,
  KeepIds,
]

const schema = getSchema(CONTENT)

/** Whether the page can edit a document without dropping what another editor wrote. */
export function canHold(ydoc: Y.Doc): boolean {
  const fragment = ydoc.getXmlFragment(FRAGMENT)
  if (fragment.length > 0) return fragment.toArray().every(isKnown)
  return [...ydoc.share.values()].every((root) => root._length === 0 && root._map.size === 0)
}

function isKnown(node: unknown): boolean {
  if (node instanceof Y.XmlText) {
    const runs: { insert: unknown; attributes?: object }[] = node.toDelta()
    return runs.every(
      ({ insert, attributes = {} }) =>
        typeof insert === 'string' && Object.keys(attributes).every((mark) => mark in schema.marks),
    )
  }
  if (!(node instanceof Y.XmlElement && node.nodeName in schema.nodes)) return false
  const known = schema.nodes[node.nodeName].spec.attrs ?? {}
  return Object.keys(node.getAttributes()).every((name) => name in known) && node.toArray().every(isKnown)
}
