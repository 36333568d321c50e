// Batches as their owners and reviewers use them.
import { expect } from 'vitest'
import { add, newDoc, readDoc, TestFork } from '../forks/support'
import type { As, RequestOptions, TestServer } from '../support/server'

export const ADDED = 'Bring a lamp.'

export class TestBatch {
  constructor(
    readonly server: TestServer,
    readonly id: string,
    readonly as: As = {},
  ) {}

  static async open(server: TestServer, as: As = {}, title = 'Lamps'): Promise<TestBatch> {
    const created = await server.request('POST', '/v1/batches', { json: { title }, ...as })
    expect(created).toMatchObject({ status: 201, body: { title, status: 'open', forks: [] } })
    return new TestBatch(server, created.body.id, as)
  }

  /** The same batch, reached by another caller or through another node. */
  by(as: As, server = this.server): TestBatch {
    return new TestBatch(server, this.id, as)
  }

  get() {
    return this.server.request('GET', `/v1/batches/${this.id}`, this.as)
  }

  post(action: string, json: object = {}, options: RequestOptions = {}) {
    return this.server.request('POST', `/v1/batches/${this.id}/${action}`, { json, ...this.as, ...options })
  }

  /** A fork that changes "shed" to "loft" and adds a paragraph, which a second accept would add twice. */
  async draft(doc?: string): Promise<TestFork> {
    const fork = await TestFork.open(this.server, doc ?? (await newDoc(this.server)), { batch: this.id }, this.as)
    const [, oars] = await fork.ids()
    await fork.suggest([{ type: 'replace', id: oars, find: 'shed', with: 'loft' }, add(oars, `<p>${ADDED}</p>`)])
    return fork
  }

  async drafts(count: number): Promise<TestFork[]> {
    const forks: TestFork[] = []
    while (forks.length < count) forks.push(await this.draft())
    return forks
  }
}

/** How many times each fork's document has been given the paragraph. */
export const timesChanged = (server: TestServer, forks: TestFork[]): Promise<number[]> =>
  Promise.all(forks.map(async ({ doc }) => (await readDoc(server, doc)).split(ADDED).length - 1))
