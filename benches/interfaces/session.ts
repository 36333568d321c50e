// A running server, and calls on it that fail loudly and can be timed.
import { execFile } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { BINARY, cleanEnv } from '../../tests/support/binary.ts'
import { type RequestOptions, TestServer } from '../../tests/support/server.ts'
import type { Postgres } from '../../tests/support/services.ts'

/** Wraps the part of a job that counts. `step` names a column, where a job fills several. */
export type Timer = <T>(work: () => Promise<T>, step?: string) => Promise<T>

export const MEDIA_TYPES: Record<string, string> = {
  html: 'text/html',
  markdown: 'text/markdown',
  text: 'text/plain',
  json: 'application/json',
  yjs: 'application/octet-stream',
}

const untimed: Timer = (work) => work()

export class Session {
  readonly server = new TestServer()
  /** The flags that name the server's store. */
  store: string[] = []
  private names = 0
  private readonly options = { args: ['--unload-after', '10m'], env: {} }

  constructor(
    readonly editor: string,
    /** Hears of each route and MCP tool that is called. */
    readonly note: (use: string) => void,
    private readonly postgres?: Postgres,
  ) {}

  async start(): Promise<this> {
    const url = await this.postgres?.newDatabase()
    this.store = url ? ['--postgres', url] : ['--data', this.server.data]
    this.options.env = { YFORK_POSTGRES: url }
    await this.server.start(this.options)
    return this
  }

  /** Restarts the server with more flags for `work`, and without them afterwards. */
  async withFlags(flags: string[], work: () => Promise<unknown>): Promise<void> {
    await this.server.restart({ ...this.options, args: [...this.options.args, ...flags] })
    await work()
    await this.server.restart(this.options)
  }

  newName(): string {
    return `name-${this.names++}`
  }

  newFolder(): string {
    return mkdtempSync(join(this.server.data, 'folder-'))
  }

  /** The flags that name an empty store of the server's kind. */
  async newStore(): Promise<string[]> {
    return this.postgres ? ['--postgres', await this.postgres.newDatabase()] : ['--data', this.newFolder()]
  }

  /** Times a request until its last byte. */
  async bytes(method: string, path: string, { json, ...options }: RequestOptions = {}, time = untimed): Promise<Buffer<ArrayBuffer>> {
    const request = { token: this.server.token(options.user), ...options }
    if (json) Object.assign(request, { body: JSON.stringify(json), headers: { 'content-type': 'application/json', ...options.headers } })
    return time(async () => {
      this.note(`${method} ${path}`)
      const response = await this.server.fetch(method, path, request)
      const body = Buffer.from(await response.arrayBuffer())
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${body.subarray(0, 300)}`)
      return body
    })
  }

  /** Like `bytes`, with the answer parsed once the timing has ended. */
  async call(method: string, path: string, options?: RequestOptions, time?: Timer): Promise<any> {
    const answer = JSON.parse(String(await this.bytes(method, path, options, time)) || '{}')
    const failed = answer.results?.find((result: any) => !result.ok)
    if (failed) throw new Error(`${method} ${path}: ${JSON.stringify(failed)}`)
    return answer
  }

  /** Creates a document, and gives its name. */
  async create(body: string | Uint8Array, format = 'html', time?: Timer): Promise<string> {
    const options = { body: body as BodyInit, headers: { 'content-type': MEDIA_TYPES[format] } }
    return (await this.call('PUT', `/v1/docs/${this.newName()}?editor=${this.editor}&extensions=table,taskList,image,mention`, options, time)).name
  }

  async mcp(method: string, params: object, time?: Timer): Promise<any> {
    const options = { json: { jsonrpc: '2.0', id: 1, method, params }, headers: { accept: 'application/json, text/event-stream' } }
    const { result, error } = await this.call('POST', '/mcp', options, time)
    if (error || result.isError) throw new Error(`${method}: ${JSON.stringify(error ?? result).slice(0, 300)}`)
    return result
  }

  async tool(name: string, input: object, time = untimed): Promise<any> {
    const noted: Timer = (work) => time(() => (this.note(`MCP ${name}`), work()))
    return (await this.mcp('tools/call', { name, arguments: input }, noted)).structuredContent
  }

  /** Runs one of the binary's commands. */
  command(...args: string[]): Promise<unknown> {
    return promisify(execFile)(BINARY, args, { env: cleanEnv() })
  }
}
