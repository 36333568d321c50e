// The docs' JavaScript and JSON samples that need no browser. tests/release builds the others.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { HocuspocusProvider } from '@hocuspocus/provider'
import { createYjsProvider } from '@y-sweet/client'
import { createAssistant } from '@yfork/client'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test, vi } from 'vitest'
import { WebSocket } from 'ws'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { draft } from '../../examples/ai-sdk/draft.ts'
import { toLoft } from '../assistant/support.ts'
import { newDoc, readDoc, TestFork } from '../forks/support.ts'
import { edit, startModel } from '../support/model.ts'
import { useServer } from '../support/server.ts'
import { textOf, type } from '../support/socket.ts'
import { SECRET } from '../support/tokens.ts'
import { runScript, sample } from './samples.ts'

vi.stubGlobal('WebSocket', WebSocket)
const server = useServer()
const host = () => new URL(server.url).host
const forksOf = async (doc: string) => (await server.request('GET', `/v1/docs/${encodeURIComponent(doc)}/forks`)).body.forks

/** The providers' classes, with instances that end with the test. */
function providers() {
  const owned = (Provider: any) =>
    class extends Provider {
      constructor(...args: unknown[]) {
        super(...args)
        onTestFinished(() => this.destroy())
      }
    }
  return { WebsocketProvider: owned(WebsocketProvider), HocuspocusProvider: owned(HocuspocusProvider) }
}

test.each([
  ['docs/sync.md', 'getToken', 'team/notes'],
  ['docs/migration.md', 'new WebsocketProvider', 'moved/a'],
  ['docs/migration.md', 'new HocuspocusProvider', 'moved/b'],
])('%s: %s', async (page, words, name) => {
  for (const line of sample(page, words, { 'localhost:1234': host() }).trim().split(/\n+/)) {
    const [ydoc, token, bob] = [new Y.Doc(), server.token(), await server.connect(name, { user: 'bob' })]
    await runScript(line, { ...providers(), name, ydoc, token, getToken: () => token })
    type({ ydoc }, line)
    await expect.poll(() => textOf(bob)).toContain(line)
  }
})

test("y-sweet's provider, with the auth answer of the migration page", async () => {
  const answer = JSON.parse(sample('docs/migration.md', '"docId"', { 'localhost:1234': host(), TOKEN: server.token() }))
  const [ydoc, bob] = [new Y.Doc(), await server.connect('notes', { user: 'bob' })]
  const provider = createYjsProvider(ydoc, 'notes', async () => answer, { showDebuggerLink: false })
  onTestFinished(() => provider.destroy())
  await expect.poll(() => provider.status).toBe('connected')
  type({ ydoc }, 'moved')
  expect(provider.hasLocalChanges).toBe(true)
  await expect.poll(() => [provider.hasLocalChanges, textOf(bob)]).toEqual([false, 'moved'])
})

test('knowing that an edit is saved', async () => {
  const [{ provider }, showSaved] = [await server.connect('saved'), vi.fn()]
  await runScript(sample('docs/sync.md', 'messageHandlers'), { provider, showSaved })
  await expect.poll(() => showSaved).toHaveBeenCalledOnce()
})

test('tokens from a backend outlast their expiry', async () => {
  const [ydoc, bob] = [new Y.Doc(), await server.connect('renewed', { user: 'bob' })]
  const tokens = [server.token('alice', { exp: 1 })]
  const scope = { ...providers(), createAssistant, url: server.wsUrl, doc: 'renewed', ydoc, fetch: async () => new Response(tokens.pop() ?? server.token()) }
  onTestFinished((await runScript(sample('docs/editors.md', 'getToken'), scope, 'assistant')).destroy)
  type({ ydoc }, 'still here')
  await expect.poll(() => textOf(bob)).toBe('still here')
})

test('signing a token and piping operations on a backend', async () => {
  await server.request('PUT', '/v1/docs/team-a%2Fnotes', { body: 'Old', headers: { 'content-type': 'text/plain' } })
  const write = ([{ id }]: any[]) => [...JSON.stringify({ operations: [{ type: 'update', id, block: '<p>New</p>' }] })]
  await runScript(sample('docs/sdk.md', 'pipeOperations'), { url: server.url, secret: SECRET, write })
  expect(await forksOf('team-a/notes')).toMatchObject([{ suggestions: [{ after: '<p>New</p>' }] }])
})

test('drafting through the AI SDK', async () => {
  const [mock, doc] = [await startModel(), await newDoc(server)]
  onTestFinished(() => mock.close())
  mock.script((request) => edit([toLoft(request)]))
  const scope = { draft, url: server.url, token: server.token(), model: createOpenAICompatible({ name: 'mock', baseURL: mock.url })('any') }
  expect(await runScript(sample('docs/agents.md', 'await draft(', { notes: doc }), scope, 'results')).toMatchObject([{ ok: true }])
})

test('drafting through MCP', async () => {
  await runScript(sample('docs/agents.md', 'open_draft', { '127.0.0.1:1234': host() }), { token: server.token('alice', { act: { sub: 'bot' } }) })
  expect(await forksOf('welcome')).toMatchObject([{ agent: 'bot', suggestions: [{ after: '<h1>Hello, team</h1>' }] }])
})

test('the operations on blocks', async () => {
  const fork = await TestFork.open(server, await newDoc(server, '<p>One</p><p>Two</p><p>Three</p><p>Teh end</p><p>Five</p><p>We meet on Monday</p>'))
  await fork.blocks('?shortIds=true')
  await fork.suggest(JSON.parse(sample('docs/http-api.md', '"type": "move"')).operations)
  await fork.post('accept')
  expect((await readDoc(server, fork.doc)).trim().split(/\n+/)).toEqual(['Five', 'One', 'New text', 'Title', 'Body', 'The end', 'We meet on Monday'])
})

test('a schema, and the claims of a token', async () => {
  const json = JSON.parse(sample('docs/documents.md', '"topNode"'))
  expect((await server.request('PUT', `/v1/docs/${await newDoc(server, '<p>Plain</p>')}/schema`, { json })).status).toBe(204)
  const token = server.token('alice', { ...JSON.parse(sample('docs/tokens.md', '"tokensPerDay"')), exp: Date.now() / 1000 + 600 })
  const create = async (doc: string) => (await server.request('PUT', `/v1/docs/${doc}`, { token, body: 'x', headers: { 'content-type': 'text/plain' } })).status
  expect([await create('team-a%2Fplan'), await create('handbook')]).toEqual([201, 403])
})

test('verifying a webhook', async () => {
  const [secret, rawBody, now] = ['whsec_c2VjcmV0', sample('docs/webhooks.md', '"fork.accepted"'), new Date()]
  const headers = { 'webhook-id': 'a', 'webhook-timestamp': String(Math.floor(+now / 1000)), 'webhook-signature': new Webhook(secret).sign('a', now, rawBody) }
  const scope = { process: { env: { YFORK_WEBHOOK_SECRET: secret } }, rawBody, request: { headers } }
  expect(await runScript(sample('docs/webhooks.md', '.verify('), scope, 'event.type')).toBe('fork.accepted')
})
