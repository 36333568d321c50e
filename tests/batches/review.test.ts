// One review across documents: its life, who may do what to it, and an agent's way to it.
import { expect, test } from 'vitest'
import { credits } from '../authors/support'
import { docBytes, errorOf, newDoc, readDoc, retype, TestFork } from '../forks/support'
import { STORES, useStores } from '../operating/stores'
import { yfork } from '../support/binary'
import { connectMcp } from '../support/mcp'
import { ownServer, useServer } from '../support/server'
import { TestBatch, timesChanged } from './support'

const server = useServer({ args: ['--max-open-forks', '100'] })
const { newStore } = useStores()
const withAccess = (user: string, docs: Record<string, string>) => ({ token: server.token(user, { docs }) })
const loftIn = async (fork: TestFork): Promise<string> => (await fork.get()).suggestions[0].id
const agent = (name = 'bot') => ({ token: server.token('alice', { act: { sub: name } }) })

test('an accept changes every document once, closes the batch, and answers the same when it is repeated', async () => {
  const batch = await TestBatch.open(server, agent())
  const forks = await batch.drafts(3)
  const empty = await TestFork.open(server, await newDoc(server), { batch: batch.id }, agent())
  const alice = batch.by({})
  expect((await alice.get()).body).toMatchObject({ status: 'reviewing', agent: 'bot', forks: [...forks, empty].map(({ id, doc }) => ({ id, doc, batch: batch.id })) })
  expect([errorOf(await batch.post('accept')), errorOf(await batch.post('share', { writers: true }))]).toEqual([[403, 'forbidden'], [403, 'forbidden']])

  const [first, second] = await Promise.all([alice.post('accept'), alice.post('accept')])
  expect(first).toMatchObject({ status: 200, body: { skipped: [], batch: { status: 'closed', title: null } } })
  expect([first.body.accepted.length, second.body]).toEqual([6, first.body])
  expect(first.body.batch.forks.map(({ status }: any) => status)).toEqual(Array(4).fill('closed'))
  expect(await timesChanged(server, [...forks, empty])).toEqual([1, 1, 1, 0])
  expect(await credits(server, forks[0].doc)).toContain('bot:Bring a lamp.')
  const late = await server.request('POST', `/v1/docs/${empty.doc}/forks`, { json: { batch: batch.id } })
  expect([errorOf(late), errorOf(await alice.post('reject'))]).toEqual([[409, 'closed'], [409, 'closed']])
})

test('one stale change, one run or two forks of one block keep every document as it is', async () => {
  const batch = await TestBatch.open(server)
  const forks = await batch.drafts(3)
  const call = forks[2].stream('{"operations": [')
  await forks[2].until({ status: 'writing' })
  expect(errorOf(await batch.post('accept'))).toEqual([409, 'busy'])
  await call.end(']}')

  const twin = await batch.draft(forks[2].doc)
  expect(errorOf(await batch.post('accept'))).toEqual([409, 'overlap'])
  await twin.post('reject')

  await retype(await server.connect(forks[2].doc, { user: 'bob' }), 'shed', 'barn')
  const stale = [{ fork: forks[2].id, doc: forks[2].doc, id: await loftIn(forks[2]) }]
  expect(await batch.post('accept')).toMatchObject({ status: 409, body: { error: { code: 'stale' }, stale } })
  expect(await timesChanged(server, forks)).toEqual([0, 0, 0])

  const { body } = await batch.post('accept', { onConflict: 'skip' })
  expect(body).toMatchObject({ skipped: stale, batch: { status: 'reviewing' } })
  expect([body.accepted.length, (await batch.post('accept', { onConflict: 'skip' })).body]).toEqual([5, body])
  expect([await timesChanged(server, forks), await readDoc(server, forks[2].doc)]).toEqual([[1, 1, 1], expect.stringContaining('barn')])
  expect((await batch.post('reject')).body.batch.status).toBe('closed')
})

test('an accept that names what was seen takes nothing else, and a reject changes no byte', async () => {
  const batch = await TestBatch.open(server)
  const [seen, unseen] = await batch.drafts(2)
  const [before, loft] = [await docBytes(server, unseen.doc), await loftIn(seen)]
  expect(errorOf(await batch.post('accept', { forks: { [seen.id]: [loft], other: [] } }))).toEqual([404, 'not_found'])
  expect([(await batch.post('accept', { fork: {} })).status, (await batch.post('reject', { forks: {} })).status]).toEqual([400, 400])
  const headers = { 'idempotency-key': 'once' }
  const accept = () => batch.post('accept', { forks: { [seen.id]: [loft] } }, { headers })
  const { body } = await accept()
  expect(body).toMatchObject({ accepted: [{ fork: seen.id, id: loft }], batch: { status: 'reviewing' } })
  expect([(await accept()).body, await timesChanged(server, [seen, unseen])]).toEqual([body, [0, 0]])

  const rejected = await batch.post('reject')
  expect([rejected.body.rejected.length, (await batch.post('reject')).body]).toEqual([3, rejected.body])
  expect([errorOf(await batch.post('accept')), await docBytes(server, unseen.doc)]).toEqual([[409, 'closed'], before])
})

test('an accept takes a JSON document beside rich text, and a search finds its values', async () => {
  const batch = await TestBatch.open(server)
  const [prose, board] = [await batch.draft(), await server.connect('board')]
  board.ydoc.getMap('settings').set('place', 'boathouse')
  await board.saved()
  const data = await TestFork.open(server, 'board', { batch: batch.id })
  await data.blocks()
  await data.suggest([{ type: 'set', path: '/settings/place', value: 'lighthouse' }])
  expect((await batch.post('accept')).body).toMatchObject({ skipped: [], batch: { status: 'closed', forks: [{ editor: 'tiptap' }, { editor: 'json' }] } })
  const { use } = await connectMcp(server, server.token())
  expect([await timesChanged(server, [prose]), (await use('search', { text: 'lighthouse' })).docs]).toMatchObject([[1], [{ doc: 'board' }]])
})

test('a batch counts as one open fork, and its opening can be repeated', async () => {
  const own = await ownServer({ args: ['--max-open-forks', '2'] })
  const open = (key: string) => own.request('POST', '/v1/batches', { json: {}, headers: { 'idempotency-key': key } })
  const { body } = await open('first')
  expect(await open('first')).toMatchObject({ status: 201, body })
  const batch = new TestBatch(own, body.id)
  const lone = await TestFork.open(own, await newDoc(own))
  const forks = await batch.drafts(4)
  const another = () => own.request('POST', `/v1/docs/${lone.doc}/forks`, { json: {} })
  expect([errorOf(await another()), errorOf(await open('second'))]).toEqual([[429, 'too_many_forks'], [429, 'too_many_forks']])
  expect((await own.request('GET', '/v1/batches')).body.batches).toMatchObject([{ id: batch.id }])

  for (const fork of forks) await fork.post('accept')
  expect([(await batch.get()).body.status, (await own.request('GET', '/v1/batches')).body.batches, (await another()).status]).toEqual(['closed', [], 201])
  expect((await own.request('POST', `/v1/docs/${lone.doc}/forks`, { json: { batch: batch.id } })).status).toBe(429)
  for (const fork of forks) await fork.request('DELETE')
  expect((await batch.get()).status).toBe(404)
})

test('a reviewer sees only the documents that they may read, and accepts only with write in all', async () => {
  const batch = await TestBatch.open(server, withAccess('ann', { '*': 'suggest' }))
  const [open, secret] = await batch.drafts(2)
  const bob = batch.by({ user: 'bob' })
  const partial = batch.by(withAccess('cy', { [open.doc]: 'write' }))
  const reader = batch.by(withAccess('cy', { '*': 'write', [secret.doc]: 'read' }))
  expect([(await bob.get()).status, (await batch.post('accept')).status]).toEqual([404, 403])

  expect((await batch.post('share', { users: ['bob', 'cy'] })).body.reviewers.users).toEqual(['bob', 'cy'])
  expect(errorOf(await reader.post('accept', { forks: {} }))).toEqual([403, 'forbidden'])
  const later = await batch.draft()
  const waiting = async (as: object) => (await server.request('GET', '/v1/batches?role=reviewer', as)).body.batches.map(({ id }: any) => id)
  expect([await waiting(bob.as), await waiting(partial.as), await waiting({ user: 'dave' })]).toEqual([[batch.id], [batch.id], []])
  expect((await bob.get()).body).toMatchObject({ title: 'Lamps', forks: [open, secret, later].map(({ id }) => ({ id })) })

  const answers = [await partial.get(), await partial.post('accept'), await partial.post('reject'), await partial.post('accept', { forks: { [secret.id]: [await loftIn(secret)] } })]
  expect(answers.map(({ status }) => status)).toEqual([200, 403, 403, 403])
  const received = JSON.stringify(answers.map(({ body }) => body))
  expect([open, secret, later].map(({ doc, id }) => received.includes(`"${doc}`) || received.includes(id))).toEqual([true, false, false])
  const joining = await server.request('POST', `/v1/docs/${open.doc}/forks`, { json: { batch: batch.id }, user: 'bob' })
  expect([await reader.post('accept'), await bob.post('share', { users: ['dave'] }), joining].map(({ status }) => status)).toEqual([403, 403, 403])
  for (const stranger of [{ user: 'dave' }, withAccess('cy', {}), agent()]) expect(errorOf(await batch.by(stranger).get())).toEqual([404, 'not_found'])
  expect(await timesChanged(server, [open, secret, later])).toEqual([0, 0, 0])

  await batch.post('share', { users: ['bob'] })
  expect([(await partial.get()).status, (await open.by(partial.as).request('GET')).status]).toEqual([404, 404])
  expect((await bob.post('accept')).body.batch.status).toBe('closed')
  expect((await server.request('GET', `/v1/docs/${later.doc}/merges`)).body.merges).toMatchObject([{ user: 'ann', acceptedBy: 'bob' }])
})

test('what an agent adds to its person’s shared batch stays private, and it sees only that', async () => {
  const batch = await TestBatch.open(server)
  const own = await batch.draft()
  await batch.post('share', { writers: true })
  const added = await batch.by(agent()).draft()
  const seenBy = async (as: object) => (await batch.by(as).get()).body.forks?.map(({ id }: any) => id)
  expect([await seenBy(agent()), await seenBy(agent('other')), await seenBy({ user: 'bob' })]).toEqual([[added.id], undefined, [own.id]])
  expect([(await batch.by(agent()).post('reject')).status, (await batch.by({ user: 'bob' }).post('accept')).status]).toEqual([404, 403])
  await batch.post('share', { writers: true })
  expect(await seenBy({ user: 'bob' })).toEqual([own.id, added.id])
})

test('over MCP, an agent searches in pages what it may read, and drafts into a batch', async () => {
  const put = (name: string, body: string) => server.request('PUT', `/v1/docs/${encodeURIComponent(name)}`, { body, headers: { 'content-type': 'text/html' } })
  for (const name of ['wiki/a', 'wiki/c', 'wiki/d', 'wiki/secret', 'zoo']) await put(name, '<h1>Notes</h1><p>Ask the <b>Harbour</b> Master. The harbour master knows.</p>')
  await put('wiki/b', '<p>Nothing here.</p>')
  const { use } = await connectMcp(server, server.token('alice', { act: { sub: 'bot' }, docs: { '*': 'suggest', 'wiki/secret': 'none' } }))
  const first = await use('search', { text: 'HARBOUR MASTER', prefix: 'wiki/', limit: 2 })
  expect(first.docs[0]).toEqual({ doc: 'wiki/a', matches: 2, excerpts: ['Ask the Harbour Master. The harbour master knows.'] })
  const second = await use('search', { text: 'harbour master', prefix: 'wiki/', limit: 2, after: first.next })
  const found = [...first.docs, ...second.docs].map(({ doc }) => doc)
  expect([found, second.next, (await use('search', { text: ' ' })).isError]).toEqual([['wiki/a', 'wiki/c', 'wiki/d'], null, true])

  const { batch, reviewUrl } = await use('open_batch', { title: 'Rename the master' })
  expect(reviewUrl).toBe(`${server.url}/#batch=${batch}`)
  for (const doc of found) {
    const { draft } = await use('open_draft', { doc, batch })
    const { blocks } = await use('find', { draft, text: 'knows' })
    await use('suggest', { draft, operations: [{ type: 'replace', id: blocks[0].id, find: 'knows', with: 'decides' }] })
  }
  expect((await use('batch_status', { batch })).drafts).toMatchObject(found.map((doc) => ({ doc, pending: 1, accepted: 0 })))
  await new TestBatch(server, batch).post('accept')
  expect((await use('search', { text: 'master decides' })).docs.map(({ doc }: any) => doc)).toEqual(found)
  expect(await use('discard_batch', { batch: (await use('open_batch')).batch })).toMatchObject({ isError: false, status: 'closed' })
})

test.each(STORES)('in %s a batch outlasts a restart and a deleted document, and goes with its users', async (kind) => {
  const store = await newStore(kind)
  const own = await store.serve()
  const batch = await TestBatch.open(own, { user: 'owner-17' }, 'A telling title')
  const [kept, deleted] = await batch.drafts(2)
  await batch.post('share', { users: ['reviewer-17'] })
  await own.request('DELETE', `/v1/docs/${deleted.doc}`)
  await own.restart()
  expect((await batch.by({ user: 'reviewer-17' }).post('accept', { forks: { [kept.id]: [await loftIn(kept)] } })).body.batch.forks).toMatchObject([{ id: kept.id }])
  for (const user of ['reviewer-17', 'owner-17']) await own.request('DELETE', `/v1/users/${user}`, { token: own.token('root', { admin: true }) })
  await own.kill('SIGTERM')
  const dump = await store.dump()
  expect([['owner-17', 'reviewer-17', 'A telling title'].filter((text) => dump.includes(text)), (await yfork('check', ...store.flags)).status]).toEqual([[], 0])
})
