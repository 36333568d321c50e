import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { useDocuments } from './support'

const { server, put, create, get, getUpdate } = useDocuments()

const HTML = '<h1>Café</h1>\n<p>One\n<b>two</b></p>\n<pre><code>a\n  b</code></pre>\n'
const CLEAN = '<h1>Café</h1><p>One <strong>two</strong></p><pre><code>a\n  b</code></pre>'

test('a document is created once, and reads in every format', async () => {
  const path = `/v1/docs/${encodeURIComponent('team/a b')}`
  const upload = { body: HTML, headers: { 'content-type': 'Text/HTML; charset=utf-8' } }
  const answers = await Promise.all([server.request('PUT', path, upload), server.request('PUT', path, upload)])
  expect(answers.map(({ status }) => status).toSorted()).toEqual([201, 409])
  for (const [query, type, body] of [
    ['', 'text/html', CLEAN],
    ['?format=markdown', 'text/markdown', '# Café\n\nOne **two**\n\n```\na\n  b\n```\n'],
    ['?format=text', 'text/plain', 'Café\n\nOne two\n\na\n  b'],
    ['?format=xml', 'application/xml', '<heading>Café</heading><paragraph>One <bold>two</bold></paragraph><codeBlock>a\n  b</codeBlock>'],
  ]) {
    const answer = await server.request('GET', path + query)
    expect([answer.headers.get('content-type')?.split(';')[0], answer.body]).toEqual([type, body])
  }
})

describe.each([
  ['text/html', HTML],
  ['text/markdown', '# Café\n\nOne\n**two**\n\n```\na\n  b\n```\n'],
  ['application/json', ''],
])('%s', (type, given) => {
  test.each([
    ['a byte order mark', (text: string) => `\ufeff${text}`],
    ['CRLF', (text: string) => text.replaceAll('\n', '\r\n')],
    ['CR', (text: string) => text.replaceAll('\n', '\r')],
    ['no final newline', (text: string) => text.trimEnd()],
    ['blank lines around it', (text: string) => `\n\n${text}\n\n`],
  ])('imports the same with %s', async (_, change) => {
    const source = given || JSON.stringify(await get(await create('text/html', HTML), 'json'), null, 2)
    const { name, body } = await put(type, change(source))
    expect([await get(name, 'html'), body.dropped]).toEqual([CLEAN, []])
  })
})

test.each([
  ['upper-case tags', HTML.replace(/<\/?\w+/g, (tag) => tag.toUpperCase())],
  ['a whole page', `<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>T</title><style>p{}</style></head>\n<body>${HTML}</body></html>`],
])('HTML imports the same as %s', async (_, source) => {
  const { name, body } = await put('text/html', source)
  expect([await get(name, 'html'), body.dropped]).toEqual([CLEAN, []])
})

test('an import says what it dropped', async () => {
  const { name, body } = await put('text/html', '<p onclick="x()" align="center">a<sup>2</sup> <a href="javascript:x()">b</a></p><script>x()</script><svg></svg>')
  expect(await get(name, 'html')).toBe('<p>a2 b</p>')
  expect(body.dropped.map(({ what }: any) => what)).toEqual(['<script>', '<svg>', 'event handler', 'superscript formatting (kept as text)', 'text alignment', 'unsafe URL'])
  expect((await put('text/markdown', '---\ntitle: T\n---\n# a')).body.dropped).toEqual([{ what: 'front matter (kept as a code block)', count: 1 }])
})

describe('what Tiptap has only as an extension', () => {
  const RICH = '- [x] oars\n\n![chart](https://example.com/c.png)\n\n| Day | Tide |\n| - | - |\n| Monday | high |\n'

  test('is kept when it is named, and the import outlasts an editor that deletes it', async () => {
    const { name, body } = await put('text/markdown', RICH, 'extensions=table,taskList,image')
    expect(body).toEqual({ name, dropped: [], needs: ['image', 'table', 'tableCell', 'tableHeader', 'tableRow', 'taskItem', 'taskList'] })
    const [whole, alice] = [await get(name, 'html'), await server.connect(name)]
    alice.ydoc.getXmlFragment('default').delete(0, 3)
    await alice.saved()
    const { versions } = (await server.request('GET', `/v1/docs/${name}/versions`)).body
    expect(await get(name, `html&version=${versions.at(-1).id}`)).toBe(whole)
  })

  test.each([
    ['none', undefined, ['image (kept as a link)', 'table (kept as lines of text)', 'task (kept as a bullet)']],
    ['Image,+taskList', ['image', 'taskItem', 'taskList'], ['table (kept as lines of text)']],
  ])('is simplified for an editor with the extensions %s, and its text stays', async (extensions, needs, dropped) => {
    const { name, body } = await put('text/markdown', RICH, `extensions=${extensions}`)
    expect([body.needs, body.dropped.map(({ what }: any) => what)]).toEqual([needs, dropped])
    expect(await get(name, 'text')).toBe('oars\n\nchart\n\nDay | Tide\n\nMonday | high')
  })

  test('must be named rightly', async () => {
    expect(await put('text/markdown', RICH, 'extensions=tables')).toMatchObject({ status: 400, body: { error: { message: expect.stringContaining('"tables"') } } })
  })
})

test.each(['tiptap', 'blocknote'])('a large %s import is spread over clients, and edits inside its items leave them split', async (editor) => {
  const html = Array.from({ length: 8000 }, (_, n) => `<p>Line ${n}</p>`).join('')
  const name = await create('text/html', html, `editor=${editor}`)
  const alice = await server.connect(name)
  const { ydoc } = alice
  expect([await get(name, 'html'), ydoc.store.clients.size]).toEqual([html, editor === 'tiptap' ? 2 : 4])

  const texts = [...ydoc.getXmlFragment([...ydoc.share.keys()][0]).createTreeWalker((type) => type instanceof Y.XmlText)] as Y.XmlText[]
  ydoc.transact(() => texts.slice(0, 300).forEach((text) => text.insert(4, 's')))
  await alice.saved()
  expect(await get(name, 'html')).toBe(html.replace(/Line (\d+)/g, (line, n) => (n < 300 ? `Lines ${n}` : line)))
  const copy = await create('application/octet-stream', Y.encodeStateAsUpdate(ydoc))
  expect(Y.decodeUpdate(await getUpdate(copy)).structs).toHaveLength(Y.decodeUpdate(Y.encodeStateAsUpdate(ydoc)).structs.length)
})

test('a read has every edit that was relayed before it', async () => {
  const name = await create('text/html', '<p>0</p>')
  const [alice, bob] = [await server.connect(name), await server.connect(name, { user: 'bob' })]
  const textOf = ({ ydoc }: typeof alice) => (ydoc.getXmlFragment('default').get(0) as Y.XmlElement).get(0) as Y.XmlText
  for (let key = 1; key < 10; key++) {
    textOf(alice).insert(key, String(key))
    await new Promise((resolve) => bob.ydoc.once('update', resolve))
    expect(await get(name, 'text')).toBe(textOf(bob).toString())
  }
})

test("a page of a fork's blocks has only the documented fields", async () => {
  const { id } = (await server.request('POST', `/v1/docs/${await create('text/html', HTML)}/forks`)).body
  expect(Object.keys((await server.request('GET', `/v1/forks/${id}/blocks`)).body)).toEqual(['blocks', 'base', 'next', 'selection', 'cursor'])
})

test('a fork knows the types and ids that people have added since the last one opened', async () => {
  const name = await create('text/html', '<p>a</p>')
  const open = async () => `/v1/forks/${(await server.request('POST', `/v1/docs/${name}/forks`)).body.id}`
  const addImage = async (fork: string, referenceId: string) => {
    const operations = [{ type: 'add', referenceId, position: 'after', blocks: ['<img src="https://example.com/b.png">'] }]
    return (await server.request('POST', `${fork}/operations`, { json: { operations } })).body
  }
  expect((await addImage(await open(), 'new$')).results[0].error.code).toBe('unknown_block')
  const [alice, image] = [await server.connect(name), new Y.XmlElement('image')]
  image.setAttribute('id', 'new')
  alice.ydoc.getXmlFragment('default').insert(0, [image])
  await alice.saved()
  expect((await addImage(await open(), 'new$')).fork.suggestions).toMatchObject([{ after: '<img src="https://example.com/b.png">' }])
})

test.each([
  ['application/pdf', '%PDF', '', 415, /Content-Type/],
  ['text/html', Buffer.from('<p>café</p>', 'latin1'), '', 400, /not UTF-8 text \(byte 6\)/],
  ['text/html', '<p>a</p>', 'editor=quill', 400, /tiptap.*blocknote/],
  ['text/html', '<div>'.repeat(50_000), '', 413, /nests too deep/],
  ['application/json', '{"type": "doc", "content": [', '', 400, /line 1 column/],
  ['application/json', '[{"type": "paragraph", "props": {}}]', '', 400, /"type" is "doc"/],
  ['application/json', '{"type": "doc", "content": [{"type": "bulletList"}]}', '', 400, /"bulletList" must hold "listItem\+"/],
  ['application/json', '{"type": "doc", "content": [{"type": "paragraph"}]}', 'editor=blocknote', 400, /another editor/],
  ['application/octet-stream', 'not an update', '', 400, /update/],
])('bad %s is refused with its cause, and creates nothing (%#)', async (type, source, query, status, cause) => {
  const refused = await put(type, source, query)
  expect(refused).toMatchObject({ status, body: { error: { message: expect.stringMatching(cause) } } })
  expect((await server.request('GET', `/v1/docs/${refused.name}`)).status).toBe(404)
})

test('a posted update reaches clients and survives a crash, and one out of order is not acknowledged', async () => {
  const name = await create('text/html', '<p>a</p>')
  const client = await server.connect(name)
  const local = new Y.Doc()
  Y.applyUpdate(local, await getUpdate(name))
  const updates: Uint8Array[] = []
  local.on('update', (update) => updates.push(update))
  const text = (local.getXmlFragment('default').get(0) as Y.XmlElement).get(0) as Y.XmlText
  for (const letter of 'bc') text.insert(text.length, letter)
  const post = (body: Uint8Array) => server.request('POST', `/v1/docs/${name}/updates`, { body: body as BodyInit })

  expect(await post(updates[1])).toMatchObject({ status: 409, body: { error: { code: 'incomplete_update' } } })
  expect((await post(updates[1].slice(0, -3))).status).toBe(400)
  for (const update of updates) expect((await post(update)).status).toBe(204)
  await expect.poll(() => String(client.ydoc.getXmlFragment('default'))).toBe('<paragraph>abc</paragraph>')
  client.close()
  await server.restart()
  expect(await get(name, 'text')).toBe('abc')
})

test('a fragment can be named, and must be when there are several', async () => {
  const name = await create('text/html', '<p>a</p>', 'fragment=body')
  await server.request('POST', `/v1/docs/${name}/updates`, { body: (await getUpdate(await create('text/html', '<p>b</p>'))) as BodyInit })
  expect((await server.request('GET', `/v1/docs/${name}`)).body.error.message).toMatch(/body, default/)
  expect(await get(name, 'text&fragment=body')).toBe('a')
})

test('a document as deep as the server allows exports in every format', async () => {
  const ydoc = new Y.Doc()
  let parent: Y.XmlFragment = ydoc.getXmlFragment('default')
  for (let depth = 0; depth < 252; depth++) {
    const child = new Y.XmlElement(depth === 251 ? 'paragraph' : 'blockquote')
    parent.push([child])
    parent = child
  }
  parent.push([new Y.XmlText('bottom')])
  const name = await create('application/octet-stream', Y.encodeStateAsUpdate(ydoc))
  for (const format of ['html', 'markdown', 'text', 'json', 'xml']) expect(JSON.stringify(await get(name, format))).toContain('bottom')
})

test('a document that nobody has edited reads as one empty paragraph', async () => {
  await (await server.connect('untouched')).saved()
  expect(await get('untouched', 'html')).toBe('<p></p>')
})

test('each route needs its access', async () => {
  const name = await create('text/html', '<p>a</p>')
  const status = async (method: string, path: string, access: string) => {
    const token = server.token('bob', { docs: { '*': access } })
    const json = method === 'GET' ? undefined : { nodes: { doc: { content: 'text*' }, text: {} } }
    return (await server.request(method, `/v1/docs/${path}`, { token, json })).status
  }
  expect(await status('GET', name, 'read')).toBe(200)
  expect(await status('GET', name, 'none')).toBe(403)
  expect(await status('PUT', 'new', 'suggest')).toBe(403)
  expect(await status('POST', `${name}/updates`, 'suggest')).toBe(403)
  expect(await status('PUT', `${name}/schema`, 'suggest')).toBe(403)
  expect(await status('PUT', 'missing/schema', 'write')).toBe(404)
  expect((await server.request('GET', `/v1/docs/${name}`, { token: null })).status).toBe(401)
})

test('the first start makes the welcome document, and a deleted one stays deleted', async () => {
  expect(await get('welcome', 'text')).toMatch(/^Welcome to yfork[^]*recieve/)
  await server.request('DELETE', '/v1/docs/welcome')
  await server.restart()
  expect((await server.request('GET', '/v1/docs/welcome')).status).toBe(404)
})
