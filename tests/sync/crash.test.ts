import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import type { Client } from '../support/client.ts'
import { ON_POSTGRES, SLOW } from '../support/modes.ts'
import { ownServer, type TestServer } from '../support/server.ts'

const ROUNDS = SLOW ? 200 : 6
const DOCS = ['a', 'b', 'c', 'd']

/** Repeats a step until the server is killed. */
async function untilKilled(server: TestServer, step: () => Promise<void>): Promise<void> {
  const { process } = server
  try {
    while (!process.killed) await step()
  } catch (error) {
    if (!process.killed) throw error
  }
}

/** Types, and now and then asks for an acknowledgement. Gives how many keys were acknowledged. */
async function typeKeys(server: TestServer, typist: Client, root: string): Promise<number> {
  const text = typist.ydoc.getText(root)
  let acknowledged = 0
  await untilKilled(server, async () => {
    text.insert(text.length, 'x')
    const typed = text.length
    if (typed % 40 === 0) typist.saved().then(() => (acknowledged = typed), () => {})
    await sleep(2)
  })
  return acknowledged
}

/** The time at which each key reaches this client. */
function watchKeys(teammate: Client, root: string): number[] {
  const [text, times] = [teammate.ydoc.getText(root), [] as number[]]
  text.observe(() => times.push(...Array(text.length - times.length).fill(performance.now())))
  return times
}

/** Drafts a paragraph and accepts it, over and over. Gives the drafts that the server had confirmed. */
async function acceptDrafts(server: TestServer, doc: string, user: string) {
  const drafts: { path: string; text: string; json: object; answered: boolean }[] = []
  await untilKilled(server, async () => {
    const path = `/v1/forks/${(await server.request('POST', `/v1/docs/${doc}/forks`, { user })).body.id}`
    const [first] = (await server.request('GET', `${path}/blocks?limit=1`, { user })).body.blocks
    const text = `[${user} draft ${drafts.length}]`
    const operations = [{ type: 'add', referenceId: first.id, position: 'after', blocks: [`<p>${text}</p>`] }]
    const { results } = (await server.request('POST', `${path}/operations`, { user, json: { operations } })).body
    const draft = { path, text, json: { suggestions: results[0].suggestions }, answered: false }
    drafts.push(draft)
    expect((await server.request('POST', `${path}/accept`, { user, json: draft.json })).status).toBe(200)
    draft.answered = true
  })
  return drafts
}

/** Puts one document under load. The promise gives the check to make after the restart. */
async function load(server: TestServer, doc: string, round: number, typist: Client, teammate: Client) {
  const root = `round ${round}`
  const relayedAt = watchKeys(teammate, root)
  // Accepts hurry the store, so every other round has none, to try the edits that nobody waits for.
  const [acknowledged, drafts] = await Promise.all([typeKeys(server, typist, root), round % 2 ? [] : acceptDrafts(server, doc, root)])
  const seen = teammate.ydoc.getXmlFragment('default').toString()
  // A client that came back would repair a loss.
  for (const client of [typist, teammate]) client.close()

  return async (killedAt: number) => {
    const copies = async (text: string) => (await server.request('GET', `/v1/docs/${doc}?format=text`)).body.split(text).length - 1
    for (const { path, text, json, answered } of drafts) {
      const [{ status }] = (await server.request('GET', path, { user: root })).body.suggestions
      expect([status, await copies(text)]).toEqual(status === 'accepted' || answered || seen.includes(text) ? ['accepted', 1] : ['pending', 0])
      expect([(await server.request('POST', `${path}/accept`, { user: root, json })).status, await copies(text)]).toEqual([200, 1])
    }
    const reader = await server.connect(doc)
    const stored = reader.ydoc.getText(root).length
    reader.close()
    expect(stored).toBeGreaterThanOrEqual(acknowledged)
    const inFlight = drafts.filter(({ answered }) => !answered).length
    return { acknowledged, accepts: drafts.length, inFlight, oldestLoss: killedAt - (relayedAt[stored] ?? killedAt) }
  }
}

test(`${ROUNDS} rounds of kill -9 lose nothing acknowledged, and double or halve no accept`, { timeout: 3_000_000 }, async () => {
  const [server, random] = [await ownServer(), prng.create(6)]
  for (const doc of DOCS) {
    await server.request('PUT', `/v1/docs/${doc}?editor=tiptap`, { body: '<p>Start</p>', headers: { 'content-type': 'text/html' } })
  }
  const results: Record<string, number>[] = []
  for (let round = 0; round < ROUNDS; round++) {
    const clients = await Promise.all(DOCS.map((doc) => Promise.all([server.connect(doc), server.connect(doc, { user: 'bob' })])))
    const loads = Promise.all(DOCS.map((doc, index) => load(server, doc, round, ...clients[index])))
    // However slow the machine is, the load has taken hold before the kill.
    const { ydoc } = clients[0][1]
    await expect.poll(() => (round % 2 ? ydoc.getText(`round ${round}`).length > 0 : ydoc.getXmlFragment('default').toString().includes(`[round ${round} `))).toBe(true)
    await sleep(prng.int32(random, 200, 500))
    const killedAt = performance.now()
    await server.kill()
    const checks = await loads
    await server.start()
    results.push(...(await Promise.all(checks.map((check) => check(killedAt)))))
  }
  const total = (name: string) => results.reduce((sum, result) => sum + result[name], 0)
  const oldestLoss = Math.max(...results.map((result) => result.oldestLoss))
  console.info({ keys: total('acknowledged'), accepts: total('accepts'), inFlight: total('inFlight'), oldestLoss })
  expect(total('accepts')).toBeGreaterThan(0)
  // Only a quiet machine can be held to a time.
  if (SLOW) expect(oldestLoss).toBeLessThan(50)
})

test.skipIf(ON_POSTGRES)('an edit that nobody waits for reaches the disk by itself', async () => {
  const server = await ownServer()
  const alice = await server.connect('notes')
  alice.ydoc.getText('t').insert(0, 'unacknowledged')
  await expect.poll(() => readFileSync(join(server.data, 'yfork.sqlite-wal')).includes('unacknowledged')).toBe(true)
})
