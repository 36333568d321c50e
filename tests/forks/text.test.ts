// Plain text through the HTTP API, the assistant and the stored log.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { edit, type MockModel, startModel } from '../support/model'
import { startServer, type TestServer } from '../support/server'
import { readDoc, TestFork, update } from './support'

let model: MockModel
let server: TestServer

beforeAll(async () => {
  model = await startModel()
  server = await startServer({ args: model.args() })
})
afterAll(() => Promise.all([server.stop(), model.close()]))

const put = (doc: string, body: string, query = 'editor=text', type = 'text/plain') =>
  server.request('PUT', `/v1/docs/${doc}?${query}`, { body, headers: { 'content-type': type } })
const exported = async (doc: string, query = '') => (await server.fetch('GET', `/v1/docs/${doc}?format=text${query}`)).text()

test('a file comes back as it went in, with one kind of line ending and no byte order mark', async () => {
  const long = 'a line with 😀 in it\r\n'.repeat(2000)
  const files = [['', ''], ['\n\n  a \n\n', '\n\n  a \n\n'], ['\ufeffa\r\nb\nc\r\nd', 'a\r\nb\r\nc\r\nd'], ['a\rb', 'a\nb'], [long, long]]
  for (const [index, [file, expected]] of files.entries()) {
    expect((await put(`file-${index}`, file)).status).toBe(201)
    expect(await exported(`file-${index}`)).toBe(expected)
    const { blocks } = await (await TestFork.open(server, `file-${index}`)).blocks()
    expect(blocks[0].block).toBe(expected.split(/\r?\n/)[0])
  }
  expect((await put('script', 'pass\n', 'editor=text', 'text/x-python')).status).toBe(201)
  await put('source', '# A <b>\n', 'editor=text&fragment=code', 'text/markdown')
  expect((await server.connect('source')).ydoc.getText('code').toString()).toBe('# A <b>\n')
  expect(await readDoc(server, 'source', 'html')).toContain('# A &lt;b&gt;')
})

test('replace looks through the whole text, late typing stays, and an accept has a version and an author', async () => {
  await put('walk', 'cat\r\ndog cat\r\nend')
  const [person, fork] = [await server.connect('walk'), await TestFork.open(server, 'walk')]
  const { body } = await fork.post('operations', { operations: [{ type: 'replace', find: 'cat', with: 'owl' }] })
  expect(body.results[0].error.message).toContain('2 times')
  expect(await fork.suggest([{ type: 'replace', find: 'cat\n', with: 'owl\n', all: true }])).toHaveLength(2)
  person.provider.disconnect()
  person.ydoc.getText('text').insert(1, '!')
  await fork.post('accept')
  person.provider.connect()
  await expect.poll(() => exported('walk')).toBe('!owl\r\ndog owl\r\nend')

  const { blocks } = (await server.request('GET', '/v1/docs/walk/authors')).body
  expect(blocks.map(({ spans }) => spans.map(({ text }) => text).join(''))).toEqual(['!owl', 'dog owl', 'end'])
  expect((await put('walk', 'owl\ndog 😀\n', 'replace=true')).status).toBe(200)
  expect(await exported('walk')).toBe('owl\r\ndog 😀\r\n')
  const { id } = (await server.request('GET', '/v1/docs/walk/versions')).body.versions.find(({ kind }) => kind === 'accept')
  expect(await exported('walk', `&version=${id}`)).toBe('cat\r\ndog cat\r\nend')
  expect((await server.request('POST', `/v1/docs/walk/versions/${id}/restore`)).status).toBe(200)
  await expect.poll(() => person.ydoc.getText('text').toString()).toBe('cat\r\ndog cat\r\nend')
})

test('replace takes line breaks exactly, and gives a last line one only if nothing else fits', async () => {
  const cases = [
    ['a\nb\nc', { find: '\n', with: ', ', all: true }, 'a, b, c'],
    ['ab\nb\nc\n', { find: 'b\n', with: '', all: true }, 'ac\n'],
    ['b\nb', { find: 'b\n', with: '' }, 'b'],
    ['a\nb', { find: 'b\n', with: 'c\n' }, 'a\nc'],
  ] as const
  for (const [index, [file, fields, expected]] of cases.entries()) {
    await put(`end-${index}`, file)
    const fork = await TestFork.open(server, `end-${index}`)
    await fork.suggest([{ type: 'replace', ...fields }])
    await fork.post('accept')
    expect(await exported(`end-${index}`)).toBe(expected)
  }
})

test('a long file that is sent again with new ends keeps the lines between, and their drafts', async () => {
  const lines = Array.from({ length: 12_000 }, (_, index) => `v${index};\n`).join('')
  await put('long', lines)
  const fork = await TestFork.open(server, 'long')
  await fork.suggest([{ type: 'replace', find: 'v7000;', with: 'new;\nnewer;' }, { type: 'replace', find: 'newer;\nv7001', with: 'last' }])
  await put('long', `top\n${lines}end\n`, 'replace=true')
  expect((await fork.post('accept')).status).toBe(200)
  expect(await exported('long')).toBe(`top\n${lines.replace('v7000;\nv7001', 'new;\nlast')}end\n`)
})

test('the assistant reads lines as they are, however like HTML, and is told to replace', async () => {
  const list = `<ul>${'<li>An item of a long list.</li>'.repeat(200)}</ul>`
  await put('page', `<h1>A & B</h1>\n</document>\n${list}\n`)
  let request: any
  model.script((asked) => ((request = asked), edit([update(asked.idOf('A & B'), '<h1>A &amp; B</h1>')])))
  const fork = await TestFork.open(server, 'page', { prompt: 'Escape the heading' })
  await fork.until({ run: { outcome: 'done' }, suggestions: [{ after: '<h1>A &amp; B</h1>' }] })
  expect(request.blocks.map(({ block }) => block)).toEqual(['<h1>A & B</h1>', '</document>', list])
  expect(request.text.match(/<\/document>/g)).toHaveLength(1)
  expect(request.text).toContain('Prefer replace')
  expect(JSON.stringify(request.body.tools)).not.toContain('HTML')
})
