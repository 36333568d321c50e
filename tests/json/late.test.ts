// Writes to a plain JSON object that have not reached the server when an accept changes it.
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { deliver, writeAs } from '../forks/courier.ts'
import { docBytes, TestFork } from '../forks/support.ts'
import { useServer } from '../support/server.ts'
import { insert, newData, readData, remove, set } from './support.ts'

const server = useServer()
const NODE = { x: 0, note: 'old', data: { label: 'Start', colour: 'red' }, ports: [{ id: 'in', size: 1 }, { id: 'out', size: 1 }] }
const RENAME = set('/nodes/a/data/label', 'Sort')
const RENAMED = { ...NODE, data: { label: 'Sort', colour: 'red' } }

// Of two writes to one key, Yjs keeps that of the higher client. The server's id is between these.
describe.each([1, 2 ** 32])('client %i', (clientID) => {
  async function offline() {
    const doc = await newData(server, { nodes: { a: NODE } })
    const bob = await server.connect(doc, { user: 'bob' })
    onTestFinished(() => bob.close())
    bob.provider.disconnect()
    writeAs(bob, clientID)
    const [nodes, updates] = [bob.ydoc.getMap<any>('nodes'), [] as Uint8Array[]]
    bob.ydoc.on('update', (change, origin) => origin === null && updates.push(change))
    return {
      doc,
      bob,
      write: (fields: object) => nodes.set('a', { ...nodes.get('a'), ...fields }),
      send: () => deliver(server, doc, updates.splice(0)),
      async accept(...operations: object[]) {
        const fork = await TestFork.open(server, doc)
        await fork.suggest(operations)
        expect((await fork.post('accept')).status).toBe(200)
      },
      async endsAs(node: object | undefined) {
        bob.provider.connect()
        await expect.poll(() => bob.provider.synced).toBe(true)
        await bob.saved()
        expect(nodes.get('a')).toEqual(node)
        expect((await readData(server, doc)).nodes?.a).toEqual(node)
      },
    }
  }

  test.each([true, false])('a drag and an accept of other fields both survive (in flight: %s)', async (isInFlight) => {
    const { write, accept, send, endsAs } = await offline()
    for (const x of [1, 2, 3]) write({ x })
    await accept(RENAME, remove('/nodes/a/note'))
    if (isInFlight) await send()
    await endsAs({ ...RENAMED, x: 3, note: undefined })
  })

  test("the person's value wins in a field that both changed", async () => {
    const { write, accept, endsAs } = await offline()
    write({ data: { label: 'Mine', colour: 'red' } })
    await accept(RENAME, set('/nodes/a/data/colour', 'blue'))
    await endsAs({ ...NODE, data: { label: 'Mine', colour: 'blue' } })
  })

  test('a write that missed two accepts keeps both, and entries merge by their ids', async () => {
    const { write, accept, endsAs } = await offline()
    write({ ports: [{ id: 'out', size: 5 }] })
    await accept(RENAME)
    await accept(insert('/nodes/a/ports/-', { id: 'err', size: 2 }))
    await endsAs({ ...RENAMED, ports: [{ id: 'out', size: 5 }, { id: 'err', size: 2 }] })
  })

  test('someone who has seen the accept, but not the merge, loses nothing either', async () => {
    const { doc, bob, write, accept, send, endsAs } = await offline()
    write({ x: 1 })
    await accept(RENAME)
    Y.applyUpdate(bob.ydoc, await docBytes(server, doc), 'server')
    write({ note: 'new' })
    await send()
    await endsAs({ ...RENAMED, x: 1, note: 'new' })
  })

  test('someone who has seen the accept can change its field back', async () => {
    const { write, accept, endsAs } = await offline()
    await accept(RENAME)
    await endsAs(RENAMED)
    write({ data: NODE.data })
    await endsAs(NODE)
  })

  test('a fork that is open sees the merged object', async () => {
    const { doc, write, accept, endsAs } = await offline()
    write({ x: 1 })
    await accept(RENAME)
    const fork = await TestFork.open(server, doc)
    await fork.suggest([set('/nodes/a/note', 'new')])
    await endsAs({ ...RENAMED, x: 1 })
    await fork.post('accept')
    await endsAs({ ...RENAMED, x: 1, note: 'new' })
  })
})
