import { Editor } from '@tiptap/core'
import { Collaboration } from '@tiptap/extension-collaboration'
import { StarterKit } from '@tiptap/starter-kit'
import { type Assistant, forkPath } from '@yfork/client'
import { useAssistant, useAssistantState, useDocument, usePanel, usePresence, useSynced } from '@yfork/client/react'
import { yforkExtension } from '@yfork/client/tiptap'
import { type ReactElement, useEffect, useRef } from 'react'
import { IndexeddbPersistence } from 'y-indexeddb'
import { WebsocketProvider } from 'y-websocket'
import type { Doc } from 'yjs'
import type { PageEntry } from '../server/api.ts'
import { call, Form, getToken, type Me } from './backend.tsx'

const RETRY_MS = 1000

function connect({ user, url, token }: Me, ydoc: Doc, name: string): WebsocketProvider {
  // The browser keeps a copy, so edits made offline outlast the tab and are sent when the page next opens.
  void new IndexeddbPersistence(`${user} ${name}`, ydoc)
  const provider = new WebsocketProvider(`${url.replace('http', 'ws')}/sync`, name, ydoc, { params: { token }, disableBc: true })
  provider.awareness.setLocalState({ user })
  provider.on('closed', async ({ code }) => {
    if (code !== 4401) return
    provider.params.token = await getToken().catch(() => token)
    setTimeout(() => ydoc.isDestroyed || provider.connect(), RETRY_MS)
  })
  return provider
}

interface PageProps {
  me: Me
  page: PageEntry
  /** A draft to show. */
  draft?: string
  /** The id of the page that tells the model how this wiki is written. */
  styleGuide?: string
}

export function Page({ me, page, draft, styleGuide }: PageProps): ReactElement {
  const shared = useDocument(page.id, (ydoc, name) => connect(me, ydoc, name))
  const isSynced = useSynced(shared?.provider)
  const others = usePresence<{ user: string }>(shared?.provider).map(([, { user }]) => user)
  const assistant = useAssistant({
    url: me.url,
    doc: page.id,
    ydoc: shared?.ydoc,
    token: getToken,
    context: () => [{ title: 'The title of this wiki page', text: page.title }, ...(styleGuide ? [{ doc: styleGuide }] : [])],
  })
  const { fork, status } = useAssistantState(assistant)
  const panel = usePanel(page.access === 'read' ? null : assistant, { canAccept: page.access === 'write' })
  // A draft that cannot be opened shows its reason in the panel.
  useEffect(() => void (draft && assistant?.openFork(draft).catch(() => {})), [assistant, draft])
  const ownDraft = status === 'user-reviewing' && fork?.owner === me.user ? fork : null

  return (
    <>
      <h1>{page.title}</h1>
      <header>
        <span>Last edited by {page.editedBy ?? 'someone'}</span>
        <span role="status">{isSynced ? 'Online' : 'Offline'}</span>
        {others.length > 0 && <span>Also here: {[...new Set(others)].join(', ')}</span>}
        {panel && <button onClick={panel.open}>Ask AI</button>}
        {ownDraft?.reviewers.writers && <span>Waiting for a review</span>}
        {ownDraft?.reviewers.writers === false && (
          <Form action="Ask for review" submit={() => assistant!.api.post(`${forkPath(ownDraft.id)}/share`, { writers: true })} />
        )}
      </header>
      {assistant && <Content assistant={assistant} isEditable={page.access === 'write'} />}
      <footer>
        {page.contributors.length > 0 && <p>Written by {page.contributors.join(', ')}</p>}
        {page.owner === me.user && <Members page={page} />}
      </footer>
    </>
  )
}

function Content({ assistant, isEditable }: { assistant: Assistant; isEditable: boolean }): ReactElement {
  const element = useRef<HTMLDivElement>(null)
  useEffect(() => {
    const extensions = [
      StarterKit.configure({ undoRedo: false }),
      Collaboration.configure({ document: assistant.options.ydoc }),
      yforkExtension(assistant),
    ]
    const editor = new Editor({ element: element.current, extensions, editable: isEditable })
    return () => editor.destroy()
  }, [assistant, isEditable])
  return <div ref={element} />
}

function Members({ page: { id, members } }: { page: PageEntry }): ReactElement {
  return (
    <>
      <p>Shared with {members.map(([user, access]) => `${user} (${access})`).join(', ') || 'nobody'}</p>
      <Form action="Set access" submit={(fields) => call('set-access', { id, ...fields })}>
        <input name="member" placeholder="Member" aria-label="Member" required />
        <select name="access" aria-label="Access">
          {['write', 'suggest', 'read', 'none'].map((access) => (
            <option key={access}>{access}</option>
          ))}
        </select>
      </Form>
    </>
  )
}
