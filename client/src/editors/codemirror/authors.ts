import { type Extension, StateEffect, StateField } from '@codemirror/state'
import { Decoration, type DecorationSet, EditorView, ViewPlugin } from '@codemirror/view'
import type * as Y from 'yjs'
import { adoptStyles } from '../../common/dom.ts'
import { type Authors, authorAttributes, AUTHORS_CSS, redrawOnChange } from '../shared/authors.ts'

const setTints = StateEffect.define<DecorationSet>()

const tints = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, { changes, effects }) => effects.find((effect) => effect.is(setTints))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
})

/** The CodeMirror 6 extension that tints text by author. `ytext` is the text that `yCollab` binds. */
export function authorsExtension(authors: Authors, ytext: Y.Text): Extension {
  const plugin = ViewPlugin.define((view) => {
    const draw = (): void => {
      adoptStyles(view.dom, AUTHORS_CSS)
      const spans = authors.spans(ytext).filter(({ to }) => to <= view.state.doc.length)
      const marks = spans.map(({ from, to, author }) => Decoration.mark({ attributes: authorAttributes(author) }).range(from, to))
      view.dispatch({ effects: setTints.of(Decoration.set(marks)) })
    }
    const { changed, destroy } = redrawOnChange(authors, draw, () => view.composing)
    return { update: ({ docChanged }) => docChanged && changed(), destroy }
  })
  return [tints, plugin]
}
