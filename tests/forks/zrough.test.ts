import { appendFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { useServer } from '../support/server'
import { deliver } from './courier'
import { Person } from './keys'
import { add, newDoc, readDoc, TestFork, update } from './support'
const server = useServer()
const out = (s: string) => appendFileSync('/var/tmp/s6/engine/rough.log', s + '\n')
type Op = (ids: string[], blocks: any[]) => object[]
const tb = (s: string) => `<table>${s.split(';').map((r) => `<tr>${r.split(',').map((c) => `<td${c.endsWith('>') ? ' colspan="2"' : c.endsWith('v') ? ' rowspan="2"' : ''}>${c.replace(/[>v]$/, '')}</td>`).join('')}</tr>`).join('')}</table>`
const short = (h: string) => h.replace(/\n/g, '').replace(/<t[dh]([^>]*)><p>(.*?)<\/p><\/t[dh]>/g, '<td$1>$2</td>').replace(/<\/?tbody>/g, '').replace(/<td>/g, '').replace(/<\/td>/g, ',').replace(/<tr>/g, '').replace(/<\/tr>/g, ';')
const rep = (id: string, find: string, w: string) => ({ type: 'replace', id, find, with: w })
const end = (b: Person, t: string) => b.select(b.find(t) + t.length)
const S = 'The oars are in the shed. We row at seven.'
const H = `<p>First</p><p>${S}</p><p>Last</p>`
const h2: Op = (i) => [update(i[1], `<h2>${S}</h2>`)]
const split: Op = (i) => [update(i[1], '<p>The oars are in the shed.</p><p>We row at seven.</p>')]
const mv = (a: number, b: number): Op => (i) => [{ type: 'move', id: i[a], referenceId: i[b], position: 'before' }]
const addRow = (b: Person, at: string) => b.change((tr) => { const $p = tr.doc.resolve(b.find(at)); const row = $p.node(-2); tr.insert($p.after(-2), row.type.create(null, row.content.content.map((c, i) => c.type.create(null, c.firstChild!.type.create(null, b.state.schema.text('n' + i)))))) })
const LATE: Record<string, [string, Op[], (b: Person) => unknown]> = {
  'end of split': [H, [split], (b) => end(b, 'seven.').type(' Bring tea.')],
  'end of split, keys': [H, [split], (b) => end(b, 'seven.').type(' B').type('r').type('ing')],
  'end of br': [H, [(i) => [update(i[1], `<p>${S.replace('. ', '.<br>')}</p>`)]], (b) => end(b, 'seven.').type(' Bring tea.')],
  'bold in split': [H, [split], (b) => b.change((tr) => tr.addMark(b.find('row'), b.find(' at'), b.state.schema.marks.bold.create()))],
  'bold to end in split': [H, [split], (b) => b.change((tr) => tr.addMark(b.find('row'), b.find('seven') + 6, b.state.schema.marks.bold.create()))],
  'bold whole': [H, [h2], (b) => b.change((tr) => tr.addMark(b.find('The'), b.find('seven') + 6, b.state.schema.marks.bold.create()))],
  'bold to end': [H, [h2], (b) => b.change((tr) => tr.addMark(b.find('row'), b.find('seven') + 6, b.state.schema.marks.bold.create()))],
  'unbold': [`<p>First</p><p>a <b>bold words here</b> c</p><p>Last</p>`, [mv(1, 0)], (b) => b.change((tr) => tr.removeMark(b.find('bold'), b.find('here') + 4, b.state.schema.marks.bold))],
  'unbold part': [`<p>First</p><p>a <b>bold words here</b> c</p><p>Last</p>`, [mv(1, 0)], (b) => b.change((tr) => tr.removeMark(b.find('words'), b.find('words') + 5, b.state.schema.marks.bold))],
  'tick': [`<p>First</p><ul><li><input type="checkbox">buy oars</li></ul><p>Last</p>`, [mv(1, 0)], (b) => b.change((tr) => { const $p = tr.doc.resolve(b.find('buy')); tr.setNodeAttribute($p.before(b.editor.blocknote ? $p.depth : $p.depth - 1), 'checked', true) })],
  'emoji': ['<p>First</p><p>👩‍👩‍👧 我们在七点划船🚣。桨在棚子里😀</p><p>Last</p>', [(i) => [update(i[1], '<h2>👩‍👩‍👧 我们在八点划船🚣。桨在棚子里😀</h2>')], mv(1, 0)], (b) => end(b, '🚣').type('🎉').type('好').before('😀').type('𠮷').change((tr) => tr.delete(b.find('😀'), b.find('😀') + 2))],
  'emoji swap': ['<p>First</p><p>ok 😀 fine</p><p>Last</p>', [mv(1, 0)], (b) => b.select(b.find('😀'), b.find('😀') + 2).type('😁')],
  'emoji join': ['<p>First</p><p>🚣🎉😀</p><p>Last</p>', [(i) => [update(i[1], '<h2>🚣🎉😀</h2>')]], (b) => b.before('🚣').press('Backspace')],
  'cjk join': ['<p>第一</p><p>我们在七点划船。</p><p>Last</p>', [(i) => [update(i[1], '<h2>我们在七点划船。</h2>')]], (b) => b.before('我').press('Backspace')],
  'twins moved': ['<p>First</p><p>Same words</p><p>Same words</p><p>Last</p>', [(i) => [update(i[1], '<h2>Same words</h2>'), update(i[2], '<h2>Same words</h2>')]], (b) => b.before('words').type('red ')],
  'twin cells moved': [`<p>First</p>${tb('yes,yes;no,yes')}<p>Last</p>`, [mv(1, 0)], (b) => end(b, 'yes').type('!')],
  'empty cell moved': [`<p>First</p>${tb('a1,;a2,b2')}<p>Last</p>`, [mv(1, 0)], (b) => b.select(b.find('a1') + 6).type('late')],
  'empty para moved in list': ['<p>First</p><ul><li>one</li><li></li><li>three</li></ul><p>Last</p>', [(i, bl) => bl.filter((x) => /<ul>/.test(x.block)).map((x) => update(x.id, x.block.replaceAll('ul>', 'ol>')))], (b) => b.select(b.find('one') + 7).type('two')],
  'new item, renumbered': ['<p>First</p><ul><li>one<ul><li>inner</li></ul></li><li>three</li></ul><p>Last</p>', [(i, bl) => bl.filter((x) => /<ul>/.test(x.block)).map((x) => update(x.id, x.block.replaceAll('ul>', 'ol>')))], (b) => end(b, 'inner').press('Enter').type('second').before('three').type('and ')],
  'new row, moved': [`<p>First</p>${tb('a1,b1;a2,b2')}<p>Last</p>`, [mv(1, 0)], (b) => addRow(b, 'a1')],
  'new row, column added': [`<p>First</p>${tb('a1,b1;a2,b2')}<p>Last</p>`, [(i) => [update(i[1], tb('a1,x1,b1;a2,x2,b2'))]], (b) => addRow(b, 'a1')],
  'merged moved': [`<p>First</p>${tb('top>;a2,b2')}<p>Last</p>`, [mv(1, 0)], (b) => end(b, 'top').type(' row')],
  'three accepts': [H, [h2, mv(1, 0), (i) => [update(i[0], '<p>The oars are in the loft.</p><p>We row at seven.</p>')]], (b) => b.before('seven').type('half ').before('oars').type('old ')],
  'retype then delete': [H, [h2, (i) => [{ type: 'delete', id: i[1] }]], (b) => b.before('seven').type('half ')],
  'delete whole block': [H, [h2], (b) => b.change((tr) => tr.delete(b.find('First') + 5, b.find('seven') + 6))],
  'merge two': ['<p>First</p><p>One two three.</p><p>Four five six.</p><p>Last</p>', [(i) => [update(i[1], '<p>One two three. Four five six.</p>'), { type: 'delete', id: i[2] }]], (b) => b.before('five').type('late ')],
  'type and undo': [H, [h2], (b) => b.before('seven').type('half ').undo()],
  'erase and undo': [H, [h2], (b) => b.change((tr) => tr.delete(b.find('We'), b.find('seven'))).undo()],
  'replace in split': [H, [split], (b) => b.select(b.find('seven'), b.find('seven') + 5).type('ten')],
  'enter in split': [H, [split], (b) => b.before('at seven').press('Enter')],
}
const LIVE: Record<string, [string, Op, (b: Person) => unknown]> = {
  'cjk enter': ['<p>我们在七点划船。桨在棚子里😀。</p><p>End</p>', (i) => [update(i[0], '<p>我们在八点划船。桨在阁楼里😁。</p>')], (b) => b.before('桨').press('Enter').before('我').type('今天')],
  'cjk adjacent': ['<p>我们在七点划船。</p><p>End</p>', (i) => [rep(i[0], '七', '八')], (b) => b.before('七').type('十')],
  'emoji adjacent': ['<p>ok 😀 teh end</p><p>End</p>', (i) => [update(i[0], '<p>ok 🎉 the end</p>')], (b) => b.before('😀').type('😁')],
  'emoji tone': ['<p>ok 👍 end</p><p>End</p>', (i) => [update(i[0], '<p>ok 🎉 end</p>')], (b) => end(b, '👍').type('🏽')],
  'accent': ['<p>ok cafe end</p><p>End</p>', (i) => [update(i[0], '<p>ok bar end</p>')], (b) => end(b, 'cafe').type('\u0301')],
  'hangul': ['<p>우리는 학교 간다</p><p>End</p>', (i) => [update(i[0], '<p>우리는 회사 간다</p>')], (b) => end(b, '학교').type('장')],
  'replace in zwj': ['<p>a 👩‍👩‍👧 and 👧</p><p>End</p>', (i) => [rep(i[0], '👧', '👦')], () => {}],
  'nested outdent': ['<ul><li>one<ul><li>teh inner<ul><li>deep wrod</li></ul></li><li>next</li></ul></li></ul><p>End</p>', () => [{ type: 'replace', find: 'teh', with: 'the' }, { type: 'replace', find: 'wrod', with: 'word' }], (b) => b.before('teh').press('Tab', true).before('teh').press('Tab', true).before('deep').press('Backspace')],
  'twins enter': ['<p>Same teh words</p><p>Same teh words</p><p>End</p>', (i) => [rep(i[1], 'teh', 'the')], (b) => b.before('Same').press('Enter').before('teh').press('Enter')],
  'twins heading': ['<p>Same teh words</p><p>Same teh words</p><p>End</p>', (i) => [rep(i[1], 'teh', 'the')], (b) => b.before('Same').turnInto('heading')],
  'twins drag': ['<p>Same teh words</p><p>Same teh words</p><p>Mid</p><p>End</p>', (i) => [rep(i[0], 'teh', 'the')], (b) => b.before('Same').drag(2)],
  'near twins drag': ['<p>Item A: teh words</p><p>Item B: teh words</p><p>End</p>', (i) => [rep(i[0], 'teh', 'the')], (b) => b.before('Item A').drag(1)],
  'merged edit': [`${tb('top>,c1;a2v,teh,c2;b3,c3')}<p>End</p>`, (i) => [update(i[0], tb('top>,c1;a2v,the,c2;b3,C3'))], (b) => end(b, 'a2').type('!')],
  'merged add column': [`${tb('top>;a2,b2')}<p>End</p>`, (i) => [update(i[0], tb('top>,x1;a2,b2,x2'))], (b) => addRow(b, 'a2')],
  'merged drop column': [`${tb('top>,c1;a2,b2,c2')}<p>End</p>`, (i) => [update(i[0], tb('top>;a2,b2'))], (b) => addRow(b, 'a2')],
  'merge cells': [`${tb('a1,b1;a2,b2')}<p>End</p>`, (i) => [update(i[0], tb('a1 b1>;a2,b2'))], (b) => addRow(b, 'a2')],
  'delete spanning row': [`${tb('a1v,b1;b2;a3,b3')}<p>End</p>`, (i, bl) => [{ type: 'delete', id: bl.find((x) => x.depth && /a1/.test(x.block)).id }], () => {}],
  'delete spanned row': [`${tb('a1v,b1;b2;a3,b3')}<p>End</p>`, (i, bl) => [{ type: 'delete', id: bl.find((x) => x.depth && /b2/.test(x.block)).id }], () => {}],
  'add row in span': [`${tb('a1v,b1;b2;a3,b3')}<p>End</p>`, (i, bl) => [add(bl.find((x) => x.depth && /a1/.test(x.block)).id, '<tr><td>x</td><td>y</td></tr>')], () => {}],
  'update spanned row': [`${tb('a1v,b1;b2;a3,b3')}<p>End</p>`, (i, bl) => [update(bl.find((x) => x.depth && /b2/.test(x.block)).id, '<tr><td>B2</td></tr>')], () => {}],
  'move spanned row': [`${tb('a1v,b1;b2;a3,b3')}<p>End</p>`, (i, bl) => [{ type: 'move', id: bl.find((x) => x.depth && /b2/.test(x.block)).id, referenceId: bl.find((x) => x.depth && /a3/.test(x.block)).id, position: 'after' }], () => {}],
}
describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test.each(Object.keys(LATE))('late %s', async (name) => {
    const [html, ops, edit] = LATE[name], seen = new Set<string>()
    for (const inFlight of [true, false]) {
      const doc = await newDoc(server, html, kind)
      const bob = await Person.open(server, kind, doc)
      await bob.client.saved()
      const updates: Uint8Array[] = []
      bob.client.provider.disconnect()
      bob.client.ydoc.on('update', (u) => updates.push(u))
      edit(bob)
      const sent = [...updates]
      for (const op of ops) {
        const fork = await TestFork.open(server, doc)
        const { blocks } = await fork.blocks()
        await fork.suggest(op(blocks.map((b) => b.id), blocks))
        expect((await fork.post('accept')).status).toBe(200)
      }
      if (inFlight) await deliver(server, doc, sent)
      bob.client.provider.connect()
      await expect.poll(() => bob.client.provider.synced).toBe(true)
      await bob.client.saved(); await bob.client.saved()
      seen.add(short(await readDoc(server, doc, 'html')))
    }
    out(`late ${name} ${kind[0]}: ${[...seen].join('\n      offline: ')}`)
  })
  test.each(Object.keys(LIVE))('live %s', async (name) => {
    const [html, op, edit] = LIVE[name]
    const doc = await newDoc(server, html, kind)
    const bob = await Person.open(server, kind, doc)
    const fork = await TestFork.open(server, doc)
    const { blocks } = await fork.blocks('?nested=true')
    const { body } = await fork.post('operations', { operations: op(blocks.map((b) => b.id), blocks) })
    edit(bob)
    await bob.client.saved()
    const before = short(await readDoc(server, doc, 'html'))
    const changes = (await fork.get()).suggestions.flatMap((s: any) => s.changes)
    const pending = changes.filter((c: any) => c.status === 'pending').map((c: any) => c.id)
    const viewer = await server.connect(doc)
    if (pending.length) await fork.post('accept', { suggestions: pending })
    await viewer.saved(); await bob.client.saved(); await bob.client.saved()
    const after = short(await readDoc(server, doc, 'html'))
    const { merges } = (await server.request('GET', `/v1/docs/${doc}/merges`)).body
    let undone = ''
    if (merges[0]) {
      const { body: revert } = await server.request('POST', `/v1/docs/${doc}/merges/${merges[0].id}/revert`)
      const r = await new TestFork(server, doc, revert.id).post('accept')
      await bob.client.saved()
      undone = short(await readDoc(server, doc, 'html'))
      undone = undone === before ? '' : `\n    REVERT ${r.status} ${undone}`
    }
    await fork.post('reject')
    out(`live ${name} ${kind[0]}: ${JSON.stringify(body.results.filter((r: any) => !r.ok || r.dropped?.length))} ${changes.map((c: any) => c.status[0]).join('')}\n    ${before}\n    ${after}${undone}`)
  })
})
