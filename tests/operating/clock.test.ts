// The system's clock jumps by 100 days, under libfaketime, and nothing that ages is deleted.
import { execFileSync } from 'node:child_process'
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { draftedFork, newDoc, retype, TestFork } from '../forks/support'
import { ownFolder } from '../support/files'
import type { TestServer } from '../support/server'
import { STORES, useStores } from './stores'

const { newStore } = useStores()

/** Longer than a test takes. Each sweep then runs every 10 seconds, and once at the start. */
const LIFETIME = ['--fork-expiry', '40s', '--version-retention', '40s']

/** The variables that make a process read its clock's offset from a file, and a way to set that. */
function fakeClock() {
  const file = join(ownFolder(), 'offset')
  const set = (offset: string): void => {
    writeFileSync(`${file}.new`, offset)
    renameSync(`${file}.new`, file)
  }
  set('+0')
  const library = execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim()
  return { set, env: { LD_PRELOAD: library, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1', DONT_FAKE_MONOTONIC: '1' } }
}

/** Makes one of everything that ages, and gives a function that says which of them are still there. */
async function makeAgingThings(server: TestServer) {
  const open = await draftedFork(server)
  await retype(await server.connect(open.doc), 'oars', 'nets')
  const closed = await draftedFork(server)
  await closed.fork.post('accept')
  const [doc, headers] = [await newDoc(server), { 'idempotency-key': open.doc }]
  const repeat = () => server.request('POST', `/v1/docs/${doc}/forks`, { headers, json: {} })
  await new TestFork(server, doc, (await repeat()).body.id).post('reject')
  return async () => ({
    open: (await open.fork.get()).status,
    versions: (await server.request('GET', `/v1/docs/${open.doc}/versions`)).body.versions.length,
    closed: (await closed.fork.get()).status,
    replayed: (await repeat()).headers.get('idempotent-replayed'),
  })
}

const ALL_THERE = { open: 'reviewing', versions: 1, closed: 'closed', replayed: 'true' }

describe.runIf(process.platform === 'linux').each(STORES)('in %s', (kind) => {
  test('nothing is deleted by a start under a clock that is ahead, or was stamped old under one that is behind', async () => {
    const [store, clock] = [await newStore(kind), fakeClock()]
    const server = await store.serve({ env: clock.env })
    const early = await makeAgingThings(server)
    clock.set('-100d')
    const duringJump = await makeAgingThings(server)
    await server.restart()
    const afterWrongStart = await makeAgingThings(server)
    for (const offset of ['+100d', '+0']) {
      clock.set(offset)
      await server.restart()
      // The sweeps that a start begins give no sign when they find nothing.
      await sleep(1000)
    }
    expect([await early(), await duringJump(), await afterWrongStart()]).toEqual([ALL_THERE, ALL_THERE, ALL_THERE])
  })
})

test.runIf(process.platform === 'linux')('nothing is deleted by the sweeps that run during a jump', async () => {
  const [store, clock] = [await newStore('SQLite'), fakeClock()]
  const server = await store.serve({ args: LIFETIME, env: clock.env })
  const things = await makeAgingThings(server)
  clock.set('+100d')
  await sleep(11_000)
  clock.set('+0')
  expect(await things()).toEqual(ALL_THERE)
})
