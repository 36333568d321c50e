// An app with a stock editor and the SDK. It runs in the browser, on another origin than the server's.
import '@blocknote/core/style.css'
import { BlockNoteEditor } from '@blocknote/core'
import { withCollaboration } from '@blocknote/core/yjs'
import { HocuspocusProvider } from '@hocuspocus/provider'
import { Editor } from '@tiptap/core'
import { Collaboration } from '@tiptap/extension-collaboration'
import { CollaborationCaret } from '@tiptap/extension-collaboration-caret'
import { Image } from '@tiptap/extension-image'
import { TaskItem, TaskList } from '@tiptap/extension-list'
import { Mention } from '@tiptap/extension-mention'
import { TableKit } from '@tiptap/extension-table'
import { StarterKit } from '@tiptap/starter-kit'
import { createAssistant } from '@yfork/client'
import { yforkExtension as forBlockNote } from '@yfork/client/blocknote'
import { yforkExtension as forTiptap } from '@yfork/client/tiptap'
import { mountPanel } from '@yfork/client/ui'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

const { url, doc, token, user: name, kind, transport } = Object.fromEntries(new URLSearchParams(location.search))
const user = { name, color: '#0e7490' }
const ydoc = new Y.Doc()
const socket = url.replace('http', 'ws')
const provider =
  transport === 'hocuspocus'
    ? new HocuspocusProvider({ url: `${socket}/hocuspocus`, name: doc, document: ydoc, token })
    : new WebsocketProvider(`${socket}/sync`, doc, ydoc, { params: { token }, disableBc: true })
await new Promise((synced) => (provider as any).on('synced', synced))

const assistant = createAssistant({ url, doc, ydoc, token: async () => token })
const element = document.querySelector('main')!.appendChild(document.createElement('div'))

function openBlockNote() {
  const collaboration = { fragment: ydoc.getXmlFragment('prosemirror'), user, provider: provider as any }
  const editor = BlockNoteEditor.create(withCollaboration({ collaboration, extensions: [forBlockNote(assistant)] }))
  element.parentElement!.className = 'bn-root'
  editor.mount(element)
  return editor._tiptapEditor
}

function openTiptap() {
  const content = [StarterKit.configure({ undoRedo: false }), TableKit, TaskList, TaskItem, Image, Mention]
  const shared = [Collaboration.configure({ document: ydoc }), CollaborationCaret.configure({ provider, user })]
  return new Editor({ element, extensions: [...content, ...shared, forTiptap(assistant)] })
}

const editor = kind === 'blocknote' ? openBlockNote() : openTiptap()
mountPanel(assistant)
Object.assign(window, { app: { assistant, editor, ydoc, provider, Y } })
