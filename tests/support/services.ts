// A PostgreSQL, a PgBouncer or a Redis of the test's own, on a free loopback port.
import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { freePort } from './network.ts'
import { end, supervise } from './processes.ts'

const run = promisify(execFile)

/** A program that keeps its files in a temporary folder and serves on one port, the same across restarts. */
export abstract class Service {
  readonly folder = mkdtempSync(join(tmpdir(), 'yfork-service-'))
  port = 0
  process!: ChildProcess
  log = ''

  /** `args` are more options for the program. */
  constructor(public args: string[] = []) {}

  protected abstract command(): string[]
  /** Rejects until the program serves. */
  protected abstract probe(): Promise<unknown>
  /** Ends the program at once, with its children. */
  protected abstract readonly crash: NodeJS.Signals

  async start(): Promise<this> {
    this.port ||= await freePort()
    const [program, ...args] = [...this.command(), ...this.args]
    const child = (this.process = spawn(program, args))
    await once(child, 'spawn')
    supervise(child, this.crash, (text) => (this.log += text))
    while (!(await this.probe().then(() => true, () => false))) {
      if (child.exitCode !== null) throw new Error(`${program} ended with ${child.exitCode}:\n${this.log}`)
      await setTimeout(50)
    }
    return this
  }

  /** Ends it without a clean shutdown. */
  kill(): Promise<void> {
    return end(this.process, this.crash)
  }

  /** Makes a self-signed certificate for a name such as `DNS:localhost`, and gives the paths of it and its key. */
  async certify(name: string): Promise<{ certificate: string; key: string }> {
    const [certificate, key] = ['certificate.pem', 'key.pem'].map((file) => join(this.folder, file))
    const subject = ['-subj', '/CN=test', '-addext', `subjectAltName=${name}`, '-addext', 'basicConstraints=critical,CA:FALSE']
    await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', certificate, ...subject])
    return { certificate, key }
  }

  async restart(): Promise<void> {
    await this.kill()
    await this.start()
  }

  async stop(): Promise<void> {
    await this.kill()
    rmSync(this.folder, { recursive: true, force: true })
  }
}

export class Postgres extends Service {
  protected readonly crash = 'SIGQUIT'
  private databases = 0

  get url(): string {
    return `postgres://postgres@127.0.0.1:${this.port}/postgres`
  }

  /** The URL of a new, empty database. */
  async newDatabase(): Promise<string> {
    const name = `test_${++this.databases}`
    await this.query(`CREATE DATABASE ${name}`)
    return this.url.replace(/postgres$/, name)
  }

  /** A standby that follows this one. */
  async startStandby(): Promise<Postgres> {
    const standby = new Postgres()
    await run('pg_basebackup', ['--dbname', this.url, '--pgdata', join(standby.folder, 'data'), '--write-recovery-conf', '--checkpoint=fast', '--no-sync'])
    return standby.start()
  }

  async query(sql: string, url = this.url): Promise<string> {
    return (await run('psql', [url, '-XAtc', sql], { maxBuffer: 1 << 28 })).stdout.trim()
  }

  protected command(): string[] {
    return [fileURLToPath(new URL('postgres.sh', import.meta.url)), this.folder, String(this.port)]
  }

  protected probe(): Promise<unknown> {
    return this.query('SELECT 1')
  }
}

export class PgBouncer extends Service {
  protected readonly crash = 'SIGKILL'

  constructor(
    private readonly postgres: Postgres,
    private readonly settings: string[],
  ) {
    super()
  }

  /** The URL that leads to a database through the pooler. */
  urlFor(url: string): string {
    return url.replace(/:\d+/, `:${this.port}`)
  }

  protected command(): string[] {
    const file = join(this.folder, 'pgbouncer.ini')
    const databases = ['[databases]', `* = host=127.0.0.1 port=${this.postgres.port} user=postgres`]
    const own = ['[pgbouncer]', 'listen_addr = 127.0.0.1', `listen_port = ${this.port}`, 'unix_socket_dir =', 'auth_type = any']
    writeFileSync(file, [...databases, ...own, ...this.settings].join('\n'))
    chmodSync(this.folder, 0o755)
    // PgBouncer refuses to run as root.
    const user = process.getuid?.() === 0 ? ['--user', 'postgres'] : []
    return [existsSync('/usr/sbin/pgbouncer') ? '/usr/sbin/pgbouncer' : 'pgbouncer', ...user, file]
  }

  protected probe(): Promise<unknown> {
    return this.postgres.query('SELECT 1', this.urlFor(this.postgres.url))
  }
}

export class Redis extends Service {
  protected readonly crash = 'SIGKILL'

  get url(): string {
    return `redis://127.0.0.1:${this.port}`
  }

  async cli(...words: string[]): Promise<string> {
    return (await run('redis-cli', ['-h', '127.0.0.1', '-p', String(this.port), ...words])).stdout.trim()
  }

  protected command(): string[] {
    return ['redis-server', '--bind', '127.0.0.1', '--port', String(this.port), '--dir', this.folder, '--save', '']
  }

  protected probe(): Promise<unknown> {
    return this.cli('ping')
  }
}

export const startPostgres = (args?: string[]): Promise<Postgres> => new Postgres(args).start()
export const startRedis = (args?: string[]): Promise<Redis> => new Redis(args).start()
