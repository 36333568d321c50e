// The SDK's copy of a document, which holds only the types that a draft has marks in.
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { MarkedCopy } from '../../client/src/editors/shared/marked-copy.ts'
import { PartialCopy } from '../../client/src/editors/shared/partial-copy.ts'
import { seeds } from '../forks/teammate.ts'

const typesIn = (doc: Y.Doc): any[] => [...doc.getXmlFragment('default').createTreeWalker(() => true)]
const typeAt = (doc: Y.Doc, id: Y.ID): any => (Y.getItem(doc.store, id) as any).content?.type
const paragraph = (text: string) => {
  const element = new Y.XmlElement('p')
  element.insert(0, [new Y.XmlText(text)])
  return element
}

/** A type's own content: each live unit by its id, and its attributes. */
function shallow(type: any): unknown {
  const units = []
  for (let item = type._start; item; item = item.right) {
    for (let at = 0; !item.deleted && at < item.length; at++)
      units.push([item.id.client, item.id.clock + at, item.content.str?.[at] ?? item.content.key])
  }
  return { units, length: type._length, attributes: type.getAttributes?.() }
}

function edit(random: prng.PRNG, doc: Y.Doc): void {
  const type = prng.oneOf(random, [doc.getXmlFragment('default'), ...typesIn(doc)])
  const at = prng.uint32(random, 0, type.length)
  const length = Math.min(type.length - at, prng.uint32(random, 1, 2))
  const choice = prng.uint32(random, 0, 4)
  if (choice === 0) type.delete(at, length)
  else if (type instanceof Y.XmlText && choice === 1) type.format(at, length, { bold: prng.bool(random) || null })
  else if (type instanceof Y.XmlText) type.insert(at, prng.word(random, 1, 5))
  else if (type instanceof Y.XmlElement && choice === 1) type.setAttribute('level', prng.word(random))
  else type.insert(at, [paragraph(prng.word(random, 3, 9))])
}

test.each(seeds(10))('each type that was asked for stays equal to its source (seed %i)', (seed) => {
  const random = prng.create(seed)
  const [source, teammate] = [new Y.Doc(), new Y.Doc()]
  const exchange = () => {
    Y.applyUpdate(source, Y.encodeStateAsUpdate(teammate))
    Y.applyUpdate(teammate, Y.encodeStateAsUpdate(source))
  }
  const work = (steps: number) => {
    for (let step = 0; step < steps; step++) edit(random, prng.oneOf(random, [source, teammate]))
    exchange()
  }
  for (let round = 0; round < 5; round++) work(8)
  const copy = new PartialCopy(source, () => {})
  copy.doc.on('afterTransaction', (transaction) => void (transaction._needFormattingCleanup = false))
  const included: any[] = []
  for (let round = 0; round < 20; round++) {
    work(6)
    copy.catchUp()
    // The root comes halfway, after types in it have been copied without it.
    included.push(round === 10 ? source.getXmlFragment('default') : prng.oneOf(random, typesIn(source)))
    if (included.at(-1)) copy.include(included.at(-1))
    for (const type of included.filter((type) => type && !type._item?.deleted))
      expect(shallow(type._item ? typeAt(copy.doc, type._item.id) : copy.doc.getXmlFragment('default'))).toEqual(shallow(type))
    expect(Y.encodeStateVector(copy.doc)).toEqual(Y.encodeStateVector(source))
  }
})

test('marks wait for the text that they stand in, and only that text is copied', async () => {
  const [shared, server] = [new Y.Doc(), new Y.Doc()]
  server.clientID = 1 << 20
  server.getXmlFragment('default').insert(0, [paragraph('one'), paragraph('two')])
  Y.applyUpdate(shared, Y.encodeStateAsUpdate(server))
  const [, first, , second] = typesIn(server)
  let late = 0
  const copy = new MarkedCopy(shared, () => late++)
  second.insert(3, ' more')
  const typed = Y.encodeStateAsUpdate(server)
  server.clientID = 5000
  second.insert(6, '!')

  copy.receive(Y.encodeStateAsUpdate(server))
  expect(typeAt(copy.doc, second._item.id)).toBeUndefined()
  Y.applyUpdate(shared, typed)
  await expect.poll(() => late).toBe(1)
  expect(typeAt(copy.doc, second._item.id).toString()).toBe('two mo!re')
  expect(typeAt(copy.doc, first._item.id)).toBeUndefined()
  expect(shared.getXmlFragment('default').toString()).toBe('<p>one</p><p>two more</p>')
})

test('a mark in a text copies none of the other blocks, and a new block then finds its place among them', () => {
  const [shared, server] = [new Y.Doc(), new Y.Doc()]
  server.clientID = 1 << 20
  const root = server.getXmlFragment('default')
  root.insert(0, Array.from({ length: 10_000 }, (_, index) => paragraph(`line ${index}`)))
  Y.applyUpdate(shared, Y.encodeStateAsUpdate(server))
  const text = (root.get(7000) as Y.XmlElement).get(0) as Y.XmlText
  const copy = new MarkedCopy(shared, () => {})
  server.clientID = 5000
  server.on('update', (update) => copy.receive(update))

  text.insert(4, '!')
  expect(copy.doc.store.clients.get(1 << 20)!.length).toBeLessThan(10)
  root.insert(9000, [paragraph('new')])
  expect(shallow(copy.doc.getXmlFragment('default'))).toEqual(shallow(root))
  expect(typeAt(copy.doc, text._item!.id).toString()).toBe('line! 7000')
})
