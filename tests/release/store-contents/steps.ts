// What the writers of a store's contents share.
import { setTimeout as sleep } from 'node:timers/promises'
import * as Y from 'yjs'
import type { TestServer } from '../../support/server.ts'
import { call } from '../rich-store.ts'

export const BOB = { sub: 'bob', name: 'Bob' }

/** One transaction of Bob's, through a socket. */
export async function editAsBob(server: TestServer, doc: string, change: (ydoc: Y.Doc) => void): Promise<void> {
  const bob = await server.connect(doc, { token: server.token('bob', BOB) })
  bob.ydoc.transact(() => change(bob.ydoc))
  await bob.saved()
  bob.close()
}

export const plain = (text: Y.XmlText): string => text.toDelta().map(({ insert }: { insert: string }) => insert).join('')

export function textWith(ydoc: Y.Doc, words: string, fragment = 'default'): Y.XmlText {
  const [text] = ydoc.getXmlFragment(fragment).createTreeWalker((type) => type instanceof Y.XmlText && plain(type).includes(words))
  return text as Y.XmlText
}

export function retype(ydoc: Y.Doc, old: string, word: string, fragment?: string): void {
  const text = textWith(ydoc, old, fragment)
  text.applyDelta([{ retain: plain(text).indexOf(old) }, { delete: old.length }, { insert: word }])
}

export async function runEnded(server: TestServer, fork: string): Promise<void> {
  while (!(await call(server, 'GET', fork)).run.outcome) await sleep(50)
}
