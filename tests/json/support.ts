// JSON documents as apps keep them.
import { expect } from 'vitest'
import * as Y from 'yjs'
import { TestFork } from '../forks/support.ts'
import { fixture } from '../support/files.ts'
import type { TestServer } from '../support/server.ts'

export const set = (path: string, value: unknown) => ({ type: 'set', path, value })
export const insert = (path: string, value: unknown) => ({ type: 'insert', path, value })
export const remove = (path: string) => ({ type: 'remove', path })

let documents = 0

/** Creates a document from JSON, a Y.Doc, or the name of a fixture that a real app wrote. */
export async function newData(server: TestServer, content: object | 'flow' | 'jupyter'): Promise<string> {
  const doc = `data-${++documents}`
  const bytes = typeof content === 'string' ? fixture(`layouts/${content}.bin`) : content instanceof Y.Doc && Y.encodeStateAsUpdate(content)
  const options = bytes ? { body: bytes as BodyInit, headers: { 'content-type': 'application/octet-stream' } } : { json: content }
  expect(await server.request('PUT', `/v1/docs/${doc}?editor=json`, options)).toMatchObject({ status: 201 })
  return doc
}

export const readData = async (server: TestServer, doc: string, query = '') =>
  (await server.request('GET', `/v1/docs/${doc}?format=json${query}`)).body

export const forkOf = async (server: TestServer, content: Parameters<typeof newData>[1], fields = {}): Promise<TestFork> =>
  TestFork.open(server, await newData(server, content), fields)

export const changesOf = async (fork: TestFork): Promise<any[]> =>
  (await fork.get()).suggestions.flatMap(({ changes }: any) => changes.filter(({ data }: any) => data))

/** The code of each operation's error, or `ok`. */
export const outcomes = async (fork: TestFork, ...operations: object[]): Promise<string[]> =>
  (await fork.post('operations', { operations })).body.results.map(({ error }: any) => error?.code ?? 'ok')
