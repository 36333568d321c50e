// A live editor in jsdom with the SDK attached.
import { type Kind, openEditor } from '../../support/editors.ts'
import { getSchema } from '@tiptap/core'
import { EditorState } from '@tiptap/pm/state'
import { EditorView } from '@tiptap/pm/view'
import { StarterKit } from '@tiptap/starter-kit'
import { type Assistant, createAssistant, type Token } from '@yfork/client'
import { yforkExtension as forBlockNote } from '@yfork/client/blocknote'
import { yforkPlugin } from '@yfork/client/prosemirror'
import { yforkExtension as forTiptap } from '@yfork/client/tiptap'
import { onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import { ySyncPlugin, yUndoPlugin } from 'y-prosemirror'
import type { TestServer } from '../../support/server.ts'

/** A client of the document, and an assistant on its Y.Doc. */
export async function connectWithAssistant(server: TestServer, doc: string, token: Token = server.token()) {
  const client = await server.connect(doc)
  const { ydoc } = client
  const assistant = createAssistant({ url: server.url, doc, ydoc, token, WebSocketPolyfill: WebSocket as any })
  onTestFinished(assistant.destroy)
  return { client, ydoc, assistant }
}

/** Plain ProseMirror, with StarterKit's schema. */
export function openProseMirror(assistant: Assistant): EditorView {
  const plugins = [ySyncPlugin(assistant.options.ydoc.getXmlFragment('default')), yUndoPlugin(), yforkPlugin(assistant)]
  const view = new EditorView(document.body, {
    state: EditorState.create({ schema: getSchema([StarterKit]), plugins }),
  })
  onTestFinished(() => view.destroy())
  return view
}

export async function openWithAssistant(
  server: TestServer,
  kind: Kind,
  doc: string,
  { token = server.token() as Token, rich = true } = {},
) {
  const { client, ydoc, assistant } = await connectWithAssistant(server, doc, token)
  const editor = await openEditor(kind, ydoc, {
    rich,
    more: [(kind === 'blocknote' ? forBlockNote : forTiptap)(assistant)],
  })
  onTestFinished(editor.destroy)
  return { client, assistant, editor }
}
