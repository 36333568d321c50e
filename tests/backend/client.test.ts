// `createClient`, against the real server.
import { createClient } from '@yfork/client/server'
import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { typed } from '../support/socket.ts'

const server = useServer()

test('names stay text, bodies go with their types, and answers come parsed, raw or empty', async () => {
  const [yfork, doc] = [createClient({ url: server.wsUrl, token: () => server.token() }), 'a/b?c#d %é&']
  expect(await yfork.createDocument({ doc, contentType: 'text/markdown', body: '# One' })).toMatchObject({ name: doc })
  const body = { type: 'doc', content: [{ type: 'paragraph', content: [{ type: 'text', text: 'Two' }] }] }
  await yfork.createDocument({ doc, replace: true, body })
  expect(await (await yfork.readDocument({ doc, format: 'markdown', version: undefined })).text()).toMatch(/^Two\s*$/)
  await yfork.renameDocument({ doc, body: Object.assign(Object.create(null), { title: 'Plan' }) })
  expect((await yfork.listDocuments({ prefix: doc })).docs).toMatchObject([{ name: doc, title: 'Plan' }])

  const once = { headers: { 'idempotency-key': 'first' } }
  const [{ id }, again] = [await yfork.openFork({ doc }, once), await yfork.openFork({ doc }, once)]
  expect([again.id, (await yfork.listForks()).forks.length]).toEqual([id, 1])
  expect(await yfork.updateDocument({ doc, body: typed('bytes') as BodyInit })).toBeUndefined()
  await expect(yfork.listConnections()).rejects.toMatchObject({ name: 'YforkError', status: 403, code: 'forbidden' })
  await expect(yfork.deleteVersion({ doc, id: '..' })).rejects.toThrow('only dots')
  await expect(yfork.readFork({ id }, { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' })
})
