import { describe, expect, test } from 'vitest'
import { errorOf, listen, newDoc, readDoc, retype, TestFork } from '../forks/support'
import { call, edit, EDIT_TOOL, gate, say } from '../support/model'
import { bothEdits, EIGHT, ended, LOFT, never, newFork, proposed, run, start, toEight, toLoft, useAssistant } from './support'

const { server, model } = await useAssistant(undefined, { args: ['--max-steps', '3'] })

describe('a run', () => {
  test('starts with its fork', async () => {
    model.script(bothEdits())
    const fork = await TestFork.open(server, await newDoc(server), { prompt: 'Update it.' })
    expect(await ended(fork)).toMatchObject({ run: { prompt: 'Update it.', outcome: 'done' }, suggestions: [{}, {}] })
  })

  test('ends at the step limit, and keeps what worked', async () => {
    const invented = edit([{ type: 'delete', id: 'invented$' }])
    model.script((request) => [...edit([toLoft(request)]), ...invented], invented, invented, invented)
    const result = await run(await newFork(server))
    expect([result.run.outcome, proposed(result), model.requests.length]).toEqual(['step_limit', [LOFT], 3])
  })

  test('lets the model repair broken JSON, and fails if it never does', async () => {
    const broken = call(EDIT_TOOL, '{"operations": [oops]}')
    model.script(broken, bothEdits())
    expect(proposed(await run(await newFork(server)))).toEqual([LOFT, EIGHT])
    expect(model.requests[1].text).toContain('invalid_json')
    model.script(broken, broken, broken)
    expect((await run(await newFork(server))).run).toMatchObject({ outcome: 'failed', error: { code: 'parse_error' } })
  })

  test('tells the model when it calls a tool that does not exist', async () => {
    model.script(call('publish', {}), bothEdits())
    expect(proposed(await run(await newFork(server)))).toEqual([LOFT, EIGHT])
    expect(model.requests[1].text).toContain('No such tool')
  })

  test('lets a forced model answer a question', async () => {
    model.script(edit([]), say('At seven.'))
    expect((await run(await newFork(server), { prompt: 'When is the ferry?' })).run).toMatchObject({ outcome: 'done', reply: 'At seven.' })
    expect(model.requests.map(({ forced }) => forced)).toEqual([true, false])
  })

  test('streams its reply to the owner alone, and goes on when nobody listens', async () => {
    const hold = gate()
    model.script((request) => [...say('\n\nOne moment. '), { wait: hold.opened }, ...edit([toLoft(request)])])
    const fork = await newFork(server)
    const [alice, bob, viewer] = await Promise.all([listen(server), listen(server, { user: 'bob' }), fork.socket().synced()])
    await start(fork)
    await expect.poll(() => alice.text).toMatch(/event: reply\ndata: .*moment/)
    viewer.close()
    hold.open()
    expect(await ended(fork)).toMatchObject({ run: { reply: 'One moment. ' }, suggestions: [{ after: LOFT }] })
    expect(bob.text).not.toContain('moment')
  })

  test("keeps a teammate's edit that is made while the model thinks", async () => {
    const hold = gate()
    model.script((request) => [{ wait: hold.opened }, ...edit([toLoft(request)])])
    const fork = await newFork(server)
    await start(fork)
    await expect.poll(() => model.requests.length).toBe(1)
    await retype(await server.connect(fork.doc, { user: 'bob' }), 'oars', 'sails')
    hold.open()
    await ended(fork)
    await fork.post('accept')
    expect(await readDoc(server, fork.doc)).toContain('The sails are in the loft.')
  })

  test('refuses a second run, and hangs up when its token is revoked', async () => {
    model.script([{ wait: never }])
    const fork = await newFork(server, undefined, { token: server.token('carol') })
    await start(fork)
    await expect.poll(() => model.requests.length).toBe(1)
    expect(errorOf(await fork.post('runs', { prompt: 'And more.' }))).toEqual([409, 'busy'])
    await server.request('POST', '/v1/revocations', { json: { user: 'carol' }, token: server.token('root', { admin: true }) })
    await model.requests[0].closed
  })

  test.each([
    {},
    { prompt: ' ' },
    { prompt: 'Shorten.', builtin: 'spelling' },
    { builtin: 'grammar' },
    { preset: 'rhyme' },
    { preset: 'translate' },
  ])('refuses %j, and leaves no fork behind', async (json) => {
    const fork = await newFork(server)
    expect(errorOf(await fork.post('runs', json))).toEqual([400, 'invalid_request'])
    const created = await server.request('POST', `/v1/docs/${fork.doc}/forks`, { json })
    const { forks } = (await server.request('GET', `/v1/docs/${fork.doc}/forks`)).body
    expect([created.status, forks.length]).toEqual(Object.keys(json).length ? [400, 1] : [201, 2])
  })

  test("is 404 in someone else's fork", async () => {
    const fork = (await newFork(server)).by({ user: 'bob' })
    expect([(await fork.post('runs', { prompt: 'Hello.' })).status, (await fork.post('retry')).status]).toEqual([404, 404])
  })
})

describe('presets', () => {
  test('each gives the model an instruction of its own', async () => {
    const { presets, model: name } = (await server.request('GET', '/v1/assistant')).body
    expect([name, presets]).toEqual(['mock', ['spelling', 'improve', 'shorten', 'lengthen', 'translate', 'summarise', 'continue', 'review']])
    model.script(...presets.map(() => bothEdits()))
    for (const preset of presets) await run(await newFork(server), { preset, language: 'Welsh' })
    const instructions = model.requests.map(({ text }) => /^Instruction: (.*)/m.exec(text)![1])
    expect(new Set(instructions).size).toBe(presets.length)
    expect(instructions[4]).toContain('into Welsh')
  })
})

describe('a later run', () => {
  test('follows up with the conversation and the suggested text, also after a restart', async () => {
    model.script((request) => [...say('Moved them.'), ...edit([toLoft(request)])])
    const fork = await newFork(server)
    await run(fork, { prompt: 'Store the oars higher.' })
    const firstId = model.requests[0].idOf('oars')
    await server.restart()

    const attic = '<p>The oars are in the attic.</p>'
    model.script((request) => edit([{ ...toLoft(request), block: attic }]))
    expect(proposed(await run(fork, { prompt: 'Use a plainer word.' }))).toEqual([attic])
    const [{ body, blocks }] = model.requests
    expect(body.messages.map(({ role }: any) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'assistant', 'user'])
    expect(body.messages.slice(1, 3)).toMatchObject([{ content: 'Store the oars higher.' }, { content: 'Moved them.' }])
    expect(blocks).toContainEqual({ id: firstId, block: LOFT, before: '<p>The oars are in the shed.</p>' })
  })

  test("retries on today's content, in place of the last answer", async () => {
    model.script((request) => edit([toLoft(request)]), (request) => edit([toEight(request)]))
    const fork = await newFork(server)
    expect(errorOf(await fork.post('retry'))).toEqual([409, 'nothing_to_retry'])
    await run(fork, { prompt: 'Change one thing.' })
    await retype(await server.connect(fork.doc, { user: 'bob' }), 'shed', 'barn')
    expect((await fork.post('retry')).status).toBe(202)
    expect(proposed(await ended(fork))).toEqual([EIGHT])
    expect(model.requests[1].text).toMatch(/in the barn[^]*Instruction: Change one thing\./)
    expect(model.requests[1].text).not.toContain('loft')
  })

  test('retries a follow-up from the suggestions that it found, also after a restart', async () => {
    const toAttic = (request: any) => edit([{ ...toLoft(request), block: '<p>The oars are in the attic.</p>' }])
    model.script((request) => edit([toLoft(request)]), toAttic, (request) => edit([toEight(request)]))
    const fork = await newFork(server)
    const [loft] = (await run(fork)).suggestions
    await run(fork, { prompt: 'Go on.' })
    await server.restart()
    await fork.post('retry')
    const retried = await ended(fork)
    expect(proposed(retried)).toEqual([LOFT, EIGHT])
    expect(retried.suggestions[0]).toEqual(loft)
    expect(model.requests[2].text).not.toContain('attic')
  })

  test('retries a run that a crash interrupted', async () => {
    model.script([{ wait: never }], bothEdits())
    const fork = await newFork(server)
    await start(fork)
    await expect.poll(() => model.requests.length).toBe(1)
    await server.restart()
    expect(await fork.get()).toMatchObject({ run: { outcome: 'failed' } })
    await fork.post('retry')
    expect(proposed(await ended(fork))).toEqual([LOFT, EIGHT])
  })
})
