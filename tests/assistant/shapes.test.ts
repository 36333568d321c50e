// Requests that the server really sent are compiled against the types of the providers' own packages.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { call, edit, type Provider, providers, say, startModel } from '../support/model'
import { startServer } from '../support/server'
import { bothEdits, newFork, run } from './support'

const TYPES = {
  'openai-compatible': ['OpenAI.ChatCompletionCreateParamsStreaming', 'OpenAI.ChatCompletionTool', 'openai-chat'],
  openai: ['OpenAI.Responses.ResponseCreateParamsStreaming', 'OpenAI.Responses.FunctionTool', 'openai'],
  anthropic: ['Anthropic.MessageCreateParamsStreaming', 'Anthropic.Tool', 'anthropic'],
}

/** TypeScript statements for a read, a repair, a follow-up and `/v1/tools`. */
async function statements(provider: Provider, thinking: string): Promise<string[]> {
  const model = await startModel()
  const server = await startServer({ args: [...model.args(provider), '--thinking', thinking, '--max-output-tokens', '900', '--context-tokens', '200'] })
  onTestFinished(() => server.stop())
  // Gemini's thought signature is an extension, which OpenAI's types do not know.
  const thought = provider === 'openai-compatible' ? [] : [{ reasoning: 'sealed' }]
  const read = [...thought, ...say('Looking.'), ...call('findBlocks', { text: 'ferry', after: null })]
  model.script(read, edit([{ type: 'delete', id: 'invented$' }]), bothEdits(), say('Yes.'))
  const fork = await newFork(server, `<p>The oars.</p>${'<p>Filler.</p>'.repeat(100)}<p>The ferry.</p>`)
  await run(fork)
  await run(fork)
  expect(model.requests).toHaveLength(4)
  const [request, tool, format] = TYPES[provider]
  const { tools } = (await server.request('GET', `/v1/tools?format=${format}`)).body
  return [...model.requests.map(({ body }) => `void (${JSON.stringify(body)} satisfies ${request})`), `void (${JSON.stringify(tools)} satisfies ${tool}[])`]
}

test('requests and tool definitions fit the official types', async () => {
  const cases = providers.flatMap((provider) => ['none', 'high'].map((thinking) => statements(provider, thinking)))
  const lines = [`import type Anthropic from '@anthropic-ai/sdk'`, `import type OpenAI from 'openai'`, ...(await Promise.all(cases)).flat()]
  // The compiler must refuse this one, or it is checking nothing.
  lines.push('// @ts-expect-error', `void ({ name: 'n', input_schema: { type: 'object' }, eager: true } satisfies Anthropic.Tool)`)

  const modules = fileURLToPath(new URL('../../node_modules', import.meta.url))
  const folder = mkdtempSync(join(modules, '.shapes-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'shapes.mts'), lines.join('\n'))
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext']
  const compiled = spawnSync(join(modules, '.bin/tsc'), [...flags, 'shapes.mts'], { cwd: folder, encoding: 'utf8' })
  expect([compiled.stdout, compiled.status]).toEqual(['', 0])
})
