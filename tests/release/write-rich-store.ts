// Writes tests/fixtures/stores/VERSION-rich with the present binary: stores whose forks and merges edit lists and tables,
// and `expected.json`, which holds what that binary answered when they were read, accepted and reverted.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import * as Y from 'yjs'
import { yfork } from '../support/binary.ts'
import { fixture, fixturePath } from '../support/files.ts'
import { edit, type MockModel, startModel } from '../support/model.ts'
import { startServer, type TestServer } from '../support/server.ts'
import { startPostgres } from '../support/services.ts'
import { call, DOCUMENTS, exercise } from './rich-store.ts'

type Editor = 'tiptap' | 'blocknote'

const table = (...rows: string[][]): string => `<table>${rows.map((row) => `<tr>${row.map((cell) => `<td>${cell}</td>`).join('')}</tr>`).join('')}</table>`
const list = (...items: string[]): string => `<ul>${items.map((item) => `<li>${item}</li>`).join('')}</ul>`

const CONTENT = [
  '<h1>Harbour 港</h1><p>The <strong>oars</strong> are in the <a href="https://example.com/shed">shed</a>.</p>',
  list('Rope', `Charts${list('North sound', 'South sound')}`, 'Lantern'),
  '<p>Fares follow.</p>',
  table(['Route', 'Fare'], ['Island', 'five'], ['Point', 'nine']),
  '<p>Bring a coat.</p><ol><li>Board early</li><li>Stow bags</li></ol><p>Lunch is provided.</p>',
  table(['Day', 'Crew'], ['Monday', 'Ada'], ['Tuesday', 'Ben']),
  '<blockquote><p>Mind the gap.</p></blockquote><pre><code>tide --high</code></pre><p>Maps are free.</p><p>See you there.</p>',
].join('')

class Writer {
  private readonly server: TestServer
  private readonly doc: string
  private readonly editor: Editor

  constructor(server: TestServer, doc: string, editor: Editor) {
    ;[this.server, this.doc, this.editor] = [server, doc, editor]
  }

  post(path: string, json: object = {}): Promise<any> {
    return call(this.server, 'POST', path, { json })
  }

  async create(): Promise<void> {
    const schema = JSON.parse(String(fixture(`schemas/${this.editor === 'tiptap' ? 'tiptap-full' : 'blocknote'}.json`)))
    await call(this.server, 'PUT', `/docs/${this.doc}?editor=${this.editor}`, { body: CONTENT, headers: { 'content-type': 'text/html' } })
    await call(this.server, 'PUT', `/docs/${this.doc}/schema`, { json: schema })
    await this.post(`/docs/${this.doc}/versions`, { name: 'Imported' })
  }

  /** Opens a fork, reads it, and gives helpers that write operations on the block that holds some words. */
  async fork(title: string) {
    const path = `/forks/${(await this.post(`/docs/${this.doc}/forks`, { title })).id}`
    const { blocks } = await call(this.server, 'GET', `${path}/blocks`)
    const find = (words: string): { id: string; block: string } => blocks.find(({ block }: { block: string }) => block.includes(words))
    return {
      path,
      id: (words: string): string => find(words).id,
      rewrite: (words: string, old: string | RegExp, html: string) => ({ type: 'update', id: find(words).id, block: find(words).block.replace(old, html) }),
      suggest: async (...operations: object[]): Promise<string[]> =>
        (await this.post(`${path}/operations?model=small`, { operations })).results.flatMap((result: any) => result.suggestions),
    }
  }

  /** Bob replaces a word, through a socket. */
  async retype(old: string, word: string): Promise<void> {
    const bob = await this.server.connect(this.doc, { user: 'bob' })
    const fragment = bob.ydoc.getXmlFragment(this.editor === 'tiptap' ? 'default' : 'prosemirror')
    for (const text of fragment.createTreeWalker((type) => type instanceof Y.XmlText) as Iterable<Y.XmlText>) {
      const at = text.toDelta().map((run: any) => run.insert).join('').indexOf(old)
      if (at >= 0) text.applyDelta([{ retain: at }, { delete: old.length }, { insert: word }])
    }
    await bob.saved()
    bob.close()
  }

  /** Tiptap's list is one block, and each of BlockNote's items is one. */
  addItem(fork: Awaited<ReturnType<Writer['fork']>>, after: string, item: string): object {
    if (this.editor === 'tiptap') return fork.rewrite(after, /<\/ul>$/, `<li>${item}</li></ul>`)
    return { type: 'add', referenceId: fork.id(after), position: 'after', blocks: [list(item)] }
  }
}

const NEW_ROW = '<tr><td>Reef</td><td>twelve</td></tr>$&'
const TABLE_END = /(<\/tbody>)?<\/table>/

/** Three open forks: structural edits, edits that people have typed into since, and a conversation that is half reviewed. */
async function writeDrafts(writer: Writer, server: TestServer, model: MockModel): Promise<void> {
  const structure = await writer.fork('Structure')
  await structure.suggest(
    writer.addItem(structure, 'Lantern', 'Whistle'),
    structure.rewrite('Island', TABLE_END, NEW_ROW),
    structure.rewrite('Monday', /<\/tr>/g, '<td>spare</td></tr>'),
    { type: 'update', id: structure.id('Fares follow'), block: '<h2>Fares follow.</h2>' },
    { type: 'move', id: structure.id('Maps'), referenceId: structure.id('Harbour'), position: 'after' },
    { type: 'add', referenceId: structure.id('Lunch'), position: 'before', blocks: [table(['Tide', 'Time'], ['High', 'noon']), '<p>Times vary.</p>'] },
    { type: 'delete', id: structure.id('Mind the gap') },
  )

  const touched = await writer.fork('Touched')
  await touched.suggest(
    touched.rewrite('Stow bags', 'bags', 'cases'),
    touched.rewrite('oars', 'are in', 'hang in'),
    touched.rewrite('tide --high', 'high', 'low'),
    { type: 'delete', id: touched.id('Bring a coat') },
  )
  await writer.retype('bags', 'boxes')
  await writer.retype('coat', 'hat')
  await writer.retype('oars', 'nets')

  const talk = await writer.fork('Talk')
  for (const [prompt, words, find, word] of [['Say when lunch is.', 'Lunch', 'provided', 'at noon'], ['Be warmer.', 'See you', 'there', 'aboard']]) {
    model.script(({ idOf }) => edit([{ type: 'replace', id: idOf(words), find, with: word }]))
    await writer.post(`${talk.path}/runs`, { prompt })
    while (!(await call(server, 'GET', talk.path)).run.outcome) await sleep(50)
  }
  const [taken, left] = await talk.suggest(talk.rewrite('Harbour', 'Harbour', 'Port'), talk.rewrite('Rope', 'Rope', 'Twine'))
  await writer.post(`${talk.path}/accept`, { suggestions: [taken] })
  await writer.post(`${talk.path}/reject`, { suggestions: [left] })
}

/** Merges of every kind, a rejected fork, and an open fork that reverts a merge. */
async function writeMerges(writer: Writer, server: TestServer, doc: string): Promise<void> {
  type Fork = Awaited<ReturnType<Writer['fork']>>
  const merges: ((fork: Fork) => object[])[] = [
    (fork) => [fork.rewrite('Lunch', 'provided', '<em>extra</em>')],
    (fork) => [fork.rewrite('Island', 'five', 'six'), fork.rewrite('Monday', TABLE_END, NEW_ROW)],
    (fork) => [writer.addItem(fork, 'Lantern', 'Whistle'), fork.rewrite('Stow bags', 'bags', 'cases')],
    (fork) => [
      { type: 'move', id: fork.id('Maps'), referenceId: fork.id('Harbour'), position: 'after' },
      { type: 'delete', id: fork.id('Mind the gap') },
      { type: 'add', referenceId: fork.id('Bring a coat'), position: 'after', blocks: ['<h2>Winter</h2>'] },
    ],
  ]
  for (const operations of merges) {
    const fork = await writer.fork('Merged')
    await fork.suggest(...operations(fork))
    await writer.post(`${fork.path}/accept`)
  }
  const rejected = await writer.fork('Rejected')
  await rejected.suggest(rejected.rewrite('See you', 'there', 'never'))
  await writer.post(`${rejected.path}/reject`)
  await writer.post(`/docs/${doc}/merges/${(await call(server, 'GET', `/docs/${doc}/merges`)).merges.at(-1).id}/revert`, { title: 'Revert' })
}

const folder = fixturePath(`stores/${(await yfork('--version')).stdout.trim().split(' ')[1]}-rich`)
// This fails if the folder exists: a released store never changes.
mkdirSync(folder)
const keep = (name: string, content: Buffer | string): void => writeFileSync(join(folder, `${name}.gz`), gzipSync(content))
const [model, postgres] = await Promise.all([startModel(), startPostgres()])

const server = await startServer({ args: model.args() })
for (const doc of DOCUMENTS) {
  const [editor, subject] = doc.split('-')
  const writer = new Writer(server, doc, editor as Editor)
  await writer.create()
  await (subject === 'drafts' ? writeDrafts(writer, server, model) : writeMerges(writer, server, doc))
}
assert.equal(await server.kill('SIGTERM'), 0)
keep('yfork.sqlite', readFileSync(join(server.data, 'yfork.sqlite')))

const backup = join(server.data, 'backup')
assert.equal((await yfork('backup', backup, '--data', server.data)).status, 0)
keep('yfork.backup', readFileSync(backup))

assert.equal((await yfork('restore', backup, '--postgres', postgres.url)).status, 0)
const dump = execFileSync('pg_dump', ['--no-owner', '--no-privileges', '--inserts', postgres.url], { encoding: 'utf8', maxBuffer: 1 << 28 })
// Plain SQL, with no psql commands or comments, loads into any version.
keep('postgres.sql', dump.replaceAll(/^(\\|--|$).*\n/gm, ''))

await server.start()
const expected: Record<string, object> = {}
for (const doc of DOCUMENTS) expected[doc] = await exercise(server, doc)
writeFileSync(join(folder, 'expected.json'), `${JSON.stringify(expected, null, 1)}\n`)

await Promise.all([server.stop(), postgres.stop(), model.close()])
