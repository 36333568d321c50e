import { defaultKeymap } from '@codemirror/commands'
import { EditorView, keymap, lineNumbers } from '@codemirror/view'
import { createAssistant } from '@yfork/client'
import { yforkExtension } from '@yfork/client/codemirror'
import { mountPanel } from '@yfork/client/ui'
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

// A real app gets the token from its backend.
const {
  url = 'ws://127.0.0.1:1234',
  doc = 'script',
  token = '',
} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

const ydoc = new Y.Doc()
const provider = new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token } })
const assistant = createAssistant({ url, doc, ydoc, token })
const ytext = ydoc.getText('text')
const undoManager = new Y.UndoManager(ytext)

new EditorView({
  parent: document.querySelector('#editor')!,
  doc: ytext.toString(),
  extensions: [
    lineNumbers(),
    keymap.of([...yUndoManagerKeymap, ...defaultKeymap]),
    yCollab(ytext, provider.awareness, { undoManager }),
    yforkExtension(assistant, { ytext, undoManager }),
  ],
})

const panel = mountPanel(assistant)
document.querySelector('#ask')!.addEventListener('click', panel.open)
