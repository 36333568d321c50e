// A real Slate editor on a Y.Doc.
import { withYHistory, withYjs, type YHistoryEditor, YjsEditor } from '@slate-yjs/core'
import { type BaseEditor, createEditor } from 'slate'
import * as Y from 'yjs'

export function bindSlate<Base extends BaseEditor>(ydoc: Y.Doc, base = createEditor() as Base): Base & YHistoryEditor {
  const editor = withYHistory(withYjs(base, ydoc.get('content', Y.XmlText)))
  editor.isInline = ({ type }: any) => ['a', 'link', 'mention'].includes(type)
  editor.isVoid = ({ type }: any) => ['img', 'image', 'hr', 'divider', 'mention'].includes(type)
  YjsEditor.connect(editor)
  return editor
}
