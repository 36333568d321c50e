// The page writes nothing that a document's own editor would delete.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { ownServer } from '../support/server.ts'
import { buttonOf, importFile, noticesOf, png, saved, transfer } from './support/page.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

const pathOf = (name: string) => fileURLToPath(new URL(`../fixtures/schemas/${name}.json`, import.meta.url))
const fixture = (name: string) => JSON.parse(readFileSync(pathOf(name), 'utf8'))

async function storeSchema(doc: string, json: object): Promise<string> {
  expect((await stage.server.request('PUT', `/v1/docs/${doc}/schema`, { json })).status).toBe(204)
  return doc
}

const info = (doc: string, token?: string) => stage.server.request('GET', `/v1/docs/${doc}/info`, { token })
const typesIn = async (doc: string) =>
  [...new Set([...(await stage.read(doc, 'json')).matchAll(/"type":\s*"(\w+)"/g)].map(([, type]) => type))].sort()

test('what the stored schema lacks is not offered, typed or pasted, and its words are kept', async () => {
  const schema = fixture('tiptap-starter')
  delete schema.marks.underline
  delete schema.nodes.blockquote
  const doc = await storeSchema(await stage.createDoc('<p>Start</p>'), schema)
  const alice = await stage.openPage(doc)
  const { page, editor } = alice
  await buttonOf(alice, 'Bold').waitFor()
  for (const name of ['Table', 'Task list', 'Image', 'Underline', 'Quote'])
    expect(await buttonOf(alice, name).count()).toBe(0)
  await alice.typeAfter('Start', '\n/t')
  await expect.poll(() => page.getByRole('option').allTextContents()).toEqual(['Text'])

  await page.keyboard.type('able\n[ ] task\n> quote\n![a](b.png)\n')
  await page.keyboard.press('Control+u')
  await page.keyboard.type('plain\n')
  await transfer(editor, 'paste', { html: '<table><tr><td><u>cell</u></td><td><b>mate</b></td></tr></table>' })
  await transfer(editor, 'paste', { file: { name: 'a.png', type: 'image/png', bytes: png(4, 4) } })
  await noticesOf(alice).getByText('This document cannot hold images').waitFor()
  await saved(alice)
  expect(await alice.text()).toMatch(/^Start\n\/table\n\[ \] task\n> quote\n!\[a\]\(b.png\)\nplain\ncell\s*mate$/)
  expect((await typesIn(doc)).filter((type) => type !== 'link')).toEqual(['bold', 'doc', 'paragraph', 'text'])
})

test('with no schema, only stock content is written until the user allows more', async () => {
  const doc = await stage.createDoc('<p>Start</p>')
  const [alice, bob] = [await stage.openPage(doc), await stage.openPage(doc, { user: 'bob' })]
  await alice.typeAfter('Start', '\n[ ] task\n![a](b.png)\n')
  await transfer(alice.editor, 'paste', { html: '<table><tr><td>cell</td></tr></table>' })
  await buttonOf(alice, 'Task list').click()
  await buttonOf(alice, 'Cancel').click()
  await expect.poll(bob.text).toBe('Start\n[ ] task\n![a](b.png)\ncell')
  expect((await typesIn(doc)).filter((type) => type !== 'link')).toEqual(['doc', 'paragraph', 'text'])

  await bob.caretAfter('St')
  await alice.typeAfter('cell', '\n/table\n')
  await buttonOf(alice, 'Allow tables').dblclick()
  await bob.editor.locator('table').waitFor()
  await alice.page.keyboard.type('Head')
  await expect.poll(() => bob.editor.locator('th').first().textContent()).toBe('Head')
  await bob.page.keyboard.type('r')
  await expect.poll(alice.text).toMatch(/^Strart[^]*cell\nHead$/)

  // The document now shows that its editors have tables.
  await buttonOf(bob, 'Table').click()
  await expect.poll(() => alice.editor.locator('table').count()).toBe(2)
  expect((await info(doc)).body.schema).toBe(null)
})

test("the stored schema's rules hold too, and attributes that the page lacks outlast typing", async () => {
  const schema = fixture('tiptap-full')
  schema.nodes.tableCell.content = '(paragraph | callout)+'
  schema.nodes.callout = { content: 'inline*', group: 'block' }
  schema.nodes.heading.marks = ''
  schema.nodes.paragraph.attrs.textAlign = { default: null }
  const text = (text: string) => [{ type: 'text', text }]
  const cell = { type: 'tableCell', content: [{ type: 'paragraph', content: text('Cell') }] }
  const content = [
    { type: 'heading', attrs: { level: 1 }, content: text('Title') },
    { type: 'table', content: [{ type: 'tableRow', content: [cell] }] },
    { type: 'paragraph', attrs: { textAlign: 'center' }, content: text('Centred') },
  ]
  await stage.server.request('PUT', '/v1/docs/ruled?extensions=table', { json: { type: 'doc', content } })
  const alice = await stage.openPage(await storeSchema('ruled', schema))
  await alice.typeAfter('Cell', '\n# no heading')
  await alice.caretAfter('Title', true)
  await alice.page.keyboard.press('Control+b')
  await alice.typeAfter('Centred', ' still')
  await expect.poll(() => stage.read('ruled')).toMatch(/# no heading[^]*Centred still/)
  expect(await typesIn('ruled')).not.toContain('bold')
  expect(await stage.read('ruled', 'json')).toMatch(/"textAlign":\s*"center"/)

  const teammate = await stage.server.connect('ruled')
  const callout = new Y.XmlElement('callout')
  callout.insert(0, [new Y.XmlText('Mind the gap')])
  teammate.ydoc.getXmlFragment('default').push([callout])
  await alice.page.getByText('features of another editor').waitFor()
  await expect.poll(alice.text).toContain('Mind the gap')
})

test("a schema that is stored later takes effect, and another editor's makes the page read-only", async () => {
  const doc = await stage.createDoc('<p>Start</p>')
  const alice = await stage.openPage(doc)
  await alice.caretAfter('St')
  await buttonOf(alice, 'Table').waitFor()
  await storeSchema(doc, fixture('tiptap-starter'))
  await buttonOf(alice, 'Table').waitFor({ state: 'detached' })
  await expect.poll(() => alice.editor.evaluate((dom) => dom.matches(':focus'))).toBe(true)
  await alice.page.keyboard.type('r')
  await expect.poll(() => stage.read(doc)).toContain('Strart')

  await stage.server.request('PUT', '/v1/docs/empty', {
    body: new Uint8Array(),
    headers: { 'content-type': 'application/octet-stream' },
  })
  const viewer = await stage.openPage(await storeSchema('empty', fixture('blocknote')))
  expect(await viewer.editor.getAttribute('contenteditable')).toBe('false')
})

test("the server's --schema counts for a document that stores none", async () => {
  const server = await ownServer({ args: ['--schema', pathOf('tiptap-starter')] })
  await server.request('PUT', '/v1/docs/plain', { body: 'Plain', headers: { 'content-type': 'text/plain' } })
  const alice = await stage.open(`${server.url}/#doc=plain&token=${server.token()}`)
  await buttonOf(alice, 'Quote').waitFor()
  expect(await buttonOf(alice, 'Table').count()).toBe(0)
})

test('the page stores its schema on what it creates and imports, even if the first try fails', async () => {
  const alice = await stage.openPage('welcome')
  await alice.page.route('**/schema', (route) => route.abort(), { times: 1 })
  await buttonOf(alice, 'New document').click()
  await alice.page.keyboard.type('Made\n')
  await expect.poll(alice.text).toBe('Made')
  await importFile(alice, 'Brought.md', '- [x] Done\n\n| A |\n|---|\n| 1 |\n')
  await alice.editor.locator('table').waitFor()
  expect(await alice.editor.getByRole('checkbox').isChecked()).toBe(true)
  for (const doc of ['Made', 'Brought'])
    await expect
      .poll(async () => Object.keys((await info(doc)).body.schema?.nodes ?? {}))
      .toEqual(expect.arrayContaining(['table', 'taskItem', 'image']))
})

test("a document's info needs read access, and creates nothing", async () => {
  const doc = await stage.createDoc('<p>Plain</p>')
  const only = (access: string) => stage.token({ claims: { docs: { '*': access } } })
  expect((await info(doc, only('read'))).body).toMatchObject({ lastRestore: null })
  expect((await info(doc, only('none'))).status).toBe(403)
  await stage.server.request('DELETE', `/v1/docs/${doc}`)
  const codes = [await info(doc), await info('nothing'), await info('nothing')].map(({ body }) => body.error.code)
  expect(codes).toEqual(['deleted', 'not_found', 'not_found'])
})
