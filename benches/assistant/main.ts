// The time from a model's delta to the owner's socket, with many runs at once.
// Usage: YFORK_BIN=target/release/yfork npm run bench:assistant -- [--runs 200] [--rate 50] [--seconds 10] [--provider NAME]
//
// The mock model and the owners' sockets share this process and its clock, so its own delays count against yfork.
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { WebSocket } from 'ws'
import { EDIT_TOOL, type ModelRequest, type Part, type Provider, startModel } from '../../tests/support/model.ts'
import { startServer } from '../../tests/support/server.ts'
import { serverCpu } from '../interfaces/meters.ts'

const { values: flags } = parseArgs({
  options: {
    runs: { type: 'string', default: '200' },
    rate: { type: 'string', default: '50' },
    seconds: { type: 'string', default: '10' },
    provider: { type: 'string', default: 'openai-compatible' },
  },
})
const [RUNS, RATE] = [Number(flags.runs), Number(flags.rate)]
const WORDS = RATE * Number(flags.seconds)
const WORDS_IN_BLOCK = 80
/** Runs start over this time, and each then thinks for as long, so that all of them stream together. */
const RAMP_MS = 2000
const DEADLINE_MS = 10_000
const DOCUMENT = Array.from({ length: 100 }, (_, n) => `<p>Entry ${n} of the log says that the ferry left on time.</p>`).join('')

/** One owner. Every delta is one numbered word, which is looked for in the bytes that their socket receives. */
class Owner {
  readonly sent = new Float64Array(WORDS)
  readonly latency = new Float64Array(WORDS).fill(NaN)
  missing = WORDS
  socket!: WebSocket

  receive(frame: Buffer): void {
    const now = performance.now()
    for (const [, word] of frame.toString('latin1').matchAll(/zq(\d+)x/g)) {
      if (!Number.isNaN(this.latency[+word])) continue
      this.latency[+word] = now - this.sent[+word]
      this.missing--
    }
  }

  /** Rewrites a paragraph, then adds new ones. */
  async *answer(request: ModelRequest): AsyncGenerator<Part> {
    const id = request.idOf('Entry 3 ')
    yield* [{ call: EDIT_TOOL }, { input: `{"operations":[{"type":"update","id":"${id}","block":"<p>` }]
    const begins = performance.now() + RAMP_MS
    for (let word = 0; word < WORDS; word++) {
      await sleep(Math.max(1, begins + (word * 1000) / RATE - performance.now()))
      const add = `</p>"},{"type":"add","referenceId":"${id}","position":"after","blocks":["<p>`
      const lead = word === 0 ? '' : word % WORDS_IN_BLOCK ? ' ' : word === WORDS_IN_BLOCK ? add : '</p>","<p>'
      this.sent[word] = performance.now()
      yield { input: `${lead}zq${word}x` }
    }
    yield { input: WORDS > WORDS_IN_BLOCK ? '</p>"]}]}' : '</p>"}]}' }
  }
}

const model = await startModel()
const server = await startServer({ args: model.args(flags.provider as Provider) })
const owners = Array.from({ length: RUNS }, () => new Owner())
model.always((request) => owners[Number(/Instruction: (\d+)/.exec(request.text)![1])].answer(request))

async function call(method: string, path: string, options: object): Promise<any> {
  const { status, body } = await server.request(method, path, options)
  if (status >= 300) throw new Error(`${method} ${path} gave ${status}: ${JSON.stringify(body)}`)
  return body
}

async function openFork(owner: Owner, n: number): Promise<string> {
  const user = `user-${n}`
  await call('PUT', `/v1/docs/doc-${n}?editor=tiptap`, { body: DOCUMENT, headers: { 'content-type': 'text/html' } })
  const { id } = await call('POST', `/v1/docs/doc-${n}/forks`, { user })
  owner.socket = new WebSocket(`${server.wsUrl}/v1/forks/${id}/sync?token=${server.token(user)}`)
  owner.socket.on('message', (frame: Buffer) => owner.receive(frame))
  await once(owner.socket, 'open')
  const emptyStep1 = Uint8Array.of(0, 0, 1, 0)
  owner.socket.send(emptyStep1)
  return id
}

function printRow(name: string, latencies: number[]): void {
  const sorted = Float64Array.from(latencies).sort()
  const cells = [0.5, 0.99, 1].map((share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1))
  console.log(`| ${name} | ${sorted.length} | ${cells.join(' | ')} |`)
}

try {
  const forks: string[] = []
  for (const [n, owner] of owners.entries()) forks.push(await openFork(owner, n))
  const ownBefore = process.cpuUsage()
  const used = await serverCpu(server)(async () => {
    const start = async (id: string, n: number): Promise<void> => {
      await sleep((n / RUNS) * RAMP_MS + Math.random() * (1000 / RATE))
      await call('POST', `/v1/forks/${id}/runs`, { user: `user-${n}`, json: { prompt: String(n) } })
    }
    await Promise.all(forks.map(start))
    await Promise.all(model.requests.map(({ closed }) => closed))
  })
  const missing = (): number => owners.reduce((sum, owner) => sum + owner.missing, 0)
  for (const giveUp = performance.now() + DEADLINE_MS; missing() && performance.now() < giveUp; ) await sleep(50)
  if (missing()) throw new Error(`${missing()} words never reached their owners`)

  console.log(`${RUNS} runs at ${RATE} deltas a second each, through ${flags.provider}\n`)
  console.log('| To the owner | Count | p50 (ms) | p99 (ms) | Worst (ms) |\n|---|--:|--:|--:|--:|')
  printRow('Every delta', owners.flatMap(({ latency }) => [...latency]))
  printRow("A run's first text", owners.map(({ latency }) => latency[0]))
  const { user, system } = process.cpuUsage(ownBefore)
  const perDelta = (micros: number): string => `${(micros / (RUNS * WORDS)).toFixed(0)} µs`
  console.log(`\nCPU for a delta: ${perDelta(used * 1000)} in yfork, ${perDelta(user + system)} here`)
} finally {
  for (const { socket } of owners) socket?.terminate()
  await Promise.all([server.stop(), model.close()])
}
