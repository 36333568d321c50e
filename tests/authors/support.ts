import { expect } from 'vitest'
import type { TestServer } from '../support/server'

export interface Span {
  text: string
  user: string | null
  agent: string | null
  model: string | null
  acceptedBy: string | null
}

/** Every block of a document, through all its pages. */
export async function authoredBlocks(server: TestServer, doc: string, query = ''): Promise<{ id: string; spans: Span[] }[]> {
  const blocks = []
  for (let after = ''; ; ) {
    const { status, body } = await server.request('GET', `/v1/docs/${doc}/authors?after=${encodeURIComponent(after)}${query}`)
    expect([status, body.error]).toEqual([200, undefined])
    blocks.push(...body.blocks)
    if (body.next === null) return blocks
    after = body.next
  }
}

/** Each block that has text, as `alice:Hello |bot:world`. */
export async function credits(server: TestServer, doc: string, query = ''): Promise<string[]> {
  const blocks = await authoredBlocks(server, doc, query)
  return blocks.map(({ spans }) => spans.map(({ text, user, agent }) => `${agent ?? user}:${text}`).join('|')).filter(Boolean)
}
