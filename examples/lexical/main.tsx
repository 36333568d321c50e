import { CodeNode } from '@lexical/code-core'
import { HorizontalRuleNode } from '@lexical/extension'
import { LinkNode } from '@lexical/link'
import { ListItemNode, ListNode } from '@lexical/list'
import { LexicalCollaboration } from '@lexical/react/LexicalCollaborationContext'
import { CollaborationPlugin } from '@lexical/react/LexicalCollaborationPlugin'
import { LexicalComposer } from '@lexical/react/LexicalComposer'
import { useLexicalComposerContext } from '@lexical/react/LexicalComposerContext'
import { ContentEditable } from '@lexical/react/LexicalContentEditable'
import { LexicalErrorBoundary } from '@lexical/react/LexicalErrorBoundary'
import { ListPlugin } from '@lexical/react/LexicalListPlugin'
import { RichTextPlugin } from '@lexical/react/LexicalRichTextPlugin'
import { HeadingNode, QuoteNode } from '@lexical/rich-text'
import { TableCellNode, TableNode, TableRowNode } from '@lexical/table'
import type { Provider } from '@lexical/yjs'
import { createAssistant } from '@yfork/client'
import { registerAuthors, registerYfork, watchAuthors } from '@yfork/client/lexical'
import { mountPanel } from '@yfork/client/ui'
import { useEffect } from 'react'
import { createRoot } from 'react-dom/client'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

// A real app gets the token from its backend.
const {
  url = 'ws://127.0.0.1:1234',
  doc = 'lexical',
  token = '',
} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

const ydoc = new Y.Doc()
const assistant = createAssistant({ url, doc, ydoc, token })
const authors = watchAuthors({ url, doc, ydoc, token, visible: false })

// Lexical shows only what arrives after it is bound, so the plugin is left to connect.
function providerFactory(id: string, docs: Map<string, Y.Doc>): Provider {
  docs.set(id, ydoc)
  return new WebsocketProvider(`${url}/sync`, id, ydoc, { params: { token }, connect: false }) as unknown as Provider
}

function YforkPlugin(): null {
  const [editor] = useLexicalComposerContext()
  useEffect(() => registerYfork(editor, assistant), [editor])
  useEffect(() => registerAuthors(editor, authors), [editor])
  useEffect(() => mountPanel(assistant).destroy, [])
  return null
}

const config = {
  namespace: 'example',
  editorState: null,
  nodes: [HeadingNode, QuoteNode, ListNode, ListItemNode, LinkNode, CodeNode, HorizontalRuleNode, TableNode, TableRowNode, TableCellNode],
  theme: { code: 'code', text: { italic: 'italic' }, list: { nested: { listitem: 'sublist' } } },
  onError(error: Error): never {
    throw error
  },
}

createRoot(document.querySelector('#root')!).render(
  <LexicalCollaboration>
    <button onClick={assistant.open}>Ask AI</button>{' '}
    <button onClick={() => authors.show(!authors.visible)}>Authors</button>
    <LexicalComposer initialConfig={config}>
      <RichTextPlugin contentEditable={<ContentEditable aria-label="Document" />} ErrorBoundary={LexicalErrorBoundary} />
      <ListPlugin />
      <CollaborationPlugin id={doc} providerFactory={providerFactory} shouldBootstrap />
      <YforkPlugin />
    </LexicalComposer>
  </LexicalCollaboration>,
)
