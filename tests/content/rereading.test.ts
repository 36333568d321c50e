// Reading a document again: its ETag, and that no read is ever out of date.

import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { useServer } from '../support/server.ts'

const server = useServer()
const put = (doc: string, body: string) => server.request('PUT', `/v1/docs/${doc}`, { body, headers: { 'content-type': 'text/html' } })
const read = (path: string, etag?: string, token?: string) =>
  server.request('GET', `/v1/docs/${path}`, { token, headers: etag ? { 'if-none-match': etag } : {} })
const etagOf = async (path: string) => (await read(path)).headers.get('etag')!

test('an unchanged document answers 304 to its ETag, even after a restart', async () => {
  await put('same', '<p>Oars</p>')
  const etag = await etagOf('same')
  expect(etag).toMatch(/^"\w+"$/)
  await server.restart()
  for (const asked of [etag, `W/${etag}`, `"other", ${etag}`, '*']) {
    const { status, body, headers } = await read('same', asked)
    expect([status, body, headers.get('etag')]).toEqual([304, '', etag])
  }
  expect(await read('same', '"other"')).toMatchObject({ status: 200, body: expect.stringContaining('<p>Oars</p>') })
  expect(await read('same?format=text', etag)).toMatchObject({ status: 200, body: expect.not.stringContaining('<p>') })
})

test('every key shows in the next read', async () => {
  await put('typed', '<p>a</p>')
  const alice = await server.connect('typed')
  const text = (alice.ydoc.getXmlFragment('default').get(0) as Y.XmlElement).get(0) as Y.XmlText
  for (const edit of [() => text.insert(1, 'b'), () => text.delete(0, 1), () => text.insert(0, 'c')]) {
    const etag = await etagOf('typed?format=text')
    edit()
    await alice.saved()
    const { status, body } = await read('typed?format=text', etag)
    expect([status, body.trim()]).toEqual([200, text.toString()])
  }
})

test('an earlier read gives nothing to someone without access, nor outlives its document', async () => {
  await put('private', '<p>First</p>')
  const [etag, stranger] = [await etagOf('private'), server.token('eve', { docs: { other: 'read' } })]
  expect([(await read('private', etag, stranger)).status, (await read('private', undefined, stranger)).status]).toEqual([403, 403])
  await server.request('DELETE', '/v1/docs/private')
  expect((await read('private', etag)).status).toBe(404)
  await put('private', '<p>Other</p>')
  expect(await read('private', etag)).toMatchObject({ status: 200, body: expect.stringContaining('Other') })
})
