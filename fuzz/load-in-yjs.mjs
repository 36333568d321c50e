// Reads the guard targets' cases from standard input, and gives each to real Yjs: the relayed updates to one
// document, as to a connected client, and the snapshot to another, as to a joiner. Both must load and read the same.
import assert from 'node:assert/strict'
import * as decoding from 'lib0/decoding'
import * as Y from 'yjs'

function load(updates) {
  const doc = new Y.Doc()
  for (const update of updates) Y.applyUpdate(doc, update)
  assert(!doc.store.pendingStructs && !doc.store.pendingDs, 'Yjs waits for more')
  Y.encodeStateAsUpdate(doc)
  return doc
}

/** The ids of a type's live items in order, whatever mix of lists and keys it holds. */
function outline(type) {
  const ids = (item, from) => Array.from({ length: item.length - from }, (_, i) => `${item.id.client}:${item.id.clock + from + i}`)
  // Yjs deletes redundant formatting by itself, at moments that depend on how updates are grouped.
  const hidden = item => item.deleted || !item.countable
  const read = (item, from = 0) => (hidden(item) ? [] : [...ids(item, from), ...(item.content.type ? [outline(item.content.type)] : [])])
  const list = []
  for (let item = type._start; item; item = item.right) list.push(...read(item))
  const keys = [...type._map.keys()].toSorted().flatMap(key => read(type._map.get(key), type._map.get(key).length - 1))
  return `[${list}|${keys}]`
}

function check(bytes) {
  const updates = []
  for (const decoder = decoding.createDecoder(bytes); decoding.hasContent(decoder); ) {
    updates.push(decoding.readVarUint8Array(decoder))
  }
  const [joiner, follower] = [load(updates.slice(0, 1)), load(updates.slice(1))]
  for (const name of follower.share.keys()) assert.equal(outline(joiner.get(name)), outline(follower.get(name)))
}

let [unread, cases, failures] = [Buffer.alloc(0), 0, 0]
for await (const chunk of process.stdin) {
  unread = Buffer.concat([unread, chunk])
  while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
    const bytes = new Uint8Array(unread.subarray(4, 4 + unread.readUInt32LE()))
    unread = unread.subarray(4 + bytes.length)
    cases++
    try {
      check(bytes)
    } catch (error) {
      if (failures++ < 20) console.error(`${error.message}\nin ${Buffer.from(bytes).toString('hex')}`)
    }
  }
}
console.log(`Yjs: ${cases} documents, ${failures} failed`)
process.exitCode = failures > 0 ? 1 : 0
