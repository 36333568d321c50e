import { Editor } from '@tiptap/core'
import { Collaboration } from '@tiptap/extension-collaboration'
import { StarterKit } from '@tiptap/starter-kit'
import { createAssistant } from '@yfork/client'
import { yforkExtension } from '@yfork/client/tiptap'
import { mountPanel } from '@yfork/client/ui'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

// A real app gets the token from its backend.
const {
  url = 'ws://127.0.0.1:1234',
  doc = 'notes',
  token = '',
} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

const ydoc = new Y.Doc()
new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token } })
const assistant = createAssistant({ url, doc, ydoc, token })

new Editor({
  element: document.querySelector('#editor'),
  extensions: [
    StarterKit.configure({ undoRedo: false }),
    Collaboration.configure({ document: ydoc }),
    yforkExtension(assistant),
  ],
})

const panel = mountPanel(assistant)
document.querySelector('#ask')!.addEventListener('click', panel.open)
