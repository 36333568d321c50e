// Requests that a network swallows or slows down. The network and the clock are both the test's own.
import { createAssistant, type Fork, type Token } from '@yfork/client'
import { pipeOperations } from '@yfork/client/server'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import * as Y from 'yjs'

const url = 'http://127.0.0.1:1'
const SECOND = 1000
const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms)

/** A request that has no answer until the test begins one. */
interface Call {
  signal?: AbortSignal | null
  answer(): { write(text: string): void; end(): void }
}
let calls: Record<string, Call[]>

beforeEach(() => {
  calls = {}
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  vi.stubGlobal('fetch', (address: string, { signal }: RequestInit) => {
    return new Promise((resolve) => {
      const answer = () => {
        let body!: ReadableStreamDefaultController<Uint8Array>
        resolve(new Response(new ReadableStream({ start: (controller) => void (body = controller) })))
        // One byte at a time splits every line and every character.
        const write = (text: string) => Buffer.from(text).forEach((byte) => body.enqueue(Uint8Array.of(byte)))
        return { write, end: () => body.close() }
      }
      ;(calls[new URL(address).pathname.split('/').at(-1)!] ??= []).push({ signal, answer })
    })
  })
})
afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllGlobals()
})

const FORK = {
  id: 'f',
  doc: 'notes',
  role: 'owner',
  status: 'reviewing',
  title: 'Ünï 🚀',
  comments: [],
  suggestions: [{ id: 's', status: 'pending', changes: [] }],
} as unknown as Fork
const ACCEPTED = JSON.stringify({ accepted: ['s'], skipped: [], update: '', fork: { ...FORK, status: 'closed' } })

function assistantWith(token: Token = 'token') {
  const assistant = createAssistant({ url, doc: 'notes', ydoc: new Y.Doc(), token })
  onTestFinished(assistant.destroy)
  return assistant
}

async function reviewing() {
  const assistant = assistantWith()
  await pass(0)
  const events = calls.events[0].answer()
  const shown = new Promise<void>((resolve) => assistant.subscribe(() => assistant.state.fork && resolve()))
  events.write(`:\n\nevent: fork\ndata: ${JSON.stringify(FORK)}\n\n`)
  await shown
  expect(assistant.state).toMatchObject({ status: 'user-reviewing', fork: FORK })
  return assistant
}

test('a swallowed accept is sent three times, and then offered again', async () => {
  const assistant = await reviewing()
  const failure = assistant.accept().catch((error) => error)
  await pass(89 * SECOND)
  expect(assistant.state).toMatchObject({ accepting: ['s'], error: null })
  await pass(2 * SECOND)
  expect(await failure).toMatchObject({ kind: 'network', code: 'unreachable' })
  expect(assistant.state).toMatchObject({ accepting: [], acceptFailed: true, canRetry: true })
  expect(calls.accept.map(({ signal }) => signal?.aborted)).toEqual([true, true, true])
})

type Assistant = ReturnType<typeof assistantWith>
test.each<[string, (assistant: Assistant) => Promise<unknown>]>([
  ['reject', ({ reject }) => reject()],
  ['stop', ({ stop }) => stop()],
  ['rebase', ({ rebase }) => rebase('s')],
  ['rewording', ({ amend }) => amend('s', 'text')],
  ['question', ({ ask }) => ask('Why?')],
  ['comment', ({ comment }) => comment('Why?')],
  ['removal of a comment', ({ removeComment }) => removeComment('c')],
  ['opening of a draft', ({ openFork }) => openFork('f')],
])('a swallowed %s fails', async (_name, call) => {
  const assistant = await reviewing()
  const failure = call(assistant).catch((error) => error)
  await pass(31 * SECOND)
  expect(await failure).toMatchObject({ code: 'unreachable' })
})

test('an answer may take any time while it keeps coming, and is asked for again if it stops', async () => {
  const assistant = await reviewing()
  const accepting = assistant.accept()
  await pass(0)
  calls.accept[0].answer().write(ACCEPTED.slice(0, 20))
  await pass(31 * SECOND)
  const second = calls.accept[1].answer()
  for (const piece of ACCEPTED.match(/.{1,20}/gu)!) {
    await pass(25 * SECOND)
    second.write(piece)
  }
  second.end()
  expect([await accepting, calls.accept.length]).toEqual([{ accepted: ['s'], skipped: [] }, 2])
})

test('an accept of very many changes gets more time', async () => {
  const assistant = await reviewing()
  const accepting = assistant.accept(Array.from({ length: 20_000 }, (_, index) => String(index).padStart(32, 'c')))
  await pass(90 * SECOND)
  const answer = calls.accept[0].answer()
  answer.write(ACCEPTED)
  answer.end()
  expect([(await accepting).accepted, calls.accept.length]).toEqual([['s'], 1])
})

test('a token that never comes is asked for again', async () => {
  const tokens = [new Promise<string>(() => {}), Promise.resolve('token')]
  const assistant = assistantWith(() => tokens.shift()!)
  await pass(31 * SECOND)
  expect([await assistant.api.token(), calls.events.length]).toEqual(['token', 1])
})

test("a backend's streamed run has no deadline", async () => {
  const piped = pipeOperations({ url, token: 'token', fork: 'f', input: ['{"operations": []}'] })
  await pass(3600 * SECOND)
  const answer = calls.operations[0].answer()
  answer.write('{"results": []}')
  answer.end()
  expect(await piped).toEqual({ results: [] })
})
