// A live editor in jsdom with the SDK attached.
import { type Kind, openEditor } from '../../support/editors.ts'
import { createAssistant, type Token } from '@yfork/client'
import { yforkExtension as forBlockNote } from '@yfork/client/blocknote'
import { yforkExtension as forTiptap } from '@yfork/client/tiptap'
import { onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import type { TestServer } from '../../support/server.ts'

export async function openWithAssistant(server: TestServer, kind: Kind, doc: string, token: Token = server.token()) {
  const client = await server.connect(doc)
  const { ydoc } = client
  const assistant = createAssistant({
    url: server.url,
    doc,
    ydoc,
    token,
    WebSocketPolyfill: WebSocket as any,
  })
  const editor = await openEditor(kind, ydoc, {
    rich: true,
    more: [(kind === 'blocknote' ? forBlockNote : forTiptap)(assistant)],
  })
  onTestFinished(() => [assistant, editor].forEach((part) => part.destroy()))
  return { client, assistant, editor }
}
