// The official MCP client, connected to a server.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { onTestFinished } from 'vitest'
import type { TestServer } from './server.ts'

export async function connectMcp(server: TestServer, token: string, headers = {}, options = {}) {
  const client = new Client({ name: 'test', version: '1' }, options)
  const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', server.url), { requestInit }))
  onTestFinished(() => client.close())
  const use = async (name: string, input: Record<string, unknown> = {}): Promise<any> => {
    const { structuredContent, isError } = await client.callTool({ name, arguments: input })
    return { ...(structuredContent as object), isError }
  }
  return { client, use }
}
