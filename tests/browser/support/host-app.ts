// An app with a stock editor and the SDK. It runs in the browser, on another origin than the server's.
import '@blocknote/core/style.css'
import { BlockNoteEditor, BlockNoteSchema } from '@blocknote/core'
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
import { authorsExtension, watchAuthors, yforkExtension as forBlockNote } from '@yfork/client/blocknote'
import { yforkExtension as forTiptap } from '@yfork/client/tiptap'
import { mountPanel } from '@yfork/client/ui'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { blockNoteMath, Details, InlineMath } from './host-nodes.ts'

const {
  url,
  doc,
  token,
  user: name,
  kind,
  transport,
  extras,
} = Object.fromEntries(new URLSearchParams(location.search))
const has = (extra: string) => extras.split(',').includes(extra)
// A test's own options for the SDK. They may hold functions, so they come by an init script.
const { assistantOptions, panelOptions } = (window as any).sdkOptions ?? {}
const user = { name, color: '#0e7490' }
const ydoc = new Y.Doc()
const socket = url.replace('http', 'ws')
const provider =
  transport === 'hocuspocus'
    ? new HocuspocusProvider({ url: `${socket}/hocuspocus`, name: doc, document: ydoc, token })
    : new WebsocketProvider(`${socket}/sync`, doc, ydoc, { params: { token }, disableBc: true })
await new Promise((synced) => (provider as any).on('synced', synced))

const assistant = createAssistant({ url, doc, ydoc, token: async () => token, ...assistantOptions })
const authors = watchAuthors({ url, doc, ydoc, token, visible: false })
const main = document.querySelector('main')!

function openBlockNote(element: HTMLElement, field = 'prosemirror') {
  const collaboration = {
    fragment: ydoc.getXmlFragment(field),
    user,
    provider: field === 'title' ? undefined : (provider as any),
  }
  const schema = BlockNoteSchema.create().extend({ blockSpecs: has('nodeViews') ? { math: blockNoteMath() } : {} })
  const editor = BlockNoteEditor.create(
    withCollaboration({ schema, collaboration, extensions: [forBlockNote(assistant), authorsExtension(authors)] }),
  )
  main.className = 'bn-root'
  editor.mount(element)
  if (has('readOnly')) editor.isEditable = false
  return editor._tiptapEditor
}

function openTiptap(element: HTMLElement, field = 'default') {
  const extensions = [
    StarterKit.configure({ undoRedo: false }),
    ...(has('starterKit') ? [] : [TableKit, TaskList, TaskItem, Image, Mention]),
    ...(has('nodeViews') ? [InlineMath, Details] : []),
    Collaboration.configure({ document: ydoc, field }),
    ...(field === 'title' ? [] : [CollaborationCaret.configure({ provider, user })]),
    forTiptap(assistant),
  ]
  return new Editor({ element, extensions, editable: !has('readOnly') })
}

const open = (field?: string) =>
  (kind === 'blocknote' ? openBlockNote : openTiptap)(main.appendChild(document.createElement('div')), field)
const title = has('title') && open('title')
const editor = open()
mountPanel(assistant, panelOptions)
Object.assign(window, { app: { assistant, authors, editor, title, ydoc, provider, Y } })
