// A server with a scripted model, and runs as their owners see them.
import { afterAll, beforeAll, expect, vi } from 'vitest'
import { newDoc, TestFork } from '../forks/support'
import { edit, type CallOptions, type ModelRequest, type Provider, startModel } from '../support/model'
import { type As, type ServerOptions, TestServer } from '../support/server'

export const LOFT = '<p>The oars are in the loft.</p>'
export const EIGHT = '<p>The ferry leaves at eight.</p>'

export const toLoft = (request: ModelRequest) => ({ type: 'update', id: request.idOf('oars'), block: LOFT })
export const toEight = (request: ModelRequest) => ({ type: 'update', id: request.idOf('ferry'), block: EIGHT })

/** A step that makes both edits. */
export const bothEdits = (options?: CallOptions) => (request: ModelRequest) => edit([toLoft(request), toEight(request)], options)

export const never = new Promise(() => {})

/** A server and its model, for the tests of one file or group. */
export async function useAssistant(provider?: Provider, { args = [], env }: ServerOptions = {}) {
  const model = await startModel()
  const server = new TestServer()
  beforeAll(async () => void (await server.start({ args: [...model.args(provider), ...args], env })))
  afterAll(async () => {
    await server.stop()
    await model.close()
  })
  return { server, model }
}

/** A fork of a new document. */
export async function newFork(server: TestServer, html?: string, as?: As): Promise<TestFork> {
  return TestFork.open(server, await newDoc(server, html), {}, as)
}

export async function start(fork: TestFork, json: object = { prompt: 'Bring it up to date.' }): Promise<void> {
  expect(await fork.post('runs', json)).toMatchObject({ status: 202 })
}

/** The fork, once its run has an outcome. */
export async function ended(fork: TestFork, timeout = 60_000) {
  await vi.waitUntil(async () => (await fork.get()).run.outcome, { timeout, interval: timeout / 2400 })
  return fork.get()
}

export async function run(fork: TestFork, json?: object) {
  await start(fork, json)
  return ended(fork)
}

/** What a fork's pending suggestions propose. */
export const proposed = (fork: any): string[] =>
  fork.suggestions.filter(({ status }: any) => status === 'pending').map(({ after }: any) => after)
