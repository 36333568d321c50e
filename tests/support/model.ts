// A scripted model on loopback that speaks all three provider APIs.
//
//   const model = await startModel()
//   const hold = gate()                    // start the server with model.args()
//   model.script((request) => edit([{ type: 'update', id: request.idOf('shed'), block: '<p>In the loft.</p>' }],
//                                  { pauseAfter: 'In the', until: hold.opened }))
//   hold.open()
import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { dialects, type Ending, type Provider } from './model-dialects.ts'
import { listenOnFreePort } from './network.ts'

export type { Provider }
export const providers = Object.keys(dialects) as Provider[]
export const EDIT_TOOL = 'applyDocumentOperations'

/** One piece of a streamed answer. `input` continues the latest call, and `cut` drops the connection. */
export type Part =
  | { text: string }
  | { reasoning: string }
  | { call: string }
  | { input: string }
  | { wait: Promise<unknown> }
  | { raw: string }
  | { end: Ending | 'cut' }

export type Reply =
  | Iterable<Part>
  | AsyncIterable<Part>
  | { status: number; headers?: Record<string, string>; body?: unknown }

/** A reply, or a function that makes one from the request. */
export type Step = Reply | ((request: ModelRequest) => Reply)

export interface ModelRequest {
  provider: Provider
  headers: IncomingHttpHeaders
  body: any
  /** Every string in the body, joined by newlines. */
  text: string
  /** Whether the request insists on a tool call. */
  forced: boolean
  /** The blocks that the model was shown, in the prompt and in tool results. */
  blocks: { id: string; block: string }[]
  /** The id of the block that was last shown with this text. */
  idOf(text: string): string
  /** Settles when the answer has ended or the server has hung up. */
  closed: Promise<unknown>
}

export interface CallOptions {
  /** Characters in a delta. */
  chunk?: number
  /** Waits for `until` once this much of the input has been sent. */
  pauseAfter?: string
  until?: Promise<unknown>
}

/** A tool call. A string is sent as it is, and anything else as JSON. */
export function call(name: string, input: unknown, { chunk = 8, pauseAfter, until }: CallOptions = {}): Part[] {
  const json = typeof input === 'string' ? input : JSON.stringify(input)
  if (pauseAfter === undefined || !until) return [{ call: name }, ...deltas(json, chunk)]
  if (!json.includes(pauseAfter)) throw new Error(`The input does not hold ${pauseAfter}`)
  const at = json.indexOf(pauseAfter) + pauseAfter.length
  return [{ call: name }, ...deltas(json.slice(0, at), chunk), { wait: until }, ...deltas(json.slice(at), chunk)]
}

export const edit = (operations: unknown[], options?: CallOptions): Part[] => call(EDIT_TOOL, { operations }, options)

/** A text reply, word by word. */
export const say = (text: string): Part[] => text.split(/(?<= )/).map((word) => ({ text: word }))

/** A pause that the test ends. */
export function gate(): { opened: Promise<void>; open(): void } {
  let open!: () => void
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { opened, open }
}

export type MockModel = Awaited<ReturnType<typeof startModel>>

export async function startModel() {
  const requests: ModelRequest[] = []
  let steps: Step[] = []
  let fallback: Step = { status: 418 }

  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const provider = providers.find((name) => incoming.url === `/v1/${dialects[name].path}`)
    if (!provider) return void response.writeHead(404).end()
    const request = describe(provider, incoming.headers, JSON.parse(await readText(incoming)), response)
    requests.push(request)
    const step = steps.shift() ?? fallback
    await send(provider, typeof step === 'function' ? step(request) : step, response)
  })
  const url = `http://127.0.0.1:${await listenOnFreePort(server)}/v1`

  return {
    url,
    /** The requests since the last `script`. */
    requests,
    /** Flags for `yfork serve`. */
    args: (provider: Provider = 'openai-compatible') => ['--provider', provider, '--model', 'mock', '--model-url', url],
    /** Answers the coming requests with these steps, one each. */
    script(...next: Step[]): void {
      steps = next
      requests.length = 0
    },
    /** Answers every request that the script does not. Until then they get a 418, which is never retried. */
    always(step: Step): void {
      fallback = step
    },
    async close(): Promise<void> {
      server.closeAllConnections()
      await once(server.close(), 'close')
    },
  }
}

function deltas(json: string, chunk: number): Part[] {
  const characters = [...json]
  const parts: Part[] = []
  for (let at = 0; at < characters.length; at += chunk) parts.push({ input: characters.slice(at, at + chunk).join('') })
  return parts
}

function strings(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return value && typeof value === 'object' ? Object.values(value).flatMap(strings) : []
}

function describe(provider: Provider, headers: IncomingHttpHeaders, body: any, response: ServerResponse): ModelRequest {
  const text = strings(body).join('\n')
  const blocks = text.split('\n').flatMap((line) => (/^\{"id":.*"block":/.test(line) ? [JSON.parse(line)] : []))
  const idOf = (wanted: string): string => {
    const found = blocks.findLast(({ block }) => block.includes(wanted))
    if (!found) throw new Error(`The model was shown no block with "${wanted}"`)
    return found.id
  }
  const forced = body.tool_choice === 'required' || body.tool_choice?.type === 'any'
  return { provider, headers, body, text, forced, blocks, idOf, closed: once(response, 'close') }
}

async function send(provider: Provider, reply: Reply, response: ServerResponse): Promise<void> {
  if ('status' in reply) {
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers })
    return void response.end(JSON.stringify(reply.body ?? { error: { message: 'Scripted failure' } }))
  }
  const writer = dialects[provider].writer()
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(writer.start())
  for await (const part of reply) {
    if (response.destroyed) return
    if ('wait' in part) await part.wait
    else if ('raw' in part) response.write(part.raw)
    else if ('text' in part) response.write(writer.text(part.text))
    else if ('reasoning' in part) response.write(writer.reasoning(part.reasoning))
    else if ('call' in part) response.write(writer.call(part.call))
    else if ('input' in part) response.write(writer.input(part.input))
    else if (part.end === 'cut') return void response.write(':\n\n', () => response.destroy())
    else return void response.end(writer.end(part.end))
  }
  response.end(writer.end('done'))
}
