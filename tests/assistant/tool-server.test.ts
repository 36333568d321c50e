import { createHmac } from 'node:crypto'
import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { errorOf, type TestFork } from '../forks/support'
import { call, gate, type ModelRequest, say } from '../support/model'
import { useServer } from '../support/server'
import { SECRET } from '../support/tokens'
import { startToolServer } from '../support/tool-server'
import { bothEdits, EIGHT, ended, LOFT, newFork, pages, proposed, run, start, translate, useAssistant } from './support'

let lookup = gate()
const app = await startToolServer([
  {
    name: 'timetable.look_up',
    title: 'Look up the timetable',
    annotations: { readOnlyHint: true },
    inputSchema: { $schema: 'draft', type: 'object', properties: { day: { type: ['string', 'null'] } } },
    run: async ({ day }) => (day === 'never' ? Promise.reject(new Error('No such day')) : lookup.opened.then(() => 'It leaves at eight.')),
  },
  { name: 'book', run: () => 'Booked seat 4.' },
])
afterAll(() => app.close())
beforeEach(() => {
  app.calls.length = 0
  app.control.isDown = false
})

const { server, model } = await useAssistant(undefined, { args: ['--tool-server', app.url] })
const toolsOf = ({ body }: ModelRequest) => body.tools.map((tool: any) => tool.function)
const lastResult = ({ body }: ModelRequest): string => body.messages.at(-1).content

test('a read-only tool runs at once for the user, and its owner sees it run', async () => {
  lookup = gate()
  model.script(call('timetable_look_up', { day: 'Monday' }), bothEdits())
  const fork = await newFork(server, undefined, { token: server.token('carol', { tenant: 'tides' }) })
  await start(fork)
  await fork.until({ run: { tools: [{ name: 'timetable.look_up', title: 'Look up the timetable', input: { day: 'Monday' }, state: 'running' }] } })
  lookup.open()
  const result = await ended(fork)
  expect([result.run.tools[0].state, proposed(result), lastResult(model.requests[1])]).toEqual(['done', [LOFT, EIGHT], 'It leaves at eight.'])
  expect(toolsOf(model.requests[0])[2]).toMatchObject({ strict: false, parameters: { type: 'object', properties: { day: { type: 'string' } } } })
  await expect.poll(() => app.sessions.size).toBe(0)

  const [{ token }] = app.calls
  const [header, claims, signature] = token.split('.')
  expect(signature).toBe(createHmac('sha256', SECRET).update(`${header}.${claims}`).digest('base64url'))
  expect(JSON.parse(Buffer.from(claims, 'base64url').toString())).toMatchObject({ sub: 'carol', tenant: 'tides' })
  expect((await server.request('GET', `/v1/docs/${fork.doc}`, { token })).status).toBe(403)
})

describe('any other tool', () => {
  async function waiting(): Promise<[TestFork, string]> {
    model.script(call('book', { seats: 1 }), bothEdits())
    const fork = await newFork(server)
    await start(fork)
    await fork.until({ run: { tools: [{ name: 'book', input: { seats: 1 }, state: 'waiting' }] } })
    return [fork, `tools/${(await fork.get()).run.tools[0].id}`]
  }

  test('runs once, and only when its owner approves', async () => {
    const [fork, path] = await waiting()
    for (const other of [{ user: 'bob' }, { token: server.token('alice', { act: { sub: 'bot' } }) }]) {
      expect((await fork.by(other).post(path, { approve: true })).status).toBe(404)
    }
    expect([(await fork.post(path, {})).status, app.calls]).toEqual([400, []])
    expect((await Promise.all([1, 2].map(() => fork.post(path, { approve: true })))).map(({ status }) => status)).toEqual([200, 200])
    expect((await ended(fork)).run).toMatchObject({ outcome: 'done', tools: [{ state: 'done' }] })
    expect([app.calls.length, lastResult(model.requests[1])]).toEqual([1, 'Booked seat 4.'])
  })

  test('is not called when declined, and the model goes on', async () => {
    const [fork, path] = await waiting()
    await fork.post(path, { approve: false })
    expect((await ended(fork)).run).toMatchObject({ outcome: 'done', tools: [{ state: 'declined' }] })
    expect(errorOf(await fork.post(path, { approve: true }))).toEqual([409, 'not_waiting'])
    expect([app.calls, lastResult(model.requests[1])]).toEqual([[], expect.stringContaining('declined')])
  })

  test.each(['stop', 'crash'])('cannot be approved after a %s', async (end) => {
    const [fork, path] = await waiting()
    // A read is answered only once all before it is on disk.
    await fork.blocks()
    await (end === 'stop' ? fork.post('stop') : server.restart())
    expect([errorOf(await fork.post(path, { approve: true })), app.calls]).toEqual([[409, 'not_waiting'], []])
  })

  test('is not offered to the parts of a long job, nor run for them', async () => {
    model.script(call('book', {}))
    model.always(translate)
    const { outcome, tools } = (await run(await newFork(server, pages(10)), { preset: 'improve' })).run
    expect([outcome, tools, toolsOf(model.requests[0]).map(({ name }: any) => name)]).toEqual(['done', [], ['applyDocumentOperations', 'timetable_look_up']])
  })
})

test("a tool's error goes back to the model", async () => {
  model.script(call('timetable_look_up', { day: 'never' }), say('I could not look it up.'))
  expect((await run(await newFork(server))).run).toMatchObject({ outcome: 'done', tools: [{ state: 'failed' }] })
  expect(lastResult(model.requests[1])).toContain('No such day')
})

test('without its tool server the assistant still edits, and says so', async () => {
  app.control.isDown = true
  model.script(bothEdits())
  expect((await run(await newFork(server))).run).toMatchObject({ outcome: 'done', reply: expect.stringContaining('could not be reached') })
})

describe("with the official Rust server, which yfork's own endpoint is", () => {
  const other = useServer()

  test('its tools are listed and called', async () => {
    await server.restart({ args: [...model.args(), '--tool-server', `${other.url}/mcp`] })
    model.script(call('list_documents', {}), say('There are none.'))
    expect((await run(await newFork(server))).run.tools).toMatchObject([{ title: 'List documents', state: 'done' }])
    expect(JSON.parse(lastResult(model.requests[1])).docs).toEqual([])
  })
})
