import type { Node } from 'prosemirror-model'
import { type EditorState, Plugin, PluginKey } from 'prosemirror-state'
import { Decoration, DecorationSet } from 'prosemirror-view'
import * as Y from 'yjs'
import { adoptStyles } from '../../common/dom.ts'
import { type Authors, authorAttributes, AUTHORS_CSS, redrawOnChange } from '../shared/authors.ts'
import { isRemote, sharedFragment } from './binding.ts'
import { Positions } from './positions.ts'

const key = new PluginKey<DecorationSet>('yfork-authors')

/** Tints the text of a ProseMirror editor by author, and marks what an AI wrote. It changes nothing in the document. */
export function authorsPlugin(authors: Authors): Plugin {
  return new Plugin<DecorationSet>({
    key,
    state: {
      init: () => DecorationSet.empty,
      apply(transaction, tints, previous) {
        // A local edit reaches Yjs only after this, so it is mapped. A remote one replaces whole blocks, so it cannot be.
        const isOutdated = transaction.getMeta(key) || (transaction.docChanged && isRemote(transaction, previous))
        return isOutdated ? tintsOf(authors, previous, transaction.doc) : tints.map(transaction.mapping, transaction.doc)
      },
    },
    props: { decorations: (state) => key.getState(state) },
    view(view) {
      const draw = (): void => view.dispatch(view.state.tr.setMeta(key, true).setMeta('skipTrailingNode', true))
      const { changed, destroy } = redrawOnChange(authors, draw, () => view.composing)
      adoptStyles(view.dom, AUTHORS_CSS)
      return { update: (_view, previous) => previous.doc !== view.state.doc && changed(), destroy }
    },
  })
}

function tintsOf(authors: Authors, state: EditorState, doc: Node): DecorationSet {
  if (!authors.visible) return DecorationSet.empty
  const fragment = sharedFragment(state)
  const positions = new Positions(fragment, doc)
  const tints: Decoration[] = []
  for (const text of fragment.createTreeWalker((type) => type instanceof Y.XmlText)) {
    const start = positions.inside(text._item!.id)
    if (start === null) continue
    for (const { from, to, author } of authors.spans(text as Y.XmlText))
      tints.push(Decoration.inline(start + from, start + to, authorAttributes(author)))
  }
  return DecorationSet.create(doc, tints)
}
