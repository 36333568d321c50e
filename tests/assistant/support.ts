// A server with a scripted model, and runs as their owners see them.
import { afterAll, beforeAll, expect, vi } from 'vitest'
import { newDoc, readDoc, TestFork } from '../forks/support'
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

/** A page is about 500 words: 19 paragraphs under a heading. */
export const pages = (count: number): string =>
  Array.from({ length: count * 20 }, (_, n) => (n % 20 ? `<p>Entry ${n} ${'says that the ferry left on time and '.repeat(4)}ends.</p>` : `<h2>Entry ${n} opens a chapter</h2>`)).join('')

/** Marks a block's first words. Doing it twice shows. */
export const translated = (html: string): string => html.replace(/^((?:<[^>]+>)*)/, '$1FR ')

/** An update for each block that the request lets the model edit. */
export const translations = ({ blocks }: ModelRequest) => {
  const editable = blocks.filter((line: any) => !line.readOnly && line.block !== '<p></p>' && (line.selected || !blocks.some((other: any) => other.selected)))
  return [...new Map(editable.map(({ id, block }) => [id, { type: 'update', id, block: translated(block) }])).values()]
}

/** A model that translates all that it is shown, and knows nothing of parts. */
export const translate = (request: ModelRequest) => edit(translations(request), { chunk: 2000 })

/** Accepts all, and counts the document's lines by how often each was translated. */
export async function acceptAndCount(fork: TestFork): Promise<Record<number, number>> {
  expect((await fork.post('accept')).status).toBe(200)
  const counts: Record<number, number> = {}
  for (const line of (await readDoc(fork.server, fork.doc)).split('\n').filter((text) => text.trim())) {
    const times = line.split('FR ').length - 1
    counts[times] = (counts[times] ?? 0) + 1
  }
  return counts
}

/** The text of the request's last message from the user. */
export const promptOf = ({ body }: ModelRequest): string => body.messages.findLast(({ role }: any) => role === 'user').content

/** Creates a Tiptap document that may hold tables. */
export async function newTableDoc(server: TestServer, body: string): Promise<string> {
  const doc = `table-${crypto.randomUUID()}`
  const created = await server.request('PUT', `/v1/docs/${doc}?editor=tiptap&extensions=table`, { body, headers: { 'content-type': 'text/html' } })
  expect(created.status).toBe(201)
  return doc
}
