// Minutes each, so they run only with YFORK_SLOW=1.

import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { SLOW } from '../support/modes.ts'
import { slowLink } from '../support/network.ts'
import { ownServer } from '../support/server.ts'
import { RawSocket, residentMiB, textOf, type } from '../support/socket.ts'

describe.runIf(SLOW)('endurance', { timeout: 900_000 }, () => {
  test('a 20 MB document syncs on one connection at 4 Mbit/s, while someone types', async () => {
    const server = await ownServer()
    const alice = await server.connect('large')
    const paragraphs = alice.ydoc.getArray<Y.Text>('paragraphs')
    paragraphs.push(Array.from({ length: 20_000 }, (_, index) => new Y.Text(`${index} `.padEnd(1000, 'lorem ipsum '))))
    await alice.saved()
    const typist = setInterval(() => type(alice, 'x'), 200)
    const bob = await server.connect('large', { via: `ws://127.0.0.1:${await slowLink(Number(new URL(server.url).port), 500_000)}` })
    clearInterval(typist)
    await expect.poll(() => textOf(bob)).toBe(textOf(alice))
    expect([bob.ydoc.getArray('paragraphs').length, bob.closes]).toEqual([20_000, []])
  })

  test('a lone reader with no presence stays connected for two minutes', async () => {
    const server = await ownServer()
    const reader = server.open('/sync/lonely', { token: server.token('bob', { docs: { '*': 'read' } }) })
    reader.provider.awareness.setLocalState(null)
    const socket = (await reader.synced()).provider.ws
    await sleep(120_000)
    expect(reader.provider.ws).toBe(socket)
  })

  test('memory levels off as documents and forks are abandoned and opens fail', async () => {
    const server = await ownServer({ args: ['--unload-after', '1s'] })
    const refusal = async (path: string) => (await new RawSocket(server.wsUrl + path).closed).code
    const abandon = async (name: string) => {
      const [token, body] = [server.token(name), '<p>Some text</p>']
      await server.request('PUT', `/v1/docs/${name}?editor=tiptap`, { token, body, headers: { 'content-type': 'text/html' } })
      const fork = await server.request('POST', `/v1/docs/${name}/forks`, { token })
      for (const path of [`/sync/${name}`, `/v1/forks/${fork.body.id}/sync`]) {
        const socket = new RawSocket(`${server.wsUrl}${path}?token=${token}`)
        await once(socket.ws, 'open')
        socket.send(Uint8Array.of(0, 0, 1, 0))
        expect(await socket.saved()).toBe(true)
        socket.ws.terminate()
      }
      expect([await refusal(`/sync/${name}?token=bad`), await refusal(`/v1/forks/${name}/sync?token=${token}`)]).toEqual([4401, 4404])
    }
    const levels: number[] = []
    for (let start = 0; start < 10_000; start += 20) {
      await Promise.all(Array.from({ length: 20 }, (_, index) => abandon(`doc-${start + index}`)))
      if (start % 2000 !== 1980) continue
      // How many documents are still loaded depends on the machine's speed.
      await expect.poll(async () => (await server.metrics())).toContain('\nyfork_documents_loaded 0\n')
      levels.push(residentMiB(server))
    }
    console.info(`RSS after each 2,000: ${levels.map(Math.round).join(', ')} MiB`)
    expect(levels[4] - levels[1]).toBeLessThan(10)
  })
})
