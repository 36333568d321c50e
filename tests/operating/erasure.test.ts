import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { add, draftedFork, newDoc, readDoc, TestFork, unfinished } from '../forks/support'
import { edit, say, startModel } from '../support/model'
import { STORES, useStores } from './stores'

const { newStore } = useStores()
const TRACES = ['leaver-17', 'Leaving User', 'zebra']

test.each(STORES)('erasure leaves neither drafts nor a name in %s', async (kind) => {
  const [store, model] = [await newStore(kind), await startModel()]
  onTestFinished(() => model.close())
  // The mock answers webhooks with 404, so they stay in the outbox.
  const args = [...model.args('openai-compatible'), '--webhook', `${model.url}/hooks`]
  const server = await store.serve({ args, env: { YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
  const leaver = { token: server.token('leaver-17', { name: 'Leaving User' }) }
  const admin = { token: server.token('root', { admin: true }) }
  const bobs = await draftedFork(server, { user: 'bob' })

  const merged = await draftedFork(server, leaver)
  await merged.fork.request('POST', '/accept', { headers: { 'idempotency-key': 'once' } })
  const asked = await TestFork.open(server, bobs.doc, { title: 'zebra' }, leaver)
  const [title] = await asked.ids()
  model.script([...say('A zebra reply.'), ...edit([add(title, '<p>A zebra draft.</p>')])])
  await asked.post('runs', { prompt: 'Write about a zebra.' })
  await asked.until({ status: 'reviewing' })
  const agents = await TestFork.open(server, bobs.doc, {}, { token: server.token('leaver-17', { act: { sub: 'bot' } }) })
  const viewer = await agents.socket().synced()
  const call = agents.stream(unfinished(add(title, '<p>zebra</p>'), add(title, '<p>Half ')))
  await agents.until({ suggestions: [{}, {}] })
  // They also review: one draft is closed by them, and one stays open.
  const [closed, open] = [await draftedFork(server, { user: 'bob' }), await draftedFork(server, { user: 'bob' })]
  for (const { fork } of [closed, open]) await fork.post('share', { users: ['leaver-17', 'carol'] })
  await closed.fork.by(leaver).post('accept')
  await open.fork.by(leaver).post('reject', { suggestions: [open.loft] })
  const revoked = await newDoc(server)
  await server.request('POST', '/v1/revocations', { ...admin, json: { user: 'leaver-17', doc: revoked } })
  const traces = async () => {
    const tables = await store.dump()
    return TRACES.filter((trace) => tables.includes(trace))
  }
  if (store.url) expect(await traces()).toEqual(TRACES)

  expect((await server.request('DELETE', '/v1/users/leaver-17', { user: 'bob' })).status).toBe(403)
  for (const time of [1, 2]) expect([time, (await server.request('DELETE', '/v1/users/leaver-17', admin)).status]).toEqual([time, 204])
  await call.answer
  await expect.poll(() => viewer.closes[0]?.code).toBe(4404)
  await server.kill('SIGTERM')
  expect(await traces()).toEqual([])
  expect((await store.dump()).includes('bob')).toBe(true)

  await server.start()
  for (const fork of [merged.fork, asked, agents]) expect((await fork.request('GET')).status).toBe(404)
  expect((await server.request('GET', `/v1/docs/${merged.doc}/merges`)).body.merges).toMatchObject([{ user: null, name: null }])
  expect((await server.request('GET', `/v1/docs/${closed.doc}/merges`)).body.merges).toMatchObject([{ user: 'bob', acceptedBy: null, acceptedByName: null }])
  expect(await open.fork.by({ user: 'carol' }).get()).toMatchObject({ status: 'reviewing', reviewers: { users: ['carol'] }, reviewedBy: [] })
  expect(await readDoc(server, merged.doc)).toContain('loft')
  expect((await server.request('GET', `/v1/docs/${revoked}`, leaver)).status).toBe(403)
  expect((await bobs.fork.post('accept')).body.accepted).toHaveLength(2)
})

test.each([['loaded', false], ['not loaded', true]])("a deleted document that is %s leaves SQLite's files while the server runs", async (_, restarts) => {
  const server = await (await newStore('SQLite')).serve()
  const holders = (text: string) => readdirSync(server.data).filter((file) => readFileSync(join(server.data, file)).includes(text))
  const [gone, kept] = [await newDoc(server, '<p>A zebra.</p>'), await newDoc(server, '<p>An okapi.</p>')]
  const fork = await TestFork.open(server, gone, { title: 'zebra' })
  if (restarts) await server.restart()
  expect(holders('zebra')).not.toEqual([])

  expect((await server.request('DELETE', `/v1/docs/${gone}`)).status).toBe(204)
  expect((await fork.request('GET', '/blocks')).status).toBe(404)
  await expect.poll(() => holders('zebra')).toEqual([])
  expect(holders('okapi')).not.toEqual([])
  expect(await readDoc(server, kept)).toContain('okapi')
})
