import { readFileSync } from 'node:fs'
import { expect } from 'vitest'
import type { TestServer } from '../support/server'
import { freshCopy, PEOPLE, type Person } from './people'

export type TreeEditor = keyof typeof PEOPLE

export const fixture = (name: string): Buffer => readFileSync(new URL(`../fixtures/layouts/${name}.bin`, import.meta.url))

let documents = 0

/** Creates a document from HTML or a Yjs update, and gives its name. */
export async function newTree(server: TestServer, editor: TreeEditor, body: string | Uint8Array): Promise<string> {
  const doc = `tree-${++documents}`
  const headers = { 'content-type': typeof body === 'string' ? 'text/html' : 'application/octet-stream' }
  const extensions = editor === 'lexical' ? '&extensions=table,taskList,horizontalRule' : ''
  const created = await server.request('PUT', `/v1/docs/${doc}?editor=${editor}${extensions}`, { body: body as BodyInit, headers })
  expect(created).toMatchObject({ status: 201 })
  return doc
}

/** A person who has the document open. */
export async function visit(server: TestServer, editor: TreeEditor, doc: string) {
  const person: Person = new PEOPLE[editor]()
  const client = await server.connect(doc, { user: 'bob', ydoc: person.ydoc })
  /** Waits for the server, checks that a new editor shows the same and that neither repairs, and gives what they show. */
  const look = async (): Promise<any[]> => {
    await client.saved()
    const fresh = freshCopy(person)
    expect(person.json()).toEqual(fresh.json())
    expect([person.faults, fresh.faults]).toEqual([[], []])
    return person.json()
  }
  return { person, client, look }
}
