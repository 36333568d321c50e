// Updates that are short and slow for yrs to apply, and a way to compare costs.

import { readFileSync } from 'node:fs'
import * as encoding from 'lib0/encoding'
import { TestFork } from '../forks/support.ts'
import type { TestServer } from '../support/server.ts'

const TYPE_TEXT = 4
const TYPE_BINARY = 3
const HAS_ORIGIN = 0x80

/** `count` items in a row by one client, then as many by another that each claim the place after the first. */
export function competing(count: number): Uint8Array {
  return encoding.encode((encoder) => {
    const write = (...numbers: number[]) => numbers.forEach((number) => encoding.writeVarUint(encoder, number))
    const item = (type: number, originClock: number) => {
      encoding.writeUint8(encoder, type | HAS_ORIGIN)
      write(1, originClock, 1, 120)
    }
    write(2, count, 2, 0)
    // This one makes the others wait until the row is there.
    item(TYPE_TEXT, count - 1)
    for (let index = 1; index < count; index++) item(TYPE_TEXT, 0)
    write(count, 1, 0, TYPE_BINARY, 1)
    encoding.writeVarString(encoder, 't')
    write(1, 120)
    for (let index = 1; index < count; index++) item(TYPE_BINARY, index - 1)
    write(0)
  })
}

/** Creates a document with an open fork, since only such a document gives its updates to yrs. */
export async function createForked(server: TestServer, doc: string, update?: Uint8Array): Promise<void> {
  await server.request('PUT', `/v1/docs/${doc}`)
  await TestFork.open(server, doc)
  const headers = { 'content-type': 'application/octet-stream' }
  if (update) await server.request('POST', `/v1/docs/${doc}/updates`, { body: Buffer.from(update), headers })
}

/** The processor time that the server spends during `work`, in the kernel's ticks. Linux only. */
export async function cpuTicksOf(server: TestServer, work: () => Promise<unknown>): Promise<number> {
  const ticks = () => {
    const [user, system] = readFileSync(`/proc/${server.process.pid}/stat`, 'utf8').split(' ').slice(13, 15).map(Number)
    return user + system
  }
  const before = ticks()
  await work()
  return ticks() - before
}
