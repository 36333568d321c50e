import type { editor as monaco } from 'monaco-editor'
import type * as Y from 'yjs'
import { authorStyle } from '../shared/author-styles.ts'
import { type Authors, redrawOnChange } from '../shared/authors.ts'
import { NEVER_GROWS, rangeIn } from './editor.ts'

/** Monaco reads a tooltip as Markdown, and a name is plain text. */
const escapeMarkdown = (text: string): string => text.replace(/[!-/:-@[-`{-~]/g, '\\$&')

/** Tints a Monaco editor's text by author, until the editor is disposed or the returned function is called. */
export function attachAuthors(authors: Authors, editor: monaco.IStandaloneCodeEditor, { ytext }: { ytext: Y.Text }): () => void {
  const tints = editor.createDecorationsCollection()
  let isComposing = false
  const draw = (): void => {
    const [model, dom] = [editor.getModel()!, editor.getDomNode()!]
    tints.set(
      authors.spans(ytext).map(({ author, ...span }) => ({
        range: rangeIn(model, span),
        options: {
          inlineClassName: `yfork-author ${authorStyle(dom, author)}${author.isAi ? ' yfork-ai-written' : ''}`,
          hoverMessage: { value: escapeMarkdown(author.label) },
          stickiness: NEVER_GROWS,
        },
      })),
    )
  }
  const redraw = redrawOnChange(authors, draw, () => isComposing)
  const parts = [
    editor.onDidChangeModelContent(redraw.changed),
    editor.onDidCompositionStart(() => (isComposing = true)),
    editor.onDidCompositionEnd(() => (isComposing = false)),
    editor.onDidDispose(() => dispose()),
    editor.onDidChangeModel(() => dispose()),
    { dispose: redraw.destroy },
    { dispose: () => tints.clear() },
  ]
  const dispose = (): void => parts.splice(0).forEach((part) => part.dispose())
  return dispose
}
