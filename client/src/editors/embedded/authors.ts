import * as Y from 'yjs'
import { highlight, isAt } from '../../common/highlight.ts'
import { authorStyle } from '../shared/author-styles.ts'
import { type Authors, redrawOnChange, type ShownAuthor } from '../shared/authors.ts'
import { liveItems, typeOf } from '../shared/items.ts'
import type { TreeEditor } from './editor.ts'
import { rangeBetween } from './ranges.ts'

/** Tints an editor's text by author, until the returned function is called. */
export function tintTree(authors: Authors, editor: TreeEditor): () => void {
  const { dom } = editor
  const ownTitle = dom.title
  let tints = new Map<ShownAuthor, Range[]>()
  let removers: (() => void)[] = []
  const clear = (): void => {
    for (const remove of removers) remove()
    dom.title = ownTitle
  }
  const draw = (): void => {
    clear()
    tints = rangesByAuthor(authors, editor)
    removers = Array.from(tints, ([author, ranges]) => highlight(authorStyle(dom, author), ranges))
  }
  // A highlight has no tooltip, so the editor takes that of the text under the pointer.
  const nameAuthor = ({ clientX, clientY, target }: MouseEvent): void => {
    const isUnder = (range: Range): boolean => range.intersectsNode(target as Node) && isAt(range, clientX, clientY)
    dom.title = [...tints].find(([, ranges]) => ranges.some(isUnder))?.[0].label ?? ownTitle
  }
  const redraw = redrawOnChange(authors, draw, () => editor.isComposing())
  const renders = new MutationObserver(redraw.changed)
  renders.observe(dom, { subtree: true, childList: true, characterData: true })
  dom.addEventListener('mousemove', nameAuthor)
  return () => {
    dom.removeEventListener('mousemove', nameAuthor)
    renders.disconnect()
    redraw.destroy()
    clear()
  }
}

function rangesByAuthor(authors: Authors, editor: TreeEditor): Map<ShownAuthor, Range[]> {
  const ranges = new Map<ShownAuthor, Range[]>()
  const visit = (type: Y.XmlText): void => {
    for (const { from, to, author } of authors.spans(type)) {
      const range = rangeBetween(editor, { type, index: from }, { type, index: to })
      if (!ranges.has(author)) ranges.set(author, [])
      if (range) ranges.get(author)!.push(range)
    }
    for (const child of liveItems(type).map(typeOf)) if (child instanceof Y.XmlText) visit(child)
  }
  if (authors.visible) visit(editor.root)
  return ranges
}
