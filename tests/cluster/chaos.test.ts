import { setTimeout as sleep } from 'node:timers/promises'
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { add, newDoc, readDoc } from '../forks/support.ts'
import { SLOW } from '../support/modes.ts'
import type { TestServer } from '../support/server.ts'
import { RawSocket, edited, textOf, type, update } from '../support/socket.ts'
import { savedAtLast, useCluster } from './support.ts'

const cluster = useCluster()
const random = prng.create(Number(process.env.YFORK_SEED ?? 7))

/** Each does its harm, lets `meanwhile` pass, and undoes it. */
const FAULTS: Record<string, (node: TestServer, meanwhile: () => Promise<void>) => Promise<unknown>> = {
  'kill a node': (node, meanwhile) => node.kill().then(meanwhile).then(() => node.start()),
  'stop a node': (node, meanwhile) => node.kill('SIGTERM').then(meanwhile).then(() => node.start()),
  'freeze a node': async (node, meanwhile) => {
    node.process.kill('SIGSTOP')
    await Promise.all([meanwhile(), sleep(prng.oneOf(random, [0, 3500, 3500]))])
    node.process.kill('SIGCONT')
  },
  'restart Redis': (_, meanwhile) => cluster.redis.kill().then(meanwhile).then(() => cluster.redis.start()),
  'flush Redis': (_, meanwhile) => cluster.redis.cli('flushall').then(meanwhile),
  'restart PostgreSQL': (_, meanwhile) => cluster.postgres.kill().then(meanwhile).then(() => cluster.postgres.start()),
}
const ROUNDS = SLOW ? 100 : Object.keys(FAULTS).length

/** An edit by a client that never comes back, so that nothing can repair its loss. Whether it was acknowledged. */
async function writeOnce(node: TestServer, doc: string, key: string): Promise<boolean> {
  const socket = new RawSocket(`${node.wsUrl}/sync/${doc}?token=${node.token()}`)
  const opened = new Promise((resolve) => socket.ws.once('open', () => resolve(true)))
  if (!(await Promise.race([opened, socket.closed.then(() => false)]))) return false
  socket.send(update(edited((ydoc) => ydoc.getMap('once').set(key, true))))
  return socket.saved().finally(() => socket.ws.terminate())
}

/** Drafts a paragraph on one node and accepts it on all. Gives the draft, if it got as far as the accept. */
async function acceptOnce(node: TestServer, doc: string, user: string) {
  const request = async (to: TestServer, method: string, path: string, json?: object) => {
    const answer = await to.request(method, path, { user, json }).catch(() => undefined)
    return answer && answer.status < 300 ? answer.body : undefined
  }
  const fork = await request(node, 'POST', `/v1/docs/${doc}/forks`)
  const path = `/v1/forks/${fork?.id}`
  const page = fork && (await request(node, 'GET', `${path}/blocks?limit=1`))
  const applied = page && (await request(node, 'POST', `${path}/operations`, { operations: [add(page.blocks[0].id, `<p>[${user}]</p>`)] }))
  const suggestions = applied?.results[0]?.suggestions
  if (!suggestions) return undefined
  const answers = await Promise.all(cluster.nodes.map((to) => request(to, 'POST', `${path}/accept`, { suggestions })))
  return { doc, user, path, answered: answers.some(Boolean) }
}

test(`${ROUNDS} faults under load lose no acknowledged edit and double no accept`, { timeout: 3_000_000 }, async () => {
  const { nodes } = cluster
  const docs = await Promise.all(nodes.map((node) => newDoc(node)))
  const typists = await Promise.all(docs.map((doc) => Promise.all(nodes.map((node) => node.connect(doc)))))
  const [acknowledged, drafts] = [[] as string[][], [] as any[]]
  let [going, count] = [true, 0]
  const repeat = async (pause: number, step: () => unknown) => {
    while (going) await Promise.all([step(), sleep(pause)])
  }
  const load = nodes.flatMap((node) => [
    repeat(200, () => typists.forEach((clients) => type(clients[nodes.indexOf(node)], 'x'))),
    repeat(100, async () => {
      const [doc, key] = [docs[count % 3], `key ${count++}`]
      if (await writeOnce(node, doc, key)) acknowledged.push([doc, key])
    }),
    repeat(400, async () => drafts.push(...[await acceptOnce(node, docs[count % 3], `user ${count++}`)].filter(Boolean))),
  ])
  try {
    for (let round = 0; round < ROUNDS; round++) {
      await sleep(prng.int32(random, 300, 800))
      const fault = Object.values(FAULTS)[round] ?? prng.oneOf(random, Object.values(FAULTS))
      await fault(prng.oneOf(random, nodes), () => sleep(prng.int32(random, 0, 600)))
      await cluster.ready()
    }
  } finally {
    going = false
  }
  await Promise.all(load)
  await Promise.all(typists.flat().map(savedAtLast))
  for (const clients of typists) {
    await expect.poll(() => clients.every(({ ydoc }) => Y.equalSnapshots(Y.snapshot(ydoc), Y.snapshot(clients[0].ydoc)))).toBe(true)
  }

  // From here on only the store speaks.
  for (const client of typists.flat()) client.close()
  await Promise.all(nodes.map((node) => node.kill('SIGTERM')))
  const node = await nodes[0].start()
  for (const [index, doc] of docs.entries()) {
    const [stored, html] = [await node.connect(doc), await readDoc(node, doc)]
    expect(textOf(stored)).toBe(textOf(typists[index][0]))
    expect(acknowledged.filter(([where, key]) => where === doc && !stored.ydoc.getMap('once').has(key))).toEqual([])
    for (const { user, path, answered } of drafts.filter((draft) => draft.doc === doc)) {
      const [{ status }] = (await node.request('GET', path, { user })).body.suggestions
      expect([status, html.split(`[${user}]`).length - 1]).toEqual(answered || status === 'accepted' ? ['accepted', 1] : ['pending', 0])
    }
  }
  console.info({ acknowledged: acknowledged.length, accepts: drafts.length, unanswered: drafts.filter(({ answered }) => !answered).length })
  expect(Math.min(acknowledged.length, drafts.length)).toBeGreaterThan(0)
  for (const { log } of nodes) expect(log).not.toContain('panicked')
})
