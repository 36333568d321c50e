// One suite that every provider passes.
import { describe, expect, test } from 'vitest'
import { docBytes, marked, readDoc, type TestFork } from '../forks/support'
import { fixture } from '../support/files'
import { call, edit, EDIT_TOOL, gate, providers, say, type Step } from '../support/model'
import { ON_CLUSTER } from '../support/modes'
import { bothEdits, EIGHT, ended, LOFT, never, newFork, proposed, run, start, toEight, toLoft, useAssistant } from './support'

const KEY = 'sk-model-key'
const firstEditThen = (end: 'cut' | 'length' | 'refusal' | 'overloaded'): Step => (request) => {
  const input = JSON.stringify({ operations: [toLoft(request), toEight(request)] })
  return [...call(EDIT_TOOL, input.slice(0, input.indexOf('eight'))), { end }]
}

describe.each(providers)('%s', async (provider) => {
  const { server, model } = await useAssistant(provider, { env: { YFORK_MODEL_KEY: KEY } })

  /** Runs a prompt against these steps, and checks that the document is as it was. */
  async function answer(...steps: Step[]) {
    model.script(...steps)
    const fork = await newFork(server)
    const original = await docBytes(server, fork.doc)
    const result = await run(fork)
    expect(await docBytes(server, fork.doc)).toEqual(original)
    return { ...result.run, status: result.status, proposed: proposed(result), requests: model.requests.length }
  }
  const edited = { outcome: 'done', status: 'reviewing', proposed: [LOFT, EIGHT] }

  test('streams marks to the owner and nothing to a teammate, until the accept', async () => {
    const hold = gate()
    model.script(bothEdits({ pauseAfter: 'loft.', until: hold.opened }))
    const fork = await newFork(server)
    const [viewer, bob] = await Promise.all([fork.socket().synced(), server.connect(fork.doc, { user: 'bob' })])
    await start(fork)
    await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('loft')
    expect(await fork.get()).toMatchObject({ status: 'writing' })
    hold.open()
    await ended(fork)
    await bob.saved()
    expect(bob.hasReceived('loft')).toBe(false)
    await fork.post('accept')
    await expect.poll(() => bob.hasReceived('loft')).toBe(true)
    expect((await server.request('GET', `/v1/docs/${fork.doc}/merges`)).body.merges).toMatchObject([{ model: 'mock' }])
  })

  test('forces the call, sends the key, and reports usage', async () => {
    const usage = { inputTokens: 100, outputTokens: 20, cachedInputTokens: 60, steps: 1 }
    expect(await answer(bothEdits())).toMatchObject({ ...edited, requests: 1, usage })
    const headers = provider === 'anthropic' ? { 'x-api-key': KEY } : { authorization: `Bearer ${KEY}` }
    expect(model.requests[0]).toMatchObject({ forced: true, headers, body: { model: 'mock', stream: true } })
    expect(model.requests[0].body).not.toHaveProperty('temperature')
  })

  test.each([1, Infinity])('takes deltas of %d characters', async (chunk) => {
    const block = '<p>Les rames 🚣 sont "là" — 船.</p>'
    const result = await answer((request) => edit([{ ...toLoft(request), block }], { chunk }))
    expect(result).toMatchObject({ outcome: 'done', proposed: [block] })
  })

  test('takes keys in reverse order', async () => {
    const reversed = (operation: object) => Object.fromEntries(Object.entries(operation).reverse())
    expect(await answer((request) => edit([toLoft(request), toEight(request)].map(reversed)))).toMatchObject(edited)
  })

  test('takes the operations as a string of JSON', async () => {
    const quoted: Step = (request) => call(EDIT_TOOL, { operations: JSON.stringify([toLoft(request), toEight(request)]) })
    expect(await answer(quoted)).toMatchObject(edited)
  })

  test('applies parallel calls', async () => {
    const result = await answer((request) => [...edit([toLoft(request)]), ...edit([toEight(request)])])
    expect(result).toMatchObject({ ...edited, requests: 1 })
  })

  test('waits as long as a 429 asks, and then succeeds', async () => {
    const times: number[] = []
    const timed = (step: Step): Step => (request) => (times.push(Date.now()), typeof step === 'function' ? step(request) : step)
    const result = await answer(timed({ status: 429, headers: { 'retry-after': '1' } }), timed(bothEdits()))
    expect(result).toMatchObject({ ...edited, requests: 2 })
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(990)
  })

  test('gives up on a provider that keeps failing', async () => {
    const failure = { status: 529, headers: { 'retry-after-ms': '1' } }
    const result = await answer(...Array(9).fill(failure))
    expect(result).toMatchObject({ outcome: 'failed', status: 'error', error: { code: 'provider_error' }, requests: 4 })
    expect(result.usage).toMatchObject({ inputTokens: 0 })
  })

  test.each([
    ['a bad key', { status: 401 }, 'YFORK_MODEL_KEY'],
    ['a spent quota', { status: 429, body: { error: { code: 'insufficient_quota' } } }, 'out of credit'],
    ['a long Retry-After', { status: 429, headers: { 'retry-after': '3600' } }, 'rate limit'],
    ['x-should-retry: false', { status: 500, headers: { 'x-should-retry': 'false' } }, 'HTTP 500'],
    ['a redirect', { status: 307, headers: { location: `${model.url}/messages` } }, '--model-url'],
  ])('does not retry after %s', async (_, reply, advice) => {
    const error = { code: 'provider_error', message: expect.stringContaining(advice) }
    expect(await answer(reply, bothEdits())).toMatchObject({ outcome: 'failed', error, requests: 1 })
  })

  test('retries an overload that is the first event of a 200', async () => {
    expect(await answer([{ end: 'overloaded' }], bothEdits())).toMatchObject({ ...edited, requests: 2 })
  })

  test.each([
    ['overloaded', { outcome: 'failed', error: { code: 'provider_error' } }],
    ['cut', { outcome: 'failed', error: { code: 'network_error' } }],
  ] as const)('keeps only the finished operation of a stream that ends as %s', async (end, expected) => {
    expect(await answer(firstEditThen(end))).toMatchObject({ ...expected, proposed: [LOFT], requests: 1 })
  })

  test('carries on from where an answer was cut off', async () => {
    expect(await answer(firstEditThen('length'), (request) => edit([toEight(request)]))).toMatchObject({ ...edited, requests: 2 })
    expect(model.requests[1].blocks.map(({ block }) => block)).toEqual(['<h1>Notes</h1>', '<p>The ferry leaves at seven.</p>'])
  })

  test('withdraws what came before a refusal', async () => {
    expect(await answer(firstEditThen('refusal'))).toMatchObject({ outcome: 'refused', proposed: [], requests: 1 })
  })

  test('brings back the suggestion that a refused follow-up had replaced', async () => {
    model.script((request) => edit([{ ...toLoft(request), block: '<p>No oars.</p>' }]), firstEditThen('refusal'))
    const fork = await newFork(server)
    await run(fork)
    expect(proposed(await run(fork))).toEqual(['<p>No oars.</p>'])
  })

  test('takes a cut call for truncated though the provider calls it complete', async () => {
    expect(await answer(call(EDIT_TOOL, '{"operations": [{"type": "upd'))).toMatchObject({ outcome: 'truncated' })
  })

  test('passes on text that comes with no call', async () => {
    const result = await answer(say('It reads well already.'))
    expect(result).toMatchObject({ outcome: 'done', reply: 'It reads well already.', proposed: [], requests: 1 })
  })

  test.each([
    ['an event that is not JSON', 'data: {"choices": [\n\n'],
    ['an endless event', `data: ${'x'.repeat(6 << 20)}`],
  ])('fails on %s', async (_, raw) => {
    expect(await answer([{ raw }, { wait: never }])).toMatchObject({ outcome: 'failed', error: { code: 'parse_error' } })
  })

  test('hands an invented id back, with its reasoning, and applies the repair', async () => {
    const result = await answer(
      (request) => [{ reasoning: 'sealed-thought' }, ...edit([toLoft(request), { ...toEight(request), id: 'invented$' }])],
      (request) => edit([toEight(request)]),
    )
    expect(result).toMatchObject({ ...edited, requests: 2, usage: { inputTokens: 200, steps: 2 } })
    expect(model.requests[1].text).toMatch(/Operation 2 failed \(unknown_block\).*invented\$/)
    expect(model.requests[1].text).toContain('sealed-thought')
  })

  test.each(['stop', 'reject'])('hangs up on %s', async (action) => {
    model.script(bothEdits({ pauseAfter: 'leaves at e', until: never }))
    const fork = await newFork(server)
    await start(fork)
    await fork.until({ suggestions: [{ status: 'pending' }, { status: 'writing' }] })
    await fork.post(action)
    await model.requests[0].closed
    const result = await fork.get()
    expect([result.run.outcome, proposed(result)]).toEqual(['stopped', action === 'stop' ? [LOFT] : []])
  })

  const replay = async (name: string): Promise<[TestFork, any]> => {
    const raw = fixture(`streams/${name}.sse`).toString()
    model.script([{ raw }, { wait: never }])
    const fork = await newFork(server, '<p>Teh meeting is on Monday.</p><p>Bring your laptop.</p>')
    return [fork, await run(fork)]
  }

  test('replays a stream captured from llama.cpp', async () => {
    const [name, text] = {
      'openai-compatible': ['llama-chat', ['Teh meeting is on Monday.', 'Bring your laptop.']],
      openai: ['llama-responses', ['Teh meeting is on Monday.']],
      anthropic: ['llama-messages', ['Teh meeting is on Monday.', 'Bring your laptop.', 'The meeting is on Monday.']],
    }[provider] as [string, string[]]
    const [fork, result] = await replay(name)
    expect(result.run).toMatchObject({ outcome: 'done', usage: { steps: 1, outputTokens: expect.toSatisfy((n) => n >= 44) } })
    await fork.post('accept')
    expect((await readDoc(server, fork.doc)).trim().split(/\n+/)).toEqual(text)
  })

  test.runIf(provider === 'openai-compatible')('replays a captured stream that was cut inside a string', async () => {
    expect((await replay('llama-chat-truncated'))[1]).toMatchObject({ run: { outcome: 'truncated' }, suggestions: [] })
  })

  test.runIf(provider === 'anthropic')('withdraws input that the provider disowns', async () => {
    const raw = `data: ${JSON.stringify({ type: 'message_delta', delta: { stop_reason: 'schema_enforcement_failed' } })}\n\n`
    const result = await answer((request) => [...edit([toLoft(request)]), { raw }])
    expect(result).toMatchObject({ outcome: 'failed', error: { code: 'parse_error' }, proposed: [] })
  })

  // Last, since the server remembers it.
  test('falls back when the model cannot be forced', async () => {
    const message = 'tool_choice: type "tool" and "any" are not supported for this model.'
    expect(await answer({ status: 400, body: { error: { message } } }, bothEdits())).toMatchObject(edited)
    expect(model.requests.map(({ forced }) => forced)).toEqual([true, false])
    // Each node of a cluster learns it by itself.
    if (ON_CLUSTER) return
    expect(await answer(bothEdits())).toMatchObject(edited)
    expect(model.requests.map(({ forced }) => forced)).toEqual([false])
  })
})
