// The hooks with a Hocuspocus provider, in StrictMode. The wiki's test has them with y-websocket and an editor.
import '../support/dom.ts'
import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { useAssistant, useDocument, usePanel, usePresence, useSynced } from '@yfork/client/react'
import { createElement, StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { renderToString } from 'react-dom/server'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { useServer } from '../support/server.ts'

const server = useServer()

test('they follow the name and the connection, never pair a name with another document, and leave nothing open', async () => {
  const websocketProvider = new HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket, delay: 50, minDelay: 50 })
  onTestFinished(() => websocketProvider.destroy())
  const connected: string[] = []
  function connect(document: Y.Doc, name: string): HocuspocusProvider {
    const provider = new HocuspocusProvider({ websocketProvider, name, document, token: server.token() })
    provider.attach()
    connected.push(name)
    return provider
  }
  const [pairs, assistants] = [new Set<string>(), new Set<unknown>()]
  function Status({ doc }: { doc: string }): string {
    const shared = useDocument(doc, connect)
    const assistant = useAssistant({ url: server.url, doc, ydoc: shared?.ydoc, token: () => server.token(), context: () => [] })
    if (shared && assistant) pairs.add([doc, shared.provider.configuration.name, assistant.options.doc].join())
    assistants.add(assistant)
    const others = usePresence<{ name: string }>(shared?.provider).map(([, { name }]) => name)
    return [doc, useSynced(shared?.provider), ...others].join()
  }
  expect(renderToString(createElement(Status, { doc: 'a' }))).toBe('a,false')
  const element = document.createElement('div')
  const root = createRoot(element)
  const show = (doc: string) => root.render(createElement(StrictMode, null, createElement(Status, { doc })))
  const shown = () => element.textContent

  show('a')
  ;(await server.connect('a', { user: 'bob' })).provider.awareness.setLocalState({ name: 'Bob' })
  await expect.poll(shown).toBe('a,true,Bob')
  show('b')
  await expect.poll(shown).toBe('b,true')
  await server.kill()
  await expect.poll(shown).toBe('b,false')
  await server.start()
  await expect.poll(shown).toBe('b,true')
  expect([connected, [...pairs], assistants.size]).toEqual([['a', 'b'], ['a,a,a', 'b,b,b'], 3])
  root.unmount()
  const admin = { token: server.token('ops', { admin: true }) }
  await expect.poll(async () => (await server.request('GET', '/v1/connections?user=alice', admin)).body.docs).toEqual([])
})

test('the panel follows a change of `canAsk`', async () => {
  const ydoc = new Y.Doc()
  const panels = new Set<unknown>()
  function App({ canAsk }: { canAsk: boolean }): null {
    const panel = usePanel(useAssistant({ url: server.url, doc: 'c', ydoc, token: () => server.token() }), { canAsk })
    if (panel) panels.add(panel)
    if (panel && canAsk) queueMicrotask(panel.open)
    return null
  }
  const root = createRoot(document.createElement('div'))
  onTestFinished(() => root.unmount())
  root.render(createElement(App, { canAsk: false }))
  await expect.poll(() => panels.size).toBe(1)
  root.render(createElement(App, { canAsk: true }))
  await expect.poll(() => document.querySelector<HTMLElement>('.yfork-panel')?.dataset.status).toBe('user-input')
})
