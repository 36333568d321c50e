import '@blocknote/mantine/style.css'
import { withCollaboration } from '@blocknote/core/yjs'
import { BlockNoteView } from '@blocknote/mantine'
import { useCreateBlockNote } from '@blocknote/react'
import { createAssistant } from '@yfork/client'
import { yforkExtension } from '@yfork/client/blocknote'
import { mountPanel } from '@yfork/client/ui'
import { type ReactElement, StrictMode, useEffect, useSyncExternalStore } from 'react'
import { createRoot } from 'react-dom/client'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

// A real app gets the token from its backend.
const {
  url = 'ws://127.0.0.1:1234',
  doc = 'blocknote',
  token = '',
} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

const ydoc = new Y.Doc()
const provider = new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token } })
const assistant = createAssistant({ url, doc, ydoc, token })

function Editor(): ReactElement {
  const editor = useCreateBlockNote(
    withCollaboration({
      collaboration: {
        provider,
        fragment: ydoc.getXmlFragment('prosemirror'),
        user: { name: 'Alice', color: '#0e7490' },
      },
      extensions: [yforkExtension(assistant)],
    }),
  )
  useEffect(() => mountPanel(assistant).destroy, [])
  return <BlockNoteView editor={editor} theme="light" />
}

function AskButton(): ReactElement {
  const { status, suggestions } = useSyncExternalStore(assistant.subscribe, assistant.getState)
  return (
    <button onClick={assistant.open} disabled={status !== 'closed'}>
      {suggestions.length > 0 ? `${suggestions.length} to review` : 'Ask AI'}
    </button>
  )
}

createRoot(document.querySelector('#root')!).render(
  <StrictMode>
    <AskButton />
    <Editor />
  </StrictMode>,
)
