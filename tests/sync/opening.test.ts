// Opening a large document. New clients are served from the stored log, both while it loads and afterwards.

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

test('newcomers to a very large document that is being typed in get all of it, and nothing deleted', async () => {
  const alice = await server.connect('busy')
  type(alice, 'secret' + 'é😀 '.repeat(300_000))
  await alice.saved()
  alice.ydoc.getText('t').delete(0, 6)
  await alice.saved()
  const typing = setInterval(() => type(alice, '.'), 2)
  const newcomers = await Promise.all([1, 2, 3].map(() => server.connect('busy'))).finally(() => clearInterval(typing))
  for (const newcomer of newcomers) {
    expect(textOf(newcomer).length).toBeGreaterThanOrEqual(1_200_000)
    await expect.poll(() => textOf(newcomer) === textOf(alice)).toBe(true)
    expect(newcomer.hasReceived('secret')).toBe(false)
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
