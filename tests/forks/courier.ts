// Updates that were on their way while something else happened.
import * as encoding from 'lib0/encoding'
import type { Client } from '../support/client'
import type { TestServer } from '../support/server'

const SYNC_UPDATE = Uint8Array.of(0, 2)

/** Sends Bob's updates one by one, and waits until the server has each. */
export async function deliver(server: TestServer, doc: string, updates: Uint8Array[]): Promise<void> {
  const courier = await server.connect(doc, { user: 'bob' })
  for (const update of updates) {
    courier.provider.ws!.send(encoding.encode((to) => (encoding.writeUint8Array(to, SYNC_UPDATE), encoding.writeVarUint8Array(to, update))))
    await courier.saved()
  }
}

/** Gives a client the id that decides how Yjs orders its writes among others at the same place. */
export function writeAs({ ydoc, provider: { awareness } }: Client, clientID: number): void {
  ydoc.clientID = awareness.clientID = clientID
  awareness.setLocalState({})
}
