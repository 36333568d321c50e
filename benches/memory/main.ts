// The server's peak memory under the heaviest requests that its default limits allow, and its answer to ten times that.
// Usage: YFORK_BIN=target/release/yfork npm run bench:memory -- [part of a case's name]
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { Readable } from 'node:stream'
import * as Y from 'yjs'
import { startServer, type TestServer } from '../../tests/support/server.ts'
import { RawSocket, step1, typed } from '../../tests/support/socket.ts'

const MIB = 1 << 20
const CAP_MIB = 1024

/** Gives each request's status. `scale` is 1, or 10 for the case at ten times its size. */
type Case = (server: TestServer, scale: number) => Promise<number[]>

interface Call {
  body?: Uint8Array | string
  type?: string
  token?: string
}

const repeatTo = (bytes: number, text: string): string => text.repeat(Math.ceil(bytes / text.length))
const markdownTable = (bytes: number): string => `|a|b|c|d|\n|-|-|-|-|\n${repeatTo(bytes, '|1|2|3|4|\n')}`
const htmlTable = (bytes: number): string => `<table>${repeatTo(bytes, '<tr><td>one</td><td>two</td><td>three</td></tr>')}</table>`
const prose = (bytes: number): string => repeatTo(bytes, `<p>${'The ferry left the north pier on time. '.repeat(8)}<b>Good.</b></p>`)
const many = (count: number, call: (index: number) => Promise<number>): Promise<number[]> => Promise.all(Array.from({ length: count }, (_, index) => call(index)))

/** Neither copies the body nor keeps the answer, so that hundreds fit in this process. Zero means a broken connection. */
function send(server: TestServer, method: string, path: string, { body = '', type = 'text/html', token = server.token() }: Call = {}): Promise<number> {
  const bytes = typeof body === 'string' ? Buffer.from(body) : body
  const headers = { authorization: `Bearer ${token}`, 'content-type': type, 'content-length': bytes.length }
  return new Promise((resolve) => {
    const sent = request(server.url + path, { method, headers, agent: false }, (answer) => answer.resume().on('close', () => (resolve(answer.statusCode!), sent.destroy())))
    Readable.from([bytes]).pipe(sent.on('error', () => resolve(0)))
  })
}

const put = (server: TestServer, doc: string, call: Call): Promise<number> => send(server, 'PUT', `/v1/docs/${doc}?extensions=table`, call)
const markdown = (body: string): Call => ({ body: Buffer.from(body), type: 'text/markdown' })

async function openFork(server: TestServer, doc: string, token?: string): Promise<string> {
  return `/v1/forks/${(await server.request('POST', `/v1/docs/${doc}/forks`, { token })).body.id}`
}

async function addTable(server: TestServer, bytes: number, token?: string): Promise<number> {
  const fork = await openFork(server, 'welcome', token)
  const referenceId = (await server.request('GET', `${fork}/blocks?limit=1`, { token })).body.blocks[0].id
  const operations = [{ type: 'add', referenceId, position: 'after', blocks: [htmlTable(bytes)] }]
  return send(server, 'POST', `${fork}/operations`, { body: JSON.stringify({ operations }), token })
}

const CASES: Record<string, Case> = {
  'A 1 MiB Markdown table': async (server, scale) => [await put(server, 'table', markdown(markdownTable(scale * MIB)))],
  'A 3 MiB Markdown table': async (server, scale) => [await put(server, 'table', markdown(markdownTable(scale * 3 * MIB)))],
  'A 12 MiB Markdown list': async (server, scale) => [await put(server, 'list', markdown(repeatTo(scale * 12 * MIB, '- an item\n')))],
  'A 10 MB table through /operations': async (server, scale) => [await addTable(server, scale * 10e6)],
  async 'A 1,000-row table, read and typed in 300 times'(server, scale) {
    await put(server, 'rows', { body: htmlTable(47_000) })
    const [fork, typist] = [await openFork(server, 'rows'), await server.connect('rows')]
    const [cell] = typist.ydoc.getXmlFragment('default').createTreeWalker((type) => type instanceof Y.XmlText)
    const statuses: number[] = []
    for (let round = 0; round < 300 * scale; round++) {
      statuses.push(await send(server, 'GET', `${fork}/blocks`))
      ;(cell as Y.XmlText).insert(0, 'x')
      await typist.saved()
    }
    return statuses
  },
  async '100 exports of a 20 MiB document'(server, scale) {
    await put(server, 'long', { body: prose(20 * MIB) })
    return many(100 * scale, (index) => send(server, 'GET', `/v1/docs/long?format=${['html', 'json', 'markdown', 'yjs'][index % 4]}`))
  },
  '100 uploads of 30 MiB that may not write'(server, scale) {
    const call = { body: Buffer.from(prose(30 * MIB)), token: server.token('bob', { docs: { '*': 'read' } }) }
    return many(100 * scale, (index) => put(server, `refused-${index}`, call))
  },
  async '100 readers of a 20 MiB document that stall, each with another part of it'(server, scale) {
    const author = new Y.Doc()
    await put(server, 'long', { body: typed('x'.repeat(20 * MIB), author), type: 'application/octet-stream' })
    const sockets = Array.from({ length: 100 * scale }, (_, index) => new RawSocket(`${server.wsUrl}/sync/long?token=${server.token(`reader-${index}`)}`))
    for (const [index, socket] of sockets.entries()) {
      socket.ws.on('open', () => (socket.send(step1(Y.encodeStateVector(new Map([[author.clientID, 1000 * (index + 1)]])))), socket.ws.pause()))
    }
    await new Promise((resolve) => setTimeout(resolve, 10_000))
    for (const socket of sockets) socket.ws.terminate()
    return [await send(server, 'GET', '/readyz')]
  },
  async 'A mix, from 20 users: tables, exports, operations and 40 MiB updates'(server, scale) {
    await put(server, 'target', {})
    await put(server, 'long', { body: prose(20 * MIB) })
    const [table, message] = [markdown(markdownTable(MIB / 2)), typed('x'.repeat(40 * MIB))]
    const calls = [
      (token: string) => put(server, `table-${crypto.randomUUID()}`, { ...table, token }),
      (token: string) => send(server, 'GET', '/v1/docs/long?format=json', { token }),
      (token: string) => addTable(server, 10e6, token),
      (token: string) => send(server, 'POST', '/v1/docs/target/updates', { body: message, token }),
    ]
    return many(80 * scale, (index) => calls[index % 4](server.token(`user-${index % 20}`)))
  },
}

async function measure(run: Case, scale: number): Promise<string> {
  const server = await startServer()
  try {
    const began = performance.now()
    const statuses = await run(server, scale)
    const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.process.pid}/status`, 'utf8'))![1]) / 1024
    if (peak > CAP_MIB) process.exitCode = 1
    const counts = [...new Set(statuses)].toSorted().map((status) => `${statuses.filter((it) => it === status).length} × ${status}`)
    return `${peak.toFixed(0)} MiB | ${counts.join(', ')} in ${((performance.now() - began) / 1000).toFixed(1)} s`
  } finally {
    await server.stop()
  }
}

console.log('| Case | Peak | Answers | Peak at ten times | Answers |\n|---|---|---|---|---|')
for (const [name, run] of Object.entries(CASES).filter(([name]) => name.includes(process.argv[2] ?? ''))) {
  console.log(`| ${name} | ${await measure(run, 1)} | ${await measure(run, 10)} |`)
}
