import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { ON_POSTGRES } from '../support/modes'
import { ownServer, useServer } from '../support/server'
import { add, draftedFork, errorOf, listen, marked, newDoc, readDoc, retype, TestFork, texts, unfinished, update } from './support'

const server = useServer()
const agent = (name: string, user = 'alice') => ({ token: server.token(user, { act: { sub: name } }) })

const ROUTES = [
  ['GET', ''],
  ['GET', '/blocks'],
  ...['operations', 'runs', 'retry', 'stop', 'accept', 'reject', 'rebase'].map((action) => ['POST', `/${action}`]),
]

describe.each([
  ['another user', () => ({ user: 'bob' })],
  ['an admin', () => ({ token: server.token('root', { admin: true }) })],
  ["the owner's agent", () => agent('release-bot')],
])('%s', (_, caller) => {
  test('gets the answer for a fork that does not exist, on every route', async () => {
    const { fork, doc } = await draftedFork(server)
    const absent = new TestFork(server, doc, 'f'.repeat(32), caller())
    for (const [method, path] of ROUTES) {
      const json = method === 'POST' ? (path === '/runs' ? { builtin: 'spelling' } : {}) : undefined
      const { status, body } = await fork.by(caller()).request(method, path, { json })
      expect({ path, status, body }).toEqual({ path, status: 404, body: (await absent.request(method, path, { json })).body })
    }
    for (const path of ['/v1/forks', `/v1/docs/${doc}/forks`]) {
      expect((await server.request('GET', path, caller())).body).toEqual({ forks: [] })
    }
    expect(await fork.get()).toMatchObject({ status: 'reviewing' })
  })

  test('gets no data over its socket', async () => {
    const { fork } = await draftedFork(server)
    const socket = fork.by(caller()).socket()
    await expect(socket.synced()).rejects.toThrow('4404')
    expect(socket.received).toEqual([])
  })
})

test('a teammate hears nothing of a draft, before or after its rejection', async () => {
  const doc = await newDoc(server)
  const bob = await server.connect(doc, { user: 'bob' })
  const bobsEvents = await listen(server, { user: 'bob' })
  const fork = await TestFork.open(server, doc, { title: 'zebra' })
  const viewer = await fork.socket().synced()
  const call = fork.stream(unfinished(add((await fork.ids())[1], '<p>A zebra crossed ')))
  await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('zebra')
  await retype(bob, 'oars', 'nets')
  await call.end('.</p>"]}]}')
  await fork.post('reject')
  await bob.saved()

  const latecomer = await server.connect(doc, { user: 'bob' })
  expect([bob.hasReceived('zebra'), latecomer.hasReceived('zebra')]).toEqual([false, false])
  expect([...bob.provider.awareness.getStates().keys()]).toEqual([bob.ydoc.clientID])
  expect(bobsEvents.forks).toEqual([])
  expect(server.log).not.toContain('zebra')
})

test('what a viewer writes to the fork socket goes nowhere', async () => {
  const { fork, doc } = await draftedFork(server)
  const viewer = await fork.socket().synced()
  texts(viewer.ydoc)[0].insert(0, 'zebra ')
  await viewer.saved()
  expect((await fork.socket().synced()).hasReceived('zebra')).toBe(false)
  expect(await readDoc(server, doc)).not.toContain('zebra')
})

test("every use checks the owner's access to the document", async () => {
  const { fork, doc, loft } = await draftedFork(server)
  const granted = (access: string) => ({ token: server.token('alice', { docs: { '*': 'write', [doc]: access } }) })
  const status = async (access: string, action: string, json = {}) => (await fork.by(granted(access)).post(action, json)).status

  expect(await status('suggest', 'operations', { operations: [] })).toBe(200)
  expect(await status('suggest', 'accept')).toBe(403)
  expect(await status('read', 'operations', { operations: [] })).toBe(403)
  expect(await status('read', 'rebase', { suggestions: [loft] })).toBe(403)
  expect((await server.request('POST', `/v1/docs/${doc}/forks`, granted('read'))).status).toBe(403)
  for (const [method, path] of ROUTES) expect((await fork.by(granted('none')).request(method, path)).status).toBe(403)
  await expect(fork.by(granted('none')).socket().synced()).rejects.toThrow('4403')
  expect(JSON.stringify((await server.request('GET', '/v1/forks', granted('none'))).body)).not.toContain(fork.id)
  for (const path of [`/v1/events?doc=${doc}`, `/v1/docs/${doc}/forks`, `/v1/docs/${doc}/merges`]) {
    expect((await server.request('GET', path, granted('none'))).status).toBe(403)
  }
})

test('an agent drafts, and only its person accepts', async () => {
  const { fork, doc, blocks, loft, eight } = await draftedFork(server, agent('release-bot'))
  expect(errorOf(await fork.post('accept'))).toEqual([403, 'forbidden'])
  for (const other of [agent('other-bot'), agent('release-bot', 'bob')]) expect((await fork.by(other).request('GET')).status).toBe(404)

  const alices = fork.by({ user: 'alice' })
  const { body } = await alices.post('accept', { suggestions: [loft, eight] })
  expect(body.fork).toMatchObject({ owner: 'alice', agent: 'release-bot', status: 'open' })
  expect((await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toMatchObject([{ user: 'alice', agent: 'release-bot' }])
  expect(await fork.suggest([update(blocks[0], '<h1>More notes</h1>')])).toHaveLength(1)
})

describe.each(['expires', 'is revoked', 'is revoked for the document'])('a token that %s', (end) => {
  test('loses its fork socket, its event stream and its run', async () => {
    const user = `user whose token ${end}`
    const doc = await newDoc(server)
    const fork = await TestFork.open(server, doc, {}, { user })
    const [, oars, ferry] = await fork.ids()
    const issued = Date.now() / 1000
    const ending = { token: server.token(user, { exp: issued + (end === 'expires' ? 4 : 3600) }) }
    const [viewer, events] = await Promise.all([fork.by(ending).socket().synced(), listen(server, ending, `?doc=${doc}`)])
    const call = fork.by(ending).stream(unfinished(update(oars, '<p>No oars.</p>'), add(ferry, '<p>Half a')))
    await fork.until({ suggestions: [{}, {}] })

    const json = { user, doc: end.endsWith('document') ? doc : undefined }
    if (end !== 'expires') await server.request('POST', '/v1/revocations', { token: server.token('root', { admin: true }), json })
    expect((await call.answer).status).toBe(json.doc ? 403 : 401)
    await expect.poll(() => [viewer.closes.length > 0, events.ended]).toEqual([true, true])
    const renewed = fork.by({ token: server.token(user, { iat: Date.now() / 1000 + 1 }) })
    expect(await renewed.get()).toMatchObject({ run: { outcome: 'stopped' }, suggestions: [{ status: 'pending' }] })
  })
})

test.skipIf(ON_POSTGRES)('a closed fork leaves no draft text, in answers or in the data folder', async () => {
  const own = await ownServer()
  const headers = { 'idempotency-key': 'once' }
  const fork = await TestFork.open(own, await newDoc(own), { title: 'zebra title' })
  const [, oars, ferry] = await fork.ids()
  const operations = [update(oars, '<p>A zebra.</p>'), add(ferry, '<p>Kept words.</p>'), { type: 'replace', id: ferry, find: 'zebra', with: 'x' }]
  const { results } = (await fork.request('POST', '/operations', { json: { operations }, headers })).body
  await fork.post('accept', { suggestions: results[1].suggestions })
  const stored = () => Buffer.concat(readdirSync(own.data).map((file) => readFileSync(join(own.data, file))))
  expect(stored().includes('zebra')).toBe(true)

  await fork.post('reject')
  const replayed = await fork.request('POST', '/operations', { json: { operations }, headers })
  expect(JSON.stringify([await fork.get(), replayed.body])).not.toContain('zebra')
  await own.kill('SIGTERM')
  expect([stored().includes('Kept words'), stored().includes('zebra')]).toEqual([true, false])
})
