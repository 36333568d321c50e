// A document at --max-document-size.

import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { TestFork, add, docBytes, errorOf, newDoc, readDoc, texts, update } from '../forks/support.ts'
import { useServer } from '../support/server.ts'
import { RawSocket, typed, update as updateMessage } from '../support/socket.ts'

const LIMIT = 20 << 10
const server = useServer({ args: ['--max-document-size', '20KiB'] })
const headers = { 'content-type': 'application/octet-stream' }

/** Two paragraphs, in a document with room for a few bytes more. */
async function fullDoc(): Promise<string> {
  const doc = await newDoc(server, '<p>The oars are in the shed.</p><p>The ferry leaves at seven.</p>')
  const body = Buffer.from(typed('x'.repeat(LIMIT - 25 - (await docBytes(server, doc)).length)))
  expect((await server.request('POST', `/v1/docs/${doc}/updates`, { body, headers })).status).toBe(204)
  return doc
}

test('an accept that does not fit changes nothing, and passes once there is room', async () => {
  const doc = await fullDoc()
  const [alice, fork] = [await server.connect(doc), await TestFork.open(server, doc)]
  await fork.suggest([add((await fork.ids())[0], `<p>${'more '.repeat(1000)}</p>`)])
  const before = await docBytes(server, doc)
  const refused = await fork.post('accept')
  expect([...errorOf(refused), refused.body.error.message]).toEqual([413, 'too_large', expect.stringContaining('--max-document-size')])
  expect([await docBytes(server, doc), (await fork.get()).suggestions[0].status]).toEqual([before, 'pending'])

  alice.ydoc.getText('t').delete(0, 10_000)
  await alice.saved()
  expect([(await fork.post('accept')).status, alice.closes]).toEqual([200, []])
  expect((await docBytes(server, doc)).length).toBeLessThanOrEqual(LIMIT)
})

test('an accept that only removes text passes', async () => {
  const fork = await TestFork.open(server, await fullDoc())
  await fork.suggest([update((await fork.ids())[0], '<p>The oars.</p>')])
  expect((await fork.post('accept')).status).toBe(200)
})

test('a typist can delete, and join two paragraphs, which writes a copy', async () => {
  const doc = await fullDoc()
  const alice = await server.connect(doc)
  const [first, second] = texts(alice.ydoc)
  first.delete(0, 4)
  alice.ydoc.transact(() => {
    first.insert(first.length, second.toString())
    alice.ydoc.getXmlFragment('default').delete(1)
  })
  await alice.saved()
  expect([(await readDoc(server, doc)).trim(), alice.closes]).toEqual(['oars are in the shed.The ferry leaves at seven.', []])
})

test('an update that comes early cannot slip past the limit', async () => {
  const [doc, ydoc] = [await newDoc(server), new Y.Doc()]
  const [first, paste] = [typed('a', ydoc), typed('x'.repeat(2 * LIMIT), ydoc)]
  const socket = await RawSocket.open(server, `/sync/${doc}`)
  socket.send(updateMessage(paste), updateMessage(first))
  expect([await socket.saved(), (await socket.closed).code]).toEqual([false, 4413])
  expect((await docBytes(server, doc)).length).toBeLessThan(LIMIT)
})
