// All three providers against real llama.cpp. Opt-in: run setup-local-model.sh, and set YFORK_LOCAL_MODEL to its folder.
// The model is tiny, so this checks the wire and the flow, and not what the edit says.
import { type ChildProcess, spawn } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { marked, readDoc } from '../forks/support'
import { yforkWith } from '../support/binary'
import { providers } from '../support/model'
import { freePort } from '../support/network'
import { startServer } from '../support/server'
import { ended, newFork, start } from './support'

const FOLDER = process.env.YFORK_LOCAL_MODEL
const PATIENCE = 20 * 60_000
const fixturePath = (name: string) => fileURLToPath(new URL(`../fixtures/local-model/${name}`, import.meta.url))

describe.runIf(FOLDER)('SmolLM2 on llama.cpp', () => {
  let llama: ChildProcess
  let url: string

  beforeAll(async () => {
    const port = await freePort()
    url = `http://127.0.0.1:${port}`
    const model = ['-m', join(FOLDER!, 'smollm2.gguf'), '-a', 'smollm2', '--chat-template-file', fixturePath('smollm2-tools.jinja')]
    const serving = `--host 127.0.0.1 --port ${port} -t 1 -tb 1 -np 1 -c 4096 --temp 0`.split(' ')
    llama = spawn(join(FOLDER!, 'llama/bin/llama-server'), [...model, ...serving], { stdio: 'ignore' })
    const isReady = () => fetch(`${url}/health`).then(({ ok }) => ok, () => false)
    await vi.waitUntil(isReady, { timeout: PATIENCE, interval: 500 })
  }, PATIENCE)
  afterAll(() => void llama.kill())

  const flags = (provider = 'openai-compatible') => [
    '--provider', provider, '--model', 'smollm2', '--model-url', `${url}/v1`, '--model-timeout', '20m',
    '--max-output-tokens', '120', '--system-prompt-file', fixturePath('system.txt'),
  ]

  test.each(providers)('drafts in private through %s', { timeout: 2 * PATIENCE }, async (provider) => {
    const server = await startServer({ args: flags(provider) })
    onTestFinished(() => server.stop())
    const fork = await newFork(server, '<p>The meeting is on Monday.</p><p>Bring your laptop.</p>')
    const [viewer, bob] = await Promise.all([fork.socket().synced(), server.connect(fork.doc, { user: 'bob' })])
    const teammateSees = () => bob.ydoc.getXmlFragment('default').toString()
    const original = teammateSees()

    await start(fork, { prompt: 'Add a sentence about lunch at the end.' })
    const { run, suggestions } = await ended(fork, PATIENCE)
    console.log(provider, JSON.stringify({ run, suggestions }))
    expect(run).toMatchObject({ outcome: 'done', usage: { outputTokens: expect.toSatisfy((tokens) => tokens > 10) } })
    await expect.poll(() => marked(viewer.ydoc, 'insertion')).not.toBe('')
    const inserted = marked(viewer.ydoc, 'insertion')
    await bob.saved()
    expect([bob.hasReceived('insertion'), teammateSees()]).toEqual([false, original])

    // A follow-up carries the earlier call and its result, which the server must take too.
    await start(fork, { prompt: 'Remove the first paragraph.' })
    await expect.poll(async () => (await fork.get()).status, { timeout: PATIENCE, interval: 200 }).not.toBe('thinking')
    expect((await fork.post('stop')).body.run).toMatchObject({ outcome: 'stopped', error: null })

    expect((await fork.post('accept')).status).toBe(200)
    await expect.poll(teammateSees).not.toBe(original)
    expect(await readDoc(server, fork.doc)).toContain(inserted)
  })

  test('works through a document in parts, and is done only if each part is', { timeout: 2 * PATIENCE }, async () => {
    // So small an output limit makes a part of every two paragraphs.
    const server = await startServer({ args: [...flags(), '--max-steps', '2'] })
    onTestFinished(() => server.stop())
    const days = ['Monday', 'Tuesday', 'Friday', 'Sunday']
    const fork = await newFork(server, days.map((day) => `<p>I like teh sea on ${day}.</p>`).join(''))
    await start(fork, { preset: 'spelling' })
    const { run, suggestions } = await ended(fork, PATIENCE)
    console.log(JSON.stringify({ run, suggestions }))
    expect(run).toMatchObject({ error: null, progress: { total: 2 } })
    expect([run.outcome === 'done', !run.resumable]).toEqual(Array(2).fill(run.progress.done === 2))
    expect(suggestions).not.toEqual([])
  })

  test('gets a verdict on each task from check-model', { timeout: 2 * PATIENCE }, async () => {
    const { status, stdout } = await yforkWith({ timeout: PATIENCE }, 'check-model', ...flags(), '--max-steps', '1')
    console.log(stdout)
    expect(stdout.match(/^ {2}(ok|FAILED) .* [1-9]\d* out$/gm)).toHaveLength(5)
    expect(status).toBe(stdout.includes('FAILED') ? 1 : 0)
  })
})
