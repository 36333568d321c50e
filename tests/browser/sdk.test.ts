// The SDK's core and server helpers, in Node, with no editor.
import { createAssistant, type AssistantOptions, type Fork, watchDrafts, YforkError } from '@yfork/client'
import { Api, pipeOperations, signToken } from '@yfork/client/server'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import * as Y from 'yjs'
import { sdkSize } from '../../benches/overlay/size.ts'
import { edit, gate, type MockModel, startModel } from '../support/model.ts'
import { startServer, type TestServer } from '../support/server.ts'
import { SECRET } from '../support/tokens.ts'

let model: MockModel
let server: TestServer
let docs = 0

beforeAll(async () => {
  model = await startModel()
  server = await startServer({ args: model.args() })
})
afterAll(() => Promise.all([server.stop(), model.close()]))

async function setUp(options: Partial<AssistantOptions> = {}) {
  const doc = `team/notes ${++docs}`
  const path = `/v1/docs/${encodeURIComponent(doc)}`
  await server.request('PUT', `${path}?editor=tiptap`, {
    body: '<p>One</p><p>Two</p>',
    headers: { 'content-type': 'text/html' },
  })
  const assistant = createAssistant({ url: server.wsUrl, doc, ydoc: new Y.Doc(), token: server.token(), ...options })
  onTestFinished(assistant.destroy)
  const read = async () => (await server.request('GET', `${path}?format=text`)).body.split(/\s+/).filter(Boolean)
  return { assistant, path, read, status: () => assistant.state.status }
}

const rewrite = (id: string, text: string) => ({ type: 'update', id, block: `<p>${text}</p>` })

test('the state goes through each status, as snapshots that change only with a notice', async () => {
  const { assistant, status, read } = await setUp()
  const { subscribe, getState, open, ask, accept } = assistant
  const statuses = [status()]
  let noticed = getState()
  subscribe(() => {
    noticed = getState()
    if (statuses.at(-1) !== status()) statuses.push(status())
  })
  const hold = gate()
  model.script(({ idOf }) =>
    edit([rewrite(idOf('One'), 'Uno and more')], { pauseAfter: 'Uno and ', until: hold.opened }),
  )
  open()
  await ask('Translate')
  await expect.poll(status).toBe('ai-writing')
  hold.open()
  await expect.poll(status).toBe('user-reviewing')
  expect(getState()).toBe(noticed)
  const ids = noticed.suggestions.map(({ id }) => id)
  expect(await accept()).toEqual({ accepted: ids, skipped: [] })
  expect(statuses).toEqual(['closed', 'user-input', 'thinking', 'ai-writing', 'user-reviewing', 'closed'])
  expect(await read()).toEqual(['Uno', 'and', 'more', 'Two'])
})

test('accept takes only the suggestions on show, never one that arrives meanwhile', async () => {
  const { assistant, path, read, status } = await setUp()
  const token = await signToken({ sub: 'alice', act: { sub: 'bot' }, docs: { 'team/*': 'suggest' } }, SECRET)
  const agent = new Api({ url: server.url, token })
  const { id: fork } = await agent.post<any>(`${path}/forks`)
  const { blocks } = await agent.get<any>(`/v1/forks/${fork}/blocks`)
  const suggest = (operation: object) =>
    pipeOperations({ url: server.url, token, fork, input: [JSON.stringify({ operations: [operation] })] })
  await suggest(rewrite(blocks[0].id, 'Seen'))
  await expect.poll(status).toBe('user-reviewing')

  const post = assistant.api.post.bind(assistant.api)
  assistant.api.post = (...request) => suggest(rewrite(blocks[1].id, 'Unseen')).then(() => post(...request))
  await assistant.accept()
  expect(await read()).toEqual(['Seen', 'Two'])
  await expect.poll(() => assistant.state.suggestions.map(({ after }) => after)).toEqual(['<p>Unseen</p>'])
})

test('a refused token is renewed once, for all the calls that it failed', async () => {
  const tokens = [server.token('alice', { exp: 1 }), server.token()]
  const { assistant, status } = await setUp({ token: async () => tokens.shift()! })
  model.script(({ idOf }) => edit([rewrite(idOf('One'), 'Uno')]))
  await Promise.all([assistant.capabilities(), assistant.ask('Translate')])
  await expect.poll(status).toBe('user-reviewing')
  expect(tokens).toEqual([])
})

test('a draft that is put away stays in the list, and comes back by its id', async () => {
  const { assistant, status, read } = await setUp()
  model.script(({ idOf }) => edit([rewrite(idOf('One'), 'Uno')]))
  const { id } = await assistant.ask('Translate')
  await expect.poll(status).toBe('user-reviewing')
  assistant.close()
  expect(assistant.state).toMatchObject({ status: 'closed', drafts: [{ id }] })
  await assistant.openFork(id)
  await assistant.reject()
  expect(assistant.state).toMatchObject({ status: 'closed', drafts: [] })
  expect(await read()).toEqual(['One', 'Two'])
})

test('a refusal rejects with its code, and shows in the state', async () => {
  const { assistant } = await setUp({ token: server.token('alice', { ai: false }) })
  await expect(assistant.ask('Write')).rejects.toMatchObject({ kind: 'request', code: 'ai_forbidden', status: 403 })
  expect(assistant.state).toMatchObject({ status: 'error', error: { code: 'ai_forbidden' } })
  expect(assistant.state.canRetry).toBe(false)
  await expect(assistant.accept()).rejects.toMatchObject({ code: 'no_draft' })
})

/** An assistant that shows a draft which adds a word to "One". */
async function withDraft() {
  const made = await setUp()
  model.script(({ idOf }) => edit([rewrite(idOf('One'), 'One more')]))
  const fork = await made.assistant.ask('Add a word')
  await expect.poll(made.status).toBe('user-reviewing')
  return { ...made, fork, change: made.assistant.state.changes[0].id }
}
const unreachable = new YforkError('network', 'unreachable', 'No connection.')

test('an accept fails with the rewording that it waited for, and does not publish the old words', async () => {
  const { assistant, change, read } = await withDraft()
  vi.spyOn(assistant.api, 'post').mockRejectedValueOnce(unreachable)
  const calls = await Promise.allSettled([assistant.amend(change, ' less'), assistant.accept()])
  expect([calls.map(({ status }) => status), await read()]).toEqual([['rejected', 'rejected'], ['One', 'Two']])
  await assistant.retry()
  await assistant.accept()
  expect(await read()).toEqual(['One', 'less', 'Two'])
})

test('a rewording that found no server is sent when the server is back', async () => {
  const { assistant, change, status } = await withDraft()
  await server.kill()
  await Promise.allSettled([assistant.amend(change, ' le'), Promise.resolve().then(() => assistant.amend(change, ' less'))])
  expect(status()).toBe('error')
  await server.start()
  await expect.poll(() => [status(), assistant.state.changes[0].after?.trim()]).toEqual(['user-reviewing', 'less'])
})

test('an accept first sends a rewording that had failed', async () => {
  const { assistant, change, read } = await withDraft()
  vi.spyOn(assistant.api, 'post').mockRejectedValueOnce(unreachable)
  await expect(assistant.amend(change, ' less')).rejects.toBe(unreachable)
  await assistant.accept()
  expect(await read()).toEqual(['One', 'less', 'Two'])
})

test('a reject that waited for a rewording which closed its draft leaves the next draft alone', async () => {
  const { assistant, fork, status } = await withDraft()
  model.script(({ idOf }) => edit([rewrite(idOf('Two'), 'Two more')]))
  await assistant.ask('And another')
  await expect.poll(status).toBe('user-reviewing')
  await Promise.all([assistant.amend(assistant.state.changes[0].id, ''), assistant.reject()])
  expect(assistant.state).toMatchObject({ fork: { id: fork.id }, changes: [{ status: 'pending' }] })
})

test('a failed accept brings back its own draft, and not the one that was opened meanwhile', async () => {
  const { assistant, fork, status } = await withDraft()
  model.script(({ idOf }) => edit([rewrite(idOf('Two'), 'Two more')]))
  const second = await assistant.ask('And another')
  await expect.poll(status).toBe('user-reviewing')
  const opened = gate()
  vi.spyOn(assistant.api, 'post').mockImplementation(() => opened.opened.then(() => Promise.reject(new YforkError('request', 'busy', 'Later.', 503))))
  const accepting = assistant.accept()
  await assistant.openFork(fork.id)
  opened.open()
  await expect(accepting).rejects.toThrow('Later.')
  expect(assistant.state).toMatchObject({ fork: { id: second.id }, acceptFailed: true })
})

test('a call that found no server stops showing as an error once the server is back', async () => {
  const { assistant, status } = await withDraft()
  await server.kill()
  await expect(assistant.reject()).rejects.toMatchObject({ code: 'unreachable' })
  await server.start()
  await expect.poll(status).toBe('user-reviewing')
})

test('a feed that is destroyed in a hidden tab stays closed when a late answer comes', async () => {
  vi.stubGlobal('document', Object.assign(new EventTarget(), { visibilityState: 'hidden' }))
  onTestFinished(() => void vi.unstubAllGlobals())
  const drafts = watchDrafts({ url: server.url, token: server.token() })
  const fetched = vi.spyOn(drafts.api, 'fetch')
  drafts.destroy()
  await drafts.apply(async () => ({ id: 'late', status: 'thinking' }) as Fork)
  expect(fetched).not.toHaveBeenCalled()
})

test('piped input shows before it ends, and may be split inside an emoji', async () => {
  const { assistant, path, status } = await setUp()
  const connection = {
    url: server.url,
    token: await signToken({ sub: 'alice', name: 'Älice', docs: { '*': 'write' } }, SECRET),
  }
  const api = new Api(connection)
  const { id: fork } = await api.post<any>(`${path}/forks`)
  const { blocks, base } = await api.get<any>(`/v1/forks/${fork}/blocks`)
  const json = JSON.stringify({ operations: [rewrite(blocks[0].id, 'Ship it 🚀')] })
  async function* input() {
    yield* json.slice(0, json.indexOf('🚀') + 1).split('')
    await expect.poll(status).toBe('ai-writing')
    yield json.slice(json.indexOf('🚀') + 1)
  }
  const { results } = await pipeOperations({ ...connection, fork, base, input: input() })
  expect(results).toMatchObject([{ ok: true }])
  await expect.poll(() => assistant.state.suggestions[0].after).toBe('<p>Ship it 🚀</p>')

  async function* broken() {
    yield '{"operations": ['
    throw new Error('the model fell over')
  }
  await expect(pipeOperations({ ...connection, fork, input: broken() })).rejects.toThrow('the model fell over')
})

test.each(['tiptap', 'blocknote', 'json', 'codemirror', 'monaco', 'lexical', 'slate'] as const)('a %s app loads under 30 KB of the SDK with its page, gzipped', async (editor) => {
  expect((await sdkSize(editor)).upFront).toBeLessThan(30_000)
})
