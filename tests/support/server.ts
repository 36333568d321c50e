// Starts the real binary, and talks to it as its users do.

import { spawn, type ChildProcess } from 'node:child_process'
import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { type Postgres, type Redis, startPostgres, startRedis } from './services'

export const BINARY = process.env.YFORK_BIN ?? fileURLToPath(new URL('../../target/debug/yfork', import.meta.url))
export const SECRET = 'a-secret-that-only-these-tests-use'
export const SLOW = process.env.YFORK_SLOW === '1'
/** Whether each server gets a PostgreSQL in place of its SQLite file. */
export const ON_POSTGRES = ['postgres', 'cluster'].includes(process.env.YFORK_TEST_STORE ?? '')
/** Whether each server is three nodes, which take its requests and sockets in turn. */
export const ON_CLUSTER = process.env.YFORK_TEST_STORE === 'cluster'

const MESSAGE_SAVED = 102

// Every provider listens for the process's exit.
process.setMaxListeners(0)

/** Signs a token that lasts an hour and may write everywhere, unless `claims` say otherwise. */
export function signToken(claims: Record<string, unknown>, secret = SECRET): string {
  const now = Math.floor(Date.now() / 1000)
  const payload = { iat: now, exp: now + 3600, docs: { '*': 'write' }, ...claims }
  const signed = [{ alg: 'HS256', typ: 'JWT' }, payload].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`
}

/** The environment for the binary, free of the developer's own settings and keys. */
export function cleanEnv(env: Record<string, string | undefined> = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(YFORK|OPENAI|ANTHROPIC)_/.test(name))
  return { ...Object.fromEntries(inherited), ...env }
}

export interface ServerOptions {
  /** More flags for `yfork serve`. */
  args?: string[]
  env?: Record<string, string | undefined>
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
    const child = spawn(BINARY, args, { env: cleanEnv(env) })
    this.process = child
    const killChild = () => child.kill('SIGKILL')
    process.once('exit', killChild)
    child.once('exit', () => process.off('exit', killChild))
    for (const output of [child.stdout, child.stderr]) output.on('data', (text) => (this.log += text))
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
    const others = Promise.all(this.otherNodes.map((node) => node.kill(signal)))
    if (this.process?.exitCode === null && this.process.signalCode === null) {
      this.process.kill(signal)
      await once(this.process, 'exit')
    }
    await others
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

export class Client {
  readonly ydoc: Y.Doc
  readonly provider: WebsocketProvider
  /** Every message that its sockets have received. */
  readonly received: Buffer[] = []
  /** How the server, or the network, ended each of its sockets. */
  readonly closes: { code: number; reason: string }[] = []
  private readonly receipts = new Map<string, () => void>()
  private receiptsAsked = 0

  constructor(url: string, room: string, ydoc: Y.Doc, token: string | null) {
    const record = (data: ArrayBuffer) => this.record(Buffer.from(data))
    class Recorded extends WebSocket {
      constructor(address: string, protocols: string[]) {
        super(address, protocols)
        this.on('message', record)
      }
    }
    this.ydoc = ydoc
    const params: Record<string, string> = token === null ? {} : { token }
    this.provider = new WebsocketProvider(url, room, ydoc, { params, disableBc: true, WebSocketPolyfill: Recorded as any })
    this.provider.messageHandlers[MESSAGE_SAVED] = () => {}
    this.provider.on('connection-close', (event) => event && this.closes.push({ code: event.code, reason: event.reason }))
  }

  /** Resolves once it is in sync, and rejects if the server refuses it for good. */
  synced(): Promise<this> {
    return new Promise((resolve, reject) => {
      if (this.provider.synced) resolve(this)
      this.provider.on('sync', (isSynced) => isSynced && resolve(this))
      this.provider.once('closed', ({ code, reason }) => reject(new Error(`closed with ${code}: ${reason}`)))
    })
  }

  /** Resolves once all that this socket has sent is on disk, and rejects if the socket closes first. */
  async saved(): Promise<void> {
    await this.synced()
    const payload = Buffer.from(String(this.receiptsAsked++))
    const message = Buffer.from([MESSAGE_SAVED, payload.length, ...payload])
    await new Promise<void>((resolve, reject) => {
      const fail = () => reject(new Error('the socket closed before its acknowledgement'))
      this.provider.on('connection-close', fail)
      this.receipts.set(message.toString('hex'), () => {
        this.provider.off('connection-close', fail)
        resolve()
      })
      this.provider.ws!.send(message)
    })
  }

  /** Whether any message so far holds this text. */
  hasReceived(text: string): boolean {
    return this.received.some((message) => message.includes(text))
  }

  close(): void {
    this.provider.destroy()
    this.provider.awareness.destroy()
  }

  private record(message: Buffer): void {
    this.received.push(message)
    if (message[0] === MESSAGE_SAVED) this.receipts.get(message.toString('hex'))?.()
  }
}

/** A server for all the tests of a file. */
export function useServer(options: ServerOptions = {}): TestServer {
  const server = new TestServer()
  beforeAll(async () => void (await server.start(options)))
  afterAll(() => server.stop())
  return server
}

/** A server that ends with the present test. */
export async function ownServer(options: ServerOptions = {}): Promise<TestServer> {
  const server = new TestServer()
  onTestFinished(() => server.stop())
  return server.start(options)
}
