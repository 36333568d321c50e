// Reads the guard targets' cases from standard input, and gives each to real Yjs: the relayed updates to one
// document, as to a connected client, and the snapshot to another, as to a joiner. Both must load, with the same items.
// Their order is only counted: forged origins can change it, and the guard cannot tell those from what undo writes.
import assert from 'node:assert/strict'
import * as decoding from 'lib0/decoding'
import * as Y from 'yjs'

/**
 * The ids of the live items in a type and below it, whatever mix of lists and keys it holds.
 * Formatting is left out, since Yjs tidies that up at moments that depend on how updates are grouped.
 * @param {Y.AbstractType<unknown>} type
 * @returns {string[]}
 */
function liveItems(type) {
  const items = [...type._map.keys()].toSorted().map((key) => type._map.get(key))
  for (let item = type._start; item; item = item.right) items.push(item)
  return items
    .filter((item) => item.countable && !item.deleted)
    .flatMap(({ id, length, content }) => [
      ...Array.from({ length }, (_, offset) => `${id.client}:${id.clock + offset}`),
      ...(content.type ? liveItems(content.type) : []),
    ])
}

/**
 * @param {Uint8Array[]} updates
 * @returns {string[]} The live items of a document that has taken the updates.
 */
function load(updates) {
  const doc = new Y.Doc()
  for (const update of updates) Y.applyUpdate(doc, update)
  assert(!doc.store.pendingStructs && !doc.store.pendingDs, 'Yjs waits for more')
  Y.encodeStateAsUpdate(doc)
  return [...doc.share.keys()].toSorted().flatMap((name) => liveItems(doc.get(name)))
}

/**
 * @param {Uint8Array} bytes The snapshot, then the relayed updates.
 * @returns {boolean} Whether both readers also have the same order.
 */
function check(bytes) {
  const updates = []
  for (const decoder = decoding.createDecoder(bytes); decoding.hasContent(decoder); ) {
    updates.push(decoding.readVarUint8Array(decoder))
  }
  const [joiner, follower] = [load(updates.slice(0, 1)), load(updates.slice(1))]
  assert.deepEqual(joiner.toSorted(), follower.toSorted())
  return joiner.join() === follower.join()
}

let [unread, cases, reordered, failures] = [Buffer.alloc(0), 0, 0, 0]
for await (const chunk of process.stdin) {
  unread = Buffer.concat([unread, chunk])
  while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
    const bytes = new Uint8Array(unread.subarray(4, 4 + unread.readUInt32LE()))
    unread = unread.subarray(4 + bytes.length)
    cases++
    try {
      if (!check(bytes)) reordered++
    } catch (error) {
      if (failures++ < 20) console.error(`${error.stack}\nin ${Buffer.from(bytes).toString('hex')}`)
    }
  }
}
console.log(`Yjs: ${cases} documents, ${failures} failed, ${reordered} in another order`)
process.exitCode = failures > 0 ? 1 : 0
