import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { expect, onTestFinished, test } from 'vitest'
import { draft } from '../../examples/ai-sdk/draft'
import { marked, newDoc, TestFork } from '../forks/support'
import { useServer } from '../support/server'
import { gate, startModel } from '../support/model'
import { bothEdits, EIGHT, LOFT, proposed } from './support'

const server = useServer()

test('the example streams an AI SDK tool call into a fork', async () => {
  const mock = await startModel()
  onTestFinished(() => mock.close())
  const hold = gate()
  mock.script(bothEdits({ pauseAfter: 'loft.', until: hold.opened }))
  const model = createOpenAICompatible({ name: 'mock', baseURL: mock.url })('my-model')
  const doc = await newDoc(server)
  const token = server.token('alice', { act: { sub: 'editor-bot' } })
  const drafted = draft({ url: server.url, token, doc, model, prompt: 'Bring it up to date.' })

  await expect.poll(() => mock.requests.length).toBe(1)
  const [{ id }] = (await server.request('GET', `/v1/docs/${doc}/forks`)).body.forks
  const viewer = await new TestFork(server, doc, id).socket().synced()
  await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('loft')
  hold.open()
  const { fork, results } = await drafted
  expect([results.length, proposed(fork)]).toEqual([2, [LOFT, EIGHT]])
  expect(fork).toMatchObject({ agent: 'editor-bot', run: { model: 'my-model' } })
})

test('the tool schema suits strict modes, with the type first and the content last', async () => {
  const { tools, guidance } = (await server.request('GET', '/v1/tools?format=json-schema&blocks=markdown')).body
  const shapes = tools[0].inputSchema.properties.operations.items.anyOf
  expect(shapes.map(({ properties }: any) => Object.keys(properties).join(' '))).toEqual([
    'type id block',
    'type referenceId position blocks',
    'type id',
    'type id find with',
    'type id find with all',
    'type id referenceId position',
    'type id find text',
  ])
  for (const shape of [tools[0].inputSchema, ...shapes]) {
    expect(shape).toMatchObject({ required: Object.keys(shape.properties), additionalProperties: false })
  }
  expect(guidance).toContain('as Markdown')
  expect((await server.request('GET', '/v1/tools?format=gemini')).body.error.message).toContain('openai-chat')
})
