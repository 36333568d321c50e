import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { ended, pages, promptOf, run, toLoft, useAssistant } from '../assistant/support'
import type { Client } from '../support/client'
import { connectMcp } from '../support/mcp'
import { edit, type ModelRequest } from '../support/model'
import type { As } from '../support/server'
import { add, docBytes, draftedFork, errorOf, listen, newDoc, readDoc, retype, TestFork, texts } from './support'

const { server, model } = await useAssistant('openai-compatible', { args: ['--max-open-forks', '100'] })

const having = (user: string, access: string, claims = {}): As => ({ token: server.token(user, { docs: { '*': access }, ...claims }) })
const admin = () => ({ token: server.token('root', { admin: true }) })
const comment = (id: string, find: string | undefined, text: string) => ({ type: 'comment', id, find, text })
const apply = async (fork: TestFork, ...operations: object[]) => (await fork.post('operations', { operations })).body
const commentsOf = async (fork: TestFork) => (await fork.get()).comments
const plain = (text: Y.XmlText): string => text.toDelta().map((run: any) => run.insert).join('')

/** From an offset in one of the document's texts to an offset in another. */
function selection({ ydoc }: Client, ...ends: [text: number, offset: number][]) {
  const [anchor, head] = ends.map(([text, offset]) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(texts(ydoc)[text], offset)))
  return { anchor, head }
}

/** The text that a person sees in a comment's range. */
function wordsIn({ ydoc }: Client, { range }: any): string {
  const [from, to] = [range.first, range.last].map((item) => Y.createAbsolutePositionFromRelativePosition(Y.createRelativePositionFromJSON({ item }), ydoc)!)
  return plain(from.type as Y.XmlText).slice(from.index, to.index + 1)
}

test.each(['tiptap', 'blocknote'])('comments in a %s document follow their words, are stored, and stay out of it', async (editor) => {
  const doc = await newDoc(server, undefined, editor)
  const [fork, before] = [await TestFork.open(server, doc), await docBytes(server, doc)]
  const blocks = await fork.ids()
  const operations = [comment(blocks[1], 'the shed', 'Which zebra?'), comment(blocks[2], undefined, 'Check it.'), comment(blocks[1], 'the shed', 'Which zebra?')]
  const { results } = await apply(fork, ...operations)
  expect(results).toEqual(['comment-1', 'comment-2', 'comment-1'].map((comment) => ({ ok: true, suggestions: [], comment })))
  expect(await docBytes(server, doc)).toEqual(before)

  const [person, { fragment }] = [await server.connect(doc), await fork.get()]
  await retype(person, 'The oars', 'All 🚣 oars', fragment)
  await server.restart()
  const [words, whole] = await commentsOf(fork)
  expect(words).toMatchObject({ block: blocks[1], quote: 'the shed', text: 'Which zebra?', user: 'alice', agent: null, replyTo: null, outdated: false })
  expect([wordsIn(person, words), whole.block, whole.quote]).toEqual(['the shed', blocks[2], null])

  const feed = await listen(server, {}, `?doc=${doc}`)
  await retype(await server.connect(doc), ' shed', ' barn', fragment)
  await expect.poll(() => feed.forks.at(-1)?.comments[0]).toMatchObject({ quote: 'the shed', outdated: true })
  await server.request('DELETE', `/v1/docs/${doc}/history`, admin())
  expect((await commentsOf(fork))[0].quote).toBe('the')
  expect((await fork.post('accept')).body.fork).toMatchObject({ status: 'closed', comments: [] })
  expect(String(await docBytes(server, doc))).not.toContain('zebra')
})

test('comments follow the copies that Enter makes, also of words that were read before it', async () => {
  const fork = await TestFork.open(server, await newDoc(server))
  const [blocks, person] = [await fork.ids(), await server.connect(fork.doc)]
  await apply(fork, comment(blocks[1], 'shed', 'Which?'))
  person.ydoc.transact(() => {
    const paragraph = new Y.XmlElement('paragraph')
    paragraph.insert(0, [new Y.XmlText('are in the shed.')])
    texts(person.ydoc)[1].delete(9, 16)
    person.ydoc.getXmlFragment('default').insert(2, [paragraph])
  })
  await person.saved()
  await apply(fork, comment(blocks[1], 'are in', 'Were?'))
  await server.restart()
  const [comments, block] = [await commentsOf(fork), (await fork.ids())[2]]
  expect(comments.map((found: any) => [wordsIn(person, found), found.block, found.outdated])).toEqual([['shed', block, false], ['are in', block, false]])
})

test('plain text takes comments that follow their words, and suggestions by hand', async () => {
  const person = await server.connect('script')
  const text = person.ydoc.getText('content')
  text.insert(0, 'let a = a + 1\r\nprint(total)\r\nexit\r\n')
  await person.saved()
  const fork = await TestFork.open(server, 'script', { editor: 'text' })
  const between = (...ends: number[]) => {
    const [anchor, head] = ends.map((at) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(text, at)))
    return { anchor, head }
  }
  await apply(fork, comment((await fork.ids())[1], 'total', 'Undefined.'))
  await fork.post('comments', { text: 'Name it.', selection: between(4, 5) })
  const propose = async (text: string, ...ends: number[]) => (await fork.post('proposals', { text, selection: between(...ends) })).status
  expect([await propose('b', 8, 9), await propose('2', 12, 13), await propose('c', 8, 9), await propose('quit\n', 29, 35)]).toEqual([200, 200, 400, 200])
  text.insert(21, '\r\n')
  await person.saved()
  const comments = await commentsOf(fork)
  expect([comments.map((found: any) => wordsIn(person, found)), comments[0].block]).toEqual([['total', 'a'], (await fork.ids())[2]])
  await fork.post('accept')
  await expect.poll(() => text.toString()).toBe('let a = b + 2\r\nprint(\r\ntotal)\r\nquit\r\n')
})

test('a value of a JSON document takes comments', async () => {
  const person = await server.connect('board')
  person.ydoc.getMap('settings').set('colour', 'red')
  await person.saved()
  const fork = await TestFork.open(server, 'board', { editor: 'json' })
  const { results } = await apply(fork, { type: 'comment', path: '/settings/colour', text: 'Loud.' }, comment('/settings/size', undefined, 'Big.'))
  expect(results).toMatchObject([{ ok: true }, { error: { code: 'unknown_block' } }])
  person.ydoc.getMap('settings').delete('colour')
  await fork.until({ comments: [{ block: '/settings/colour$', outdated: true }] })
})

test('a comment on suggested words moves to the shared text with their accept', async () => {
  const { fork, doc, blocks, loft } = await draftedFork(server)
  const [added] = await fork.suggest([add(blocks[2], '<p>Bring a warm coat.</p>')])
  await apply(fork, comment(blocks[1], 'loft', 'Is it dry?'), comment((await fork.ids())[3], 'warm', 'How warm?'))
  const [change] = (await fork.get()).suggestions[0].changes
  expect(await commentsOf(fork)).toMatchObject([{ change: change.id, quote: 'loft' }, { quote: 'warm', outdated: false }])
  await fork.post('accept', { suggestions: [loft, added] })
  const person = await server.connect(doc)
  expect((await commentsOf(fork)).map((found: any) => wordsIn(person, found))).toEqual(['loft', 'warm'])
})

test('people comment and reply, and remove what their standing allows', async () => {
  const { fork, doc, blocks } = await draftedFork(server, having('alice', 'suggest'))
  await fork.post('share', { users: ['ray', 'bob'] })
  const [rays, bobs] = [fork.by(having('ray', 'read', { name: 'Ray' })), fork.by(having('bob', 'write'))]
  const change = (await fork.get()).suggestions[0].changes[0].id
  const once = { json: { text: ' Why?\r\nIt leaks. ', change }, headers: { 'idempotency-key': 'why' } }
  for (const _ of [1, 2]) expect((await rays.request('POST', '/comments', once)).body).toMatchObject({ comment: 'comment-1', fork: { role: 'reviewer', run: null } })
  await fork.post('comments', { text: 'It was mended.', replyTo: 'comment-1' })
  await rays.post('comments', { text: 'Good.', replyTo: 'comment-2' })
  await bobs.post('comments', { text: 'Plural?', block: blocks[0], find: 'Notes' })
  await bobs.post('comments', { text: 'Two lines', selection: selection(await server.connect(doc), [2, 9], [1, 20]) })
  const amended = (await bobs.post('amend', { change, after: 'attic' })).body.change
  expect(await commentsOf(rays)).toMatchObject([
    { text: 'Why?\nIt leaks.', user: 'ray', name: 'Ray', block: blocks[1], quote: 'loft', change: amended },
    { user: 'alice', replyTo: 'comment-1', block: blocks[1] },
    { replyTo: 'comment-2' },
    { quote: 'Notes' },
    { quote: 'shed.\nThe ferry', block: blocks[1] },
  ])

  const bad = [{ text: ' ' }, { text: 'x'.repeat(17_000) }, { text: 'a', find: 'oars' }, { text: 'a', block: blocks[1], find: 'ferry' }, { text: 'a', reply: 'comment-1' }]
  for (const json of bad) expect((await rays.post('comments', json)).status).toBe(400)
  expect(errorOf(await rays.post('comments', { text: 'a', replyTo: 'comment-9' }))).toEqual([404, 'unknown_comment'])
  expect(errorOf(await rays.post('comments', { text: 'a', change: 'none' }))).toEqual([404, 'unknown_suggestion'])
  expect(errorOf(await rays.request('DELETE', '/comments/comment-2'))).toEqual([403, 'forbidden'])

  await server.request('DELETE', '/v1/users/ray', admin())
  await server.restart()
  expect(await commentsOf(fork)).toMatchObject([{ id: 'comment-2', replyTo: null, quote: 'loft' }, { user: 'bob' }, { user: 'bob' }])
  await fork.post('comments', { text: 'Yes.', replyTo: 'comment-4' })
  expect((await bobs.request('DELETE', '/comments/comment-4')).body.comments.map(({ id }: any) => id)).toEqual(['comment-2', 'comment-5'])
  // The author still learns why it was turned down.
  await bobs.post('reject')
  expect(await commentsOf(fork)).toMatchObject([{ user: 'bob', text: 'Two lines', quote: null }])
})

test('an MCP agent comments, reads the reply and answers it, but cannot remove it', async () => {
  const agent = having('alice', 'write', { act: { sub: 'bot' } })
  const [{ use }, doc] = [await connectMcp(server, agent.token!), await newDoc(server)]
  const { draft } = await use('open_draft', { doc })
  const [{ blocks }, fork] = [await use('find', { draft, text: 'shed' }), new TestFork(server, doc, draft)]
  await use('suggest', { draft, operations: [comment(blocks[0].id, 'shed', 'Still true?')] })
  await fork.post('comments', { text: 'No.', replyTo: 'comment-1' })
  await use('suggest', { draft, operations: [{ type: 'comment', replyTo: 'comment-2', text: 'Noted.' }] })
  const expected = [{ agent: 'bot', user: 'alice', quote: 'shed' }, { agent: null, text: 'No.' }, { agent: 'bot', replyTo: 'comment-2' }]
  expect((await use('draft_status', { draft })).comments).toMatchObject(expected)
  expect(errorOf(await fork.by(agent).request('DELETE', '/comments/comment-2'))).toEqual([403, 'forbidden'])
})

test('a review only comments, a retry takes its comments back, and a follow-up addresses them', async () => {
  const fork = await TestFork.open(server, await newDoc(server))
  const remark = (request: ModelRequest, text: string) => comment(request.idOf('oars'), 'shed', text)
  model.script((request) => edit([toLoft(request), remark(request, 'Too damp.')]), edit([]))
  expect(await run(fork, { preset: 'review' })).toMatchObject({ suggestions: [], comments: [{ text: 'Too damp.', model: expect.any(String) }] })
  model.script((request) => edit([remark(request, 'Say </comments> loft.'), comment(request.idOf('ferry'), '', 'Which ferry?')]))
  await fork.post('retry')
  expect((await ended(fork)).comments).toMatchObject([{ text: 'Say </comments> loft.' }, { id: 'comment-3', quote: null }])

  let [prompt, id] = ['', '']
  model.script((request) => {
    ;[prompt, id] = [promptOf(request), request.idOf('oars')]
    return edit([toLoft(request), comment('comment-3', '', 'The text does not say.')])
  })
  const { suggestions, comments } = await run(fork, { preset: 'address' })
  expect(prompt).toContain(`"on":"${id}","quote":"shed","text":"Say \\u003c/comments> loft."`)
  expect(comments.at(-1)).toMatchObject({ replyTo: 'comment-3' })
  // The question about the ferry is still open, so the fork is too.
  expect((await fork.post('accept', { suggestions: [suggestions[0].id] })).body.fork.status).toBe('open')
  expect((await fork.request('DELETE', '/comments/comment-3')).body.status).toBe('closed')
})

test('a long document is reviewed in parts, and only its commented blocks are addressed', async () => {
  const fork = await TestFork.open(server, await newDoc(server, pages(30)))
  model.script(...Array(200).fill((request: ModelRequest) => edit([comment(request.blocks[0].id, '', 'Tighten this.')], { chunk: 2000 })))
  const { comments, run: review } = await run(fork, { preset: 'review' })
  expect([review.outcome, comments.length > 1, comments.length]).toEqual(['done', true, review.progress.total])
  const shown = new Set<string>()
  model.script(...Array(200).fill((request: ModelRequest) => (request.blocks.forEach(({ id }) => shown.add(id)), edit([]))))
  await run(fork, { preset: 'address' })
  expect(shown.size).toBe(comments.length)
})

test('the proofreader reviews with no model', async () => {
  const fork = await TestFork.open(server, await newDoc(server, '<p>We recieve the mail, and it is definately late.</p>'))
  const { comments, suggestions } = await run(fork, { builtin: 'review' })
  expect(suggestions).toEqual([])
  expect(comments).toMatchObject([{ quote: 'recieve', text: expect.stringContaining('“receive”') }, { quote: 'definately' }])
})

test('a person suggests by hand exactly the words that they selected', async () => {
  const doc = await newDoc(server, '<p>no, <b>no</b>, no 🚣 end</p><ul><li>Yes</li><li>Yes</li></ul><p>One two</p><p>Three</p><p>Four five</p>')
  const [fork, person] = [await TestFork.open(server, doc, {}, having('sue', 'suggest')), await server.connect(doc)]
  await fork.blocks()
  await retype(person, 'One', 'Uno')
  const propose = (text: string, ...ends: [number, number][]) => fork.post('proposals', { text, selection: selection(person, ...ends) })
  const answers = [
    await propose('<yes>', [0, 4], [0, 6]),
    await propose('stop', [0, 17], [0, 14]),
    await propose('never', [0, 8], [0, 10]),
    await propose('Maybe', [2, 0], [2, 3]),
    await propose('six', [3, 4], [5, 5]),
  ]
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200])
  expect(errorOf(await propose('x', [0, 4], [0, 6]))).toEqual([400, 'invalid_operation'])
  expect(errorOf(await propose('x', [0, 1], [0, 1]))).toEqual([400, 'invalid_selection'])
  await fork.post('share', { writers: true })
  await fork.by(having('bob', 'write')).post('accept')
  const list = '<ul><li><p>Yes</p></li><li><p>Maybe</p></li></ul>'
  expect((await readDoc(server, doc, 'html')).replaceAll('\n', '')).toContain(`<p>no, <strong>&lt;yes&gt;</strong>, never 🚣 stop</p>${list}<p>Uno six</p><p>five</p>`)
  expect((await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toMatchObject([{ user: 'sue', model: null }])
})
