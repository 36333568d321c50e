// Flags, keys, quotas, and what must never be logged. Every server here has a loopback --model-url.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { errorOf } from '../forks/support'
import { call, edit, EDIT_TOOL, type Provider, providers, say, startModel } from '../support/model'
import { type ServerOptions, TestServer } from '../support/server'
import { bothEdits, ended, never, newFork, run, start, toLoft, useAssistant } from './support'

async function setUp(provider: Provider, options: (server: TestServer) => ServerOptions = () => ({})) {
  const [model, server] = [await startModel(), new TestServer()]
  onTestFinished(() => server.stop())
  const { args = [], env } = options(server)
  await server.start({ args: [...model.args(provider), ...args], env })
  model.always(bothEdits())
  return { server, model }
}

describe('settings', () => {
  test.each([
    ['openai-compatible', { max_tokens: 900, reasoning_effort: 'low' }],
    ['openai', { max_output_tokens: 900, reasoning: { effort: 'low' }, store: false }],
    ['anthropic', { max_tokens: 900, output_config: { effort: 'low' }, tools: [{ eager_input_streaming: true }], system: [{ cache_control: {} }] }],
  ] as const)("reach %s, and the hosted service's key does not", async (provider, body) => {
    const env = { OPENAI_API_KEY: 'hosted-key', ANTHROPIC_API_KEY: 'hosted-key', YFORK_THINKING: 'low' }
    const { server, model } = await setUp(provider, () => ({ args: ['--max-output-tokens', '900'], env }))
    await run(await newFork(server))
    expect(model.requests[0].body).toMatchObject(body)
    expect(JSON.stringify(model.requests[0].headers)).not.toMatch(/hosted-key|authorization|x-api-key/)
  })

  test.each([
    ['\ufeffWrite like a sailor.\r\nBe brief.\r\n', /^Write like a sailor\.\nBe brief\.\n\nThis editor has/],
    ['{default}\n\nWrite like a sailor.', /^You are the writing assistant[^]*sailor\.\n\nThis editor has/],
  ])('take the system prompt %j from a file', async (text, expected) => {
    const { server, model } = await setUp('openai', ({ data }) => {
      writeFileSync(join(data, 'prompt.txt'), text)
      return { args: ['--system-prompt-file', join(data, 'prompt.txt')] }
    })
    await run(await newFork(server))
    expect(model.requests[0].body.instructions).toMatch(expected)
  })

  test.each([
    [['--provider', 'openai-compatible', '--model', 'm'], 'needs --model-url'],
    [['--provider', 'openai-compatible', '--model-url', 'http://127.0.0.1/v1'], '--model <NAME>'],
    [['--system-prompt-file', 'missing.txt'], 'cannot read --system-prompt-file missing.txt'],
  ])('stop the start when they are %j', async (args, message) => {
    const server = new TestServer()
    onTestFinished(() => server.stop())
    await expect(server.start({ args })).rejects.toThrow(message)
  })

  test('a silent provider times out, unless it sends keep-alives, and one that is gone is a network fault', async () => {
    const { server, model } = await setUp('anthropic', () => ({ args: ['--model-timeout', '2s'] }))
    async function* patient() {
      for (let beat = 0; beat < 25; beat++) yield* [{ raw: ': still here\n\n' }, { wait: new Promise((done) => setTimeout(done, 100)) }]
      yield* say('Done thinking.')
    }
    model.script([{ wait: never }], patient())
    const silent = await newFork(server)
    await start(silent)
    await expect.poll(() => model.requests.length).toBe(1)
    expect((await run(await newFork(server))).run).toMatchObject({ outcome: 'done' })
    expect((await ended(silent)).run.error).toMatchObject({ code: 'network_error', message: expect.stringContaining('--model-timeout') })
    await model.close()
    expect((await run(silent)).run.error).toMatchObject({ code: 'network_error', message: expect.stringContaining('could not be reached') })
  })
})

describe('quotas', async () => {
  const { server, model } = await useAssistant(undefined, { args: ['--max-runs-per-user', '2'] })
  const forkOf = (user: string, claims = {}) => newFork(server, '<p>Teh oars.</p><p>The ferry.</p>', { token: server.token(user, claims) })
  const PROMPT = { prompt: 'Go on.' }

  test('"ai": false forbids the model but not the proofreader', async () => {
    const fork = await forkOf('dora', { ai: false })
    expect(errorOf(await fork.post('runs', PROMPT))).toEqual([403, 'ai_forbidden'])
    expect((await server.request('GET', '/v1/assistant', fork.as)).body.model).toBeNull()
    expect((await run(fork, { preset: 'spelling' })).suggestions).toMatchObject([{ after: '<p>The oars.</p>' }])
  })

  test('a daily budget is per user, and outlasts a crash', async () => {
    model.always(bothEdits())
    const ai = { tokensPerDay: 200 }
    const fork = await forkOf('erin', { ai })
    await run(fork)
    await run(fork)
    await server.restart()
    expect(errorOf(await fork.post('runs', PROMPT))).toEqual([429, 'budget_exceeded'])
    expect(errorOf(await fork.post('retry'))).toEqual([429, 'budget_exceeded'])
    expect((await run(await forkOf('fred', { ai }))).run.outcome).toBe('done')
  })

  test('a budget ends a run between its steps', async () => {
    model.script(edit([{ type: 'delete', id: 'invented$' }]))
    const result = await run(await forkOf('gail', { ai: { tokensPerDay: 100 } }))
    expect([result.run.error.code, model.requests.length]).toEqual(['budget_exceeded', 1])
  })

  test('a stopped run is charged too', async () => {
    model.script([...say('Well. '), { wait: never }])
    const fork = await forkOf('hugo', { ai: { tokensPerDay: 100 } })
    await start(fork)
    await fork.until({ run: { reply: 'Well. ' } })
    await fork.post('stop')
    await fork.until({ run: { usage: { steps: 1 } } })
    expect(errorOf(await fork.post('runs', PROMPT))).toEqual([429, 'budget_exceeded'])
  })

  test('a user has only so many runs at once', async () => {
    model.always([{ wait: never }])
    const [first, second, third] = [await forkOf('ivy'), await forkOf('ivy'), await forkOf('ivy')]
    await Promise.all([first, second, await forkOf('jon')].map((fork) => start(fork)))
    expect(errorOf(await third.post('runs', PROMPT))).toEqual([429, 'too_many_runs'])
    await first.post('stop')
    await expect.poll(async () => (await third.post('runs', PROMPT)).status).toBe(202)
  })
})

test.each(providers)('no key, token, prompt or draft reaches the log, the metrics or an error through %s', async (provider) => {
  const [KEY, PROMPT, DRAFT] = ['sk-Key4417', 'Prompt4417', 'Draft4417']
  const { server, model } = await setUp(provider, () => ({ env: { YFORK_MODEL_KEY: KEY, YFORK_LOG: 'trace' } }))
  const token = server.token()
  const fork = await newFork(server, undefined, { token })
  await fork.socket().synced()
  const echo = { error: { message: `Bad ${KEY} for ${PROMPT}`, code: KEY, param: PROMPT, failed_generation: DRAFT } }
  const draft = `<p>${DRAFT}</p>`
  const broken = call(EDIT_TOOL, `{"operations": [${DRAFT}`)
  const scripts = [
    [{ status: 401, body: echo }],
    [[...say(DRAFT), { raw: `data: ${JSON.stringify({ type: 'error', ...echo })}\n\n` }]],
    [[{ raw: `data: {"${DRAFT}\n\n` }]],
    Array(8).fill(broken),
  ]
  const errors: unknown[] = []
  for (const steps of scripts) {
    model.script(...steps)
    errors.push((await run(fork, { prompt: PROMPT })).run.error)
  }
  expect(errors.map((error: any) => error.code)).toEqual(['provider_error', 'provider_error', 'parse_error', 'parse_error'])
  model.script((request) => edit([{ ...toLoft(request), block: draft }]))
  await run(fork, { prompt: PROMPT })

  const params = { name: 'suggest', arguments: { draft: fork.id, operations: [{ type: 'update', id: 'none$', block: draft }] } }
  const headers = { accept: 'application/json, text/event-stream' }
  const mcp = await server.request('POST', '/mcp', { token, headers, json: { jsonrpc: '2.0', id: 1, method: 'tools/call', params } })
  expect(mcp.body.result.isError).toBe(true)
  errors.push(mcp.body, (await fork.post('runs', { prompt: PROMPT, preset: PROMPT })).body, (await fork.post('runs', { preset: PROMPT })).body)
  errors.push((await fork.request('POST', '/runs', { json: PROMPT })).body, (await server.metrics()))

  await server.kill('SIGTERM')
  expect(server.log).toContain('HTTP 401')
  for (const secret of [KEY, PROMPT, DRAFT, token]) {
    for (const form of [secret, Buffer.from(secret).toString('hex')]) expect(server.log + JSON.stringify(errors)).not.toContain(form)
  }
})
