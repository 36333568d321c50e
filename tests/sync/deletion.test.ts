import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { useServer } from '../support/server.ts'
import { RawSocket, textOf, type, typed, update } from '../support/socket.ts'

const server = useServer()
const remove = async (doc: string, token?: string) => (await server.request('DELETE', `/v1/docs/${doc}`, { token })).status
const upload = async (method: string, path: string, body: Uint8Array) =>
  (await server.request(method, `/v1/docs/${path}`, { body, headers: { 'content-type': 'application/octet-stream' } })).status

test('deleting closes the sockets, and a returning client does not bring the document back', async () => {
  const alice = await server.connect('gone')
  type(alice, 'old')
  await alice.saved()
  expect(await remove('gone', server.token('bob', { docs: { '*': 'suggest' } }))).toBe(403)
  expect([await remove('gone'), await remove('gone'), await remove('never-made')]).toEqual([204, 404, 404])
  await expect.poll(() => alice.closes).toEqual([{ code: 4404, reason: 'the document was deleted' }])
  await server.restart()
  await expect(server.connect('gone', { ydoc: alice.ydoc })).rejects.toThrow('4404')
  await expect(server.connect('gone')).rejects.toThrow('4404')
  expect((await server.request('GET', '/v1/docs')).body.docs.map((doc) => doc.name)).not.toContain('gone')
})

test('the history of a deleted document cannot enter a new one of the same name', async () => {
  const [alice, bob] = await Promise.all([server.connect('reused'), server.connect('reused', { user: 'bob' })])
  type(alice, 'old secret')
  await expect.poll(() => textOf(bob)).toBe('old secret')
  await remove('reused')
  type(bob, ' and offline typing')
  expect(await upload('PUT', 'reused', typed('new'))).toBe(201)
  await server.restart()

  await expect(server.connect('reused', { ydoc: bob.ydoc })).rejects.toThrow('4404')
  const history = Y.encodeStateAsUpdate(bob.ydoc)
  const socket = await RawSocket.open(server, '/sync/reused')
  socket.send(update(history))
  expect((await socket.closed).code).toBe(4404)
  expect(await upload('POST', 'reused/updates', history)).toBe(404)
  expect([textOf(await server.connect('reused')), textOf(bob)]).toEqual(['new', 'old secret and offline typing'])
})

test('an older backup admits none of the later history, and a whole one restores its writer', async () => {
  const alice = await server.connect('restored')
  const backup = typed('kept', alice.ydoc)
  type(alice, ' later')
  await alice.saved()
  await remove('restored')
  await upload('PUT', 'restored', backup)
  await expect(server.connect('restored', { ydoc: alice.ydoc })).rejects.toThrow('4404')
  await remove('restored')
  await upload('PUT', 'restored', Y.encodeStateAsUpdate(alice.ydoc))
  type(alice, ' again')
  await server.connect('restored', { ydoc: alice.ydoc })
  await expect.poll(async () => textOf(await server.connect('restored'))).toBe('kept later again')
})
