import { availableParallelism } from 'node:os'
import { expect, test } from 'vitest'
import { RawSocket, update } from '../support/socket.ts'
import { competing, createForked } from '../sync/costly.ts'
import { useCluster } from './support.ts'

const { nodes: [home, edge] } = useCluster()

test('updates that keep every core busy for seconds cost no node its membership', async () => {
  const docs = Array.from({ length: availableParallelism() * 4 }, (_, index) => `costly-${index}`)
  await Promise.all(docs.map((doc) => createForked(home, doc)))
  const sockets = await Promise.all(docs.map((doc) => RawSocket.open(home, `/sync/${doc}`)))
  await Promise.all(sockets.map((socket) => socket.saved()))
  const bystander = await edge.connect('costly-0')
  for (const socket of sockets) socket.send(update(competing(4500)))
  expect(await Promise.all(sockets.map((socket) => socket.saved()))).not.toContain(false)
  await bystander.saved()
  expect([bystander.closes, home.log]).toEqual([[], expect.not.stringContaining('lost the cluster')])
})
