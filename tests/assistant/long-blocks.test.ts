// Lists, tables and paragraphs that are too long for one answer.
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { newDoc, readDoc, retype, TestFork, texts } from '../forks/support'
import { call, edit, gate, type ModelRequest, say } from '../support/model'
import { acceptAndCount, ended, newFork, newTableDoc, run, start, translate, useAssistant } from './support'

const { server, model } = await useAssistant()
const FRENCH = { preset: 'translate', language: 'French' }
const FILLER = 'is kept in the shed by the pier, '.repeat(8)
const numbered = (count: number, each: (n: number) => string) => Array.from({ length: count }, (_, n) => each(n + 1)).join('')
const LIST = `<ul>${numbered(200, (n) => `<li><p>Item ${n} ${FILLER}dry.</p></li>`)}</ul>`
const lastResult = ({ body }: ModelRequest): string => body.messages.at(-1).content

describe('a list of 54 KB', () => {
  test('is searched and edited by item', async () => {
    model.script(call('findBlocks', { text: 'item 195 ', after: '' }), (request) =>
      edit([
        { type: 'replace', id: request.idOf('Item 195 '), find: 'dry.', with: 'wet & <cold>.' },
        { type: 'add', referenceId: request.idOf('Item 195 '), position: 'after', blocks: ['<ul><li>New</li></ul>'] },
        { type: 'delete', id: request.idOf('Item 2 ') },
        { type: 'move', id: request.idOf('Item 3 '), referenceId: request.idOf('Item 1 '), position: 'before' },
      ]),
    )
    const fork = await newFork(server, LIST)
    expect((await run(fork)).run).toMatchObject({ outcome: 'done', usage: { steps: 2 } })
    expect(lastResult(model.requests[1]).match(/^\{"id":"[^"]*"/gm)).toEqual(['{"id":"b1.195$"'])
    await fork.post('accept')
    const items = (await readDoc(server, fork.doc)).trim().split(/\n+/).map((line) => line.replace(FILLER, ''))
    expect([...items.slice(0, 3), ...items.slice(193, 196)]).toEqual(['Item 3 dry.', 'Item 1 dry.', 'Item 4 dry.', 'Item 195 wet & <cold>.', 'New', 'Item 196 dry.'])
  })

  test('is read on to its last item', async () => {
    const readOn = (request: ModelRequest) => call('readBlocks', { after: /more after (\S+\$)/.exec(lastResult(request))?.[1] ?? '' })
    model.script()
    model.always((request) => (lastResult(request).endsWith('There is no more.') ? say('Read.') : readOn(request)))
    await run(await newFork(server, LIST))
    const read = model.requests.slice(1).flatMap((request) => lastResult(request).match(/"block":"<li>Item \d+/g) ?? [])
    expect(read.map((text) => parseInt(text.split(' ')[1]))).toEqual(Array.from({ length: 200 }, (_, n) => n + 1))
  })

  test('cannot be rewritten whole by a model that saw a part of it', async () => {
    model.script(edit([{ type: 'update', id: 'b1$', block: '<ul><li>Only this</li></ul>' }]), say('Sorry.'))
    expect((await run(await newFork(server, LIST))).suggestions).toEqual([])
    expect(lastResult(model.requests[1])).toContain('only some items')
  })

  test('shows a selected item, wherever it is, in one call', async () => {
    const doc = await newDoc(server, LIST)
    const text = texts((await server.connect(doc)).ydoc)[194]
    const [anchor, head] = [0, 8].map((index) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(text, index)))
    model.script(translate)
    const fork = await TestFork.open(server, doc, { selection: { anchor, head } })
    expect((await run(fork, FRENCH)).run).toMatchObject({ outcome: 'done', usage: { steps: 1 } })
    expect(model.requests[0].blocks.filter((line: any) => line.selected)).toMatchObject([{ id: 'b1.195$' }])
  })

  test('is translated in parts, and keeps what is typed meanwhile', async () => {
    const hold = gate()
    model.script((request) => [{ wait: hold.opened }, ...translate(request)])
    model.always(translate)
    const fork = await newFork(server, `${LIST}<p>Shed list.</p>`)
    await start(fork, FRENCH)
    await expect.poll(() => model.requests.length).toBeGreaterThan(4)
    await retype(await server.connect(fork.doc, { user: 'bob' }), 'list', 'inventory')
    hold.open()
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual({ 1: 201 })
    expect(await readDoc(server, fork.doc)).toContain('FR Shed inventory.')
  })

  test('is translated also where someone types in an item, before or while its part is done', async () => {
    const hold = gate()
    model.script()
    model.always((request) => [{ wait: hold.opened }, ...translate(request)])
    const fork = await newFork(server, LIST)
    await start(fork, FRENCH)
    await expect.poll(() => model.requests.length).toBe(4)
    const bob = await server.connect(fork.doc, { user: 'bob' })
    for (const n of [2, 199]) await retype(bob, `Item ${n} `, `Oar ${n} `)
    hold.open()
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual({ 1: 200 })
    expect((await readDoc(server, fork.doc)).match(/FR Oar \d+/g)).toEqual(['FR Oar 2', 'FR Oar 199'])
  })

  test('is translated also where someone types in an item and removes others', async () => {
    const hold = gate()
    model.script()
    model.always((request) => [{ wait: hold.opened }, ...translate(request)])
    const fork = await newFork(server, LIST)
    await start(fork, FRENCH)
    await expect.poll(() => model.requests.length).toBe(4)
    const bob = await server.connect(fork.doc, { user: 'bob' })
    const list = bob.ydoc.getXmlFragment('default').get(0) as Y.XmlElement
    list.delete(100, 2)
    for (const n of [2, 198, 199]) await retype(bob, `Item ${n} `, `Oar ${n} `)
    hold.open()
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual({ 1: 198 })
  })

  test('resumes at the items that were left', async () => {
    model.script(translate, { status: 401 })
    model.always(translate)
    const fork = await newFork(server, LIST)
    expect((await run(fork, FRENCH)).run.outcome).toBe('failed')
    await fork.post('resume')
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual({ 1: 200 })
  })
})

test('a long table is rewritten by row, and each part is told its columns', async () => {
  const rows = numbered(400, (n) => `<tr><td>Boat ${n}</td><td>${'Same. '.repeat(8)}End</td></tr>`)
  model.script()
  model.always(translate)
  const fork = await TestFork.open(server, await newTableDoc(server, `<table><tr><th>Name</th><th>Notes</th></tr>${rows}</table>`))
  expect((await run(fork, FRENCH)).run.outcome).toBe('done')
  expect(model.requests.length).toBeGreaterThan(2)
  for (const { blocks } of model.requests) expect(blocks[0]).toMatchObject({ block: expect.stringMatching(/^<tr>/), itemOf: { begins: expect.stringContaining('Notes') } })
  await fork.post('accept')
  expect((await readDoc(server, fork.doc)).match(/(FR )+(Boat|Name)/g)).toEqual(['FR Name', ...Array(400).fill('FR Boat')])
})

test('a long paragraph is rewritten by sentence', async () => {
  const sentences = (lead: string) => numbered(300, (n) => `${lead}Oar ${n} ${FILLER.slice(0, 66)}<strong>dry</strong>. `).trim()
  model.script()
  model.always((request) => edit(request.blocks.map(({ id, block }) => ({ type: 'update', id, block: `<p>FR ${block}</p>` })), { chunk: 2000 }))
  const fork = await newFork(server, `<p>${sentences('')}</p>`)
  expect(await run(fork, FRENCH)).toMatchObject({ run: { outcome: 'done' }, suggestions: [{ after: `<p>${sentences('FR ')}</p>` }] })
})
