import { InputRule } from '@tiptap/core'
import { Image, inputRegex } from '@tiptap/extension-image'
import type { Attrs, Node } from '@tiptap/pm/model'
import { TextSelection, type Transaction } from '@tiptap/pm/state'
import { canSplit } from '@tiptap/pm/transform'
import { ICONS } from '../ui/icons.ts'
import { h, icon } from '../ui/widgets.ts'

export const PageImage = Image.extend({
  addNodeView:
    () =>
    ({ node }) => ({ dom: draw(node) }),
  addInputRules: () => [
    new InputRule({
      find: inputRegex,
      handler({ state: { tr }, range, match: [whole, markdown, alt, src, title] }) {
        tr.delete(range.from + whole.indexOf(markdown), range.to)
        return insertImage(tr, { src, alt, title }) ? undefined : null
      },
    }),
  ],
}).configure({ allowBase64: true })

/** The page loads nothing from other hosts, so such an image shows as a link to it. */
function draw({ attrs: { src, alt, title, width } }: Node): HTMLElement {
  const url = src && URL.canParse(src, location.href) ? new URL(src, location.href) : null
  if (url?.protocol === 'data:' || (url?.origin === location.origin && url.protocol !== 'blob:'))
    return h('img', { src, alt: alt ?? '', title: title ?? false, width: width ? String(width) : false })
  const link =
    url?.protocol.startsWith('http') &&
    h('a', { href: url.href, target: '_blank', rel: 'noopener noreferrer' }, `Open on ${url.host}`)
  return h('div', { class: 'remote-image' }, icon(ICONS.image), h('span', {}, alt || 'Image'), link)
}

/** Puts an image at the selection, and the caret in text after it. False if the schema allows none there. */
export function insertImage(tr: Transaction, attrs: Attrs): boolean {
  const { image, paragraph } = tr.doc.type.schema.nodes
  const node = image.create(attrs)
  if (tr.selection instanceof TextSelection) tr.deleteSelection()
  const { $to } = tr.selection
  const allows = (depth: number, index: number): boolean => $to.node(depth).canReplaceWith(index, index, image)

  if (image.isInline) {
    if (!allows($to.depth, $to.index())) return false
    tr.insert($to.pos, node)
    return true
  }
  if (!$to.parent.isTextblock) {
    if (!allows($to.depth, $to.index())) return false
    tr.insert($to.pos, [node, paragraph.create()])
    tr.setSelection(TextSelection.create(tr.doc, $to.pos + node.nodeSize + 1))
  } else if ($to.parentOffset === 0 && allows(-1, $to.index(-1))) {
    tr.insert($to.before(), node)
  } else {
    const rest = $to.pos === $to.end() ? [{ type: paragraph }] : undefined
    if (!allows(-1, $to.indexAfter(-1)) || !canSplit(tr.doc, $to.pos, 1, rest)) return false
    tr.split($to.pos, 1, rest).insert($to.pos + 1, node)
    tr.setSelection(TextSelection.create(tr.doc, $to.pos + node.nodeSize + 2))
  }
  tr.scrollIntoView()
  return true
}
