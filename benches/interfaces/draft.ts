// A fork, as its owner drives it over HTTP.
import { setTimeout as sleep } from 'node:timers/promises'
import { Link } from './link.ts'
import type { Session, Timer } from './session.ts'

export class Draft {
  readonly path: string

  constructor(
    private readonly session: Session,
    readonly id: string,
    private readonly user?: string,
  ) {
    this.path = `/v1/forks/${id}`
  }

  static async open(session: Session, doc: string, time?: Timer, user?: string): Promise<Draft> {
    return new Draft(session, (await session.call('POST', `/v1/docs/${doc}/forks`, { json: {}, user }, time)).id, user)
  }

  /** Opens the fork that takes the document's last merge back. */
  static async revert(session: Session, doc: string, time?: Timer): Promise<Draft> {
    const { merges } = await session.call('GET', `/v1/docs/${doc}/merges?limit=1`)
    return new Draft(session, (await session.call('POST', `/v1/docs/${doc}/merges/${merges[0].id}/revert`, { json: {} }, time)).id)
  }

  get(path = '', time?: Timer): Promise<any> {
    return this.session.call('GET', this.path + path, { user: this.user }, time)
  }

  post(action: string, json: object = {}, time?: Timer): Promise<any> {
    return this.session.call('POST', `${this.path}/${action}`, { json, user: this.user }, time)
  }

  async blocks(query: string, time?: Timer): Promise<{ id: string; block: string }[]> {
    return (await this.get(`/blocks?${query}`, time)).blocks
  }

  /** Gives the ids of the suggestions. */
  async suggest(operations: object[], time?: Timer): Promise<string[]> {
    return (await this.post('operations', { operations }, time)).results.flatMap((result: any) => result.suggestions)
  }

  /** Starts a run, and waits for its end. */
  async run(action: 'runs' | 'retry' | 'resume', json: object): Promise<void> {
    let { run } = await this.post(action, json)
    for (let pause = 1; run.outcome === null; pause *= 1.2) ({ run } = await sleep(pause).then(() => this.get()))
    if (run.outcome === 'failed') throw new Error(JSON.stringify(run.error))
  }

  /** Opens the fork's socket, and takes the document with its marks. */
  async watch(): Promise<void> {
    this.session.note(`GET ${this.path}/sync`)
    const link = await Link.open(this.session.server, `${this.path}/sync`)
    await link.sync().finally(() => link.close())
  }
}
