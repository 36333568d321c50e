import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { afterAll, describe, expect, test } from 'vitest'
import { bothEdits, run, useAssistant } from '../assistant/support'
import { say } from '../support/model'
import { listenOnFreePort } from '../support/network'
import type { As } from '../support/server'
import { add, draftedFork, errorOf, listen, marked, newDoc, readDoc, TestFork, texts, update } from './support'

/** The app's side: it takes webhooks, and says what access a token with no `docs` claim has. */
const app = { hooks: [] as any[], access: new Map<string, string>() }
const http = createServer(async (request, response) => {
  const body = JSON.parse(await text(request))
  if (request.url === '/hooks') app.hooks.push(body)
  response.end(JSON.stringify({ access: app.access.get(body.doc) ?? 'none' }))
})
const appUrl = `http://127.0.0.1:${await listenOnFreePort(http)}`
afterAll(() => void http.close().closeAllConnections())

const args = ['--webhook', `${appUrl}/hooks`, '--authorize-url', appUrl, '--authorize-cache', '200ms', '--max-open-forks', '100']
const { server, model } = await useAssistant('openai-compatible', { args, env: { YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })

const having = (user: string, access: string, claims = {}): As => ({ token: server.token(user, { docs: { '*': access }, ...claims }) })
const admin = () => ({ token: server.token('root', { admin: true }) })
const author = () => having('alice', 'suggest', { name: 'Alice' })
const bob = () => having('bob', 'write', { name: 'Bob' })
const listed = async (as: As, query: string, doc: string) =>
  (await server.request('GET', `/v1/forks?${query}`, as)).body.forks.filter((fork: any) => fork.doc === doc)
const hooksOf = (doc: string, type: string) => app.hooks.filter((hook) => hook.type === type && hook.data.doc === doc).map(({ data }) => data)

async function sharedFork(json: object = { users: ['bob'] }) {
  const drafted = await draftedFork(server, author())
  expect(await drafted.fork.post('share', json)).toMatchObject({ status: 200 })
  return drafted
}

/** Follows a fork in every way that there is, and gives all that has arrived, with a fresh answer from every route. */
async function follow(fork: TestFork, as: As, isStranger = false) {
  const [socket, editor] = [fork.by(as).socket(), await server.connect(fork.doc, as)]
  const feeds = [await listen(server, as), await listen(server, as, `?doc=${fork.doc}`)]
  await (isStranger ? expect.poll(() => socket.closes).not.toEqual([]) : socket.synced())
  const everything = async (): Promise<string> => {
    const own = `/v1/forks/${fork.id}`
    const lists = ['/v1/forks', `/v1/docs/${fork.doc}/forks`].flatMap((path) => [path, `${path}?role=reviewer`, `${path}?reviewed=true`])
    const reads = [own, `${own}/blocks`, ...lists, ...['merges', 'versions', 'authors'].map((part) => `/v1/docs/${fork.doc}/${part}`)]
    const answers = await Promise.all([
      ...reads.map((path) => server.request('GET', path, as)),
      ...['retry', 'resume', 'stop', 'tools/call-1'].map((action) => fork.by(as).post(action, action.startsWith('tools') ? { approve: true } : {})),
    ])
    return [JSON.stringify(answers), ...feeds.map((feed) => feed.text), ...socket.received, ...editor.received, JSON.stringify(socket.closes)].join('\n')
  }
  return { socket, feeds, everything }
}

test('a writer accepts what someone who may only suggest has shared, and both are named', async () => {
  const { fork, doc, loft, eight } = await sharedFork()
  expect(await listed(bob(), 'role=reviewer', doc)).toMatchObject([{ id: fork.id, ownerName: 'Alice', reviewers: { users: ['bob'], writers: false } }])
  expect([await listed(bob(), '', doc), await listed(author(), 'role=reviewer', doc)]).toEqual([[], []])

  const bobs = fork.by(bob())
  const change = (await bobs.get()).suggestions[0].changes[0].id
  expect((await bobs.post('amend', { change, after: 'attic' })).status).toBe(200)
  await bobs.post('reject', { suggestions: [eight] })
  const [first, again] = [await bobs.post('accept'), await bobs.post('accept')]
  expect([first.body.accepted, again.body]).toEqual([[loft], first.body])
  expect(await readDoc(server, doc)).toMatch(/in the attic.*at seven/s)

  const { merges } = (await server.request('GET', `/v1/docs/${doc}/merges`)).body
  expect(merges).toMatchObject([{ user: 'alice', name: 'Alice', acceptedBy: 'bob', acceptedByName: 'Bob' }])
  await expect.poll(() => hooksOf(doc, 'fork.accepted')).toMatchObject([{ fork: fork.id, user: 'alice', acceptedBy: 'bob' }])
  expect(await listed(bob(), 'role=reviewer', doc)).toEqual([])
  const outcome = { status: 'closed', reviewedBy: [{ user: 'bob', name: 'Bob' }], suggestions: [{ status: 'accepted' }, { status: 'rejected' }] }
  expect(await listed(author(), 'reviewed=true', doc)).toMatchObject([outcome])
  expect([(await bobs.request('DELETE')).status, (await fork.request('DELETE')).status]).toEqual([403, 204])
  expect(await listed(author(), 'reviewed=true', doc)).toEqual([])
})

test('each caller gets from each route what their standing allows', async () => {
  const { fork, loft } = await sharedFork({ users: ['bob', 'sue', 'ray', 'ned'] })
  const requests: [string, object][] = [
    ['accept', { suggestions: ['none'] }],
    ['reject', { suggestions: ['none'] }],
    ['amend', { change: 'none', after: '' }],
    ['comments', { text: '' }],
    ['proposals', { selection: { anchor: 0, head: 0 }, text: '' }],
    ['rebase', { suggestions: [loft] }],
    ['operations', { operations: [] }],
    ['runs', { question: 'Why?' }],
    ['stop', {}],
    ['share', { writers: true }],
    ['share', { users: [] }],
  ]
  // An allowed request that names no suggestion is refused for that, and so changes nothing.
  const letter = ({ status, body }: any) => (status === 403 ? '-' : body.error?.message === 'there is no such fork' ? '?' : 'y')
  const row = async (as: As) => {
    const answers = [await fork.by(as).request('GET'), await fork.by(as).request('GET', '/blocks')]
    for (const [action, json] of requests) answers.push(await fork.by(as).post(action, json))
    return answers.map(letter).join('')
  }
  expect(await row(bob())).toBe('yyyyyy-------')
  expect(await row(having('sue', 'suggest'))).toBe('yy---y-------')
  expect(await row(having('ray', 'read', { ai: true }))).toBe('yy---y-------')
  const agent = (user: string) => having(user, 'write', { act: { sub: 'bot' } })
  for (const stranger of [having('ned', 'none'), having('carol', 'write'), agent('bob'), agent('alice'), admin()]) expect(await row(stranger)).toBe('?????????????')
})

test('an agent cannot share its draft, but its person can', async () => {
  const { fork } = await draftedFork(server, having('alice', 'write', { act: { sub: 'bot' } }))
  expect(errorOf(await fork.post('share', { users: ['bob'] }))).toEqual([403, 'forbidden'])
  expect((await fork.by(author()).post('share', { users: ['bob'] })).status).toBe(200)
  expect(await fork.by(bob()).get()).toMatchObject({ agent: 'bot', status: 'reviewing' })
})

test('a share with the writers reaches those who write, live, and outlasts a restart', async () => {
  const { fork, doc } = await draftedFork(server, author())
  const [carol, sue] = [{ token: server.token('carol', { docs: { 'doc-*': 'write' } }) }, having('sue', 'suggest')]
  const feeds = [await listen(server, carol), await listen(server, sue)]
  await fork.post('share', { writers: true })
  await expect.poll(() => feeds[0].forks.map(({ id }) => id)).toContain(fork.id)
  await server.restart()
  expect([(await listed(carol, 'role=reviewer', doc)).length, await listed(sue, 'role=reviewer', doc)]).toEqual([1, []])
  expect(marked((await fork.by(carol).socket().synced()).ydoc, 'insertion')).toBe('lofteight')
  expect(feeds[1].text).not.toContain(fork.id)
  expect((await fork.by(carol).post('reject')).body.fork).toMatchObject({ status: 'closed', reviewedBy: [{ user: 'carol' }] })
})

test('the webhook names each reviewer once, however often the share is sent', async () => {
  const { fork, doc } = await sharedFork({ users: ['bob', 'bob', 'alice'] })
  for (const users of [['bob'], ['carol', 'bob'], []]) await fork.post('share', { users })
  await fork.post('share', { writers: true })
  const added = [{ users: ['bob'], writers: false }, { users: ['carol'], writers: false }, { users: [], writers: true }]
  const expected = added.map((reviewers) => ({ doc, fork: fork.id, user: 'alice', agent: null, reviewers }))
  await expect.poll(() => hooksOf(doc, 'fork.shared')).toEqual(expect.arrayContaining(expected))
  expect(hooksOf(doc, 'fork.shared')).toHaveLength(3)
})

test('a share that says nothing, or names nobody real, is refused', async () => {
  const { fork } = await sharedFork()
  const many = Array.from({ length: 201 }, (_, number) => `user-${number}`)
  for (const json of [{}, { user: ['carol'] }, { users: [''] }, { users: 'carol' }, { users: many }]) expect((await fork.post('share', json)).status).toBe(400)
  expect((await fork.get()).reviewers.users).toEqual(['bob'])
  expect(errorOf(await fork.request('DELETE'))).toEqual([409, 'open'])
})

test("a reviewer's read changes nothing for the writer", async () => {
  const { fork, doc, blocks } = await sharedFork()
  const person = await server.connect(doc)
  texts(person.ydoc)[0].insert(0, 'Boat ')
  await person.saved()
  expect((await fork.by(bob()).blocks('?shortIds=true')).blocks[1].block).toContain('loft')
  // Had the fork noted that read, it would not know which heading this is made from.
  await fork.suggest([update(blocks[0], '<h1>Notes for Monday</h1>')])
  await fork.by(bob()).post('accept')
  expect(await readDoc(server, doc)).toContain('Boat Notes for Monday')
})

describe('privacy', () => {
  test('a reviewer gets the suggestions live, and nothing that was asked or said', async () => {
    const doc = await newDoc(server)
    const fork = await TestFork.open(server, doc, { title: 'zebra title' }, author())
    await fork.post('share', { users: ['bob'] })
    const reviewer = await follow(fork, bob())
    model.script((request) => [...say('A zebra reply.'), ...bothEdits()(request)])
    await run(fork, { prompt: 'A zebra prompt', instructions: 'zebra rules', context: [{ title: 'zebra', text: 'zebra facts' }] })
    await expect.poll(() => marked(reviewer.socket.ydoc, 'insertion')).toBe('lofteight')
    model.script(say('A zebra answer.'))
    await run(fork, { question: 'A zebra question?' })
    model.script({ status: 400, body: { error: { message: 'A zebra failure' } } })
    expect(await run(fork, { prompt: 'Another zebra' })).toMatchObject({ status: 'error', title: 'zebra title' })
    for (const feed of reviewer.feeds) await expect.poll(() => feed.forks.at(-1)).toMatchObject({ status: 'reviewing', run: null, suggestions: [{}, {}] })

    const whileOpen = await reviewer.everything()
    const [first, second] = (await fork.get()).suggestions
    const once = { json: { suggestions: [second.id] }, headers: { 'idempotency-key': 'once' } }
    const answers = [await fork.by(bob()).post('amend', { change: first.changes[0].id, after: 'attic' })]
    for (const _ of [1, 2]) answers.push(await fork.by(bob()).request('POST', '/reject', once))
    for (const _ of [1, 2]) answers.push(await fork.by(bob()).post('accept'))
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200])
    await expect.poll(() => hooksOf(doc, 'fork.accepted')).toHaveLength(1)
    const received = [whileOpen, JSON.stringify([answers, app.hooks]), await reviewer.everything()].join()
    expect(received).toContain('loft')
    expect(received).not.toMatch(/zebra|event: reply|provider_error/)
  })

  test('someone whom it is not shared with gets not a byte of it', async () => {
    const fork = await TestFork.open(server, await newDoc(server), { title: 'zebra' }, author())
    const strangers = await Promise.all([having('sue', 'suggest'), having('bob', 'write', { act: { sub: 'bot' } })].map((as) => follow(fork, as, true)))
    await fork.post('share', { users: ['bob'], writers: true })
    const reviewer = await follow(fork, bob())
    await fork.suggest([add((await fork.ids())[0], '<p>A zebra.</p>')])
    await fork.by(bob()).post('comments', { text: 'A second zebra?' })
    await expect.poll(() => reviewer.feeds[0].text).toContain('second zebra')
    for (const { everything } of strangers) expect(await everything()).not.toMatch(new RegExp(`zebra|${fork.id}`))
  })

  const ENDINGS: Record<string, (fork: TestFork, user: string) => Promise<unknown>> = {
    'the share is withdrawn': (fork) => fork.post('share', { users: [] }),
    'another takes their place': (fork) => fork.post('share', { users: ['carol'] }),
    'their token is revoked': (_, user) => server.request('POST', '/v1/revocations', { json: { user }, ...admin() }),
    "everyone's tokens are revoked in the document": (fork) => server.request('POST', '/v1/revocations', { json: { doc: fork.doc }, ...admin() }),
    'the app takes their access': async (fork) => app.access.delete(fork.doc),
    'they are erased': (_, user) => server.request('DELETE', `/v1/users/${encodeURIComponent(user)}`, admin()),
  }

  test.each(Object.keys(ENDINGS))('a reviewer loses their socket and their streams when %s, and gets nothing more', async (ending) => {
    const user = `reviewer until ${ending}`
    const { fork, doc, blocks } = await sharedFork({ users: [user] })
    app.access.set(doc, 'write')
    const former = await follow(fork, { token: server.token(user, { docs: undefined }) })
    for (const feed of former.feeds) await expect.poll(() => feed.text).toContain('loft')

    await ENDINGS[ending](fork, user)
    const hasEnded = () => [former.socket.closes.length > 0, ...former.feeds.map(({ ended }) => ended)]
    // The app is asked again only when its last answer has run out.
    if (ending.includes('app')) await expect.poll(hasEnded).toEqual([true, true, true])
    const owners = fork.by(having('alice', 'suggest', { iat: Date.now() / 1000 + 1 }))
    await owners.suggest([add(blocks[0], '<p>A zebra.</p>')])
    expect((await owners.post('comments', { text: 'A zebra' })).status).toBe(200)
    await expect.poll(hasEnded).toEqual([true, true, true])
    expect(await former.everything()).not.toContain('zebra')
  })

  test('an accept whose body arrives after the withdrawal is refused', async () => {
    const { fork, doc } = await sharedFork()
    const { readable, writable } = new TransformStream()
    const writer = writable.getWriter()
    const answer = fork.by(bob()).request('POST', '/accept', { body: readable, headers: { 'content-type': 'application/json' } })
    await writer.write(Buffer.from('{'))
    await fork.post('share', { users: [] })
    await writer.write(Buffer.from('}')).then(() => writer.close()).catch(() => {})
    expect((await answer).status).toBe(404)
    expect(await readDoc(server, doc)).toContain('shed')
  })
})
