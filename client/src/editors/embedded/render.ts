// Suggested content as DOM. It holds no address, so a preview loads nothing and leads nowhere.
import { h } from '../../common/dom.ts'
import type { Strings } from '../../review/strings.ts'
import type { DraftNode } from './drawings.ts'
import type { TreeEditor } from './editor.ts'

type Tag = keyof HTMLElementTagNameMap

const NODE_TAGS = new Map<string, Tag>(
  Object.entries({
    paragraph: 'p', blockquote: 'blockquote', codeBlock: 'pre', horizontalRule: 'hr', hardBreak: 'br',
    bulletList: 'ul', orderedList: 'ol', taskList: 'ul', listItem: 'li', taskItem: 'li',
    table: 'table', tableRow: 'tr', tableCell: 'td', tableHeader: 'th',
  } as const),
)
const MARK_TAGS = new Map<string, Tag>(
  Object.entries({
    bold: 'strong', italic: 'em', strike: 's', underline: 'u', code: 'code', link: 'a',
    subscript: 'sub', superscript: 'sup', highlight: 'mark',
  } as const),
)

export interface Look {
  editor: TreeEditor
  strings: Strings
}

export function render(node: DraftNode, look: Look): Node {
  const element = (tag: Tag, ...children: (Node | string)[]): HTMLElement => h(tag, { class: look.editor.classOf?.(tag) }, ...children)
  if ('text' in node) {
    let text: Node = document.createTextNode(node.text)
    for (const [mark, value] of Object.entries(node.marks)) {
      const tag = MARK_TAGS.get(mark)
      if (tag) text = element(tag, text)
      if (tag === 'a') (text as HTMLElement).title = String(value?.href)
    }
    return text
  }

  const { name, attrs, children } = node
  const tag = name === 'heading' ? (`h${Math.min(6, Math.max(1, Number(attrs.level) || 1))}` as Tag) : NODE_TAGS.get(name)
  if (!tag && children.length === 0) {
    const source = attrs.src ?? attrs.url
    return h('span', { class: 'yfork-media' }, typeof source === 'string' ? look.strings.media(URL.parse(source)?.host) : name)
  }
  // Both editors show the first line of an item without a paragraph of its own.
  const [first, ...rest] = children
  const content = tag === 'li' && first && !('text' in first) ? [...first.children, ...rest] : children
  const dom = element(tag ?? 'div', ...content.map((child) => render(child, look)))
  if (tag === 'p' && children.length === 0) dom.append(h('br'))
  const isTask = name === 'taskItem' || attrs.listStyleType === 'todo'
  if (isTask) dom.prepend(attrs.checked ? '☑ ' : '☐ ')
  for (const key of ['colspan', 'rowspan', 'start']) if (attrs[key] > 1) dom.setAttribute(key, String(Number(attrs[key])))
  dom.style.textAlign = attrs.textAlign ?? attrs.align ?? ''
  if (attrs.indent > 0) dom.style.marginInlineStart = `${attrs.indent * 24}px`
  if (/^[a-z-]+$/.test(attrs.listStyleType ?? '') && !isTask) {
    Object.assign(dom.style, { display: 'list-item', listStyleType: attrs.listStyleType, counterSet: `list-item ${attrs.listStart ?? 1}` })
  }
  return dom
}
