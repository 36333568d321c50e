import { appendFileSync } from 'node:fs'
import * as prng from 'lib0/prng'
import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server'
import { deliver } from './courier'
import { Person } from './keys'
import { newDoc, TestFork, update } from './support'
import { seeds, Teammate } from './teammate'
const server = useServer()
const out = (s: string) => appendFileSync('/var/tmp/s6/engine/fuzz.log', s + '\n')
describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test.each(seeds(60))('seed %i', async (seed) => {
    const random = prng.create(seed * 7919)
    const pick = <T>(...c: T[]) => prng.oneOf(random, c)
    let n = 0
    const words = (length: number) => Array.from({ length }, () => `w${++n}x`).join(' ')
    const doc = await newDoc(server, `<p>${words(5)}</p><p>${words(2)} <b>${words(1)}</b> ${words(2)}</p><ul><li>${words(3)}<ul><li>${words(2)}</li></ul></li><li>${words(3)}</li></ul><p>${words(4)}</p>`, kind)
    const bob = await Person.open(server, kind, doc)
    await bob.client.saved()
    const updates: Uint8Array[] = []
    bob.client.provider.disconnect()
    bob.client.ydoc.on('update', (u) => updates.push(u))
    const log = [bob.text()]
    const mate = new Teammate(bob.editor, random)
    const acts = (process.env.ACTS ?? 'type,type,enter,join,retype,indent,drag').split(',')
    for (let i = prng.uint32(random, 1, +(process.env.STEPS ?? 3)); i > 0; i--) { const a = pick(...acts); (mate as any)[a](); log.push(`${a}: ${bob.text()}`) }
    const sent = [...updates], mine = bob.text()
    for (let i = prng.uint32(random, 1, 2); i > 0; i--) {
      const fork = await TestFork.open(server, doc)
      const blocks = (await fork.blocks()).blocks.filter((b) => /w\d/.test(b.block))
      const { id, block } = pick(...blocks)
      const inner = /^<(p|h\d)>(.*)<\/\1>$/.exec(block)?.[2]
      const move = { type: 'move', id, referenceId: pick(...blocks.filter((b) => b.id !== id && !b.depth)).id, position: pick('before', 'after') }
      const op = inner ? pick<object>(move, update(id, `<h3>${inner}</h3>`), update(id, `<ul><li>${inner}</li></ul>`), update(id, `<p>${inner.replace(' ', '</p><p>')}</p>`), update(id, `<p>${inner.replace(' ', '<br>')}</p>`)) : pick<object>(move, update(id, block.replaceAll('ul>', 'ol>')))
      await fork.post('operations', { operations: [op] })
      const r = await fork.post('accept')
      log.push(`accept ${r.status} ${(op as any).block ?? 'move ' + block} => ${(await server.request('GET', `/v1/docs/${doc}?format=text`)).body.trim().replace(/\n+/g, '|')}`)
    }
    const inFlight = prng.bool(random)
    if (inFlight) await deliver(server, doc, sent)
    bob.client.provider.connect()
    await expect.poll(() => bob.client.provider.synced).toBe(true)
    await bob.client.saved(); await bob.client.saved()
    const bag = (t: string) => [...t.replace(/[| ]/g, '')]
    const minus = (a: string[], b: string[]) => { const r = [...b]; return a.filter((c) => { const i = r.indexOf(c); if (i >= 0) r.splice(i, 1); return i < 0 }).join('') }
    const lost = minus(bag(mine), bag(bob.text())), extra = minus(bag(bob.text()), bag(mine))
    const ws = (t: string) => t.match(/[wp]\d+x/g) ?? []
    const broken = ws(mine).filter((w) => !bob.text().replaceAll('|', '').includes(w))
    if (lost || extra || broken.length) out(`\n${kind} ${seed} ${inFlight ? 'flight' : 'offline'} ${lost ? 'LOST ' + lost : ''} ${extra ? 'EXTRA ' + extra : ''} ${broken.length ? 'BROKEN ' + broken : ''}\n  ${log.join('\n  ')}\n  final: ${bob.text()}`)
    else out(`ok`)
  })
})
