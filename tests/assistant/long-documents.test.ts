// Requests about more text than one model call holds.
import { describe, expect, test } from 'vitest'
import { errorOf, newDoc, readDoc, retype, TestFork } from '../forks/support'
import { call, edit, EDIT_TOOL, gate, type ModelRequest, say, type Step } from '../support/model'
import { acceptAndCount, ended, never, newFork, pages, promptOf, proposed, run, start, translate, translations, useAssistant } from './support'

const { server, model } = await useAssistant()
const FRENCH = { preset: 'translate', language: 'French' }
const THIRTY_PAGES = pages(30)
const ALL_ONCE = { 1: 600 }

function answerAlways(step: Step): void {
  model.script()
  model.always(step)
}
const partOf = (request: ModelRequest) => Number(/this is part (\d+) of/.exec(request.text)?.[1])
const declare = (reach: string, operations: object[] = []) => call(EDIT_TOOL, { reach, operations }, { chunk: 2000 })

/** Sends `count` whole operations and half of the next. */
function cutInput(operations: object[], count: number) {
  const whole = JSON.stringify({ operations: operations.slice(0, count + 1) })
  return call(EDIT_TOOL, whole.slice(0, -20), { chunk: 2000 })
}

describe('a request about the whole document', () => {
  test.each([
    ['a preset', 'tiptap', FRENCH],
    ['a preset', 'blocknote', FRENCH],
    ['a prompt that says so', 'tiptap', { prompt: 'Translate the whole document into French.' }],
    ['a prompt whose edits run on', 'tiptap', { prompt: 'En français, svp.' }],
  ])('covers each block once, as %s in %s', async (_, editor, request) => {
    answerAlways(translate)
    const fork = await TestFork.open(server, await newDoc(server, THIRTY_PAGES, editor))
    const result = (await run(fork, request)).run
    expect(result).toMatchObject({ outcome: 'done', reply: '', resumable: false, progress: { done: result.progress.total } })
    expect(result.usage).toMatchObject({ steps: model.requests.length, inputTokens: 100 * model.requests.length })
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test('is recognised by the model, in any language', async () => {
    answerAlways(translate)
    model.script(declare('everywhere'))
    const fork = await newFork(server, THIRTY_PAGES)
    await run(fork, { prompt: 'Auf Französisch, bitte.' })
    expect(model.requests[0].body.tools[0].function.parameters.required).toEqual(['reach', 'operations'])
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test('is covered by a model that takes all that it sees for one place', async () => {
    answerAlways(translate)
    model.script((request) => declare('here', translations(request)))
    const fork = await newFork(server, THIRTY_PAGES)
    await run(fork, { prompt: 'Auf Französisch, bitte.' })
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test.each(['Use the new verb throughout.', 'Change all the verbs.'])('reaches a word far below what the model first saw: %s', async (prompt) => {
    const fix = ({ blocks }: ModelRequest) => blocks.filter(({ block }) => block.includes('Entry 59')).map(({ id }) => ({ type: 'replace', id, find: 'ends', with: 'stops' }))
    answerAlways((request) => edit(fix(request)))
    const result = await run(await newFork(server, THIRTY_PAGES), { prompt })
    expect(proposed(result)).toHaveLength(11)
  })

  test('goes four parts at a time, each with the outline, its neighbours and the same start', async () => {
    const hold = gate()
    answerAlways((request) => [{ wait: hold.opened }, ...translate(request)])
    const fork = await newFork(server, THIRTY_PAGES)
    await start(fork, FRENCH)
    await expect.poll(() => model.requests.length).toBe(4)
    expect((await fork.get()).run.progress).toMatchObject({ done: 0 })
    expect(model.requests.map(partOf).sort()).toEqual([1, 2, 3, 4])
    hold.open()
    await ended(fork)
    const [first, second, third] = model.requests.toSorted((a, b) => partOf(a) - partOf(b))
    const entryOf = ({ block }: { block: string }) => /Entry \d+ /.exec(block)![0]
    for (const text of ['Entry 580 opens', entryOf(first.blocks.at(-1)!), entryOf(third.blocks[0])]) expect(promptOf(second)).toContain(text)
    const startOf = (request: ModelRequest) => JSON.stringify(request.body.tools) + JSON.stringify(request.body.messages).split('this is part')[0]
    expect(new Set(model.requests.map(startOf)).size).toBe(1)
    expect(Math.max(...model.requests.map((request) => JSON.stringify(request.blocks).length))).toBeLessThan(13_000)
  })

  test('can be reviewed and typed in while a part is still going', async () => {
    const hold = gate()
    answerAlways((request) => [...(partOf(request) === 1 ? [{ wait: hold.opened }] : []), ...translate(request)])
    const fork = await newFork(server, THIRTY_PAGES)
    await start(fork, FRENCH)
    await expect.poll(async () => (await fork.get()).run.progress).toSatisfy((it: any) => it?.done === it?.total - 1)
    const { run: going, suggestions } = await fork.get()
    expect((await fork.post('accept', { suggestions: suggestions.map(({ id }: any) => id) })).status).toBe(200)
    await retype(await server.connect(fork.doc, { user: 'bob' }), 'ends.', 'goes on.')
    hold.open()
    expect([going.outcome, (await ended(fork)).run.outcome]).toEqual([null, 'done'])
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
    expect(await readDoc(server, fork.doc)).toContain('goes on.')
  })

  test('keeps a part to its own blocks, and its added blocks in order', async () => {
    const add = (referenceId: string, text: string) => ({ type: 'add', referenceId, position: 'after', blocks: [`<p>${text}</p>`] })
    answerAlways(edit([]))
    const first = (request: ModelRequest) => edit([add(request.blocks[0].id, 'One'), add(request.blocks[0].id, 'Two'), { type: 'delete', id: 'b590$' }], { chunk: 1 })
    model.script(first)
    expect(proposed(await run(await newFork(server, THIRTY_PAGES), FRENCH))).toEqual(['<p>One</p>', '<p>Two</p>'])
    expect(model.requests.some(({ text }) => text.includes('`b590$` is not in this part'))).toBe(true)
  })

  test('passes on one remark of many, and fails if the model writes its result as text', async () => {
    answerAlways(say('It reads well.'))
    expect((await run(await newFork(server, pages(10)), FRENCH)).run).toMatchObject({ outcome: 'done', reply: expect.stringMatching(/^Part \d: It reads well\.$/) })
    answerAlways(({ blocks }) => [{ text: blocks.map(({ block }) => block).join('') }])
    expect((await run(await newFork(server, pages(10)), FRENCH)).run).toMatchObject({ outcome: 'failed', resumable: true })
  })

  test('is summarised from notes on all of it, in one place', async () => {
    answerAlways((request) => (request.body.tools ? edit([{ type: 'add', referenceId: request.idOf('Entry 599 '), position: 'after', blocks: ['<p>In short.</p>'] }]) : say(`Seen up to ${/Entry \d+/.exec(request.blocks.at(-1)!.block)}.`)))
    const result = await run(await newFork(server, THIRTY_PAGES), { preset: 'summarise' })
    expect([proposed(result), result.run.reply, result.run.progress]).toEqual([['<p>In short.</p>'], '', { done: model.requests.length, total: model.requests.length }])
    expect(model.requests.slice(0, -1).flatMap(({ blocks }) => blocks)).toHaveLength(600)
    expect(promptOf(model.requests.at(-1)!)).toContain('Seen up to Entry 599.')
  })
})

test.each([FRENCH, { prompt: 'En français, svp.' }])('%j covers a long selection, and nothing else', async (request) => {
  answerAlways(translate)
  const doc = await newDoc(server, THIRTY_PAGES)
  const blocks = (await (await TestFork.open(server, doc)).ids()).slice(100, 550)
  const fork = await TestFork.open(server, doc, { selection: { blocks } })
  expect((await run(fork, request)).run.outcome).toBe('done')
  expect(await acceptAndCount(fork)).toEqual({ 0: 150, 1: 450 })
})

describe('a request about one place', () => {
  test.each([
    ['near the top', 'Make the first paragraph warmer.', 'Entry 1 '],
    ['that it names', 'Make entry 577 warmer.', 'Entry 577 '],
  ])('%s is one call', async (_, prompt, text) => {
    answerAlways((request) => edit([{ type: 'update', id: request.idOf(text), block: '<p>Hello!</p>' }]))
    const result = await run(await newFork(server, THIRTY_PAGES), { prompt })
    expect(result).toMatchObject({ run: { outcome: 'done', reply: '', progress: null, usage: { steps: 1 } }, suggestions: [{}] })
  })

  test('stays one call if the model says so, though it edits many blocks', async () => {
    answerAlways((request) => declare('here', translations(request).slice(0, 200)))
    expect((await run(await newFork(server, THIRTY_PAGES), { prompt: 'Reword the first chapters.' })).run.usage.steps).toBe(1)
  })

  test('continues from the end, which it is shown', async () => {
    answerAlways((request) => edit([{ type: 'add', referenceId: request.idOf('Entry 599 '), position: 'after', blocks: ['<p>More.</p>'] }]))
    expect((await run(await newFork(server, pages(30)), { preset: 'continue' })).run).toMatchObject({ outcome: 'done', usage: { steps: 1 } })
  })
})

describe('an answer that is cut off', () => {
  const within = (count: number): Step => (request) =>
    translations(request).length > count ? [...cutInput(translations(request), count), { end: 'length' }] : translate(request)

  test.each([FRENCH, { prompt: 'En français, svp.' }])('carries on with the blocks that %j did not reach', async (request) => {
    answerAlways(within(25))
    const fork = await newFork(server, THIRTY_PAGES)
    expect((await run(fork, request)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test('in new writing keeps its whole blocks, and goes on after the last', async () => {
    const add = (referenceId: string, ...texts: string[]) => ({ type: 'add', referenceId, position: 'after', blocks: texts.map((text) => `<p>${text}</p>`) })
    model.script(
      (request) => [...cutInput([add(request.idOf('ferry'), 'One', 'Two', 'Three, which is never finished')], 0), { end: 'length' }],
      (request) => edit([add(/you added is (\S+\$)/.exec(request.text)![1], 'Three')]),
    )
    const result = await run(await newFork(server), { prompt: 'Write a story.' })
    expect([result.run.outcome, proposed(result)]).toEqual(['done', ['<p>One</p>', '<p>Two</p>', '<p>Three</p>']])
  })

  test('does not end as done while one block never fits, and the others are finished', async () => {
    answerAlways((request) => {
      const stuck = translations(request).findIndex(({ block }) => block.includes('Entry 301 '))
      return stuck < 0 ? translate(request) : [...cutInput(translations(request), stuck), { end: 'length' }]
    })
    const fork = await newFork(server, THIRTY_PAGES)
    const { outcome, resumable, progress } = (await run(fork, FRENCH)).run
    expect([outcome, resumable, progress.total - progress.done]).toEqual(['truncated', true, 1])
    expect(await acceptAndCount(fork)).toEqual({ 0: 1, 1: 599 })
  })
})

describe('an unfinished run', () => {
  /** The third part stalls after ten blocks, and all others finish. */
  async function stalled(): Promise<TestFork> {
    answerAlways((request) => (partOf(request) === 3 ? [...cutInput(translations(request), 10), { wait: never }] : translate(request)))
    const fork = await newFork(server, THIRTY_PAGES)
    await start(fork, FRENCH)
    await expect.poll(async () => (await fork.get()).run.progress).toSatisfy((it: any) => it?.done === it?.total - 1)
    // A reply to a change comes only once all before it is on disk.
    await fork.blocks('?limit=1')
    answerAlways(translate)
    return fork
  }

  async function expectToFinish(fork: TestFork, action: string, json = {}): Promise<void> {
    const { total } = (await fork.get()).run.progress
    expect((await fork.post(action, json)).status).toBe(202)
    expect((await ended(fork)).run).toMatchObject({ outcome: 'done', prompt: 'Translate into French', progress: { done: total, total }, usage: { steps: 1 } })
    expect(errorOf(await fork.post('resume'))).toEqual([409, 'nothing_to_resume'])
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  }

  test.each([
    ['resume', {}],
    ['runs', { prompt: 'Continue with the rest.' }],
  ])('goes on after a stop, by %s', async (action, json) => {
    const fork = await stalled()
    expect(errorOf(await fork.post('resume'))).toEqual([409, 'busy'])
    expect((await fork.post('stop')).body.run).toMatchObject({ outcome: 'stopped', resumable: true })
    await expectToFinish(fork, action, json)
  })

  test('goes on after a crash, though its suggestions were accepted meanwhile', async () => {
    const fork = await stalled()
    await server.restart()
    const { run: interrupted, suggestions } = await fork.get()
    expect(interrupted).toMatchObject({ outcome: 'failed', resumable: true })
    await fork.post('accept', { suggestions: suggestions.map(({ id }: any) => id) })
    await expectToFinish(fork, 'resume')
  })

  test('does no block twice, though crashes come in the middle of its writes', async () => {
    answerAlways((request) => (model.requests.length > 4 ? [{ wait: never }] : translate(request)))
    const fork = await newFork(server, pages(100))
    await start(fork, FRENCH)
    for (let crashes = 0; crashes < 5; crashes++) {
      const stored = (await fork.get()).suggestions.length
      await expect.poll(async () => model.requests.length > 4 || (await fork.get()).suggestions.length > stored, { interval: 5 }).toBe(true)
      await fork.blocks('?limit=1')
      await server.restart()
      model.script()
      expect((await fork.post('resume')).status).toBe(202)
    }
    await fork.post('stop')
    answerAlways(translate)
    await fork.post('resume')
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual({ 1: 2000 })
  })

  test('goes on when the model takes a later prompt to ask for that', async () => {
    const fork = await stalled()
    await fork.post('stop')
    await fork.until({ run: { usage: { steps: expect.any(Number) } } })
    model.script(declare('rest'))
    await run(fork, { prompt: 'Mach weiter.' })
    expect(promptOf(model.requests[1])).toMatch(/Instruction: Translate the text into French/)
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test.each([
    ['failed', { status: 401 }],
    ['refused', (request: ModelRequest) => [...translate(request), { end: 'refusal' as const }]],
  ])('that %s in one part does that part and those not begun', async (outcome, trouble) => {
    answerAlways((request) => (partOf(request) !== 2 ? translate(request) : typeof trouble === 'function' ? trouble(request) : trouble))
    const fork = await newFork(server, THIRTY_PAGES)
    expect((await run(fork, FRENCH)).run).toMatchObject({ outcome, resumable: true })
    answerAlways(translate)
    await fork.post('resume')
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })

  test('can be retried from the start, in place of what it did', async () => {
    const fork = await stalled()
    await fork.post('stop')
    await fork.post('retry')
    expect((await ended(fork)).run.outcome).toBe('done')
    expect(await acceptAndCount(fork)).toEqual(ALL_ONCE)
  })
})
