// An app's MCP server on loopback, with sessions and streamed answers, for `--tool-server`.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { listenOnFreePort } from './network.ts'

export interface AppTool {
  name: string
  title?: string
  inputSchema?: object
  annotations?: { readOnlyHint?: boolean }
  /** What it throws is the tool's error. */
  run(input: any): string | Promise<string>
}

export async function startToolServer(tools: AppTool[]) {
  const calls: { name: string; input: unknown; token: string }[] = []
  const sessions = new Set<string>()
  const control = { isDown: false }

  async function resultOf(method: string, params: any, token: string): Promise<object> {
    if (method === 'initialize') return { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'app', version: '1' } }
    // One tool a page, so that a client must follow the cursor.
    const at = Number(params.cursor ?? 0)
    if (method === 'tools/list') return { tools: [{ inputSchema: { type: 'object' }, ...tools[at] }], nextCursor: at + 1 < tools.length ? String(at + 1) : undefined }
    calls.push({ name: params.name, input: params.arguments, token })
    try {
      return { content: [{ type: 'text', text: await tools.find(({ name }) => name === params.name)!.run(params.arguments) }] }
    } catch (error) {
      return { isError: true, content: [{ type: 'text', text: String(error) }] }
    }
  }

  const server = createServer(async (request, response) => {
    if (control.isDown) return void response.writeHead(503).end()
    let session = String(request.headers['mcp-session-id'])
    if (request.method === 'DELETE') return void response.writeHead(sessions.delete(session) ? 204 : 404).end()
    const { id, method, params } = JSON.parse(await readText(request))
    if (method === 'initialize') sessions.add((session = crypto.randomUUID()))
    else if (!sessions.has(session) || request.headers['mcp-protocol-version'] !== '2025-06-18') return void response.writeHead(400).end()
    if (id === undefined) return void response.writeHead(202).end()
    const event = (message: object) => `event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`
    response.writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': session })
    response.write(event({ method: 'notifications/message', params: { level: 'info', data: 'Working' } }))
    response.end(event({ id, result: await resultOf(method, params, request.headers.authorization!.slice('Bearer '.length)) }))
  })
  const url = `http://127.0.0.1:${await listenOnFreePort(server)}/mcp`

  async function close(): Promise<void> {
    server.closeAllConnections()
    await once(server.close(), 'close')
  }
  return { url, calls, sessions, control, close }
}
