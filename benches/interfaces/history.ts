// Gives a document a long past: many small edits by many clients, and many versions.
import * as Y from 'yjs'
import { dice, words } from './content.ts'
import { Link } from './link.ts'
import type { Session } from './session.ts'

export const HISTORY = { edits: 50_000, clients: 500, versions: 100 }
const EDITS_PER_UPDATE = 10

/** The same updates can be replayed into any number of servers. They keep the text about as long as it was. */
export function makeHistory(state: Uint8Array): Uint8Array[] {
  const ydoc = new Y.Doc()
  Y.applyUpdate(ydoc, state)
  const inParagraph = (type: unknown) => type instanceof Y.XmlText && (type.parent as Y.XmlElement).nodeName === 'paragraph'
  const texts = [...ydoc.getXmlFragment([...ydoc.share.keys()][0]).createTreeWalker(inParagraph)] as Y.XmlText[]
  const updates: Uint8Array[] = []
  const roll = dice(1)
  ydoc.on('update', (update) => updates.push(update))
  for (let edit = 0; edit < HISTORY.edits; edit += EDITS_PER_UPDATE) {
    ydoc.clientID = 1e9 + Math.floor((edit * HISTORY.clients) / HISTORY.edits)
    ydoc.transact(() => {
      for (let n = 0; n < EDITS_PER_UPDATE; n += 2) {
        const [text, word] = [texts[roll(texts.length)], `${words(edit + n, 1)} `]
        text.insert(roll(text.length), word)
        text.delete(roll(text.length - word.length), word.length)
      }
    })
  }
  return updates
}

export async function replay(session: Session, doc: string, updates: Uint8Array[]): Promise<void> {
  const link = await Link.toDocument(session.server, doc)
  const step = updates.length / HISTORY.versions
  for (let at = 0; at < updates.length; at += step) {
    await link.save(updates.slice(at, at + step))
    await session.call('POST', `/v1/docs/${doc}/versions`, { json: {} })
  }
  link.close()
}
