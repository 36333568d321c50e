// A large document that is not in memory: its first clients are served from the stored log while it loads.

import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { useServer } from '../support/server.ts'
import { RawSocket, step1, textOf, type, typed, update } from '../support/socket.ts'

const server = useServer()

async function storeLarge(doc: string, edit: (ydoc: Y.Doc, saved: () => Promise<void>) => Promise<void> | void): Promise<Y.Doc> {
  const alice = await server.connect(doc)
  type(alice, 'é😀 '.repeat(20_000))
  await edit(alice.ydoc, () => alice.saved())
  await alice.saved()
  alice.close()
  await server.restart()
  return alice.ydoc
}

test('the first client gets the whole document, and nothing that was deleted', async () => {
  const written = await storeLarge('erased', async (ydoc, saved) => {
    const [text, map] = [ydoc.getText('t'), ydoc.getMap('m')]
    text.insert(4, 'kept secret-text kept', { link: 'https://example.com/' })
    map.set('value', 'secret-value')
    map.set('inner', new Y.Map<unknown>([['secret-key', new Y.Text('secret-child')]]))
    await saved()
    text.delete(9, 11)
    map.set('value', 'kept')
    map.delete('inner')
  })
  const bob = await server.connect('erased', { user: 'bob' })
  expect(bob.ydoc.getText('t').toDelta()).toEqual(written.getText('t').toDelta())
  expect(bob.ydoc.getMap('m').toJSON()).toEqual({ value: 'kept' })
  expect([bob.hasReceived('kept'), bob.hasReceived('secret')]).toEqual([true, false])
})

test('clients that arrive together miss none of the edits that they bring', async () => {
  const written = await storeLarge('crowded', () => {})
  const sockets = await Promise.all([1, 2, 3, 4].map(() => RawSocket.open(server, '/sync/crowded')))
  const edits = sockets.map((_, number) => typed(`[${number}]`))
  sockets.forEach((socket, number) => socket.send(update(edits[number]), step1()))
  for (const edit of edits) Y.applyUpdate(written, edit)
  for (const [number, socket] of sockets.entries()) {
    const withOwnEdit = () => {
      const { ydoc } = socket
      Y.applyUpdate(ydoc, edits[number])
      return textOf({ ydoc })
    }
    await expect.poll(withOwnEdit).toBe(textOf({ ydoc: written }))
  }
})

test('returning clients each get what they lack, whoever asked before them', async () => {
  const alice = await server.connect('returning')
  const states = []
  for (const letter of 'abc') {
    states.push(Y.encodeStateAsUpdate(alice.ydoc))
    type(alice, letter.repeat(10_000))
  }
  for (const state of [states[2], states[2], states[1], states[1], states[0]]) {
    type(alice, '.')
    await alice.saved()
    const ydoc = new Y.Doc()
    Y.applyUpdate(ydoc, state)
    expect(textOf(await server.connect('returning', { ydoc }))).toBe(textOf(alice))
  }
})
