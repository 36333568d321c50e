// Requests that are kept beside a store, with what the release that wrote it answered.
import type { TestServer } from '../support/server.ts'

export interface Question {
  /** A method and a path under `/v1`. `{id}` stands for the last id that a POST answered with. */
  request: string
  json?: object
  /** A Yjs update as the body, in base64. */
  update?: string
  headers?: Record<string, string>
  /** The token's claims, over those of Alice. */
  as?: Record<string, unknown>
}

export interface Answer {
  status: number
  /** Only a GET's, since other answers hold new ids. */
  body?: unknown
}

/** Gives a function that sends one question after another. */
export function asker(server: TestServer): (question: Question) => Promise<Answer> {
  let id = ''
  return async ({ request, json, update, headers, as }) => {
    const [method, path] = request.replace('{id}', id).split(' ')
    const upload = update && { body: Buffer.from(update, 'base64'), headers: { 'content-type': 'application/octet-stream' } }
    const { status, body } = await server.request(method, `/v1${path}`, { json, headers, token: server.token('alice', as), ...upload })
    if (method === 'GET') return { status, body: body.error ? { error: { code: body.error.code } } : body }
    id = body.id ?? id
    return { status }
  }
}
