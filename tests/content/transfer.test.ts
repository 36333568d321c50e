// `yfork import` and `yfork export`.
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { expect, onTestFinished, test as anyTest } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { BINARY, cleanEnv } from '../support/binary'
import { ON_POSTGRES } from '../support/modes'
import { TestServer } from '../support/server'
import { startPostgres } from '../support/services'

/** Written by Hocuspocus 4.8 with its SQLite extension, from two of the fixtures and a small board. */
const HOCUSPOCUS = `${import.meta.dirname}/../fixtures/hocuspocus/documents.sqlite`

// These tests pick their own stores, so a run of the whole suite on another store leaves them out.
const test = anyTest.skipIf(ON_POSTGRES)

/** A server that is not started yet, and the command line on its store. */
function newServer(env: Record<string, string> = {}) {
  const server = new TestServer()
  onTestFinished(() => server.stop())
  const run = (...args: string[]) => spawnSync(BINARY, [...args, '--data', server.data], { env: cleanEnv(env), encoding: 'utf8' })
  const text = async (doc: string) => (await server.request('GET', `/v1/docs/${encodeURIComponent(doc)}?format=text`)).body
  return { server, run, text }
}

function folderOf(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'yfork-files-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
  return folder
}

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(folder.length + 1))
    .toSorted()

test('source files, notebooks and JSON import, and export as what they are', () => {
  const { run } = newServer()
  const [notebook, data, out] = [{ cells: [], metadata: {}, nbformat: 4 }, { version: '1.0.0', needs: { a: '1' } }, folderOf()]
  expect(run('import', folderOf({ 'main.c': 'int a;\r\n', 'main.h': '' }), '--editor', 'text').stdout).toMatch(/^2 imported/)
  expect(run('export', out, '--format', 'text').status).toBe(0)
  expect(['main.c.txt', 'main.h.txt'].map((file) => readFileSync(join(out, file), 'utf8'))).toEqual(['int a;\r\n', ''])
  const files = { 'book.ipynb': JSON.stringify(notebook), 'data.json': JSON.stringify(data) }
  expect(run('import', folderOf(files), '--editor', 'json').stdout).toMatch(/^2 imported/)
  expect(run('export', out, '--format', 'json').status).toBe(0)
  expect(JSON.parse(readFileSync(join(out, 'data.json'), 'utf8'))).toEqual(data)
})

test('--fragment names the root that an import fills', () => {
  const { run } = newServer()
  const [out, ydoc] = [folderOf(), new Y.Doc()]
  expect(run('import', folderOf({ 'notes.md': 'Hello' }), '--fragment', 'body').stdout).toMatch(/^1 imported/)
  expect(run('export', out).status).toBe(0)
  Y.applyUpdate(ydoc, readFileSync(join(out, 'notes.yjs')))
  expect([...ydoc.share.keys()]).toEqual(['body'])
  expect(ydoc.getXmlFragment('body').toString()).toBe('<paragraph>Hello</paragraph>')
})

test('a Hocuspocus file imports, and its documents open unchanged in real clients', async () => {
  const { server, run } = newServer()
  expect(run('import', HOCUSPOCUS)).toMatchObject({ status: 0, stdout: '3 imported, 0 skipped, 0 failed\n' })
  expect(run('import', HOCUSPOCUS)).toMatchObject({ status: 0, stdout: '0 imported, 3 skipped, 0 failed\n' })
  await server.start()

  const websocketProvider = new HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket })
  onTestFinished(() => websocketProvider.destroy())
  const open = async (name: string) => {
    const provider = new HocuspocusProvider({ websocketProvider, name, token: server.token() })
    onTestFinished(() => provider.destroy())
    provider.attach()
    await expect.poll(() => provider.synced).toBe(true)
    return provider.document
  }
  for (const [name, kind, file] of [
    ['team/handbook', 'tiptap-ids', 'tiptap-rich'],
    ['Café notes', 'blocknote', 'blocknote-basic'],
  ] as const) {
    const ydoc = await open(name)
    const original = new Y.Doc()
    Y.applyUpdate(original, fixture(`documents/${file}.ydoc`))
    expect(Y.encodeStateAsUpdate(ydoc)).toEqual(Y.encodeStateAsUpdate(original))
    const judge = (await Judge.open(kind, { rich: true })).follow(ydoc)
    onTestFinished(() => judge.destroy())
    expect([judge.states, judge.faults]).toEqual([1, []])
  }
  const board = await open('../board')
  expect([board.getMap('cards').toJSON(), board.getArray('order').toJSON()]).toEqual([{ a: 'to do' }, ['a']])
})

test('a folder imports file by file, names each that fails, and can be imported again', async () => {
  const { server, run, text } = newServer()
  const folder = folderOf({
    'team/Plan.MD': '\ufeff# Plan\r\n',
    'page.html': '<p>page</p><script></script>',
    'page.md': 'the same name',
    'harbour.ydoc': fixture('documents/tiptap-basic.ydoc'),
    'gone.txt': 'gone',
    'broken.yjs': 'not an update',
    'latin.md': Buffer.from('café!', 'latin1'),
    'logo.png': '',
    '.git/hidden.md': '',
  })
  symlinkSync(join(folderOf({ 'outside.md': 'outside' }), 'outside.md'), join(folder, 'link.md'))
  const first = run('import', folder)
  expect(first).toMatchObject({ status: 1, stdout: '4 imported, 2 skipped, 3 failed\n' })
  for (const line of [/broken\.yjs: failed/, /latin\.md: failed.*UTF-8/, /page\.md: failed.*another file/, /logo\.png: skipped/, /page: dropped 1 × <script>/]) {
    expect(first.stderr).toMatch(line)
  }

  await server.start()
  expect(run('import', folder).stderr).toMatch(/another yfork server/)
  await server.request('DELETE', '/v1/docs/gone')
  await (await server.connect('latin')).saved()
  await server.kill()
  for (const file of ['broken.yjs', 'page.md']) rmSync(join(folder, file))
  writeFileSync(join(folder, 'latin.md'), 'café!')
  writeFileSync(join(folder, 'page.html'), '<p>rewritten</p>')
  expect(run('import', folder)).toMatchObject({ status: 0, stdout: '1 imported, 6 skipped, 0 failed\n' })
  const other = new Y.Doc()
  other.getText('t').insert(0, 'other')
  writeFileSync(join(folder, 'harbour.ydoc'), Y.encodeStateAsUpdate(other))
  expect(run('import', folder).stderr).toMatch(/harbour\.ydoc: failed.*exists with other content/)

  await server.start()
  expect(await Promise.all(['team/Plan', 'page', 'latin', 'harbour', 'gone'].map(text))).toMatchObject([
    'Plan',
    'page',
    'café!',
    expect.stringContaining('Harbour notes'),
    { error: { code: 'deleted' } },
  ])
})

test('an export of a running server stays in its folder, and imports as the same documents', async () => {
  const source = newServer()
  await source.server.start()
  await source.server.request('DELETE', '/v1/docs/welcome')
  const names = ['team/plan', '../../escaped', '/rooted', 'a\\..\\b', 'Notes', 'notes', 'é'.repeat(250)]
  for (const name of names) {
    const upload = { body: name, headers: { 'content-type': 'text/plain' } }
    await source.server.request('PUT', `/v1/docs/${encodeURIComponent(name)}`, upload)
  }
  await source.server.request('PATCH', '/v1/docs/team%2Fplan', { json: { title: 'The "plan"' } })
  for (const format of ['yjs', 'markdown', 'html']) {
    const outer = folderOf()
    const folder = join(outer, 'a/b/out')
    expect(source.run('export', folder, '--format', format)).toMatchObject({ status: 0, stdout: '7 exported, 0 skipped, 0 failed\n' })
    expect(filesIn(outer).map((path) => path.slice(0, 8))).toEqual([...names, 'the titles'].map(() => 'a/b/out/'))

    const target = newServer()
    expect(target.run('import', folder, '--editor', 'blocknote', '--prefix', 'x/').status).toBe(0)
    await target.server.start()
    expect(await Promise.all(names.map((name) => target.text(`x/${name}`)))).toEqual(names)
    const { docs } = (await target.server.request('GET', '/v1/docs')).body
    expect(docs.filter((doc: any) => doc.title)).toMatchObject([{ name: 'x/team/plan', title: 'The "plan"' }])
  }
})

test('an export names the documents that its format cannot hold', () => {
  const { run } = newServer()
  const folder = folderOf()
  expect(run('export', folder).stderr).toMatch(/no store/)
  run('import', HOCUSPOCUS)
  expect(run('export', folder, '--format', 'markdown')).toMatchObject({
    status: 1,
    stdout: '2 exported, 0 skipped, 1 failed\n',
    stderr: expect.stringMatching(/board: failed.*JSON data; export it with --format json/),
  })
  expect(filesIn(folder)).toEqual(['Café notes.md', 'team/handbook.md'])
  expect(readFileSync(join(folder, 'team/handbook.md'), 'utf8')).toMatch(/^# Lighthouse handbook\n/)
})

test('both commands work on PostgreSQL', async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.stop())
  const env = { YFORK_POSTGRES: postgres.url }
  const [{ server, run, text }, folder] = [newServer(env), folderOf()]
  expect(run('import', HOCUSPOCUS).stdout).toBe('3 imported, 0 skipped, 0 failed\n')
  await server.start({ env })
  expect(await text('Café notes')).toMatch(/^Harbour notes/)
  expect(run('export', folder).stdout).toBe('3 exported, 0 skipped, 0 failed\n')
  await server.kill('SIGTERM')
  expect(run('import', folder).stdout).toBe('0 imported, 3 skipped, 0 failed\n')
})

test('an import writes for the stock editor, or for the one that --schema describes', () => {
  const folder = folderOf({ 'tides.md': '| Day |\n| --- |\n| Monday |\n' })
  const exported = (...flags: string[]) => {
    const [{ run }, out] = [newServer(), folderOf()]
    const { stderr } = run('import', folder, ...flags)
    run('export', out, '--format', 'markdown')
    return [stderr, readFileSync(join(out, 'tides.md'), 'utf8')]
  }
  expect(exported()).toEqual(['tides: dropped 1 × table (kept as lines of text)\n', 'Day\n\nMonday\n'])
  expect(exported('--schema', `${import.meta.dirname}/../fixtures/schemas/tiptap-full.json`)).toEqual(['', '| Day |\n| --- |\n| Monday |\n'])
  expect(newServer().run('import', folder, '--schema', join(folder, 'tides.md')).stderr).toMatch(/tides\.md.*not an editor's schema/)
})
