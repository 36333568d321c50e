// What forks cost, through the HTTP API and the fork socket, beside the JavaScript that does the same job elsewhere.
// Usage: YFORK_BIN=target/release/yfork npm run bench:forks -- [first] [call] [accept] [many] [list] [table] [agent]
import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { parsePartialJson } from 'ai'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { edit, startModel } from '../../tests/support/model.ts'
import { startServer, type TestServer } from '../../tests/support/server.ts'
import { residentMiB } from '../../tests/support/socket.ts'
import { serverCpu, wallClock } from '../interfaces/meters.ts'

const ROUNDS = 15
const DELTA_BYTES = 4
const EDITORS = ['tiptap', 'blocknote']
const model = await startModel()

interface Draft {
  path: string
  user: string
  ids: string[]
}

const sentence = (n: number): string => `Entry ${n} of the log says that the <b>ferry</b> left the north pier on time.`
const reworded = (n: number, word: string): string => `<p>${sentence(n).replace('north', word)}</p>`
const repeated = (count: number, html: (n: number) => string): string => Array.from({ length: count }, (_, n) => html(n)).join('')
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]
const ms = (value: number): string => `${value.toFixed(value < 100 ? 2 : 0)} ms`
const row = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`)

async function medianOf(rounds: number, round: (n: number) => Promise<number>): Promise<number> {
  const times: number[] = []
  for (let n = 0; n < rounds; n++) times.push(await round(n))
  return median(times)
}

class Bench {
  private documents = 0

  constructor(readonly server: TestServer) {}

  async send(method: string, path: string, options: Parameters<TestServer['request']>[2] = {}): Promise<any> {
    const { status, body } = await this.server.request(method, path, options)
    if (status >= 300 || body.results?.some((result: any) => !result.ok)) throw new Error(`${path}: ${JSON.stringify(body).slice(0, 300)}`)
    return body
  }

  async document(blocks: number, editor = 'tiptap'): Promise<string> {
    return this.import(repeated(blocks, (n) => `<p>${sentence(n)}</p>`), editor)
  }

  async import(body: string, editor = 'tiptap'): Promise<string> {
    const doc = `doc-${this.documents++}`
    await this.send('PUT', `/v1/docs/${doc}?editor=${editor}&extensions=table,taskList,image,mention`, { body, headers: { 'content-type': 'text/html' } })
    return doc
  }

  /** Opens a fork and reads the blocks that `query` asks for. */
  async draft(doc: string, query: string, user = 'alice'): Promise<Draft> {
    const path = `/v1/forks/${(await this.send('POST', `/v1/docs/${doc}/forks`, { json: {}, user })).id}`
    const { blocks } = await this.send('GET', `${path}/blocks?${query}`, { user })
    return { path, user, ids: blocks.map((block: any) => block.id) }
  }

  operate({ path, user }: Draft, ...operations: object[]): Promise<unknown> {
    return this.send('POST', `${path}/operations`, { json: { operations }, user })
  }

  /** Has the server's model write, and waits until it is done. */
  async run({ path, user }: Draft): Promise<void> {
    let { run } = await this.send('POST', `${path}/runs`, { json: { prompt: 'Edit' }, user })
    while (!run.outcome) ({ run } = await sleep(200).then(() => this.send('GET', path, { user })))
    if (run.outcome !== 'done') throw new Error(JSON.stringify(run))
  }

  /** A viewer that takes every frame and applies none. */
  async watch({ path, user }: Draft): Promise<WebSocket> {
    const socket = new WebSocket(`${this.server.wsUrl}${path}/sync?token=${this.server.token(user)}`)
    await once(socket, 'open')
    socket.send(Uint8Array.of(0, 0, 1, 0))
    await new Promise((resolve) => socket.on('message', (frame: Buffer) => frame[0] === 0 && frame[1] === 1 && resolve(frame)))
    return socket
  }

  /** Sends a tool input with each delta in an HTTP chunk of its own, and waits for the answer's head. */
  async stream({ path, user }: Draft, input: string): Promise<number> {
    const deltas = input.match(new RegExp(`.{1,${DELTA_BYTES}}`, 'g'))!.map((delta) => `${delta.length}\r\n${delta}\r\n`)
    const head = `POST ${path}/operations HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${this.server.token(user)}\r\n`
    const request = Buffer.from(`${head}content-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n${deltas.join('')}0\r\n\r\n`)
    const socket = connect(Number(new URL(this.server.url).port), '127.0.0.1')
    return wallClock(async () => {
      socket.write(request)
      const [answer] = await once(socket, 'data')
      if (!String(answer).startsWith('HTTP/1.1 200') || answer.includes('"ok":false')) throw new Error(String(answer).slice(0, 500))
      socket.destroy()
    })
  }
}

async function first(bench: Bench): Promise<void> {
  for (const editor of EDITORS) {
    const doc = await bench.document(20_000, editor)
    const { ydoc } = await bench.server.connect(doc)
    const copy = await medianOf(5, () => wallClock(async () => Y.applyUpdate(new Y.Doc(), Y.encodeStateAsUpdate(ydoc))))
    const fork = await medianOf(ROUNDS, () =>
      wallClock(async () => {
        const draft = await bench.draft(doc, 'limit=20')
        await bench.operate(draft, { type: 'update', id: draft.ids[3], block: reworded(3, 'south') })
      }),
    )
    row(`Fork, read and first suggestion, 20,000 blocks, ${editor}`, ms(fork), `a Yjs copy: ${ms(copy)}`, `${(copy / fork).toFixed(0)}x`)
  }
}

async function call(bench: Bench): Promise<void> {
  const doc = await bench.document(1000)
  const shapes: Record<string, (ids: string[], scale: number) => object[]> = {
    'word changes': (ids, scale) => Array.from({ length: 360 * scale }, (_, n) => ({ type: 'update', id: ids[n % 1000], block: reworded(n % 1000, `w${n}`) })),
    'added blocks': (ids, scale) => [{ type: 'add', referenceId: ids[0], position: 'after', blocks: Array.from({ length: 600 * scale }, (_, n) => reworded(n, 'south')) }],
    'one long block': (ids, scale) => [{ type: 'update', id: ids[0], block: `<p>${Array.from({ length: 680 * scale }, (_, n) => sentence(n)).join(' ')}</p>` }],
  }
  for (const [shape, operations] of Object.entries(shapes)) {
    const inputs: string[] = []
    const atScale = (scale: number, rounds: number) =>
      medianOf(rounds, async () => {
        const draft = await bench.draft(doc, 'limit=1000')
        const viewer = await bench.watch(draft)
        inputs[scale] = JSON.stringify({ operations: operations(draft.ids, scale) })
        return bench.stream(draft, inputs[scale]).finally(() => viewer.close())
      })
    const [small, large] = [await atScale(1, 9), await atScale(10, 3)]
    const parsing = await wallClock(async () => {
      for (let end = DELTA_BYTES; end < inputs[1].length; end += DELTA_BYTES) await parsePartialJson(inputs[1].slice(0, end))
    })
    const [size, largeSize] = [1, 10].map((scale) => Math.round(inputs[scale].length / 1000))
    row(`${size} KB call in 4-byte deltas, watched: ${shape}`, `${ms(small)}; ${largeSize} KB: ${ms(large)}`, `parsePartialJson alone: ${ms(parsing)}`, `${(parsing / small).toFixed(0)}x`)
    const used = await medianOf(5, async () => {
      const draft = await bench.draft(doc, 'limit=1000')
      const viewer = await bench.watch(draft)
      model.script(edit(operations(draft.ids, 1), { chunk: DELTA_BYTES }))
      return serverCpu(bench.server)(() => bench.run(draft)).finally(() => viewer.close())
    })
    row('The same from a model provider, as server CPU', ms(used), '', `${(parsing / used).toFixed(0)}x`)
  }
}

async function accept(bench: Bench): Promise<void> {
  const kinds: Record<string, (id: string, n: number) => object> = {
    'a word': (id, n) => ({ type: 'update', id, block: reworded(n, 'south') }),
    'an added block': (id) => ({ type: 'add', referenceId: id, position: 'after', blocks: ['<p>New</p>'] }),
  }
  for (const editor of EDITORS) {
    for (const [kind, operation] of Object.entries(kinds)) {
      const atSize = async (blocks: number) => {
        const doc = await bench.document(blocks, editor)
        return medianOf(ROUNDS, async (round) => {
          const middle = blocks / 2 + round
          const draft = await bench.draft(doc, `find=Entry+${middle}+of`)
          await bench.operate(draft, operation(draft.ids[0], middle))
          return wallClock(() => bench.send('POST', `${draft.path}/accept`, { json: {} }))
        })
      }
      const [small, large] = [await atSize(100), await atSize(20_000)]
      row(`Accept ${kind} at 20,000 blocks, ${editor}`, ms(large), `at 100 blocks: ${ms(small)}`, `${(large / small).toFixed(1)}x as long`)
    }
  }
}

async function many(bench: Bench): Promise<void> {
  const doc = await bench.document(2000)
  const teammate = await bench.server.connect(doc, { user: 'bob' })
  const text = (teammate.ydoc.getXmlFragment('default').get(1999) as Y.XmlElement).get(0) as Y.XmlText
  const keystroke = async (keys = 1000): Promise<string> => {
    const used = await serverCpu(bench.server)(async () => {
      for (let key = 0; key < keys; key++) await sleep(2, text.insert(text.length, 'x'))
      await teammate.saved()
    })
    return `${((used * 1000) / keys).toFixed(0)} µs`
  }
  const [alone, empty] = [await keystroke(), residentMiB(bench.server)]
  const drafts: Draft[] = []
  for (let n = 0; n < 1000; n++) {
    drafts.push(await bench.draft(doc, 'limit=50', `user-${n % 20}`))
    await bench.operate(drafts[n], { type: 'update', id: drafts[n].ids[n % 50], block: reworded(n % 50, 'south') })
  }
  const open = residentMiB(bench.server)
  row('1,000 open forks of 2,000 blocks, each read and with a suggestion', `${(open - empty).toFixed(0)} MiB more`, '', '')
  row("Server CPU for a teammate's keystroke that misses them", await keystroke(), `with no forks: ${alone}`, '')
  const viewers: WebSocket[] = []
  for (const draft of drafts.slice(0, 100)) viewers.push(await bench.watch(draft))
  row('100 of them watched', `${(residentMiB(bench.server) - open).toFixed(0)} MiB more`, '', '')
  viewers.forEach((viewer) => viewer.close())
}

async function list(bench: Bench): Promise<void> {
  const kinds: Record<string, (ids: string[], n: number) => object> = {
    'replace in the list': (ids, n) => ({ type: 'replace', id: ids[0], find: `Entry ${n} `, with: `Line ${n} ` }),
    'update of an item': (ids, n) => ({ type: 'update', id: ids[n + 1], block: `<li>${reworded(n, 'south')}</li>` }),
    'add after an item': (ids, n) => ({ type: 'add', referenceId: ids[n + 1], position: 'after', blocks: [`<li>New ${n}</li>`] }),
  }
  for (const [kind, operation] of Object.entries(kinds)) {
    const atSize = async (items: number) => {
      const doc = await bench.import(`<ul>${repeated(items, (n) => `<li>${sentence(n)}</li>`)}</ul><p>End</p>`)
      return medianOf(3, async () => {
        const { path, ids } = await bench.draft(doc, 'nested=true&limit=2000')
        const operations = Array.from({ length: items }, (_, n) => operation(ids, n))
        return serverCpu(bench.server)(() => bench.send('POST', `${path}/operations`, { json: { operations } }))
      })
    }
    const [small, large] = [await atSize(100), await atSize(1000)]
    row(`Server CPU for 1,000 operations on one list: ${kind}`, ms(large), `for 100: ${ms(small)}`, `${(large / small).toFixed(1)}x as much`)
  }
}

async function table(bench: Bench): Promise<void> {
  const doc = await bench.import(`<table>${repeated(1000, (n) => `<tr><td>Entry ${n}.</td><td>north</td><td>on time</td></tr>`)}</table><p>End</p>`)
  const teammate = await bench.server.connect(doc, { user: 'bob' })
  const texts = [...teammate.ydoc.getXmlFragment('default').createTreeWalker((it) => it instanceof Y.XmlText)] as Y.XmlText[]
  const keystroke = async (keys = 300): Promise<number> => {
    const used = await serverCpu(bench.server)(async () => {
      for (let key = 0; key < keys; key++) await sleep(20, texts[1500 + Math.floor(key / 10)].insert(0, 'x'))
      await teammate.saved()
    })
    return used / keys
  }
  const alone = await keystroke()
  const [viewers, streams]: [WebSocket[], AbortController] = [[], new AbortController()]
  for (let n = 0; n < 5; n++) {
    const draft = await bench.draft(doc, '', `user-${n}`)
    await bench.operate(draft, { type: 'replace', id: draft.ids[0], find: `Entry ${n}.`, with: `Line ${n}.` })
    viewers.push(await bench.watch(draft))
    const headers = { authorization: `Bearer ${bench.server.token(draft.user)}` }
    const events = await fetch(`${bench.server.url}/v1/events`, { headers, signal: streams.signal })
    events.body!.pipeTo(new WritableStream()).catch(() => {})
  }
  await keystroke(50)
  const reviewed = await keystroke()
  row('Server CPU for a key in a 1,000-row table that five people review', ms(reviewed), `with nobody: ${ms(alone)}`, `${(reviewed / alone).toFixed(1)}x as much`)
  viewers.forEach((viewer) => viewer.close())
  streams.abort()
}

async function agent(bench: Bench): Promise<void> {
  const token = bench.server.token('alice', { act: { sub: 'bot' } })
  const path = `/v1/forks/${(await bench.send('POST', `/v1/docs/${await bench.document(1)}/forks`, { json: {}, token })).id}`
  const sizes: number[] = []
  for (let n = 0; n < 500; n++) {
    const operations = [{ type: 'replace', find: `Entry ${n} `, with: `Entry ${n + 1} ` }]
    const applied = await bench.send('POST', `${path}/operations`, { json: { operations }, token })
    const accepted = await bench.send('POST', `${path}/accept`, { json: { suggestions: applied.results[0].suggestions } })
    sizes.push(JSON.stringify([applied, accepted]).length)
  }
  row("Answers to an agent's 500th suggestion and its accept", `${sizes[499]} bytes`, `to the first: ${sizes[0]} bytes`, `${(sizes[499] / sizes[0]).toFixed(1)}x as large`)
}

const scenarios: Record<string, (bench: Bench) => Promise<void>> = { first, call, accept, many, list, table, agent }
row('Work', 'yfork', 'Beside', 'Ratio')
row('---', '---', '---', '---')
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(scenarios)) {
  const server = await startServer({ args: model.args() })
  await scenarios[name](new Bench(server)).finally(() => server.stop())
}
await model.close()
