import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { useServer } from '../support/server'
import { add, docBytes, draftedFork, errorOf, marked, newDoc, readDoc, retype, TestFork, unfinished, update } from './support'

const server = useServer()
const statuses = (fork: any) => fork.suggestions.map(({ status }: any) => status)

describe('a fork', () => {
  test('opens empty, is listed, and shows its suggestions', async () => {
    const as = { user: 'lister' }
    const doc = await newDoc(server)
    const fork = await TestFork.open(server, doc, { title: 'Tidy up' }, as)
    const other = await TestFork.open(server, await newDoc(server), {}, as)
    expect(await fork.get()).toMatchObject({ id: fork.id, doc, owner: 'lister', title: 'Tidy up', status: 'open', run: null, suggestions: [] })

    const listed = async (path: string) => (await server.request('GET', path, as)).body.forks.map(({ id }: any) => id)
    expect(await listed('/v1/forks')).toEqual([fork.id, other.id])
    expect(await listed(`/v1/docs/${doc}/forks`)).toEqual([fork.id])

    const [, block] = await fork.ids()
    const [id] = await fork.suggest([update(block, '<p>The oars are in the loft.</p>')])
    expect(await fork.get()).toMatchObject({
      status: 'reviewing',
      run: { outcome: 'done' },
      suggestions: [{ id, kind: 'update', block, status: 'pending', before: '<p>The oars are in the shed.</p>', after: '<p>The oars are in the loft.</p>' }],
    })
    await other.post('reject')
    expect(await listed('/v1/forks')).toEqual([fork.id])
  })

  test('reads its blocks with the suggestions applied, by page and by search', async () => {
    const { fork, blocks } = await draftedFork(server)
    const first = await fork.blocks('?format=text&limit=2')
    expect(first.blocks.map(({ block }) => block)).toEqual(['Notes', 'The oars are in the loft.'])
    expect(await fork.blocks(`?after=${first.next}&find=`)).toMatchObject({ blocks: [{ id: blocks[2], editable: true }], next: null })
    expect((await fork.blocks('?find=LOFT')).blocks.map(({ id }) => id)).toEqual([blocks[1]])
    expect((await fork.blocks('?format=markdown&limit=1')).blocks[0].block).toBe('# Notes')
    expect(errorOf(await fork.request('GET', '/blocks?format=pdf'))).toEqual([400, 'invalid_request'])
  })

  test('skips bad operations and applies the others', async () => {
    const doc = await newDoc(server)
    const [title, oars] = await (await TestFork.open(server, doc)).ids()
    const fork = await TestFork.open(server, doc, { selection: { blocks: [oars] } })
    const operations = [update('nothing$', '<p>x</p>'), update(title, '<h1>x</h1>'), { type: 'paint' }, update(oars, '**Gone**')]
    const { body } = await fork.post('operations?format=markdown', { operations })
    expect(body.results.map(({ ok, error }: any) => ok || error.code)).toEqual(['unknown_block', 'out_of_scope', 'invalid_operation', true])
    expect(body.fork.suggestions).toMatchObject([{ after: '<p><strong>Gone</strong></p>' }])
    expect(errorOf(await fork.post('operations?base=never', { operations }))).toEqual([400, 'unknown_base'])
    expect(await fork.get()).toMatchObject({ status: 'reviewing' })
  })

  test('needs a document that exists', async () => {
    expect(errorOf(await server.request('POST', '/v1/docs/nowhere/forks'))).toEqual([404, 'not_found'])
    expect(errorOf(await server.request('GET', '/v1/docs/nowhere/merges'))).toEqual([404, 'not_found'])
  })

  test('goes with its document', async () => {
    const { fork, doc } = await draftedFork(server)
    const viewer = await fork.socket().synced()
    await server.request('DELETE', `/v1/docs/${doc}`)
    expect((await fork.request('GET')).status).toBe(404)
    await expect.poll(() => viewer.closes[0]?.code).toBe(4404)
  })
})

describe('accept', () => {
  test('reaches teammates, gives its own update, and closes the fork', async () => {
    const { fork, doc, loft, eight } = await draftedFork(server)
    const offline = new Y.Doc()
    Y.applyUpdate(offline, await docBytes(server, doc))
    const bob = await server.connect(doc, { user: 'bob' })

    const { body } = await fork.post('accept')
    expect(body).toMatchObject({ accepted: [loft, eight], skipped: [], fork: { status: 'closed' } })
    Y.applyUpdate(offline, Buffer.from(body.update, 'base64'))
    const expected = '<heading level="1">Notes</heading><paragraph>The oars are in the loft.</paragraph><paragraph>The ferry leaves at eight.</paragraph>'
    expect(offline.getXmlFragment('default').toString()).toBe(expected)
    await expect.poll(() => bob.ydoc.getXmlFragment('default').toString()).toBe(expected)
    expect(errorOf(await fork.post('operations', { operations: [] }))).toEqual([409, 'closed'])
    expect(errorOf(await fork.post('reject'))).toEqual([409, 'closed'])
  })

  test.each(['all', 'one'])('of %s applies once, however often it is sent', async (which) => {
    const { fork, doc, blocks } = await draftedFork(server)
    const suggestions = await fork.suggest([add(blocks[1], '<p>Bring rope.</p>')])
    const accept = () => fork.post('accept', which === 'all' ? {} : { suggestions })
    const answers = [...(await Promise.all([accept(), accept(), accept()])), await accept()]
    for (const { status, body } of answers) expect({ status, body }).toEqual({ status: 200, body: answers[0].body })
    expect((await readDoc(server, doc)).match(/Bring rope/g)).toHaveLength(1)
    expect((await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toHaveLength(1)
  })

  test('goes one suggestion at a time, and the last one settled closes the fork', async () => {
    const { fork, doc, loft, eight } = await draftedFork(server)
    const first = await fork.post('accept', { suggestions: [eight] })
    expect([first.body.fork.status, statuses(first.body.fork)]).toEqual(['reviewing', ['pending', 'accepted']])
    expect(errorOf(await fork.post('reject', { suggestions: [eight] }))).toEqual([409, 'settled'])

    const last = await fork.post('reject', { suggestions: [loft] })
    expect([last.body.rejected, last.body.fork.status, statuses(last.body.fork)]).toEqual([[loft], 'closed', ['rejected', 'accepted']])
    expect(await readDoc(server, doc)).toMatch(/shed[^]*eight/)
    expect((await fork.post('accept', { suggestions: [eight] })).body.update).toBe(first.body.update)
    expect(errorOf(await fork.post('accept', { suggestions: [loft] }))).toEqual([409, 'closed'])
  })

  test('takes only what was reviewed', async () => {
    const { fork, doc, blocks, loft } = await draftedFork(server)
    const before = await docBytes(server, doc)
    await fork.suggest([update(blocks[1], '<p>The oars are in the cellar.</p>')])
    expect(errorOf(await fork.post('accept', { suggestions: [loft] }))).toEqual([409, 'superseded'])
    expect(errorOf(await fork.post('accept', { suggestions: ['s0'] }))).toEqual([404, 'unknown_suggestion'])
    expect(errorOf(await fork.post('accept', { suggestion: [loft] }))).toEqual([400, 'invalid_request'])
    expect((await fork.post('accept', { suggestions: [] })).body).toMatchObject({ accepted: [], fork: { status: 'reviewing' } })
    expect(await docBytes(server, doc)).toEqual(before)
  })

  test('during a run takes finished suggestions by id, and nothing else', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const [, oars, ferry] = await fork.ids()
    const call = fork.stream(unfinished(update(oars, '<p>The oars are in the loft.</p>'), add(ferry, '<p>Bring ro')))
    await fork.until({ status: 'writing', suggestions: [{ status: 'pending' }, { status: 'writing' }] })
    const [finished, writing] = (await fork.get()).suggestions
    expect(errorOf(await fork.post('accept'))).toEqual([409, 'busy'])
    expect(errorOf(await fork.post('accept', { suggestions: [writing.id] }))).toEqual([409, 'busy'])
    expect(errorOf(await fork.post('operations', { operations: [] }))).toEqual([409, 'busy'])
    expect((await fork.post('accept', { suggestions: [finished.id] })).body.fork.status).toBe('writing')
    expect(statuses((await call.end('pe.</p>"]}]}')).body.fork)).toEqual(['accepted', 'pending'])
  })

  test('skips stale suggestions only when asked to', async () => {
    const { fork, doc, loft, eight } = await draftedFork(server)
    await retype(await server.connect(doc, { user: 'bob' }), 'shed', 'barn')
    const before = await docBytes(server, doc)
    expect(errorOf(await fork.post('accept'))).toEqual([409, 'stale'])
    expect(await docBytes(server, doc)).toEqual(before)

    const skipping = await fork.post('accept', { onConflict: 'skip' })
    expect(skipping.body).toMatchObject({ accepted: [eight], skipped: [loft], fork: { status: 'reviewing' } })
    expect((await fork.post('accept', { onConflict: 'skip' })).body).toEqual(skipping.body)
    expect(await readDoc(server, doc)).toMatch(/barn[^]*eight/)

    await fork.post('rebase', { suggestions: [loft] })
    expect((await fork.post('accept', { onConflict: 'skip' })).body).toMatchObject({ skipped: [], fork: { status: 'closed' } })
    expect(await readDoc(server, doc)).toMatch(/loft[^]*eight/)
  })

  test('after a rebase overwrites what the review showed', async () => {
    const { fork, doc, loft } = await draftedFork(server)
    await retype(await server.connect(doc, { user: 'bob' }), 'shed', 'barn')
    const { rebased, fork: shown } = (await fork.post('rebase', { suggestions: [loft] })).body
    expect(rebased).not.toContain(loft)
    expect(shown.suggestions).toContainEqual(expect.objectContaining({ id: rebased[0], status: 'pending', before: '<p>The oars are in the barn.</p>' }))
    await fork.post('accept', { suggestions: rebased })
    expect(await readDoc(server, doc)).toContain('in the loft.')
  })

  test("turns another user's suggestion on the same words stale", async () => {
    const { fork, doc, blocks } = await draftedFork(server)
    const bobs = await TestFork.open(server, doc, {}, { user: 'bob' })
    await bobs.suggest([update(blocks[1], '<p>The oars are in the barn.</p>'), update(blocks[2], '<p>The boat leaves at seven.</p>')])
    await fork.post('accept')
    expect(statuses(await bobs.get())).toEqual(['stale', 'pending'])
    await bobs.post('accept', { onConflict: 'skip' })
    expect(await readDoc(server, doc)).toMatch(/in the loft\.\s+The boat leaves at eight\./)
  })
})

test('reject changes no byte, and can be repeated', async () => {
  const { fork, doc, loft, eight } = await draftedFork(server)
  const before = await docBytes(server, doc)
  const { body } = await fork.post('reject')
  expect(body).toMatchObject({ rejected: [loft, eight], fork: { status: 'closed' } })
  expect((await fork.post('reject')).body).toEqual(body)
  expect(errorOf(await fork.post('accept'))).toEqual([409, 'closed'])
  expect(await docBytes(server, doc)).toEqual(before)
})

describe('the merge history', () => {
  test('says who accepted what from which model, newest first', async () => {
    const token = server.token('alice', { name: 'Alice' })
    const fork = await TestFork.open(server, await newDoc(server), {}, { token })
    const [, oars, ferry] = await fork.ids()
    const early = await fork.suggest([update(oars, '<p>No oars.</p>')], '?model=small')
    const late = await fork.suggest([update(ferry, '<p>No ferry.</p>')], '?model=large')
    await fork.post('accept', { suggestions: early })
    await fork.post('accept', { suggestions: late })

    const page = async (query: string) => (await server.request('GET', `/v1/docs/${fork.doc}/merges${query}`, { user: 'bob' })).body
    const first = await page('?limit=1')
    expect(first.merges).toMatchObject([{ user: 'alice', name: 'Alice', agent: null, model: 'large', blocks: [ferry] }])
    expect(Date.parse(first.merges[0].acceptedAt)).toBeGreaterThan(Date.now() - 600_000)
    expect(await page(`?after=${first.next}`)).toMatchObject({ merges: [{ model: 'small', blocks: [oars] }], next: null })
  })

  test('reverts through a new fork that keeps later edits', async () => {
    const { fork, doc, blocks } = await draftedFork(server)
    await fork.suggest([add(blocks[0], '<p>Bring rope.</p>')])
    await fork.post('accept')
    await retype(await server.connect(doc, { user: 'bob' }), 'oars', 'nets')
    const merges = async () => (await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges
    const [merge] = await merges()

    const revert = await server.request('POST', `/v1/docs/${doc}/merges/${merge.id}/revert`, { user: 'bob' })
    expect(revert).toMatchObject({ status: 201, body: { owner: 'bob', status: 'reviewing' } })
    expect(await readDoc(server, doc)).toContain('loft')
    await new TestFork(server, doc, revert.body.id, { user: 'bob' }).post('accept')
    expect(await readDoc(server, doc)).toMatch(/^Notes\s+The nets are in the shed\.\s+The ferry leaves at seven\.\s*$/)
    expect((await merges())[0]).toMatchObject({ user: 'bob', reverts: merge.id })
    expect((await server.request('POST', `/v1/docs/${await newDoc(server)}/merges/${merge.id}/revert`)).status).toBe(404)
  })
})

test.each(['<p>new <b>two</b> new</p>', '<p>two, plain</p>', '<p><i>new</i></p>'])('a viewer tidies no formats as %s comes and goes', async (block) => {
  const fork = await TestFork.open(server, await newDoc(server, '<p><b>two</b></p>'))
  const { ydoc } = await fork.socket().synced()
  const shared = ydoc.getXmlFragment('default').toString()
  let repairs = 0
  ydoc.on('update', (_update, _origin, _doc, { local }) => (repairs += Number(local)))
  const [id] = await fork.ids()
  const [rewrite] = await fork.suggest([update(id, block), add(id, 'added')])
  await expect.poll(() => marked(ydoc, 'insertion')).toMatch(/.added$/)
  await fork.post('reject', { suggestions: [rewrite] })
  await expect.poll(() => marked(ydoc, 'insertion')).toBe('added')
  expect([ydoc.getXmlFragment('default').get(0).toString(), repairs]).toEqual([shared, 0])
})
