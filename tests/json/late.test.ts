// Writes to a plain JSON object that have not reached the server when an accept changes it.
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { deliver, writeAs } from '../forks/courier.ts'
import { docBytes, TestFork } from '../forks/support.ts'
import { ownServer, useServer } from '../support/server.ts'
import { insert, newData, readData, remove, set } from './support.ts'

const server = useServer()
const NODE = { x: 0, note: 'old', data: { label: 'Start', colour: 'red' }, ports: [{ id: 'in', size: 1 }, { id: 'out', size: 1 }] }
const RENAME = set('/nodes/a/data/label', 'Sort')
const RENAMED = { ...NODE, data: { label: 'Sort', colour: 'red' } }

// Of two writes to one key, Yjs keeps that of the higher client. The server's id is between these.
describe.each([1, 2 ** 32])('client %i', (clientID) => {
  async function offline(on = server, existing?: string) {
    const doc = existing ?? (await newData(on, { nodes: { a: NODE } }))
    const bob = await on.connect(doc, { user: 'bob' })
    onTestFinished(() => bob.close())
    bob.provider.disconnect()
    writeAs(bob, clientID)
    const [nodes, updates] = [bob.ydoc.getMap<any>('nodes'), [] as Uint8Array[]]
    bob.ydoc.on('update', (change, origin) => origin === null && updates.push(change))
    return {
      doc,
      bob,
      write: (fields: object) => nodes.set('a', { ...nodes.get('a'), ...fields }),
      send: () => deliver(on, doc, updates.splice(0)),
      async accept(...operations: object[]) {
        const fork = await TestFork.open(on, doc)
        await fork.suggest(operations)
        expect((await fork.post('accept')).status).toBe(200)
      },
      async endsAs(node: object | undefined) {
        bob.provider.connect()
        await expect.poll(() => bob.provider.synced).toBe(true)
        await bob.saved()
        expect(nodes.get('a')).toEqual(node)
        expect((await readData(on, doc)).nodes?.a).toEqual(node)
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

  test('a write is merged after the log was compacted and the server restarted, and so is the next', async () => {
    const own = await ownServer({ args: ['--unload-after', '100ms'] })
    const { doc, write, accept, send, endsAs } = await offline(own)
    write({ x: 1 })
    await accept(RENAME)
    await accept(set('/nodes/a/data/colour', 'blue'))
    // The long text makes the log worth compacting when the document is unloaded.
    const ann = await own.connect(doc, { user: 'ann' })
    for (const draft of ['x'.repeat(4000), 'x'.repeat(5000), '']) {
      ann.ydoc.getMap('other').set('draft', draft)
      await ann.saved()
    }
    ann.close()
    await expect.poll(() => own.metrics()).toContain('yfork_documents_loaded 0')
    await own.restart()
    await send()
    await own.restart()
    write({ x: 2 })
    await endsAs({ ...NODE, x: 2, data: { label: 'Sort', colour: 'blue' } })
  })

  describe('an object directly in a Y.Array', () => {
    const [FIRST, LAST] = [{ id: 'first', x: 0 }, { id: 'last', x: 0 }]

    async function listed(on = server) {
      const doc = await newData(on, { list: [FIRST, { id: 'a', ...NODE }, LAST], other: [{ id: 'a', x: 0 }] })
      const person = await offline(on, doc)
      const list = person.bob.ydoc.getArray<any>('list')
      const replace = (fields: object) => {
        const old = list.get(1)
        list.delete(1)
        list.insert(1, [{ ...old, ...fields }])
      }
      const endsAs = async (node: object) => {
        await person.endsAs(undefined)
        expect(list.toArray()).toEqual([FIRST, { id: 'a', ...node }, LAST])
        expect((await readData(on, doc)).list).toEqual(list.toArray())
      }
      return { ...person, replace, write: (fields: object) => person.bob.ydoc.transact(() => replace(fields)), endsAs }
    }

    test.each([['write', true], ['write', false], ['replace', true]] as const)('is merged by its id after a %s (in flight: %s)', async (how, isInFlight) => {
      const person = await listed()
      for (const x of [1, 2, 3]) person[how]({ x })
      await person.accept(set('/list/a/data/label', 'Sort'))
      await person.accept(remove('/list/a/note'))
      if (isInFlight) await person.send()
      await person.endsAs({ ...RENAMED, x: 3, note: undefined })
      person.write({ data: NODE.data })
      await person.endsAs({ ...NODE, x: 3, note: undefined })
    })

    test('is merged after a restart, and not with an object of that id in another array', async () => {
      const own = await ownServer()
      const { doc, bob, write, accept, endsAs } = await listed(own)
      write({ x: 1 })
      bob.ydoc.getArray('other').push([{ id: 'a', x: 2 }])
      await accept(set('/list/a/data/label', 'Sort'))
      await own.restart()
      await endsAs({ ...RENAMED, x: 1 })
      expect((await readData(own, doc)).other).toEqual([{ id: 'a', x: 0 }, { id: 'a', x: 2 }])
    })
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
