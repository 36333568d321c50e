import { afterAll, beforeAll, expect, test } from 'vitest'
import { startServer, type TestServer } from '../support/server.ts'

let server: TestServer
beforeAll(async () => {
  server = await startServer()
})
afterAll(() => server.stop())

test('two clients see each other type, and a restart keeps it', async () => {
  const [alice, bob] = await Promise.all([server.connect('team/notes'), server.connect('team/notes', { user: 'bob' })])
  alice.ydoc.getText('t').insert(0, 'hello')
  await expect.poll(() => bob.ydoc.getText('t').toString()).toBe('hello')
  await alice.saved()
  alice.close()
  bob.close()
  await server.restart()
  expect((await server.connect('team/notes')).ydoc.getText('t').toString()).toBe('hello')
  expect((await server.request('GET', '/v1/docs')).body.docs.map((doc) => doc.name)).toContain('team/notes')
})
