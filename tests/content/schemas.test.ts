// Which schema an import is written for, and what an export holds.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { useDocuments } from './support'

const RICH = '- [x] oars\n\n![chart](https://example.com/c.png)\n\n| Day | Tide |\n| - | - |\n| Monday | high |\n'
const whats = ({ dropped }: { dropped: { what: string }[] }) => dropped.map(({ what }) => what)

describe('with no schema', () => {
  const { server, put, create, get, getUpdate } = useDocuments()

  test('an import holds only what StarterKit keeps, with all its words', async () => {
    const { name, body } = await put('text/markdown', RICH)
    expect([whats(body), body.needs]).toEqual([['image (kept as a link)', 'table (kept as lines of text)', 'task (kept as a bullet)'], undefined])
    const judge = await Judge.open('tiptap')
    onTestFinished(() => judge.destroy())
    judge.see(await getUpdate(name))
    expect(judge.faults).toEqual([])
    expect(judge.editor.tiptap.getText()).toMatch(/oars[^]*chart[^]*Day \| Tide[^]*Monday \| high/)
  })

  test('a fork of the welcome document may write what the page can show', async () => {
    const fork = `/v1/forks/${(await server.request('POST', '/v1/docs/welcome/forks')).body.id}`
    const [{ id }] = (await server.request('GET', `${fork}/blocks`)).body.blocks
    const operations = [{ type: 'add', referenceId: id, position: 'after', blocks: ['<table><tr><td>a</td></tr></table>'] }]
    const { body } = await server.request('POST', `${fork}/operations`, { json: { operations } })
    expect(body.fork.suggestions[0].after).toContain('<table>')
  })

  test('the text of a formula is in the text of its document', async () => {
    const content = [{ type: 'text', text: 'Area ' }, { type: 'inlineMath', attrs: { latex: 'r^2' } }]
    const doc = { type: 'doc', content: [{ type: 'paragraph', content }, { type: 'blockMath', attrs: { latex: 'E = mc^2' } }] }
    const name = await create('application/json', JSON.stringify(doc))
    expect([await get(name, 'text'), await get(name, 'markdown')]).toEqual(['Area r^2\n\nE = mc^2', 'Area $r^2$\n\n$$\nE = mc^2\n$$\n'])
  })

  test.each(['default', 'content'])('a title beside the root %s needs no `fragment`, and is exported with it', async (fragment) => {
    const name = await create('text/html', '<p>Body</p>', `fragment=${fragment}`)
    const title = await getUpdate(await create('text/html', '<h1>Tides</h1>', 'fragment=title'))
    await server.request('POST', `/v1/docs/${name}/updates`, { body: title as BodyInit })
    expect([await get(name, 'markdown'), await get(name, `html&fragment=${fragment}`)]).toEqual(['# Tides\n\nBody\n', '<p>Body</p>'])
    const { id } = (await server.request('POST', `/v1/docs/${name}/forks`)).body
    expect((await server.request('GET', `/v1/forks/${id}/blocks`)).body.blocks).toMatchObject([{ block: '<p>Body</p>' }])
  })

  test('each format says what it cannot hold', async () => {
    const html = '<h1 style="text-align:center">a</h1><p></p><p><u>b</u> <b>c</b></p><img src="d.png" width="90">'
    const name = await create('text/html', html, 'editor=blocknote')
    const dropped = async (format: string) => whats((await server.request('GET', `/v1/docs/${name}/dropped?format=${format}`)).body)
    expect(await dropped('html')).toEqual([])
    expect(await dropped('markdown')).toEqual(['empty paragraph', 'image size', 'text alignment', 'underline formatting'])
    expect(await dropped('text')).toEqual(['bold formatting', 'heading (kept as text)', 'image', 'underline formatting'])

    const other = new Y.Doc()
    other.getMap('comments').set('a', 1)
    await server.request('POST', `/v1/docs/${name}/updates`, { body: Y.encodeStateAsUpdate(other) as BodyInit })
    expect([await dropped('json'), await dropped('yjs')]).toEqual([['the root "comments"'], []])
  })

  test.each([
    ['a table', 'text/markdown', `|a|b|\n|-|-|\n${'|a|b|\n'.repeat(500_000)}`],
    ['short rows under a wide header', 'text/markdown', `${'|a'.repeat(1000)}\n${'|-'.repeat(1000)}\n${'a\n'.repeat(250)}\n`.repeat(200)],
    ['a list', 'text/markdown', '- a\n'.repeat(3 << 20)],
    ['lines of text', 'text/plain', 'a\n'.repeat(3 << 20)],
    ['JSON', 'application/json', `{"type":"doc","content":[{"type":"paragraph","attrs":{"a":[${'0,'.repeat(4 << 20)}0]}}]}`],
  ])('%s of too many nodes is refused', async (_, type, source) => {
    const refused = await put(type, source, 'extensions=table')
    expect(refused).toMatchObject({ status: 413, body: { error: { code: 'too_large', message: expect.stringContaining('1000000 nodes') } } })
  })

  test('a small file whose document would fill the memory is refused', async () => {
    const refused = await put('text/markdown', `${'|a'.repeat(10)}\n${'|-'.repeat(10)}\n${`${'|a'.repeat(10)}\n`.repeat(17_000)}`, 'editor=blocknote')
    expect(refused).toMatchObject({ status: 413, body: { error: { message: expect.stringContaining('1500000 items') } } })
  }, 120_000)
})

describe('with --schema', () => {
  const folder = mkdtempSync(join(tmpdir(), 'yfork-schema-'))
  afterAll(() => rmSync(folder, { recursive: true }))
  const schema = JSON.parse(String(fixture('schemas/tiptap-full.json')))
  for (const name of ['taskList', 'taskItem', 'callout']) delete schema.nodes[name]
  writeFileSync(join(folder, 'schema.json'), `\ufeff${JSON.stringify(schema)}`)
  const { server, put, create, get } = useDocuments({ args: ['--schema', join(folder, 'schema.json')] })

  test('an import keeps what the schema has, unless it names its extensions', async () => {
    const { name, body } = await put('text/markdown', RICH)
    expect([whats(body), await get(name, 'html')]).toEqual([['task (kept as a bullet)'], expect.stringMatching(/<img.*<table>/)])
    expect(whats((await put('text/markdown', RICH, 'extensions=table,taskList,image')).body)).toEqual([])
  })

  test('JSON is simplified to it', async () => {
    const words = async (name: string) => (await get(name, 'text')).match(/\p{L}+/gu)
    const { name, body } = await put('application/json', fixture('documents/tiptap-rich.json'))
    expect(whats(body)).toEqual(expect.arrayContaining(['callout (kept its content)', 'task (kept as a bullet)']))
    expect(await words(name)).toEqual(await words(await create('application/octet-stream', fixture('documents/tiptap-rich.ydoc'))))
  })

  test("forks use it, and those of the other editor's documents do not", async () => {
    const add = async (editor: string) => {
      const name = await create('text/html', '<p>a</p>', `editor=${editor}`)
      const fork = `/v1/forks/${(await server.request('POST', `/v1/docs/${name}/forks`)).body.id}`
      const [{ id }] = (await server.request('GET', `${fork}/blocks`)).body.blocks
      const operations = [{ type: 'add', referenceId: id, position: 'after', blocks: ['<img src="b.png">'] }]
      return (await server.request('POST', `${fork}/operations`, { json: { operations } })).body.fork.suggestions[0].after
    }
    expect([await add('tiptap'), await add('blocknote')]).toEqual(['<img src="b.png">', '<img src="b.png">'])
  })
})
