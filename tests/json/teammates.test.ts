// A model edits JSON at random while a person edits it through Yjs. YFORK_SEEDS=1-300 runs other seeds.
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { applyChanges, jsonChanges } from '../../client/src/editors/json/preview.ts'
import { readRoots } from '../../client/src/editors/json/roots.ts'
import { TestFork } from '../forks/support.ts'
import { seeds } from '../forks/teammate.ts'
import { SLOW } from '../support/modes.ts'
import { useServer } from '../support/server.ts'
import { changesOf, insert, newData, readData, remove, set } from './support.ts'

const server = useServer()
const SEEDS = seeds(SLOW ? 100 : 5)
const WORDS = ['oar', 'ferry', 'café', '🍐', 'shed', 'loft', '\n']
const tally = { accepted: 0, stale: 0 }

const cellOf = (id: string, text: string): Y.Map<unknown> =>
  new Y.Map<unknown>([['id', id], ['text', new Y.Text(text)], ['tags', Y.Array.from(['a', 'b'])], ['box', { w: 1, sides: [1, 1, 2] }]])

function firstState(): Y.Doc {
  const ydoc = new Y.Doc()
  for (const id of ['n1', 'n2', 'n3']) ydoc.getMap('nodes').set(id, { id, position: { x: 0, y: 0 }, data: { label: id } })
  ydoc.getArray('cells').push(['c1', 'c2', 'c3'].map((id) => cellOf(id, 'The oar is in the shed.\nThe ferry leaves at seven.')))
  ydoc.getArray('list').push([1, 2, 2, { a: 1 }, 'x'])
  return ydoc
}

/** Empty roots are in some reads and not in others. */
const filled = (roots: object) => Object.fromEntries(Object.entries(roots).filter(([, root]) => Object.keys(root).length > 0))

test.each(SEEDS)('seed %i', async (seed) => {
  const random = prng.create(seed)
  const [pick, upTo] = [<T>(all: T[]): T => prng.oneOf(random, all), (most: number): number => prng.int32(random, 0, most)]
  const doc = await newData(server, firstState())
  const person = await server.connect(doc, { user: 'bob' })
  const { ydoc } = person
  const [nodes, cells, list] = [ydoc.getMap<any>('nodes'), ydoc.getArray<Y.Map<any>>('cells'), ydoc.getArray('list')]
  const history = new Y.UndoManager([nodes, cells, list], { captureTimeout: 0 })
  let count = 0
  const reworded = (text: string): string => text.split(' ').flatMap((word) => pick([[word], [word], [word], [word], [], [pick(WORDS)], [word, pick(WORDS)]])).join(' ')

  function personEdits(): void {
    const [id, index] = [pick([...nodes.keys(), 'n1']), upTo(Math.max(0, cells.length - 1))]
    const [node, cell] = [nodes.get(id), cells.get(index)]
    const text: Y.Text | undefined = cell?.get('text')
    const boundary = (): number => [...text!.toString()].slice(0, upTo(text!.length)).join('').length
    pick([
      () => node && nodes.set(id, { ...node, position: { x: upTo(99), y: upTo(99) } }),
      () => node && nodes.set(id, { ...node, data: { label: pick(WORDS) } }),
      () => nodes.delete(id),
      () => text?.insert(boundary(), pick(WORDS)),
      () => text?.insert(boundary(), ' '),
      () => text && ((at) => text.delete(at, Array.from(text.toString().slice(at)).slice(0, 4).join('').length))(boundary()),
      () => cell?.get('tags').insert(0, [pick(WORDS)]),
      () => cells.insert(upTo(cells.length), [cellOf(`p${count++}`, 'typed by a person')]),
      () => cell && ydoc.transact(() => ((copy) => (cells.delete(index), cells.insert(upTo(cells.length), [copy])))(cell.clone())),
      () => list.insert(upTo(list.length), [upTo(3)]),
      () => list.length > 0 && list.delete(upTo(list.length - 1)),
      () => history.undo(),
    ])()
  }

  /** An operation, which it also carries out on `shown`. */
  function operation(shown: any): object | undefined {
    const [id, cell, at] = [pick([...Object.keys(shown.nodes), 'n1']), pick<any>([...shown.cells, undefined]), upTo(shown.list.length)]
    const [node, fresh] = [shown.nodes[id], `m${count++}`]
    return pick<() => any>([
      () => node && set(`/nodes/${id}/data/label`, (node.data.label = pick(WORDS))),
      () => set(`/nodes/${fresh}`, (shown.nodes[fresh] = { id: fresh, position: { x: 1, y: 2 }, data: { label: 'new' } })),
      () => node && delete shown.nodes[id] && remove(`/nodes/${id}`),
      () => cell && set(`/cells/${cell.id}/text`, (cell.text = reworded(cell.text))),
      () => cell && set(`/cells/${cell.id}`, Object.assign(cell, { text: reworded(cell.text), tags: [...cell.tags.slice(1), 'z'] })),
      () => cell && cell.box.sides.splice(1, 0, 7) && insert(`/cells/${cell.id}/box/sides/1`, 7),
      () => cell && shown.cells.splice(shown.cells.indexOf(cell), 1) && remove(`/cells/${cell.id}`),
      () => {
        const added = cellOf(fresh, 'written by a model')
        const value = (new Y.Doc().getArray().push([added]), added.toJSON())
        shown.cells.splice(cell ? shown.cells.indexOf(cell) : Infinity, 0, value)
        return insert(`/cells/${cell?.id ?? '-'}`, value)
      },
      () => set('/cells', shown.cells.reverse()),
      () => shown.list.splice(at, 0, fresh) && insert(`/list/${at}`, fresh),
      () => at < shown.list.length && shown.list.splice(at, 1) && remove(`/list/${at}`),
      () => at < shown.list.length && set(`/list/${at}`, (shown.list[at] = fresh)),
    ])()
  }

  let fork = await TestFork.open(server, doc, { editor: 'json' })
  async function preview(): Promise<{ shown: any; base: string }> {
    const { blocks, base } = await fork.blocks('?format=json')
    const shown: any = { nodes: {}, cells: [], list: [] }
    for (const { path, block } of blocks as any[]) {
      const [, root, name] = path.split('/')
      if (name && root === 'nodes') shown.nodes[name] = block
      else if (name) shown[root].push(block)
    }
    return { shown, base }
  }
  const inStep = async (): Promise<void> => {
    await person.saved()
    expect(filled(readRoots(ydoc))).toEqual(filled(await readData(server, doc, '&editor=json')))
  }

  for (let round = 0; round < 12; round++) {
    // With no schema, a new cell takes its kinds from those beside it.
    if (cells.length === 0) await (cells.push([cellOf(`p${count++}`, 'typed by a person')]), person.saved())
    const { shown, base } = await preview()
    const next = operation(shown)
    const isRaced = upTo(2) === 0
    if (isRaced) await (personEdits(), person.saved())
    if (next) await fork.suggest([next], `?base=${base}`)
    if (!isRaced) expect((await preview()).shown, JSON.stringify(next)).toEqual(shown)
    for (let edits = upTo(2); edits > 0; edits--) personEdits()
    await inStep()

    const [changes, before, { shown: promised }] = [await changesOf(fork), readRoots(ydoc), await preview()]
    expect(applyChanges(before, jsonChanges(changes))).toEqual(promised)
    const stale = changes.filter(({ status }) => status === 'stale')
    tally.stale += stale.length
    const chosen = changes.filter(({ status }) => status === 'pending' && (round === 11 || upTo(2) === 0))
    if (chosen.length > 0) {
      expect(await fork.post('accept', { suggestions: chosen.map(({ id }) => id) })).toMatchObject({ status: 200 })
      if (chosen.length === changes.length) fork = await TestFork.open(server, doc, { editor: 'json' })
      tally.accepted += chosen.length
      await inStep()
      expect(readRoots(ydoc)).toEqual(applyChanges(before, jsonChanges(chosen)))
      // An accept can bring back what a stale change expects. Otherwise the rest still leads to the same document.
      const left = await changesOf(fork)
      if (stale.every(({ id }) => left.find((it) => it.id === id).status === 'stale')) expect((await preview()).shown).toEqual(promised)
    }
    if (stale.length > 0 && upTo(1) === 0) expect((await fork.post('rebase', { suggestions: [stale[0].id] })).status).toBe(200)
  }
  const fresh = await server.connect(doc, { user: 'carol' })
  await inStep()
  expect(filled(readRoots(fresh.ydoc))).toEqual(filled(readRoots(ydoc)))
  for (const node of nodes.values()) expect(node).not.toBeInstanceOf(Y.AbstractType)
  for (const cell of cells) expect([cell, cell.get('text'), cell.get('tags'), cell.get('box')].map((it) => it.constructor)).toEqual([Y.Map, Y.Text, Y.Array, Object])
  for (const client of [person, fresh]) client.close()
})

test('the seeds accepted changes, and made some stale', () => {
  expect(tally.accepted).toBeGreaterThan(SEEDS.length * 3)
  expect(tally.stale).toBeGreaterThan(0)
})
