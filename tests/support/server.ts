// Starts the real binary, and talks to it as its users do.

import { spawn, type ChildProcess } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import * as Y from 'yjs'
import { BINARY, cleanEnv, type Variables } from './binary.ts'
import { Client } from './client.ts'
import { ON_CLUSTER, ON_POSTGRES } from './modes.ts'
import { end, supervise } from './processes.ts'
import { type Postgres, type Redis, startPostgres, startRedis } from './services.ts'
import { SECRET, signToken } from './tokens.ts'

export interface ServerOptions {
  /** More flags for `yfork serve`. */
  args?: string[]
  env?: Variables
  /** Another build than the one under test. */
  binary?: string
}

/** Who calls: `alice` with write access everywhere, unless a user or a token is given. `token: null` sends none. */
export interface As {
  user?: string
  token?: string | null
}

export interface RequestOptions extends As {
  json?: unknown
  body?: RequestInit['body']
  headers?: Record<string, string>
  signal?: AbortSignal
}

export interface ConnectOptions extends As {
  ydoc?: Y.Doc
  /** Another `ws://host:port` that leads to the server. */
  via?: string
}

export class TestServer {
  readonly data = mkdtempSync(join(tmpdir(), 'yfork-test-'))
  /** `http://127.0.0.1:PORT`. It stays the same across restarts. */
  url = ''
  /** All that the server has printed. */
  log = ''
  process!: ChildProcess
  private postgres?: Postgres
  private redis?: Redis
  private readonly otherNodes: TestServer[] = []
  private turn = 0
  private options: ServerOptions = {}
  private readonly clients: Client[] = []

  get wsUrl(): string {
    return this.nextUrl().replace('http', 'ws')
  }

  private nextUrl(): string {
    return [this, ...this.otherNodes][this.turn++ % (this.otherNodes.length + 1)].url
  }

  /** Starts the process, again after `kill`. New options replace the earlier ones. */
  async start(options = this.options): Promise<this> {
    this.options = options
    const listen = this.url ? new URL(this.url).host : '127.0.0.1:0'
    const args = ['serve', '--listen', listen, '--data', this.data, ...(options.args ?? [])]
    const ownsServices = !['YFORK_POSTGRES', 'YFORK_REDIS'].some((name) => name in (options.env ?? {}))
    if (ON_POSTGRES && ownsServices) this.postgres ??= await startPostgres()
    if (ON_CLUSTER && ownsServices) this.redis ??= await startRedis()
    const env = { YFORK_SECRET: SECRET, YFORK_POSTGRES: this.postgres?.url, YFORK_REDIS: this.redis?.url, ...options.env }
    const child = spawn(options.binary ?? BINARY, args, { env: cleanEnv(env) })
    this.process = child
    supervise(child, 'SIGKILL', (text) => (this.log += text))
    this.url = await new Promise((resolve, reject) => {
      child.stdout.once('data', (text) => resolve(/http:\S+/.exec(String(text))![0]))
      child.once('error', reject)
      child.once('close', (code) => reject(new Error(`yfork ended with ${code}:\n${this.log}`)))
    })
    if (this.redis) await this.startOtherNodes({ ...options, env })
    return this
  }

  private async startOtherNodes(options: ServerOptions): Promise<void> {
    if (this.otherNodes.length === 0) this.otherNodes.push(new TestServer(), new TestServer())
    for (const { process: other } of await Promise.all(this.otherNodes.map((node) => node.start(options)))) {
      other.stderr!.on('data', (text) => (this.log += text))
    }
  }

  /** Ends the process, by default with kill -9, and gives its exit code. */
  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    await Promise.all([...this.otherNodes.map((node) => node.kill(signal)), end(this.process, signal)])
    return this.process?.exitCode
  }

  /** kill -9, then a start on the same port and data. */
  async restart(options?: ServerOptions): Promise<void> {
    await this.kill()
    await this.start(options)
  }

  /** Ends the clients and the process, and deletes the data. */
  async stop(): Promise<void> {
    for (const client of this.clients.splice(0)) client.close()
    await this.kill()
    await Promise.all([this.postgres, this.redis, ...this.otherNodes].map((part) => part?.stop()))
    rmSync(this.data, { recursive: true, force: true })
  }

  token(user = 'alice', claims: Record<string, unknown> = {}): string {
    return signToken({ sub: user, ...claims })
  }

  fetch(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
    const { user, token = this.token(user), json, signal } = options
    const headers = {
      ...(token === null ? {} : { authorization: `Bearer ${token}` }),
      ...(json === undefined ? {} : { 'content-type': 'application/json' }),
      ...options.headers,
    }
    const body = json === undefined ? options.body : JSON.stringify(json)
    return fetch(this.nextUrl() + path, { method, headers, body, signal, duplex: 'half' } as RequestInit)
  }

  /** Like `fetch`, with the body read: parsed if it is JSON, else as text. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<{ status: number; body: any; headers: Headers }> {
    const response = await this.fetch(method, path, options)
    const isJson = response.headers.get('content-type')?.startsWith('application/json')
    return { status: response.status, body: await (isJson ? response.json() : response.text()), headers: response.headers }
  }

  async metrics(): Promise<string> {
    return (await this.request('GET', '/metrics', { token: this.token('ops', { admin: true }) })).body
  }

  /** A stock y-websocket client on a path such as `/sync/notes` or `/v1/forks/ID/sync`. It does not wait. */
  open(path: string, options: ConnectOptions = {}): Client {
    const { user, token = this.token(user), ydoc = new Y.Doc(), via = this.wsUrl } = options
    const client = new Client(via, path.slice(1), ydoc, token)
    this.clients.push(client)
    return client
  }

  /** A client of the document, once it has synced. */
  connect(doc: string, options?: ConnectOptions): Promise<Client> {
    return this.open(`/sync/${doc}`, options).synced()
  }
}

export function startServer(options: ServerOptions = {}): Promise<TestServer> {
  return new TestServer().start(options)
}

/** A server for all the tests of a file. */
export function useServer(options: ServerOptions = {}): TestServer {
  const server = new TestServer()
  beforeAll(async () => void (await server.start(options)))
  afterAll(() => server.stop())
  return server
}

/** A server that has not started, and that ends with the present test. */
export function unstartedServer(): TestServer {
  const server = new TestServer()
  onTestFinished(() => server.stop())
  return server
}

/** A server that ends with the present test. */
export const ownServer = (options: ServerOptions = {}): Promise<TestServer> => unstartedServer().start(options)
