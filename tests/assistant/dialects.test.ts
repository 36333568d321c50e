// What single providers do beyond their API's common ground. The shapes are those of their own SDKs and error reports.
import { describe, expect, test } from 'vitest'
import { call, edit, EDIT_TOOL, type ModelRequest, type Part, providers, say, type Step } from '../support/model'
import { bothEdits, EIGHT, LOFT, newFork, pages, proposed, run, toLoft, useAssistant } from './support'

const sse = (event: object): Part => ({ raw: `data: ${JSON.stringify(event)}\n\n` })
const delta = (fields: object) => sse({ choices: [{ index: 0, delta: fields }] })
const finish = (finish_reason: string) => [sse({ choices: [{ index: 0, delta: {}, finish_reason }] }), { raw: 'data: [DONE]\n\n' }]
const refusal = (status: number, message: string, fields = {}) => ({ status, body: { error: { message, ...fields } } })
const invented = edit([{ type: 'delete', id: 'invented$' }])
const EDITED = { outcome: 'done', proposed: [LOFT, EIGHT] }

async function use(provider: (typeof providers)[number], args: string[] = []) {
  const { server, model } = await useAssistant(provider, { args })
  async function answer(steps: Step[], request: object = {}) {
    model.script(...steps)
    const result = await run(await newFork(server), { prompt: 'Bring it up to date.', ...request })
    return { ...result.run, proposed: proposed(result), requests: model.requests.length }
  }
  return { server, model, answer }
}

describe('Chat Completions', async () => {
  const { server, model, answer } = await use('openai-compatible', ['--max-output-tokens', '9000'])

  test.each([
    ['content_filter: PROHIBITED_CONTENT', { outcome: 'refused' }],
    ['RECITATION', { outcome: 'refused' }],
    ['model_length', { outcome: 'truncated' }],
    ['something_new', { outcome: 'failed', error: { message: expect.stringContaining('something_new') } }],
  ])('ends on the finish reason %s', async (reason, expected) => {
    expect(await answer([finish(reason), bothEdits()])).toMatchObject({ ...expected, requests: 1 })
  })

  test.each([
    ["DeepSeek's lack of resources", finish('insufficient_system_resource')],
    ["Groq's early stop", [sse({ choices: [], x_groq: { error: 'over_capacity' } })]],
    ['an empty first answer', finish('stop')],
  ])('asks again after %s, and fails if it lasts', async (_, step) => {
    expect(await answer([step, bothEdits()])).toMatchObject({ ...EDITED, requests: 2 })
    expect(await answer(Array(4).fill(step))).toMatchObject({ outcome: 'failed', error: { code: 'provider_error', message: expect.not.stringContaining('418') } })
  })

  test('keeps the words that come in one packet with an error, and does not ask again', async () => {
    const events = [{ choices: [{ delta: { content: 'It is ' } }] }, { choices: [{ delta: { content: 'fine' } }] }, { error: { type: 'server_error', message: 'Overloaded' } }]
    const packet = { raw: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('') }
    expect(await answer([[packet], bothEdits()])).toMatchObject({ outcome: 'failed', reply: 'It is fine', error: { code: 'provider_error' }, requests: 1 })
  })

  const toolUseFailed = { error: { message: 'Failed to call a function.', type: 'invalid_request_error', code: 'tool_use_failed' } }
  test.each<[string, Step]>([
    ["Gemini's filter", finish('function_call_filter: MALFORMED_FUNCTION_CALL')],
    ["Groq's event", [sse(toolUseFailed)]],
    ["Groq's status", { status: 400, body: toolUseFailed }],
  ])('tells the model of a malformed call by %s', async (_, step) => {
    expect(await answer([step, bothEdits()])).toMatchObject({ ...EDITED, requests: 2 })
    expect(model.requests[1].body.messages.at(-1).content).toContain('could not be read')
    expect(await answer(Array(8).fill(step))).toMatchObject({ outcome: 'failed', error: { code: 'parse_error' } })
  })

  test("reads Mistral's content chunks, and leaves out their thoughts", async () => {
    const content = [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hmm.' }] }, { type: 'text', text: 'It is fine.' }]
    expect(await answer([[delta({ content })]])).toMatchObject({ outcome: 'done', reply: 'It is fine.' })
  })

  test("counts Gemini's thinking, and sends it no list of types", async () => {
    const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 520 }
    model.script([...say('Fine.'), sse({ choices: [], usage }), ...finish('stop')])
    expect((await run(await newFork(server, pages(30)))).run.usage.outputTokens).toBe(420)
    expect(model.requests[0].body.tools).toHaveLength(3)
    expect(JSON.stringify(model.requests[0].body.tools)).not.toContain('"type":[')
  })

  test('sends reasoning back as it came, in the next step and the next run', async () => {
    const text = (fields: object) => ({ type: 'reasoning.text', index: 0, ...fields })
    const sealed = { type: 'reasoning.encrypted', data: 'sealed' }
    const thoughts = [
      delta({ reasoning_content: 'Let me ', reasoning_details: [text({ text: 'Let me ', signature: null })] }),
      delta({ reasoning_content: 'see.', reasoning_details: [text({ text: 'see.' }), text({ signature: 'sig' }), sealed] }),
    ]
    model.script([...thoughts, ...invented], bothEdits(), say('Yes.'))
    const fork = await newFork(server)
    await run(fork)
    await run(fork)
    const echo = { reasoning_content: 'Let me see.', reasoning_details: [text({ text: 'Let me see.', signature: 'sig' }), sealed] }
    expect(model.requests.slice(1).map(({ body }) => body.messages[2])).toMatchObject([echo, echo])
    await answer([invented, bothEdits()])
    expect(JSON.stringify(model.requests[1].body)).not.toContain('reasoning_')
  })

  test.each<[string, Step, (request: ModelRequest) => unknown, unknown[]]>([
    ["Azure's refusal of max_tokens", refusal(400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."), ({ body }) => [body.max_tokens, body.max_completion_tokens], [[9000, undefined], [undefined, 9000]]],
    ["Mistral's refusal of user", { status: 422, body: { message: { detail: [{ type: 'extra_forbidden', loc: ['body', 'user'] }] } } }, ({ body }) => 'user' in body, [true, false]],
    ["OpenRouter's 404 for a forced tool", refusal(404, "No endpoints found that support the provided 'tool_choice' value.", { code: 404 }), ({ forced }) => forced, [true, false]],
  ])('adapts to %s', async (_, step, pick, expected) => {
    // A server that has learnt nothing yet, on every node.
    await server.restart()
    expect(await answer([step, bothEdits()])).toMatchObject(EDITED)
    expect(model.requests.map(pick)).toEqual(expected)
    expect(model.requests[1].forced).toBe(!/tool_choice/.test(JSON.stringify(step)))
  })

  test.each([
    ['out of credit', refusal(400, 'Your credit balance is too low to access the Anthropic API.')],
    ['out of credit', refusal(402, 'Insufficient Balance')],
    ['refused the key', { status: 400, body: [{ error: { code: 400, message: 'API key not valid. Please pass a valid API key.' } }] }],
    ['too long', refusal(400, 'prompt is too long: 210000 tokens > 200000 maximum')],
    ['too long', refusal(400, "This model's maximum context length is 8192 tokens.")],
    ['not support tools', refusal(400, 'registry.ollama.ai/library/gemma does not support tools')],
    ['not support tools', refusal(404, 'No endpoints found that support tool use.')],
    ['not support tools', refusal(500, 'tools param requires --jinja flag')],
  ])('names the cause at once: %s', async (cause, step) => {
    expect(await answer([step, step])).toMatchObject({ outcome: 'failed', error: { message: expect.stringContaining(cause) }, requests: 1 })
  })
})

describe.each(providers)('%s', async (provider) => {
  const { server, model, answer } = await use(provider)
  const levelOf = ({ body }: ModelRequest) => body.reasoning_effort ?? body.reasoning?.effort ?? body.output_config?.effort ?? (body.thinking && 'none')

  test('falls back from a thinking level that the model refuses, and still forces the call', async () => {
    const refused = refusal(400, provider === 'anthropic' ? '"thinking.type.disabled" is not supported for this model.' : "Unsupported value for 'reasoning.effort'.")
    expect(await answer([refused, refused, bothEdits()], { thinking: 'none' })).toMatchObject(EDITED)
    expect(model.requests.map((request) => [levelOf(request), request.forced])).toEqual([['none', true], ['low', true], [undefined, true]])
    await answer([bothEdits()], { thinking: 'high' })
    expect(levelOf(model.requests[0])).toBe('high')
  })

  test('is given a hash for each user that is always the same', async () => {
    model.script(say('No.'), say('No.'), say('No.'))
    for (const user of ['alice', 'bob', 'alice']) await run(await newFork(server, undefined, { user }))
    const [alice, bob, again] = model.requests.map(({ body }) => body.user ?? body.safety_identifier ?? body.metadata.user_id)
    expect([alice, alice === bob]).toEqual([again, false])
    expect(alice).toMatch(/^[0-9a-f]{32}$/)
  })

  test.runIf(provider === 'openai')('retries server_is_overloaded inside a stream', async () => {
    const error = { type: 'service_unavailable_error', code: 'server_is_overloaded', message: 'Try again later.' }
    const steps = [[sse({ type: 'error', error })], [sse({ type: 'response.failed', response: { error: { code: error.code } } })]]
    expect(await answer([...steps, bothEdits()])).toMatchObject({ ...EDITED, requests: 3 })
  })

  test.runIf(provider === 'anthropic')('gets its thinking blocks back in their order', async () => {
    await answer([(request) => [{ reasoning: 'first' }, ...say('One.'), { reasoning: 'second' }, ...invented, { reasoning: 'third' }, ...call(EDIT_TOOL, { operations: [toLoft(request)] })], say('Done.')])
    const sent = model.requests[1].body.messages[1].content.map((block: any) => block.signature ?? block.type)
    expect(sent).toEqual(['first', 'text', 'second', 'tool_use', 'third', 'tool_use'])
  })
})
