// Every other kind of thing that a store holds. Each writer gives the questions that will show that it is still there.
import { setTimeout as sleep } from 'node:timers/promises'
import * as Y from 'yjs'
import { edit, type MockModel, say } from '../../support/model.ts'
import type { TestServer } from '../../support/server.ts'
import type { Question } from '../replay.ts'
import { call } from '../rich-store.ts'
import { BOB, editAsBob, plain, retype, runEnded, textWith } from './steps.ts'

const ALICE = { name: 'Alice', tenant: 'harbour' }
const AGENT = { ...ALICE, act: { sub: 'release-bot' } }
const CAROL = { sub: 'carol', name: 'Carol', docs: { '*': 'suggest' } }
const ADMIN = { sub: 'ops', admin: true }

type Claims = Record<string, unknown>

const get = (path: string, as?: Claims): Question => ({ request: `GET ${path}`, as })
const post = (path: string, json: object = {}, as?: Claims): Question => ({ request: `POST ${path}`, json, as })
const replace = (find: string, word: string) => ({ type: 'replace', find, with: word })

/** Sends requests as Alice, or with other claims. */
class Caller {
  readonly server: TestServer

  constructor(server: TestServer) {
    this.server = server
  }

  send(method: string, path: string, json?: object, as: Claims = ALICE): Promise<any> {
    return call(this.server, method, path, { json, token: this.server.token('alice', as) })
  }

  post(path: string, json: object = {}, as?: Claims): Promise<any> {
    return this.send('POST', path, json, as)
  }

  async create(path: string, body: string, type = 'text/html'): Promise<void> {
    await call(this.server, 'PUT', path, { body, headers: { 'content-type': type }, token: this.server.token('alice', ALICE) })
  }

  /** Opens a fork, suggests in it, and gives its path. */
  async draft(doc: string, operations: object[] | ((idOf: (words: string) => string) => object[]), fields: object = {}, as?: Claims): Promise<string> {
    const fork = `/forks/${(await this.post(`${doc}/forks`, fields, as)).id}`
    const { blocks } = await this.send('GET', `${fork}/blocks?nested=true`, undefined, as)
    const innermost = (words: string): string => blocks.findLast(({ block }: any) => block.includes(words)).id
    await this.post(`${fork}/operations?model=small`, { operations: Array.isArray(operations) ? operations : operations(innermost) }, as)
    return fork
  }

  async changeTo(fork: string, words: string): Promise<string> {
    const { suggestions } = await this.send('GET', fork)
    return suggestions.flatMap(({ changes }: any) => changes).find(({ after }: any) => after?.includes(words)).id
  }

  async lastMerge(doc: string): Promise<string> {
    return (await this.send('GET', `${doc}/merges`)).merges[0].id
  }
}

const acceptRest = (fork: string, content: string, as?: Claims): Question[] => [post(`${fork}/accept`, { onConflict: 'skip' }, as), get(content)]
const revert = (doc: string, merge: string, content: string): Question[] => [post(`${doc}/merges/${merge}/revert`), ...acceptRest('/forks/{id}', content)]

/** A shared draft whose changes are accepted, rejected, stale, amended and pending, with nested ids and comments. */
async function writeReview(api: Caller): Promise<Question[]> {
  const [doc, html] = ['/docs/team%2Fplan', '/docs/team%2Fplan?format=html']
  await api.create(
    `${doc}?extensions=table`,
    '<h1>Café ☕</h1><p>The oars are in the shed, the ferry leaves at seven, tickets cost five, lunch is provided and maps are free.</p>' +
      '<ul><li>Rope</li><li>Lantern</li></ul><table><tr><td>Island</td><td>two</td></tr><tr><td>Point</td><td>nine</td></tr></table><p>Mind the gap.</p>',
  )
  await api.send('PATCH', doc, { title: 'The plan' })
  await api.post(`${doc}/versions`, { name: 'Imported' })
  const operations = (idOf: (words: string) => string): object[] => [
    { type: 'update', id: idOf('oars'), block: '<p>The oars are in the loft, the ferry leaves at eight, tickets cost six, lunch is extra and maps are rare.</p>' },
    { type: 'add', referenceId: idOf('Rope'), position: 'after', blocks: ['<li>Whistle</li>'] },
    { type: 'delete', id: idOf('Lantern') },
    { type: 'update', id: idOf('Point'), block: '<tr><td>Point</td><td>ten</td></tr>' },
    { type: 'update', id: idOf('Mind'), block: '<p><strong>Mind</strong> the gap.</p>' },
    { type: 'comment', id: idOf('Café'), find: 'Café', text: 'Is it open in winter?' },
  ]
  const fork = await api.draft(doc, operations, { title: 'Winter' }, AGENT)
  await api.post(`${fork}/share`, { users: ['bob'] })
  await api.post(`${fork}/accept`, { suggestions: [await api.changeTo(fork, 'loft')] }, BOB)
  await api.post(`${fork}/reject`, { suggestions: [await api.changeTo(fork, 'eight')] })
  await api.post(`${fork}/amend`, { change: await api.changeTo(fork, 'rare'), after: 'on loan' })
  const { comment } = await api.post(`${fork}/comments`, { change: await api.changeTo(fork, 'extra'), text: 'Since when?' }, BOB)
  await api.post(`${fork}/comments`, { replyTo: comment, text: 'Since May.' })
  await editAsBob(api.server, 'team/plan', (ydoc) => retype(ydoc, 'five', 'twelve'))

  const byHand = `/forks/${(await api.post(`${doc}/forks`, {}, CAROL)).id}`
  const reader = await api.server.connect('team/plan')
  const [anchor, head] = [0, 4].map((at) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(textWith(reader.ydoc, 'Café'), at)))
  reader.close()
  await api.post(`${byHand}/proposals`, { selection: { anchor, head }, text: 'Canteen' }, CAROL)
  await api.post(`${byHand}/share`, { writers: true }, CAROL)

  const refused = await api.draft(doc, [replace('Island', 'Reef')])
  await api.post(`${refused}/share`, { users: ['bob'] })
  await api.post(`${refused}/comments`, { text: 'We do not go there.' }, BOB)
  await api.post(`${refused}/reject`, {}, BOB)
  return [
    ...['/info', '/authors', '/versions', '/merges'].map((path) => get(doc + path)),
    get(fork),
    get(`${fork}/blocks?nested=true`),
    get(`${doc}/forks?role=reviewer`, BOB),
    get(fork, CAROL),
    get('/forks?reviewed=true'),
    post(`${fork}/accept`, { suggestions: [await api.changeTo(fork, 'on loan')] }, BOB),
    ...acceptRest(fork, html, BOB),
    ...acceptRest(byHand, html),
    ...revert(doc, await api.lastMerge(doc), html),
  ]
}

/** Changes that have followed an Enter and a join, an earlier read, and typing that has yet to arrive in a deleted block. */
async function writeMovedText(api: Caller): Promise<Question[]> {
  const [doc, html] = ['/docs/moved', '/docs/moved?format=html']
  const lines = ['The oars are in the shed. The ferry leaves at seven.', 'Tickets cost five.', 'Lunch is provided.', 'Maps are free today.', 'Bring a coat.', 'The end.']
  await api.create(doc, lines.map((line) => `<p>${line}</p>`).join(''))
  const fork = await api.draft(doc, [replace('seven', 'eight'), replace('five', 'six'), replace('provided', 'extra')])
  const { blocks, base } = await api.send('GET', `${fork}/blocks?shortIds=true`)
  await editAsBob(api.server, 'moved', (ydoc) => {
    const text = textWith(ydoc, 'ferry')
    const [at, paragraph] = [plain(text).indexOf('The ferry'), new Y.XmlElement('paragraph')]
    paragraph.insert(0, [new Y.XmlText(plain(text).slice(at))])
    text.delete(at, text.length - at)
    ydoc.getXmlFragment('default').insert(1, [paragraph])
  })
  await editAsBob(api.server, 'moved', (ydoc) => {
    const text = textWith(ydoc, 'Tickets')
    text.insert(text.length, lines[2])
    ydoc.getXmlFragment('default').delete(3, 1)
  })
  await editAsBob(api.server, 'moved', (ydoc) => retype(ydoc, 'today', 'on Sundays'))

  const offline = await api.server.connect('moved', { user: 'bob' })
  const typist = new Y.Doc()
  Y.applyUpdate(typist, Y.encodeStateAsUpdate(offline.ydoc))
  offline.close()
  const seen = Y.encodeStateVector(typist)
  textWith(typist, 'coat').insert('Bring a coat.'.length, ' And boots.')
  await api.post(`${await api.draft(doc, (idOf) => [{ type: 'delete', id: idOf('coat') }])}/accept`)
  return [
    get(fork),
    post(`${fork}/operations?base=${base}`, { operations: [{ type: 'update', id: blocks[3].id, block: '<p>Charts are free today.</p>' }] }),
    ...acceptRest(fork, html),
    { request: `POST ${doc}/updates`, update: Buffer.from(Y.encodeStateAsUpdate(typist, seen)).toString('base64'), as: BOB },
    get(html),
  ]
}

async function writePlainText(api: Caller): Promise<Question[]> {
  const [doc, text] = ['/docs/fares.py', '/docs/fares.py?format=text']
  await api.create(`${doc}?editor=text`, ['import tides', '', 'island = 5', '', 'point = 9', '', 'reef = 12', '', 'print(island)', ''].join('\r\n'), 'text/plain')
  await api.post(`${await api.draft(doc, [replace('tides', 'winds')])}/accept`)
  const fork = await api.draft(doc, (idOf) => [
    replace('= 5', '= 6'),
    replace('= 9', '= 10'),
    { type: 'move', id: idOf('reef'), referenceId: idOf('import'), position: 'after' },
    { type: 'add', referenceId: idOf('print'), position: 'after', blocks: ['print(point)'] },
    { type: 'comment', id: idOf('print'), find: 'island', text: 'Why this one?' },
  ])
  await editAsBob(api.server, 'fares.py', (ydoc) => {
    const ytext = ydoc.getText('text')
    ytext.applyDelta([{ retain: String(ytext).indexOf('9') }, { delete: 1 }, { insert: '7' }])
  })
  return [get(fork), get(`${doc}/authors`), ...acceptRest(fork, text), ...revert(doc, await api.lastMerge(doc), text)]
}

async function writeJson(api: Caller): Promise<Question[]> {
  const [doc, json] = ['/docs/board', '/docs/board?format=json']
  const card = { 'x-yjs': 'map', required: ['id'], properties: { title: { 'x-yjs': 'text', type: 'string' } } }
  const cards = ['Mend the oars', 'Paint the hull', 'Buy rope', 'Print maps'].map((title, at) => ({ id: `c${at}`, title, hours: at + 0.5 }))
  await api.send('PUT', doc)
  await api.send('PUT', `${doc}/schema`, { type: 'object', properties: { cards: { type: 'array', items: card } } })
  await api.send('PUT', `${doc}?editor=json&replace=true`, { cards, settings: { open: true, tags: ['sea', 'land'] } })
  await api.post(`${await api.draft(doc, [{ type: 'set', path: '/settings/open', value: false }])}/accept`)
  const fork = await api.draft(doc, [
    { type: 'replace', id: '/cards/c0/title', find: 'oars', with: 'nets' },
    { type: 'set', path: '/cards/c1/hours', value: 8 },
    { type: 'remove', path: '/cards/c2' },
    { type: 'insert', path: '/cards/-', value: { id: 'c9', title: 'Check tides' } },
    { type: 'remove', path: '/settings/tags/0' },
  ])
  await editAsBob(api.server, 'board', (ydoc) => ydoc.getArray<Y.Map<unknown>>('cards').get(1).set('hours', 3))
  return [get(fork), get(`${doc}/info`), get(`${doc}/authors`), ...acceptRest(fork, json), ...revert(doc, await api.lastMerge(doc), json)]
}

/** An open batch over a Lexical and a Slate document, and one that was accepted. */
async function writeBatches(api: Caller): Promise<Question[]> {
  const editors = ['lexical', 'slate']
  const openBatch = async (title: string, operation: object): Promise<string> => {
    const { id } = await api.post('/batches', { title }, AGENT)
    for (const editor of editors) await api.draft(`/docs/${editor}`, [operation], { batch: id }, AGENT)
    return `/batches/${id}`
  }
  for (const editor of editors) await api.create(`/docs/${editor}?editor=${editor}`, '<p>The <em>oars</em> are in the shed.</p><ul><li>Rope</li></ul>')
  const accepted = await openBatch('Tidy up', replace('shed', 'loft'))
  await api.post(`${accepted}/accept`)
  const open = await openBatch('Restock', replace('Rope', 'Twine'))
  await api.post(`${open}/share`, { users: ['bob'] })
  return [get(accepted), get(open), get('/batches?role=reviewer', BOB), post(`${open}/accept`, {}, BOB), ...editors.map((editor) => get(`/docs/${editor}?format=html`))]
}

/** A run on a selection, an answered question, and the model use that they cost. */
async function writeRuns(api: Caller, model: MockModel): Promise<Question[]> {
  const [doc, budgeted] = ['/docs/notice', { ...ALICE, ai: { tokensPerDay: 100_000 } }]
  await api.create(doc, '<p>The ferry leaves at seven.</p><p>Bring a coat.</p>')
  const run = async (fields: object): Promise<string> => {
    const fork = `/forks/${(await api.post(`${doc}/forks`, fields, budgeted)).id}`
    await runEnded(api.server, fork)
    return fork
  }
  model.script(({ idOf }) => edit([{ ...replace('seven', 'eight'), id: idOf('ferry') }]), say('It leaves at seven.'))
  const [first, second] = (await api.send('GET', `${doc}/authors`)).blocks.map(({ id }: { id: string }) => id)
  const context = [{ title: 'Timetable', text: 'In winter it leaves an hour later.' }]
  const selected = await run({ prompt: 'Use the winter timetable.', instructions: 'Be brief.', context, selection: { blocks: [first] } })
  const asked = await run({ question: 'When does it leave?' })
  const today = new Date().toISOString().slice(0, 10)
  return [
    get(selected),
    get(asked),
    get(`/usage?from=${today}&to=${today}`, ADMIN),
    post(`${selected}/operations`, { operations: [{ type: 'delete', id: second }] }),
    ...acceptRest(selected, `${doc}?format=html`),
  ]
}

/** Versions from before a compaction, a replacement and a restore, and a request that must not be done twice. */
async function writeHistory(api: Caller): Promise<Question[]> {
  const doc = '/docs/logbook'
  await api.create(doc, '<p>The tide is low.</p>')
  const naming = { ...post(`${doc}/versions`, { name: 'Morning' }), headers: { 'idempotency-key': 'morning' } }
  const { id } = await call(api.server, 'POST', `${doc}/versions`, naming)
  // The deleted text makes the log worth compacting when the document is unloaded.
  await editAsBob(api.server, 'logbook', (ydoc) => retype(ydoc, 'low', 'x'.repeat(4000)))
  await editAsBob(api.server, 'logbook', (ydoc) => retype(ydoc, 'x'.repeat(4000), 'high'))
  while (!(await api.server.metrics()).includes('yfork_documents_loaded 0')) await sleep(100)
  await api.create(`${doc}?replace=true`, '<p>The tide is turning.</p>')
  await api.post(`${doc}/versions/${id}/restore`)
  const { versions } = await api.send('GET', `${doc}/versions`)
  return [naming, get(`${doc}/versions`), get(`${doc}/info`), ...versions.map((version: { id: string }) => get(`${doc}?format=html&version=${version.id}`))]
}

/** A deleted document, an erased user, and revocations of a user and of a prefix. */
async function writeEndings(api: Caller): Promise<Question[]> {
  const dave = { sub: 'dave', name: 'Dave' }
  await api.create('/docs/guestbook', '<p>A fine crossing.</p>')
  await api.post(`${await api.draft('/docs/guestbook', [replace('fine', 'rough')], {}, dave)}/accept`, {}, dave)
  await api.send('DELETE', '/users/dave', undefined, ADMIN)
  await api.send('DELETE', '/docs/welcome')
  for (const revocation of [{ user: 'dave' }, { doc: 'hr/*' }]) await api.post('/revocations', revocation, ADMIN)
  return [
    ...['/docs/welcome', '/docs/guestbook/authors', '/docs/guestbook/merges'].map((path) => get(path)),
    get('/docs/guestbook/info', { ...dave, iat: 1e9 }),
    ...['guestbook', 'hr%2Fpay'].map((doc) => get(`/docs/${doc}/info`, { iat: 1e9 })),
  ]
}

/** Gives the questions by their subject. Those of one subject must be asked in order, and the list of documents first. */
export async function writeTeamwork(server: TestServer, model: MockModel): Promise<Record<string, Question[]>> {
  const api = new Caller(server)
  return {
    'the list of documents': [get('/docs')],
    'versions and a repeated request': await writeHistory(api),
    'a review': await writeReview(api),
    'moved text': await writeMovedText(api),
    'plain text': await writePlainText(api),
    JSON: await writeJson(api),
    batches: await writeBatches(api),
    runs: await writeRuns(api, model),
    'what was deleted, erased and revoked': await writeEndings(api),
  }
}
