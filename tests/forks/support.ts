// Forks as their owners use them: over HTTP, the fork socket and the event stream.
import { expect } from 'vitest'
import * as Y from 'yjs'
import type { Client } from '../support/client'
import type { As, ConnectOptions, RequestOptions, TestServer } from '../support/server'

export const NOTES = '<h1>Notes</h1><p>The oars are in the shed.</p><p>The ferry leaves at seven.</p>'

let documents = 0

/** Creates a document from HTML or a Yjs update, and gives its name. */
export async function newDoc(server: TestServer, body: string | Uint8Array = NOTES, editor = 'tiptap'): Promise<string> {
  const doc = `doc-${++documents}`
  const headers = { 'content-type': typeof body === 'string' ? 'text/html' : 'application/octet-stream' }
  const created = await server.request('PUT', `/v1/docs/${doc}?editor=${editor}&extensions=table,taskList,image,mention`, { body: body as BodyInit, headers })
  expect(created).toMatchObject({ status: 201 })
  return doc
}

export const readDoc = async (server: TestServer, doc: string, format = 'text'): Promise<string> =>
  (await server.request('GET', `/v1/docs/${doc}?format=${format}`)).body

export const docBytes = async (server: TestServer, doc: string) =>
  Buffer.from(await (await server.fetch('GET', `/v1/docs/${doc}?format=yjs`)).arrayBuffer())

export const update = (id: string, block: string) => ({ type: 'update', id, block })
export const add = (referenceId: string, ...blocks: string[]) => ({ type: 'add', referenceId, position: 'after', blocks })

/** The input of a tool call up to the middle of its last string. */
export const unfinished = (...operations: object[]) => JSON.stringify({ operations }).replace(/"\]?\}\]\}$/, '')

export const texts = (ydoc: Y.Doc, fragment = 'default') =>
  [...ydoc.getXmlFragment(fragment).createTreeWalker((type) => type instanceof Y.XmlText)] as Y.XmlText[]

/** The text that carries a mark, such as `insertion`. */
export const marked = (ydoc: Y.Doc, mark: string, fragment = 'default'): string =>
  texts(ydoc, fragment)
    .flatMap((text) => text.toDelta())
    .flatMap((run) => (run.attributes?.[mark] ? [run.insert] : []))
    .join('')

/** Replaces a phrase as a person would, and waits until the server has it. */
export async function retype(person: Client, old: string, replacement: string, fragment = 'default'): Promise<void> {
  const plain = (text: Y.XmlText): string => text.toDelta().map((run: any) => run.insert).join('')
  const text = texts(person.ydoc, fragment).find((candidate) => plain(candidate).includes(old))!
  const at = plain(text).indexOf(old)
  text.delete(at, old.length)
  text.insert(at, replacement)
  await person.saved()
}

export const errorOf = ({ status, body }: { status: number; body: any }) => [status, body.error?.code]

export class TestFork {
  constructor(
    readonly server: TestServer,
    readonly doc: string,
    readonly id: string,
    readonly as: As = {},
  ) {}

  static async open(server: TestServer, doc: string, json: object = {}, as: As = {}): Promise<TestFork> {
    const created = await server.request('POST', `/v1/docs/${doc}/forks`, { json, ...as })
    expect(created).toMatchObject({ status: 201 })
    return new TestFork(server, doc, created.body.id, as)
  }

  /** The same fork, reached by another caller. */
  by(as: As): TestFork {
    return new TestFork(this.server, this.doc, this.id, as)
  }

  request(method: string, path = '', options: RequestOptions = {}) {
    return this.server.request(method, `/v1/forks/${this.id}${path}`, { ...this.as, ...options })
  }

  post(action: string, json: object = {}) {
    return this.request('POST', `/${action}`, { json })
  }

  async get() {
    return (await this.request('GET')).body
  }

  async blocks(query = '') {
    const page = await this.request('GET', `/blocks${query}`)
    expect(page).toMatchObject({ status: 200 })
    return page.body as { blocks: { id: string; block: any; editable: boolean; depth?: number }[]; base: string; next: string | null }
  }

  async ids(): Promise<string[]> {
    return (await this.blocks()).blocks.map(({ id }) => id)
  }

  /** Applies operations that must all succeed, and gives the ids of their suggestions. */
  async suggest(operations: object[], query = ''): Promise<string[]> {
    const { status, body } = await this.post(`operations${query}`, { operations })
    expect({ status, failed: body.results?.filter(({ ok }: any) => !ok) ?? body }).toEqual({ status: 200, failed: [] })
    return body.results.flatMap(({ suggestions }: any) => suggestions)
  }

  /** A call of `/operations` whose body is sent piece by piece. */
  stream(first: string, query = '', headers: Record<string, string> = {}) {
    const { readable, writable } = new TransformStream()
    const writer = writable.getWriter()
    const hangUp = new AbortController()
    const answer = this.request('POST', `/operations${query}`, { body: readable, headers, signal: hangUp.signal })
    answer.catch(() => {})
    const write = (piece: string | Uint8Array) => writer.write(Buffer.from(piece)).catch(() => {})
    void write(first)
    const end = async (last = '') => {
      if (last) await write(last)
      await writer.close().catch(() => {})
      return answer
    }
    return { answer, write, end, abort: () => hangUp.abort() }
  }

  /** The fork's socket. It does not wait. */
  socket(options: ConnectOptions = {}): Client {
    return this.server.open(`/v1/forks/${this.id}/sync`, { ...this.as, ...options })
  }

  until(expected: object) {
    return expect.poll(() => this.get()).toMatchObject(expected)
  }
}

/** A fork of a new document with "shed" changed to "loft", and "seven" to "eight". */
export async function draftedFork(server: TestServer, as: As = {}) {
  const fork = await TestFork.open(server, await newDoc(server), {}, as)
  const blocks = await fork.ids()
  const [loft, eight] = await fork.suggest([
    update(blocks[1], '<p>The oars are in the loft.</p>'),
    update(blocks[2], '<p>The ferry leaves at eight.</p>'),
  ])
  return { fork, doc: fork.doc, blocks, loft, eight }
}

/** Collects server-sent events until the server ends the stream. */
export async function listen(server: TestServer, as: As = {}, query = '') {
  const response = await server.fetch('GET', `/v1/events${query}`, as)
  expect(response.headers.get('content-type')).toBe('text/event-stream')
  const feed = { forks: [] as any[], text: '', ended: false }
  const read = async () => {
    let rest = ''
    for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
      feed.text += text
      const events = (rest + text).split('\n\n')
      rest = events.pop()!
      for (const event of events) if (event.startsWith('event: fork\n')) feed.forks.push(JSON.parse(event.split('\ndata: ')[1]))
    }
  }
  void read().catch(() => {}).finally(() => (feed.ended = true))
  return feed
}
