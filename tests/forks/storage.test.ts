import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server'
import { add, draftedFork, errorOf, newDoc, readDoc, retype, TestFork, unfinished, update } from './support'

describe('after kill -9', () => {
  const server = useServer()

  test('an open fork is as it was, and accepting twice applies once', async () => {
    const { fork, doc, blocks } = await draftedFork(server)
    await fork.suggest([add(blocks[1], '<p>Bring rope.</p>')])
    await retype(await server.connect(doc, { user: 'bob' }), 'oars', 'nets')
    const before = await fork.get()
    await server.restart()
    expect((await server.request('GET', '/v1/forks')).body.forks).toEqual([before])

    const accepted = await fork.post('accept')
    await server.restart()
    expect((await fork.post('accept')).body).toEqual(accepted.body)
    expect(await readDoc(server, doc)).toMatch(/^Notes\s+The nets are in the loft\.\s+Bring rope\.\s+The ferry leaves at eight\.\s*$/)
  })

  test('an operation is still diffed against what its writer read', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const [, oars] = await fork.ids()
    await retype(await server.connect(fork.doc, { user: 'bob' }), 'oars', 'nets')
    await server.restart()
    await fork.suggest([update(oars, '<p>The oars are in the loft.</p>')])
    await fork.post('accept')
    expect(await readDoc(server, fork.doc)).toContain('The nets are in the loft.')
  })

  test.each(['SIGKILL', 'SIGTERM'] as const)('or %s, a run has failed, and what it was replacing is back', async (signal) => {
    const { fork, doc, blocks, loft, eight } = await draftedFork(server)
    fork.stream(unfinished(add(blocks[0], '<p>Finished.</p>'), update(blocks[1], '<p>Half of all ')))
    await expect.poll(async () => JSON.stringify(await fork.get())).toContain('Half')
    await retype(await server.connect(doc), 'ferry', 'boat')
    await server.kill(signal)
    await server.start()
    expect(await fork.get()).toMatchObject({
      status: 'error',
      run: { outcome: 'failed', error: { code: 'interrupted' } },
      suggestions: [{ id: loft, status: 'pending' }, { id: eight }, { after: '<p>Finished.</p>', status: 'pending' }],
    })
    expect((await fork.post('accept')).body.accepted).toHaveLength(3)
  })
})

describe('a user', () => {
  const server = useServer()

  test('may have 100 forks open, even when they are asked for at once', async () => {
    const docs = [await newDoc(server), await newDoc(server)]
    const open = (doc: string, user = 'alice') => server.request('POST', `/v1/docs/${doc}/forks`, { user })
    const answers = await Promise.all(Array.from({ length: 104 }, (_, index) => open(docs[index % 2])))
    expect(answers.filter(({ status }) => status !== 201).map(errorOf)).toEqual(Array.from({ length: 4 }, () => [429, 'too_many_forks']))
    expect((await open(docs[0], 'bob')).status).toBe(201)

    await server.request('POST', `/v1/forks/${answers.find(({ status }) => status === 201)!.body.id}/reject`)
    expect((await open(docs[0])).status).toBe(201)
  })
})

describe('an idle fork', () => {
  const server = useServer({ args: ['--fork-expiry', '2s', '--unload-after', '50ms'] })

  test('expires, unless someone is watching or writing', async () => {
    const watched = await TestFork.open(server, await newDoc(server))
    await watched.socket().synced()
    const written = await TestFork.open(server, await newDoc(server))
    const call = written.stream('{"operations":[')
    const { fork, doc } = await draftedFork(server)
    await fork.until({ status: 'closed', suggestions: [{ status: 'rejected', after: null }, {}] })
    expect(await readDoc(server, doc)).toContain('shed')
    expect([(await watched.get()).status, (await call.end(']}')).body.fork.status]).toEqual(['open', 'open'])
  })
})

describe('Idempotency-Key', () => {
  const server = useServer()
  const key = (name: string) => ({ 'idempotency-key': name })

  test('opens one fork for each caller, also across a restart', async () => {
    const doc = await newDoc(server)
    const open = (as = {}) => server.request('POST', `/v1/docs/${doc}/forks`, { headers: key('open'), json: { title: 'Once' }, ...as })
    const [first, ...others] = await Promise.all([open(), open(), open()])
    await server.restart()
    for (const { status, body } of [...others, await open()]) expect({ status, body }).toEqual({ status: 201, body: first.body })

    for (const as of [{ user: 'bob' }, { token: server.token('alice', { act: { sub: 'bot' } }) }]) {
      expect((await open(as)).body.id).not.toBe(first.body.id)
    }
    expect((await open({ token: server.token('alice', { docs: {} }) })).status).toBe(403)
  })

  test('applies operations once, and refuses the key for another request', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const json = { operations: [add((await fork.ids())[0], '<p>Once.</p>')] }
    const send = (path: string, body: object) => fork.request('POST', path, { headers: key('add'), json: body })
    const [first, again] = [await send('/operations', json), await send('/operations', json)]
    expect(again.body).toEqual(first.body)
    expect([first, again].map(({ headers }) => headers.get('idempotent-replayed'))).toEqual([null, 'true'])
    expect(errorOf(await send('/operations', { operations: [] }))).toEqual([422, 'idempotency_mismatch'])
    expect(errorOf(await send('/reject', json))).toEqual([422, 'idempotency_mismatch'])
    expect((await fork.get()).suggestions).toHaveLength(1)
  })

  test('does not repeat the finished part of a call that broke off', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const [title] = await fork.ids()
    const operations = [add(title, '<p>First.</p>'), add(title, '<p>Second.</p>')]
    const call = fork.stream(unfinished(...operations), '', key('cut'))
    await fork.until({ suggestions: [{ status: 'pending' }, { status: 'writing' }] })
    call.abort()
    const again = await fork.request('POST', '/operations', { headers: key('cut'), json: { operations } })
    expect(again).toMatchObject({ status: 422, body: { error: { code: 'truncated' }, results: [{ ok: true }] } })
    expect((await fork.get()).suggestions).toHaveLength(1)
  })

  test('lets a refused request be tried again', async () => {
    const { fork } = await draftedFork(server)
    const call = fork.stream('{"operations":[')
    await fork.until({ status: 'writing' })
    const accept = () => fork.request('POST', '/accept', { headers: key('accept') })
    expect(errorOf(await accept())).toEqual([409, 'busy'])
    await call.end(']}')
    const accepted = await accept()
    expect(accepted.body.accepted).toHaveLength(2)
    expect((await accept()).body).toEqual(accepted.body)
  })
})
