// One random bit of the SQLite files is flipped, and every read must give the right answer or an error.
// YFORK_FLIPS sets how many times.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import { draftedFork, retype } from '../forks/support'
import { yfork } from '../support/binary'
import { ownFolder } from '../support/files'
import { type TestServer, unstartedServer } from '../support/server'

const FLIPS = Number(process.env.YFORK_FLIPS ?? 10)
const DOCUMENTS = 20

/** Documents with edits, versions, a merge and an open fork. Gives each one's name with the paths that read it. */
async function fill(server: TestServer): Promise<Map<string, string[]>> {
  const paths = new Map<string, string[]>()
  for (let count = 0; count < DOCUMENTS; count++) {
    const { fork, doc, loft } = await draftedFork(server)
    await fork.post('accept', { suggestions: [loft] })
    const bob = await server.connect(doc)
    await retype(bob, 'Notes', `Notes ${`on trip ${count} `.repeat(count * 30)}`)
    bob.close()
    const [{ id }] = (await server.request('GET', `/v1/docs/${doc}/versions`)).body.versions
    const reads = ['?format=html', '/versions', '/merges', `?format=html&version=${id}`]
    paths.set(doc, [...reads.map((read) => `/v1/docs/${doc}${read}`), `/v1/forks/${fork.id}`])
  }
  return paths
}

async function readAll(server: TestServer, paths: string[]) {
  const answers = await Promise.all(paths.map((path) => server.request('GET', path)))
  // A fork that was set aside says so in its run.
  return answers.map(({ status, body }) => (status === 200 && body.run?.error?.code !== 'damaged' ? JSON.stringify(body) : status))
}

test.each([
  ['yfork.sqlite', 'SIGTERM'],
  ['yfork.sqlite-wal', 'SIGKILL'],
] as const)('no flip in %s after %s gives other content', { timeout: 60_000 + FLIPS * 5000 }, async (file, signal) => {
  const [server, pristine, random] = [unstartedServer(), ownFolder(), prng.create(1)]
  const documents = await fill(await server.start({ env: { YFORK_POSTGRES: '', YFORK_REDIS: '' } }))
  const paths = [...documents.values()].flat()
  const right = await readAll(server, paths)
  await server.kill(signal)
  cpSync(server.data, pristine, { recursive: true })

  const outcomes = { harmless: 0, refusedToStart: 0, errors: 0 }
  const faults: string[] = []
  for (let flip = 0; flip < FLIPS; flip++) {
    rmSync(server.data, { recursive: true })
    cpSync(pristine, server.data, { recursive: true })
    const bytes = readFileSync(join(pristine, file))
    const bit = prng.uint32(random, 0, bytes.length * 8 - 1)
    bytes[bit >> 3] ^= 1 << (bit & 7)
    writeFileSync(join(server.data, file), bytes)
    if (!(await server.start().catch(() => false))) {
      outcomes.refusedToStart++
      continue
    }
    const answers = await readAll(server, paths)
    const failed = paths.filter((_, index) => typeof answers[index] === 'number')
    const wrong = paths.filter((_, index) => typeof answers[index] === 'string' && answers[index] !== right[index])
    faults.push(...wrong.map((path) => `bit ${bit}: other content at ${path}`))
    if (wrong.length === 0) outcomes[failed.length > 0 ? 'errors' : 'harmless']++
    if (failed.length > 0 && (await yfork('check', '--data', server.data)).status !== 1) faults.push(`bit ${bit}: check finds nothing`)
    for (const [doc, reads] of documents) {
      if (!reads.some((path) => failed.includes(path))) continue
      const { status } = await server.request('DELETE', `/v1/docs/${doc}`)
      if (status !== 204) faults.push(`bit ${bit}: deleting ${doc} gives ${status}`)
    }
    await server.kill()
  }
  console.info(file, outcomes)
  expect(faults).toEqual([])
})
