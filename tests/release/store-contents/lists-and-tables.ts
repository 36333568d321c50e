// The documents that `exercise` goes through: forks and merges that edit lists and tables.
import { fixture } from '../../support/files.ts'
import { edit, type MockModel } from '../../support/model.ts'
import type { TestServer } from '../../support/server.ts'
import { call, DOCUMENTS } from '../rich-store.ts'
import { editAsBob, retype, runEnded } from './steps.ts'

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

  retype(old: string, word: string): Promise<void> {
    return editAsBob(this.server, this.doc, (ydoc) => retype(ydoc, old, word, this.editor === 'tiptap' ? 'default' : 'prosemirror'))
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
    await runEnded(server, talk.path)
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

export async function writeListsAndTables(server: TestServer, model: MockModel): Promise<void> {
  for (const doc of DOCUMENTS) {
    const [editor, subject] = doc.split('-')
    const writer = new Writer(server, doc, editor as Editor)
    await writer.create()
    await (subject === 'drafts' ? writeDrafts(writer, server, model) : writeMerges(writer, server, doc))
  }
}
