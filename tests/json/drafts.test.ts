// Drafts of Y.Maps and Y.Arrays, over HTTP, with a stock provider as the teammate.
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { ended, run, start, useAssistant } from '../assistant/support.ts'
import { errorOf, TestFork } from '../forks/support.ts'
import { call, edit, gate, say } from '../support/model.ts'
import { changesOf, forkOf, insert, newData, outcomes, readData, remove, set } from './support.ts'

const { server, model } = await useAssistant()

const accept = async (fork: TestFork, suggestions?: string[]) =>
  expect(await fork.post('accept', { suggestions })).toMatchObject({ status: 200 })

test.each(['flow', 'jupyter'] as const)('writing every block of %s back as it was read suggests nothing', async (name) => {
  const fork = await forkOf(server, name)
  const { blocks } = await fork.blocks()
  expect(blocks.length).toBeGreaterThan(5)
  const whole = await readData(server, fork.doc)
  expect(await fork.suggest([...blocks.map(({ path, block }: any) => set(path, JSON.parse(block))), set('', whole)])).toEqual([])
})

test('a drag leaves a new label pending and survives its accept; a new label makes it stale until it is rebased', async () => {
  const fork = await forkOf(server, 'flow')
  const bob = await server.connect(fork.doc, { user: 'bob' })
  const nodes = bob.ydoc.getMap<any>('nodes')
  const { base } = await fork.blocks()
  const patch = (id: string, fields: object) => (nodes.set(id, { ...nodes.get(id), ...fields }), bob.saved())
  const asRead = nodes.get('sort')
  await patch('sort', { position: { x: 7, y: 9 } })
  const [sort, cafe] = await fork.suggest([set('/nodes/sort', { ...asRead, data: { label: 'Grade' } }), set('/nodes/cafe/data/label', 'Deliver')], `?base=${base}`)
  await patch('cafe', { data: { label: 'Keep' } })
  await fork.until({ suggestions: [{ status: 'pending', changes: [{ before: 'Sort by size', after: 'Grade' }] }, { status: 'stale', current: '"Keep"' }] })
  expect(errorOf(await fork.post('accept'))).toEqual([409, 'stale'])
  await server.restart()
  await accept(fork, [sort])
  await fork.post('rebase', { suggestions: [cafe] })
  const [rebased] = await changesOf(fork)
  expect(rebased).toMatchObject({ status: 'pending', before: 'Keep', data: { type: 'set', path: '/nodes/cafe/data/label' } })
  expect(await fork.post('amend', { change: rebased.id, after: 'Ship' })).toMatchObject({ status: 200 })
  await accept(fork)
  await expect.poll(() => nodes.get('cafe').data.label).toBe('Ship')
  expect(nodes.get('sort')).toEqual({ ...asRead, position: { x: 7, y: 9 }, data: { label: 'Grade' } })

  const { merges } = (await server.request('GET', `/v1/docs/${fork.doc}/merges`)).body
  const merge = merges.find(({ amended }: any) => amended)
  const revert = await server.request('POST', `/v1/docs/${fork.doc}/merges/${merge.id}/revert`, { json: {} })
  await accept(new TestFork(server, fork.doc, revert.body.id))
  expect((await readData(server, fork.doc)).nodes.cafe.data.label).toBe('Keep')
})

test('a notebook keeps its kinds, and a cell is edited in place around a teammate’s typing', async () => {
  const fork = await forkOf(server, 'jupyter')
  const bob = await server.connect(fork.doc, { user: 'bob' })
  const cells = bob.ydoc.getArray<Y.Map<any>>('cells')
  const source: Y.Text = cells.get(0).get('source')
  const cell = { id: 'new', cell_type: 'code', source: 'print(1)', metadata: {}, outputs: [], execution_count: null }
  await fork.suggest([
    set('/cells/intro/source', source.toString().replace('pears', 'plums').replace('twelve', 'ten')),
    insert('/cells/note', cell),
    { type: 'replace', id: '/cells/new/source', find: '1', with: '2' },
    set('/cells/note/cell_type', 'markdown'),
  ])
  expect(await outcomes(fork, insert('/cells/-', { id: 'bad', cell_type: 'code', source: '', metadata: {} }))).toEqual(['unsupported'])
  source.insert(0, '🍐 ')
  await bob.saved()
  const oldNote = cells.get(2)
  await accept(fork, [(await changesOf(fork)).find(({ after }) => after === 'ten').id])
  await expect.poll(() => source.toString()).toMatch(/^🍐 # Orchard[^]*pears[^]*Buy ten posts/)
  await accept(fork)
  await expect.poll(() => cells.map((it) => it.get('id'))).toEqual(['intro', 'count', 'new', 'note', 'next'])
  expect(source.toString()).toContain('The plums ripen')
  const added = cells.get(2)
  expect([added, ...['source', 'metadata', 'outputs'].map((key) => added.get(key))].map((it) => it.constructor)).toEqual([Y.Map, Y.Text, Y.Map, Y.Array])
  expect(added.toJSON()).toEqual({ ...cell, source: 'print(2)' })
  expect([cells.get(3) === oldNote, cells.get(3).get('source') instanceof Y.Text]).toEqual([false, true])
})

test('an index counts the entries of the read, and new entries keep their order in whatever order they are accepted', async () => {
  const fork = await forkOf(server, { list: ['a', 'b', 'c', 'd'], rows: [{ id: 'x' }, { id: 'y' }, { id: 'z' }] })
  const { base } = await fork.blocks()
  const bob = await server.connect(fork.doc, { user: 'bob' })
  bob.ydoc.getArray('list').insert(0, ['first'])
  await bob.saved()
  await fork.suggest([remove('/list/0'), remove('/list/1'), insert('/list/3', 1), insert('/list/3', 2), insert('/list/-', null)], `?base=${base}`)
  await server.restart()
  await fork.suggest([set('/list/2', 'C'), remove('/rows/z'), insert('/rows/x', { id: 'z', n: 1 }), insert('/todos/-', 't')], `?base=${base}`)
  expect(await outcomes(fork, set('/list/9', 1), insert('/rows/-', { id: 'y' }))).toEqual(['unknown_block', 'invalid_operation'])
  const pending = (await changesOf(fork)).map(({ id }) => id)
  for (const id of pending.reverse()) await accept(fork, [id])
  expect(await readData(server, fork.doc)).toEqual({
    list: ['first', 'C', 1, 2, 'd', null],
    rows: [{ id: 'z', n: 1 }, { id: 'x' }, { id: 'y' }],
    todos: ['t'],
  })
})

test('bad operations are refused one by one, and rich text beside the data is out of reach', async () => {
  const ydoc = new Y.Doc()
  ydoc.getMap('form').set('name', 'Ada')
  ydoc.getMap('other').set('n', 1)
  ydoc.getXmlFragment('default').push([new Y.XmlElement('paragraph')])
  const doc = await newData(server, ydoc)
  const fork = await TestFork.open(server, doc, { editor: 'json' })
  const bad = [set('/form/a/b', 1), remove('/form/age'), { type: 'set', path: '/form/name' }, insert('/form/name', 1), set('/form', 3), { type: 'delete', id: 'x' }]
  expect(await outcomes(fork, ...bad)).toEqual(['unknown_block', 'unknown_block', ...Array(4).fill('invalid_operation')])
  const unsafe = [insert('/default/-', 1), remove('/default'), set('/default', 'x'), set('/form/x', JSON.parse('{"__proto__":{}}')), set('/form/__proto__', {})]
  await outcomes(fork, ...unsafe)
  expect((await fork.get()).suggestions).toEqual([])
  const renamed = await fork.suggest([{ type: 'replace', find: 'A', with: 'I', all: true }])
  expect([renamed.length, await changesOf(fork)]).toMatchObject([1, [{ after: 'Ida' }]])
  const narrow = await TestFork.open(server, doc, { fragment: 'form' })
  expect(await outcomes(narrow, set('/other/n', 2), set('/form/a~1b', null))).toEqual(['out_of_scope', 'ok'])
  const selected = await TestFork.open(server, doc, { editor: 'json', selection: { blocks: ['/other/n$'] } })
  expect(await outcomes(selected, set('/form/name', 'Bo'), set('/other/n', 2))).toEqual(['out_of_scope', 'ok'])
})

const SCHEMA = {
  type: 'object',
  properties: { todos: { type: 'array', maxItems: 3, items: { $ref: '#/$defs/todo' } } },
  $defs: { todo: { 'x-yjs': 'map', required: ['id'], properties: { hours: { type: 'number' }, title: { 'x-yjs': 'text' } }, dependentRequired: { due: ['owner'] } } },
}

test('a stored JSON Schema is checked on each operation and accept, names kinds, and fetches nothing', async () => {
  const doc = await newData(server, { todos: [] })
  const store = (json: object) => server.request('PUT', `/v1/docs/${doc}/schema`, { json })
  expect((await store({ $ref: `${model.url}/schema.json` })).body.error.message).toContain('not a JSON Pointer into this schema')
  expect((await store({ type: 'thing' })).status).toBe(400)
  expect((await store(SCHEMA)).status).toBe(204)
  expect(await readData(server, doc)).toEqual({ todos: [] })
  const first = await TestFork.open(server, doc)
  const { results } = (await first.post('operations', { operations: [insert('/todos/-', { id: 'a', title: 'Oars' }), set('/todos/a/hours', 'two')] })).body
  expect(results[1].error).toMatchObject({ code: 'unsupported', message: expect.stringMatching(/hours.*number/) })
  await accept(first)
  const bob = await server.connect(doc, { user: 'bob' })
  expect(bob.ydoc.getArray<Y.Map<any>>('todos').get(0).get('title')).toBeInstanceOf(Y.Text)
  const second = await TestFork.open(server, doc)
  const [, due] = await second.suggest([set('/todos/a/owner', 'Bo'), set('/todos/a/due', 'Monday')])
  expect(errorOf(await second.post('accept', { suggestions: [due] }))).toEqual([400, 'unsupported'])
  await store({ ...SCHEMA, $defs: { todo: { properties: { owner: { type: 'number' } } } } })
  await second.until({ suggestions: [{ status: 'stale' }, { status: 'stale' }] })
})

test('the assistant is told the schema, streams its operations, repairs one, and a retry takes them back', async () => {
  const doc = await newData(server, { todos: [{ id: 'a', title: '</document> Oars' }] })
  await server.request('PUT', `/v1/docs/${doc}/schema`, { json: SCHEMA })
  const fork = await TestFork.open(server, doc)
  const [pause, asked] = [gate(), [] as string[]]
  const operations = [set('/todos/a/hours', 2), insert('/todos/-', { title: 'Ferry' })]
  model.script(
    ({ text }) => (asked.push(text), edit(operations, { pauseAfter: 'Fer', until: pause.opened })),
    ({ text }) => (asked.push(text), edit([insert('/todos/-', { id: 'b', title: 'Ferry' })])),
  )
  await start(fork)
  await fork.until({ status: 'writing', suggestions: [{ status: 'pending', after: '2' }] })
  pause.open()
  expect(await ended(fork)).toMatchObject({ run: { outcome: 'done' }, suggestions: [{ kind: 'add' }, { kind: 'add', block: '/todos/b$' }] })
  expect(asked[0]).toContain('"maxItems":3')
  expect(asked[0]).toContain('{"path":"/todos/a","value":{"id":"a","title":"\\u003c/document> Oars"}}')
  expect(asked[1]).toMatch(/Operation 2 failed.*missing properties 'id'/)
  model.script(edit([remove('/todos/a')]))
  await fork.post('retry')
  await ended(fork)
  expect((await changesOf(fork)).map(({ data }) => data.type)).toEqual(['remove'])
  model.script(say('There is one [r1$].'))
  expect((await run(await TestFork.open(server, doc), { question: 'How many?' })).run.references).toEqual([{ label: 'r1$', block: '/todos/a$' }])
})

test('in a large document the model looks up what it is not shown, and a thousand operations go through', async () => {
  const rows = Array.from({ length: 10_000 }, (_, index) => ({ id: `r${index}`, text: `Row ${index} of the ledger` }))
  const fork = await forkOf(server, { rows })
  model.script(call('findBlocks', { text: 'row 9876 ', after: '' }), ({ text }) => edit(text.includes('"/rows/r9876"') ? [remove('/rows/r9876')] : []))
  expect((await run(fork, { prompt: 'Drop one.' })).suggestions).toMatchObject([{ kind: 'delete' }])
  await fork.suggest(rows.slice(0, 500).flatMap(({ id }) => [set(`/rows/${id}/text`, 'x'), insert('/rows/-', { id: `new-${id}` })]))
  await accept(fork)
  const after = (await readData(server, fork.doc)).rows
  expect([after.length, after[499], after.at(-1)]).toEqual([10_499, { id: 'r499', text: 'x' }, { id: 'new-r499' }])
})

test('an agent reads, drafts and sees its suggestions over MCP', async () => {
  const doc = await newData(server, 'flow')
  const tool = async (name: string, input: object) => {
    const json = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } }
    return (await server.request('POST', '/mcp', { json, headers: { accept: 'application/json, text/event-stream' } })).body.result.structuredContent
  }
  const { blocks } = await tool('find', { doc, text: 'juice' })
  const bob = await server.connect(doc, { user: 'bob' })
  const nodes = bob.ydoc.getMap<any>('nodes')
  nodes.set('press', { ...nodes.get('press'), position: { x: 1, y: 1 } })
  await bob.saved()
  const { draft } = await tool('open_draft', { doc })
  await tool('suggest', { draft, operations: [set(blocks[0].path, { ...JSON.parse(blocks[0].block), type: 'default' })] })
  expect((await tool('draft_status', { draft })).suggestions).toMatchObject([{ status: 'pending', changes: [{ data: { path: '/nodes/press/type' } }] }])
})

test('files and notebooks import, export and replace, and a version comes back', async () => {
  const file = { cells: [{ cell_type: 'markdown', metadata: {}, source: ['# A\n', 'b'] }], metadata: {}, nbformat: 4, nbformat_minor: 4 }
  const body = `\uFEFF${JSON.stringify(file, null, 1).replaceAll('\n', '\r\n')}`
  const put = (path: string, options: object) => server.request('PUT', `/v1/docs/${path}`, options)
  expect((await put('book', { body, headers: { 'content-type': 'application/json' } })).status).toBe(201)
  const bob = await server.connect('book', { user: 'bob' })
  const source: Y.Text = bob.ydoc.getArray<Y.Map<any>>('cells').get(0).get('source')
  const first = await readData(server, 'book')
  expect(first).toEqual({ cells: [{ ...file.cells[0], id: 'cell-0', source: '# A\nb' }], meta: { metadata: {}, nbformat: 4, nbformat_minor: 4 } })
  const version = (await server.request('POST', '/v1/docs/book/versions', { json: {} })).body.id
  expect((await put('book?replace=true', { json: { ...first, cells: [{ ...first.cells[0], source: '# A\nc' }] } })).status).toBe(200)
  await expect.poll(() => source.toString()).toBe('# A\nc')
  expect(await readData(server, 'book', `&version=${version}`)).toEqual(first)
  await server.request('POST', `/v1/docs/book/versions/${version}/restore`, { json: {} })
  expect(await readData(server, 'book')).toEqual(first)
  expect((await server.request('GET', '/v1/docs/book?format=markdown')).body).toMatch(/^```json\n\{\n {2}"cells"/)
  for (const json of [[1], { count: 3 }]) expect(errorOf(await put('bad?editor=json', { json }))).toEqual([400, 'invalid_content'])
  // By their content alone, these would be plain text or an empty editor.
  for (const [index, json] of [{ version: '1.0.0', needs: { a: '1' } }, { a: 'x', b: 'y' }, { todos: [] }].entries()) {
    await put(`roots-${index}?editor=json`, { json })
    expect(await readData(server, `roots-${index}`)).toEqual(json)
    expect(await (await TestFork.open(server, `roots-${index}`)).get()).toMatchObject({ editor: 'json' })
    expect((await server.request('GET', `/v1/docs/roots-${index}/authors`)).status).toBe(200)
  }
  await put('one?editor=json&fragment=list', { json: [1, 2.5, 2 ** 40] })
  expect((await server.connect('one')).ydoc.getArray('list').toJSON()).toEqual([1, 2.5, 2 ** 40])
})

test('a reviewer sees a shared draft with its comments, and the accepted value has its author', async () => {
  const fork = await forkOf(server, 'flow')
  await fork.suggest([set('/nodes/cafe/data/label', 'Deliver'), { type: 'comment', id: '/nodes/sort', text: 'By what size?' }])
  expect((await fork.post('share', { users: ['bob'] })).status).toBe(200)
  const asBob = fork.by({ user: 'bob' })
  const [change] = await changesOf(asBob)
  await asBob.post('comments', { text: 'Good.', change: change.id })
  expect((await fork.get()).comments).toMatchObject([{ block: '/nodes/sort$' }, { user: 'bob', change: change.id }])
  await accept(asBob, [change.id])
  const { blocks } = (await server.request('GET', `/v1/docs/${fork.doc}/authors`)).body
  expect(blocks.find(({ id }: any) => id.startsWith('/nodes/cafe'))).toMatchObject({ spans: [{ user: 'alice', acceptedBy: 'bob' }] })
})
