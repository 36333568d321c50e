// Seeded random edits of every kind of Yjs content.

import * as prng from 'lib0/prng'
import * as Y from 'yjs'

type Random = prng.PRNG

const upTo = (random: Random, most: number) => prng.int32(random, 0, most)
const words = (random: Random) => prng.oneOf(random, ['a', 'word ', 'é', '😀', 'two 👩‍🚀 words', '\n'])

/** A position and a short length after it. Either may cut a surrogate pair. */
function range(random: Random, length: number): [number, number] {
  const at = upTo(random, length)
  return [at, upTo(random, Math.min(4, length - at))]
}

function plainValue(random: Random): unknown {
  const values = [null, true, -0, 7, 2 ** 40, 0.1, 'text', new Uint8Array([1, 2]), [1, [2n]], { z: 1, y: { b: NaN, a: undefined } }]
  return prng.oneOf(random, values)
}

function value(random: Random): unknown {
  const makers = [
    () => new Y.Map([['k', 1]]),
    () => Y.Array.from([1, 'two']),
    () => new Y.Text('nested'),
    () => new Y.Doc({ guid: `sub-${upTo(random, 1e9)}`, meta: { b: 1, a: 2 } }),
    () => new Y.XmlHook('hook'),
  ]
  return prng.bool(random) ? plainValue(random) : prng.oneOf(random, makers)()
}

/** Yjs replaces the halves of a cut pair, and tells no peer if the format turns out to change nothing. */
function cutsPair(text: Y.Text, at: number): boolean {
  const characters = text.toDelta().map((run: any) => (typeof run.insert === 'string' ? run.insert : '?'))
  return /[\udc00-\udfff]/.test(characters.join('').charAt(at))
}

function editText(random: Random, text: Y.Text, formats: object[]): void {
  const [at, length] = range(random, text.length)
  const format = prng.oneOf(random, formats)
  prng.oneOf(random, [
    () => text.insert(at, words(random)),
    () => text.insert(text.length, words(random)),
    () => text.insert(at, words(random), { ...format }),
    () => text.delete(at, length),
    () => cutsPair(text, at) || cutsPair(text, at + length) || text.format(at, length, format),
  ])()
}

function editRichText(random: Random, text: Y.Text): void {
  const [at] = range(random, text.length)
  if (upTo(random, 9) === 0) text.insertEmbed(at, { image: 'half \ud83d', width: 1e21 })
  else editText(random, text, [{ bold: true }, { bold: null }, { note: { text: '\udc00', id: 0.1 + 0.2 } }])
}

/** Edits the type, or one that it holds. */
function editType(random: Random, type: Y.Map<unknown> | Y.Array<unknown> | Y.Text): void {
  if (type instanceof Y.Text) return editRichText(random, type)
  const children = type instanceof Y.Map ? [...type.keys()].toSorted().map((key) => type.get(key)) : type.toArray()
  const nested = children.filter((child) => child instanceof Y.AbstractType) as Y.Map<unknown>[]
  if (nested.length > 0 && upTo(random, 3) > 0) return editType(random, prng.oneOf(random, nested))
  const removes = upTo(random, 2) === 0
  if (type instanceof Y.Map) {
    const key = prng.oneOf(random, ['a', 'b', 'c'])
    if (removes) type.delete(key)
    else type.set(key, value(random))
  } else if (removes) type.delete(...range(random, type.length))
  else type.insert(upTo(random, type.length), [value(random), plainValue(random)])
}

function block(random: Random): Y.XmlElement {
  const element = new Y.XmlElement(prng.oneOf(random, ['paragraph', 'paragraph', 'blockquote']))
  element.insert(0, [element.nodeName === 'paragraph' ? new Y.XmlText(words(random)) : block(random)])
  return element
}

/** Keeps to Tiptap's layout, which the server can read by itself. */
function editXml(random: Random, parent: Y.XmlFragment): void {
  const child = parent.length > 0 && upTo(random, 3) > 0 ? parent.get(upTo(random, parent.length - 1)) : undefined
  if (child instanceof Y.XmlElement && child.nodeName === 'blockquote') editXml(random, child)
  else if (child instanceof Y.XmlElement && upTo(random, 4) === 0) child.setAttribute('textAlign', prng.oneOf(random, ['left', 'right']))
  else if (child?.firstChild instanceof Y.XmlText) {
    editText(random, child.firstChild, [{ bold: {} }, { bold: null }, { link: { href: 'https://example.com', rel: 'nofollow' } }])
  } else if (parent.length > 0 && upTo(random, 2) === 0) parent.delete(upTo(random, parent.length - 1))
  else parent.insert(upTo(random, parent.length), [block(random)])
}

export function roots(ydoc: Y.Doc) {
  return [ydoc.getText('text'), ydoc.getMap('map'), ydoc.getArray('array'), ydoc.getXmlFragment('default')] as const
}

export function edit(random: Random, ydoc: Y.Doc): void {
  const root = prng.oneOf(random, [...roots(ydoc)])
  if (root instanceof Y.XmlFragment) editXml(random, root)
  else editType(random, root)
}

/** All that an application can see of a value. Plain objects become lists, since their key order is visible too. */
export function read(content: unknown): unknown {
  if (content instanceof Y.Doc) return { guid: content.guid, meta: read(content.meta) }
  if (content instanceof Y.Text) return content.toDelta().map((run: any) => [read(run.insert), readKeys(run.attributes ?? {})])
  if (content instanceof Y.Map) return [(content as Y.XmlHook).hookName, readKeys(Object.fromEntries(content))]
  if (content instanceof Y.XmlElement) return [content.nodeName, content.getAttributes(), read(content.toArray())]
  if (content instanceof Y.Array || content instanceof Y.XmlFragment) return read(content.toArray())
  // Yjs loses a lone surrogate whenever it has to hold an update.
  if (typeof content === 'string') return content.toWellFormed()
  if (Array.isArray(content)) return content.map(read)
  return content?.constructor === Object ? read(Object.entries(content)) : content
}

function readKeys(fields: object): object {
  return Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, read(field)]))
}
