// Titles, copies, prefixes, messages, the view of connections, outdated editors, and unknown fields.
import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { docBytes, errorOf, newDoc, readDoc, retype, TestFork } from '../forks/support.ts'
import { ownServer, type TestServer, useServer } from '../support/server.ts'
import { RawSocket } from '../support/socket.ts'

const server = useServer()
const admin = { token: server.token('ops', { admin: true }) }
const list = async (query: string, as = {}) => (await server.request('GET', `/v1/docs?${query}`, as)).body

function hocuspocus(to: TestServer, name: string, query = '') {
  const heard: string[] = []
  const websocketProvider = new HocuspocusProviderWebsocket({ url: `${to.wsUrl}/hocuspocus${query}`, WebSocketPolyfill: WebSocket })
  const provider = new HocuspocusProvider({
    websocketProvider,
    name,
    document: new Y.Doc(),
    token: to.token('bob', { docs: { '*': 'read' } }),
    onStateless: ({ payload }) => void heard.push(payload),
    onAuthenticationFailed: ({ reason }) => void heard.push(reason),
  })
  onTestFinished(() => (provider.destroy(), websocketProvider.destroy()))
  provider.attach()
  return { provider, heard }
}

test('a title is listed, survives a restart, and goes with its document', async () => {
  const doc = await newDoc(server)
  const rename = (json: unknown, name = doc, as = {}) => server.request('PATCH', `/v1/docs/${name}`, { json, ...as })
  const title = async () => (await server.request('GET', `/v1/docs/${doc}/info`)).body.title
  expect((await rename({ title: ' <b>Plän</b> ' })).body).toEqual({ name: doc, title: '<b>Plän</b>' })
  await server.restart()
  expect((await list(`prefix=${doc}`)).docs[0]).toMatchObject({ name: doc, title: '<b>Plän</b>' })
  for (const json of [{}, { title: 7 }, { title: 'a\nb' }, { title: 'x'.repeat(1001) }]) expect((await rename(json)).status).toBe(400)
  expect((await rename({ title: 'x' }, 'missing')).status).toBe(404)
  expect((await rename({ title: 'x' }, doc, { token: server.token('bob', { docs: { '*': 'suggest' } }) })).status).toBe(403)
  await rename({ title: null })
  expect(await title()).toBeUndefined()
  await rename({ title: 'Secret' })
  await server.request('DELETE', `/v1/docs/${doc}`)
  expect(JSON.stringify(await list('includeDeleted=true'))).not.toContain('Secret')
  await server.request('PUT', `/v1/docs/${doc}`)
  expect(await title()).toBeUndefined()
})

test('a copy has the content and the title, no deleted text, and a life of its own', async () => {
  const doc = await newDoc(server)
  await retype(await server.connect(doc), 'shed', 'loft')
  await server.request('PATCH', `/v1/docs/${doc}`, { json: { title: 'Notes' } })
  const copy = (to: string, as = {}, from = doc) => server.request('POST', `/v1/docs/${from}/copy`, { json: { to }, ...as })
  expect(await copy('copy')).toMatchObject({ status: 201, body: { name: 'copy', title: 'Notes' } })
  expect(await readDoc(server, 'copy', 'html')).toBe(await readDoc(server, doc, 'html'))
  expect((await docBytes(server, 'copy')).includes('shed')).toBe(false)
  await retype(await server.connect('copy'), 'loft', 'barn')
  expect(await readDoc(server, doc)).toContain('loft')
  expect([errorOf(await copy('copy')), errorOf(await copy(doc)), (await copy('x', {}, 'missing')).status]).toEqual([[409, 'exists'], [409, 'exists'], 404])
  for (const docs of [{ other: 'write' }, { '*': 'read' }]) expect((await copy('other', { token: server.token('bob', { docs }) })).status).toBe(403)
})

test('a prefix narrows the list within what the token may read, page by page', async () => {
  for (const name of ['a%/1', 'a_/1', 'ab/1', 'ab/2', 'ab/x/1', 'ac/1']) await server.request('PUT', `/v1/docs/${encodeURIComponent(name)}`)
  const names = async (query: string, as = {}) => (await list(query, as)).docs.map(({ name }: any) => name)
  expect([await names('prefix=a%25'), await names('prefix=a_'), await names('prefix=AB')]).toEqual([['a%/1'], ['a_/1'], []])
  expect([await names('prefix=ab/&limit=2'), await names('prefix=ab/&after=ab/2')]).toEqual([['ab/1', 'ab/2'], ['ab/x/1']])
  const bob = { token: server.token('bob', { docs: { 'ab/x/*': 'read', 'ab/2': 'read', 'ac/*': 'read' } }) }
  expect([await names('prefix=ab', bob), await names('prefix=ac/1', bob)]).toEqual([['ab/2', 'ab/x/1'], ['ac/1']])
})

test("a backend's message reaches Hocuspocus clients, and an admin sees who is connected", async () => {
  const doc = await newDoc(server)
  const [alice, bob] = [await server.connect(doc), hocuspocus(server, doc, '?editorVersion=3')]
  await expect.poll(() => bob.provider.synced).toBe(true)
  const send = (payload: unknown, name = doc) => server.request('POST', `/v1/docs/${name}/messages`, { json: { payload } })
  expect([(await send('hello')).status, (await send({ type: 'saved' })).status, (await send('x', 'missing')).status]).toEqual([204, 204, 404])
  await expect.poll(() => bob.heard).toEqual(['hello', '{"type":"saved"}'])
  await alice.saved()
  expect(alice.hasReceived('hello')).toBe(false)

  const connections = async (query = '') => (await server.request('GET', `/v1/connections?doc=${doc}${query}`, admin)).body.docs[0].connections
  expect(await connections()).toMatchObject([
    { user: 'alice', access: 'write', protocol: 'y-websocket' },
    { user: 'bob', access: 'read', protocol: 'hocuspocus', editorVersion: '3' },
  ])
  expect(await connections('&user=bob')).toHaveLength(1)
  alice.close()
  await expect.poll(connections).toHaveLength(1)
  expect((await server.request('GET', '/v1/connections')).status).toBe(403)
})

test('an outdated editor is turned away before it syncs', async () => {
  const own = await ownServer({ args: ['--min-editor-version', '2.10'] })
  const open = (query: string) => RawSocket.open(own, `/sync/welcome?token=${own.token()}${query}`, null)
  for (const query of ['', '&editorVersion=2.9.9', '&editorVersion=new']) {
    const socket = await open(query)
    expect([await socket.closed, socket.received]).toEqual([{ code: 4426, reason: expect.stringContaining('outdated editor') }, []])
  }
  for (const version of ['2.10.0', 'v3', 'any']) expect(await (await open(`&editorVersion=${version}`)).saved()).toBe(true)
  const [old, current] = [hocuspocus(own, 'welcome', '?editorVersion=1'), hocuspocus(own, 'welcome', '?editorVersion=11')]
  await expect.poll(() => [old.heard[0], current.provider.synced]).toEqual([expect.stringContaining('outdated editor'), true])
})

test('every route refuses an unknown parameter and an unknown field by name, and does nothing', async () => {
  const fork = await TestFork.open(server, await newDoc(server))
  const batch = (await server.request('POST', '/v1/batches', { json: { title: 'Batch' } })).body.id
  const { paths } = (await server.request('GET', '/openapi.json')).body
  for (const [path, item] of Object.entries<any>(paths).filter(([path]) => path.startsWith('/v1/') && !path.endsWith('/sync'))) {
    const address = path.replace('{doc}', fork.doc).replace('forks/{id}', `forks/${fork.id}`).replace('batches/{id}', `batches/${batch}`).replaceAll(/\{\w+\}/g, 'x')
    for (const [method, { operationId }] of Object.entries<any>(item)) {
      const send = (query: string, json?: object) => server.request(method.toUpperCase(), address + query, { json, token: server.token('alice', { admin: true }) })
      const refusal = { status: 400, body: { error: { message: expect.stringContaining('`tpyo`') } } }
      expect(await send('?tpyo=1'), operationId).toMatchObject(refusal)
      // These bodies are content, or a model's output.
      if (method === 'get' || /^(put \/v1\/docs\/\{doc\}(\/schema)?|post .*\/(updates|operations))$/.test(`${method} ${path}`)) continue
      expect(await send('', { tpyo: 1 }), operationId).toMatchObject(refusal)
    }
  }
  const nested = await server.request('POST', `/v1/docs/${fork.doc}/forks`, { json: { selection: { block: [] } } })
  expect(nested.body.error.message).toMatch(/`block`.*blocks/)
  expect((await fork.request('GET')).body.status).toBe('open')
})

test('an array is not taken for the fields of a body', async () => {
  const fork = await TestFork.open(server, await newDoc(server))
  for (const [action, json] of [['reject', [null]], ['accept', [null, 'fail', null]]] as const) {
    const answer = await server.request('POST', `/v1/forks/${fork.id}/${action}`, { json })
    expect(answer, action).toMatchObject({ status: 400, body: { error: { code: 'invalid_request' } } })
  }
  expect((await fork.request('GET')).body.status).toBe('open')
})

test('every route of a document says so if the name is malformed, or the document is deleted', async () => {
  const doc = await newDoc(server)
  await server.request('DELETE', `/v1/docs/${doc}`)
  const bodies: Record<string, object> = { 'patch ': { title: 'Title' }, 'post /copy': { to: 'copy' }, 'post /messages': { payload: 'Hello' }, 'put /schema': { type: 'object' } }
  const { paths } = (await server.request('GET', '/openapi.json')).body
  for (const [path, item] of Object.entries<any>(paths).filter(([path]) => path.startsWith('/v1/docs/{doc}'))) {
    for (const method of Object.keys(item)) {
      const rest = path.slice('/v1/docs/{doc}'.length).replace('{id}', 'x')
      const route = `${method} ${rest}`
      const codeFor = async (name: string) => (await server.request(method.toUpperCase(), `/v1/docs/${name}${rest}`, { json: bodies[route] })).body.error?.code
      expect(await codeFor('x'.repeat(513)), route).toBe('invalid_request')
      // A PUT creates the document again, and a deleted document has no forks to list.
      if (route !== 'put ' && route !== 'get /forks') expect(await codeFor(doc), route).toBe('deleted')
    }
  }
})
