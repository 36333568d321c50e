// Lexical and Slate documents over HTTP, checked in the real editors.
import * as prng from 'lib0/prng'
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { add, readDoc, TestFork, update } from '../forks/support'
import { connectMcp } from '../support/mcp'
import { useServer } from '../support/server'
import { textOf } from './people'
import { fixture, newTree, visit } from './support'

const server = useServer()

const MARKDOWN = `# Plan

Buy **twelve** posts at [the yard](https://example.com/yard).

1. Dig
   - Borrow the \`auger\`
2. Set

> Mind the frost.

\`\`\`python
a = 1
b = 2
\`\`\`
`

const typesIn = (nodes: any[]): string[] => nodes.flatMap(({ type, children }) => (children ? [type, ...typesIn(children)] : []))

describe.each(['lexical', 'slate'] as const)('%s', (editor) => {
  test('each block of the fixture, written back as it was read, gives no suggestion', async () => {
    const fork = await TestFork.open(server, await newTree(server, editor, fixture(editor)))
    for (const format of ['html', 'markdown', 'text']) {
      const { blocks } = await fork.blocks(`?format=${format}`)
      expect(blocks.length).toBeGreaterThanOrEqual(8)
      expect(await fork.suggest(blocks.map(({ id, block }) => update(id, block)), `?format=${format}`), format).toEqual([])
    }
  })

  test('the fixture reads as HTML', async () => {
    const html = await readDoc(server, await newTree(server, editor, fixture(editor)), 'html')
    expect(html).toContain('<strong>late August</strong>, a week before the <em>early</em> apples. See the <a href="https://example.com/pruning">pruning guide</a>.')
    expect(html).toContain('<li><p>Mend the north fence</p><ul><li><p>Buy twelve posts</p></li>')
    expect(html).toContain('Frost is the only real enemy.<br>Wasps come second.')
    expect(html).toContain('<p style="text-align:center">Teh café')
  })

  test('Markdown and JSON come back from an import as they went in, and a replacement edits in place', async () => {
    const put = (doc: string, body: string, type: string, query = '') =>
      server.request('PUT', `/v1/docs/${doc}?editor=${editor}${query}`, { body, headers: { 'content-type': type } })
    const [doc, copy] = [`${editor}-markdown`, `${editor}-json`]
    expect(await put(doc, MARKDOWN, 'text/markdown')).toMatchObject({ status: 201, body: { dropped: [] } })
    expect(await readDoc(server, doc, 'markdown')).toBe(MARKDOWN)
    expect(await put(copy, JSON.stringify(await readDoc(server, doc, 'json')), 'application/json')).toMatchObject({ status: 201 })
    expect(await readDoc(server, copy, 'markdown')).toBe(MARKDOWN)

    const { look } = await visit(server, editor, doc)
    expect(typesIn(await look()).join(' ')).toBe(
      editor === 'lexical'
        ? 'heading paragraph link list listitem listitem list listitem listitem quote code'
        : 'h1 p a p p p blockquote code_block code_line code_line',
    )
    const edited = MARKDOWN.replace('twelve', 'ten').replace('b = 2', 'b = 3\nc = 4')
    expect(await put(doc, edited, 'text/markdown', '&replace=true')).toMatchObject({ status: 200 })
    expect(textOf(await look())).toContain('Buy ten posts')
    expect(await readDoc(server, doc, 'markdown')).toBe(edited)
  })

  test('marks beside links outlast an edit, and an open editor shows the marks that a new one does', async () => {
    const link = (text: string) => `<a href="https://example.com">${text}</a>`
    const pairs = [
      [`${link('one')}<strong>two</strong> three`, `${link('one')}<strong>two</strong> four`],
      [`one two ${link('three')}<em>four</em> five`, `one ${link('three')}<em>four</em>`],
      ['Frost kills', 'Note that <strong>Frost</strong> kills'],
    ]
    const [before, after] = [0, 1].map((side) => pairs.map((pair) => `<p>${pair[side]}</p>`))
    for (const isReplaced of [false, true]) {
      const doc = await newTree(server, editor, before.join(''))
      const { look } = await visit(server, editor, doc)
      if (isReplaced) {
        await server.request('PUT', `/v1/docs/${doc}?replace=true`, { body: after.join(''), headers: { 'content-type': 'text/html' } })
      } else {
        const fork = await TestFork.open(server, doc)
        await fork.suggest((await fork.ids()).map((id, index) => update(id, after[index])))
        await fork.post('accept')
      }
      await look()
      expect((await readDoc(server, doc, 'html')).trim()).toBe(after.join(''))
    }
  })

  test("an agent's draft over MCP is shared, and accepted by its reviewer", async () => {
    const doc = await newTree(server, editor, fixture(editor))
    const { look } = await visit(server, editor, doc)
    const { use } = await connectMcp(server, server.token('alice', { act: { sub: 'bot' } }))
    const { draft } = await use('open_draft', { doc })
    const [{ id }] = (await use('find', { draft, text: 'pruning' })).blocks
    const operations = [{ type: 'replace', id, find: 'pruning', with: 'grafting' }, { type: 'comment', id, find: 'late August', text: 'Which year?' }]
    expect((await use('suggest', { draft, operations })).results).toMatchObject([{ ok: true }, { ok: true }])
    const shared = await server.request('POST', `/v1/forks/${draft}/share`, { json: { users: ['bob'] } })
    expect(shared.status).toBe(200)
    const seen = (await server.request('GET', `/v1/forks/${draft}`, { user: 'bob' })).body
    expect(seen.comments).toMatchObject([{ quote: 'late August' }])
    const suggestions = seen.suggestions.map((it: any) => it.id)
    expect((await server.request('POST', `/v1/forks/${draft}/accept`, { user: 'bob', json: { suggestions } })).status).toBe(200)
    expect(textOf(await look())).toContain('grafting guide')
  })

  test('an accept names its author, keeps a version, and can be reverted', async () => {
    const doc = await newTree(server, editor, fixture(editor))
    const { look } = await visit(server, editor, doc)
    const [before, html] = [await look(), await readDoc(server, doc, 'html')]
    const fork = await TestFork.open(server, doc)
    const ids = await fork.ids()
    await fork.suggest([{ type: 'replace', id: ids[1], find: 'pruning guide', with: 'care sheet' }, { type: 'delete', id: ids[5] }])
    await fork.post('accept')
    const [merge] = (await server.request('GET', `/v1/docs/${doc}/merges`)).body.merges
    expect(textOf(await look())).toContain('See the care sheet.')
    expect((await server.request('GET', `/v1/docs/${doc}/authors`)).body.blocks[1].spans).toContainEqual(expect.objectContaining({ text: 'care sheet' }))
    const [version] = (await server.request('GET', `/v1/docs/${doc}/versions`)).body.versions
    expect(await readDoc(server, doc, `html&version=${version.id}`)).toBe(html)
    const revert = await server.request('POST', `/v1/docs/${doc}/merges/${merge.id}/revert`, { json: {} })
    await new TestFork(server, doc, revert.body.id).post('accept')
    expect(await look()).toEqual(before)
  })

  test('a suggestion follows its words when a teammate presses Enter before them', async () => {
    for (const [index, at, old] of [[1, 'apples', 'See'], [3, 'the north', 'fence']] as const) {
      const doc = await newTree(server, editor, fixture(editor))
      const { person, look } = await visit(server, editor, doc)
      const fork = await TestFork.open(server, doc)
      await fork.suggest([{ type: 'replace', id: (await fork.ids())[index], find: old, with: 'NEW' }])
      person.act('enter', prng.create(1), '', at)
      const text = textOf(await look())
      expect(await fork.post('accept')).toMatchObject({ status: 200 })
      expect(textOf(await look())).toBe(text.replace(old, 'NEW'))
    }
  })

  test('formatting that is put on a word and taken off again leaves the words around it', async () => {
    const doc = await newTree(server, editor, '<p>one two three four</p>')
    const { look } = await visit(server, editor, doc)
    const before = await look()
    for (const html of ['<p>one <strong>two</strong> three four</p>', '<p>one two three four</p>']) {
      const fork = await TestFork.open(server, doc)
      await fork.suggest([update((await fork.ids())[0], html)])
      await fork.post('accept')
      expect(await readDoc(server, doc, 'html')).toContain(html)
    }
    expect(await look()).toEqual(before)
  })

  test.each([
    ['the run that opens a paragraph', '<p><em>two</em> <a href="https://example.com">three</a> four five</p>', 'ten'],
    ['the run after a link', '<p>one ten <em>two</em> <a href="https://example.com">three</a><strong>six</strong></p>', 'five'],
    ['a whole block', '<h2>one ten <em>two</em> three four five</h2>', 'ten'],
  ])('typing that was offline survives an accept that deletes %s', async (_name, html, at) => {
    const doc = await newTree(server, editor, '<p>one ten <em>two</em> <a href="https://example.com">three</a> four five</p>')
    const [away, present] = [await visit(server, editor, doc), await visit(server, editor, doc)]
    await away.look()
    away.client.provider.disconnect()
    away.person.act('type', prng.create(1), 'LATE', at)
    const fork = await TestFork.open(server, doc)
    await fork.suggest([update((await fork.ids())[0], html)])
    await fork.post('accept')
    away.client.provider.connect()
    await expect.poll(() => textOf(present.person.json())).toContain('LATE')
    expect(await away.look()).toEqual(await present.look())
    expect(textOf(away.person.json())).toContain('two three')
  })

  test('a list item and a row can be edited by their own ids', async () => {
    const doc = await newTree(server, editor, fixture(editor))
    const { look } = await visit(server, editor, doc)
    const fork = await TestFork.open(server, doc)
    const { blocks } = await fork.blocks('?nested=true')
    const idOf = (text: string) => blocks.findLast(({ block }) => block.includes(text))!.id
    await fork.suggest([{ type: 'delete', id: idOf('twelve') }, add(idOf('Pear<'), '<tr><td>Plum</td><td>3</td></tr>')])
    await fork.post('accept')
    expect(textOf(await look())).toContain('north fenceBorrow the augerThin the plumsTreeCratesPear14Plum3')
  })

  test('a selection is found by the positions that the binding gives', async () => {
    const doc = await newTree(server, editor, fixture(editor))
    const { person } = await visit(server, editor, doc)
    const paragraph: Y.XmlText = person.ydoc.get(editor === 'lexical' ? 'root' : 'content', Y.XmlText).toDelta()[1].insert
    const [anchor, head] = (editor === 'lexical' ? [5, 25] : [4, 23]).map((index) => Y.createRelativePositionFromTypeIndex(paragraph, index))
    const fork = await TestFork.open(server, doc, { selection: { anchor, head } })
    expect((await fork.request('GET', '/blocks')).body.selection).toMatchObject({ text: 'pears ripen in late' })
  })
})

test('Lexical gets only the nodes that its document or its schema shows it to have', async () => {
  const doc = await newTree(server, 'lexical', '<p>One</p>')
  const { look } = await visit(server, 'lexical', doc)
  const blocks = ['<h2>Two</h2>', '<ul><li><a href="https://example.com">Three</a></li></ul>']
  for (const [options, types] of [
    [{}, 'paragraph paragraph paragraph'],
    [{ schema: { editor: 'lexical', elements: { paragraph: {}, heading: {} } } }, 'paragraph heading paragraph paragraph paragraph'],
  ] as const) {
    const fork = await TestFork.open(server, doc, options)
    await fork.suggest([add((await fork.ids())[0], ...blocks)])
    await fork.post('accept')
    expect(typesIn(await look()).join(' ')).toBe(types)
  }
})

test("Slate gets the app's own names: those in its document, or those that it describes", async () => {
  const blocks = ['<h3>A</h3>', '<ol><li>B</li></ol>', '<div data-type="callout" data-tone="warm">C</div>']
  const elements = { paragraph: {}, headingOne: {}, headingTwo: {}, numberedList: {}, listItem: {}, callout: { attrs: { tone: {} } } }
  for (const [options, types] of [
    [{}, 'heading-three numbered-list list-item paragraph paragraph'],
    [{ schema: { editor: 'slate', elements } }, 'headingTwo numberedList listItem callout'],
  ] as const) {
    const doc = await newTree(server, 'slate', fixture('slate'))
    const { look } = await visit(server, 'slate', doc)
    const fork = await TestFork.open(server, doc, options)
    await fork.suggest([add((await fork.ids())[0], ...blocks)])
    await fork.post('accept')
    expect(typesIn((await look()).slice(1, 4)).join(' ')).toBe(types)
  }
})

test("Plate's list items are paragraphs with an indent and an id of their own", async () => {
  const doc = await newTree(server, 'slate', '<ul><li>One<ul><li>Two</li></ul></li><li>Three</li></ul>')
  const { look } = await visit(server, 'slate', doc)
  const fork = await TestFork.open(server, doc)
  const { blocks } = await fork.blocks()
  expect(blocks[1].block).toBe('<ul><li>Two</li></ul>')
  await fork.suggest([add(blocks[1].id, '<ol><li>Four</li><li>Five</li></ol>'), update(blocks[2].id, '<p>Three</p>')])
  await fork.post('accept')
  const shown = await look()
  expect(shown.map(({ id: _id, children, ...rest }) => [children[0].text, rest])).toEqual([
    ['One', { type: 'p', listStyleType: 'disc', indent: 1 }],
    ['Two', { type: 'p', listStyleType: 'disc', indent: 2 }],
    ['Four', { type: 'p', listStyleType: 'decimal', indent: 2 }],
    ['Five', { type: 'p', listStyleType: 'decimal', indent: 2, listStart: 2 }],
    ['Three', { type: 'p' }],
  ])
  expect(new Set(shown.map(({ id }) => id.length && id)).size).toBe(5)
})
