// What is asked of a rich store: once of the release that wrote it, and then of every later one.
import assert from 'node:assert/strict'
import type { RequestOptions, TestServer } from '../support/server.ts'

export const DOCUMENTS = ['tiptap-drafts', 'tiptap-merges', 'blocknote-drafts', 'blocknote-merges']

/** The body of a request that must succeed. */
export async function call(server: TestServer, method: string, path: string, options?: RequestOptions): Promise<any> {
  const { status, body } = await server.request(method, `/v1${path}`, options)
  assert(status < 300 && !body.results?.some(({ ok }: { ok: boolean }) => !ok), `${method} ${path}: ${JSON.stringify(body)}`)
  return body
}

/** Reads all that the document has, then accepts each fork, reverts each merge and restores the first version. */
export async function exercise(server: TestServer, doc: string) {
  const get = (path: string) => call(server, 'GET', `/docs/${doc}${path}`)
  const post = (path: string, json: object = {}) => call(server, 'POST', path, { json })
  const html = async (query = ''): Promise<string> => (await get(`?format=html${query}`)).replaceAll('\n', '')
  const [content, { versions }, { merges }, { forks }] = [await html(), await get('/versions'), await get('/merges'), await get('/forks')]
  const pastContents: string[] = []
  for (const { id } of versions) pastContents.push(await html(`&version=${id}`))

  const accepted: string[] = []
  for (const { id, suggestions } of forks) {
    const pending = suggestions.filter(({ status }: any) => status === 'pending')
    await post(`/forks/${id}/accept`, { suggestions: pending.map((suggestion: any) => suggestion.id) })
    accepted.push(await html())
  }

  const reverted: string[] = []
  // The open fork of a `merges` document has just reverted the oldest.
  for (const { id } of doc.endsWith('merges') ? merges.slice(0, -1) : merges) {
    await post(`/forks/${(await post(`/docs/${doc}/merges/${id}/revert`)).id}/accept`)
    reverted.push(await html())
  }

  await post(`/docs/${doc}/versions/${versions.at(-1).id}/restore`)
  return { content, versions, pastContents, merges, forks, accepted, reverted, restored: await html() }
}
