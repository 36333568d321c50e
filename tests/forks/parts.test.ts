// List items and table rows over HTTP, and the answers of a fork that stays open.
import { expect, test } from 'vitest'
import { useServer } from '../support/server'
import { add, newDoc, readDoc, TestFork, update } from './support'

const server = useServer()

const TABLE = '<table><tr><th>Name</th><th>Place</th></tr><tr><td>Oars</td><td>shed</td></tr></table><p>End</p>'

test.each(['tiptap', 'blocknote'])('a row of a nested read can be selected, edited and commented on in %s', async (editor) => {
  const doc = await newDoc(server, TABLE, editor)
  const [table, head, row] = (await (await TestFork.open(server, doc)).blocks('?nested=true')).blocks
  expect(row).toMatchObject({ block: '<tr><td>Oars</td><td>shed</td></tr>', depth: 1, parent: table.id })
  const fork = await TestFork.open(server, doc, { selection: { blocks: [row.id] } })
  const operations = [
    update(row.id, '<tr><td>Oars</td><td>loft</td></tr>'),
    add(row.id, '<tr><td>Rope</td></tr>'),
    { type: 'comment', id: row.id, text: 'They were moved.' },
    { type: 'replace', id: table.id, find: 'Name', with: 'Thing' },
    { type: 'delete', id: head.id },
  ]
  const { results, fork: answered } = (await fork.post('operations', { operations })).body
  expect(results).toMatchObject([
    { ok: true },
    { ok: true },
    { ok: true },
    { suggestions: [], dropped: [{ what: 'edit outside the selection', count: 1 }] },
    { error: { code: 'out_of_scope' } },
  ])
  expect(answered.comments[0].quote).toMatch(/^Oars\sshed$/)
  await fork.post('accept')
  expect(await readDoc(server, doc)).toMatch(/^Name\tPlace\nOars\tloft\nRope\t\n/)
})

test('items are read and written in Markdown, and a to-do keeps its tick', async () => {
  const doc = await newDoc(server, '<ol><li>one</li></ol><ul><li><input type="checkbox" checked>done</li></ul><p>End</p>')
  const fork = await TestFork.open(server, doc)
  const [, one, , done] = (await fork.blocks('?nested=true&format=markdown')).blocks
  expect([one.block, done.block]).toEqual(['1. one', '- [x] done'])
  await fork.suggest([update(one.id, '1. **first**'), add(one.id, 'second')], '?format=markdown')
  await fork.suggest([update(done.id, '<li>finished</li>')])
  await fork.post('accept')
  expect(await readDoc(server, doc, 'markdown')).toMatch(/^1\. \*\*first\*\*\n2\. second\n\n- \[x\] finished\n/)
})

test("the answers of an agent's long-lived fork leave out what was settled long ago", async () => {
  const token = server.token('alice', { act: { sub: 'bot' } })
  const fork = await TestFork.open(server, await newDoc(server, '<p>Round 0.</p>'), {}, { token })
  let answers: any[] = []
  for (let n = 0; n < 20; n++) {
    const applied = await fork.post('operations', { operations: [{ type: 'replace', find: `${n}.`, with: `${n + 1}.` }] })
    answers = [applied, await fork.by({}).post('accept', { suggestions: applied.body.results[0].suggestions })]
  }
  expect(answers.map(({ body }) => body.fork.suggestions)).toMatchObject([[{ status: 'pending' }], [{ status: 'accepted' }]])
  expect((await fork.get()).suggestions).toHaveLength(20)
})
