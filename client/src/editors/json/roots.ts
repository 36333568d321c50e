import * as Y from 'yjs'

/** A JSON document: the value of each root, by name. */
export type Roots = Record<string, unknown>

type RootKind = 'map' | 'array' | 'text' | 'xml'

const isXml = (type: unknown): boolean => type instanceof Y.XmlFragment || type instanceof Y.XmlText

/** An update does not say what type a root is, so one that the app has not asked for is told by its content. */
export function kindOfRoot(root: Y.AbstractType<any>): RootKind | undefined {
  if (root instanceof Y.Map) return 'map'
  if (root instanceof Y.Array) return 'array'
  if (isXml(root)) return 'xml'
  if (root instanceof Y.Text) return 'text'
  for (let item = root._start; item; item = item.right) {
    const { content } = item
    if (item.deleted) continue
    if (content instanceof Y.ContentString || content instanceof Y.ContentFormat) return 'text'
    return content instanceof Y.ContentType && isXml(content.type) ? 'xml' : 'array'
  }
  return root._start || root._map.size === 0 ? undefined : 'map'
}

/** Reads the data of a document. It fixes the type of no root, so the app can still ask for each as it likes. */
export function readRoots(ydoc: Y.Doc): Roots {
  const readers = { map: Y.Map, array: Y.Array, text: Y.Text }
  const roots = [...ydoc.share].flatMap(([name, root]): [string, unknown][] => {
    const kind = kindOfRoot(root)
    if (!kind || kind === 'xml') return []
    const { _map, _start, _length } = root
    const reader = Object.assign(new readers[kind](), { doc: ydoc, _map, _start, _length })
    return [[name, reader.toJSON()]]
  })
  return Object.fromEntries(roots)
}
