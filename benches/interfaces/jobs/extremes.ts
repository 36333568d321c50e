// Unusual shapes and large numbers. Each is also run at a tenth of its size, to see how it grows.
import { item, paragraph, tableRow, times, words } from '../content.ts'
import { Draft } from '../draft.ts'
import type { Session, Timer } from '../session.ts'

export interface Extreme {
  name: string
  size: number
  /** Times each of its steps once. `step` gives the timer of a column. */
  run(session: Session, size: number, step: (name: string) => Timer): Promise<unknown>
}

const DEPTH = 25

const nested = (first: number, depth: number): string => (depth === 0 ? '' : item(first, depth > 1 ? `<ul>${nested(first + 1, depth - 1)}</ul>` : ''))
const marked = (n: number): string => [`<strong>${words(n, 1)}</strong>`, `<em>${words(n, 1)}</em>`, `<a href="https://example.com/${n}">${words(n, 1)}</a>`][n % 3]

const reword = (block: string): string => block.replaceAll('ferry', 'barge')

/** Takes a document in and out, then rewrites its first block, or its first 100: unless told otherwise, a word in forty. */
function shape(name: string, size: number, html: (size: number) => string, rewrite = reword): Extreme {
  const run: Extreme['run'] = async (session, size, step) => {
    const doc = await session.create(html(size), 'html', step('PUT html'))
    await session.bytes('GET', `/v1/docs/${doc}`, {}, step('GET html'))
    await session.create(await session.bytes('GET', `/v1/docs/${doc}?format=markdown`, {}, step('GET markdown')), 'markdown', step('PUT markdown'))
    const draft = await Draft.open(session, doc)
    const blocks = await draft.blocks('limit=100', step('Read'))
    await draft.suggest(blocks.map(({ id, block }) => ({ type: 'update', id, block: rewrite(block) })), step('Rewrite'))
    await step('Watch')(() => draft.watch())
    await draft.post('accept', {}, step('Accept'))
    await (await Draft.revert(session, doc, step('Revert'))).post('reject')
  }
  return { name, size, run }
}

export const shapes: Extreme[] = [
  shape('One paragraph of 100,000 words', 100_000, (size) => `<p>${words(1, size)}</p>`),
  shape('One paragraph of 20,000 words, all rewritten', 20_000, (size) => `<p>${words(1, size)}</p>`, (block) => `<p>${words(2, block.split(' ').length)}</p>`),
  shape('One paragraph of 20,000 marked words', 20_000, (size) => `<p>${times(size, marked).join(' ')}</p>`),
  shape('One code block of 20,000 lines', 20_000, (size) => `<pre>${times(size, (n) => words(n, 5)).join('\n')}</pre>`),
  shape('One table of 2,000 rows and 10 columns', 2000, (size) => `<table>${tableRow(0, 10, 'th')}${times(size, (n) => tableRow(n, 10)).join('')}</table>`),
  shape('One list of 10,000 items', 10_000, (size) => `<ul>${times(size, (n) => item(n)).join('')}</ul>`),
  shape(`One list of 10,000 items, ${DEPTH} deep`, 10_000, (size) => `<ul>${times(size / DEPTH, (n) => nested(n * DEPTH, DEPTH)).join('')}</ul>`),
]

/** One call with an operation for each block, and all that follows from it. */
function bulk(name: string, operation: (ids: string[], n: number) => object): Extreme {
  const run: Extreme['run'] = async (session, size, step) => {
    const doc = await session.create(times(size + 1, paragraph).join(''))
    const version = await session.call('POST', `/v1/docs/${doc}/versions`, { json: {} })
    const draft = await Draft.open(session, doc)
    const ids = (await draft.blocks('limit=10000')).map(({ id }) => id)
    const suggestions = await draft.suggest(times(size, (n) => operation(ids, n)), step('Call'))
    await draft.get('', step('GET the fork'))
    await draft.blocks('limit=10000', step('Read'))
    await step('Watch')(() => draft.watch())
    await draft.post('accept', { suggestions }, step('Accept'))
    await (await Draft.revert(session, doc, step('Revert'))).post('reject', {}, step('Reject'))
    await session.call('POST', `/v1/docs/${doc}/versions/${version.id}/restore`, {}, step('Restore'))
  }
  return { name, size: 5000, run }
}

export const bulks: Extreme[] = [
  bulk('5,000 updates', (ids, n) => ({ type: 'update', id: ids[n], block: paragraph(n).replace('Entry', 'Note') })),
  bulk('5,000 replaces', (ids, n) => ({ type: 'replace', id: ids[n], find: 'Entry', with: 'Note' })),
  bulk('5,000 adds, spread out', (ids, n) => ({ type: 'add', referenceId: ids[n], position: 'after', blocks: [paragraph(n)] })),
  bulk('5,000 adds in one place', (ids, n) => ({ type: 'add', referenceId: ids[0], position: 'after', blocks: [paragraph(n)] })),
  bulk('5,000 deletes', (ids, n) => ({ type: 'delete', id: ids[n] })),
  bulk('5,000 moves', (ids, n) => ({ type: 'move', id: ids[n], referenceId: ids.at(-1), position: 'after' })),
]

async function inBatches(count: number, work: (n: number) => Promise<unknown>): Promise<void> {
  for (let first = 0; first < count; first += 50) await Promise.all(times(Math.min(50, count - first), (n) => work(first + n)))
}

export const crowds: Extreme[] = [
  {
    name: 'One list of 500 items, with an operation for each',
    size: 500,
    async run(session, size, step) {
      const draft = await Draft.open(session, await session.create(`<ul>${times(size, (n) => item(n)).join('')}</ul>`))
      const [{ id }] = await draft.blocks('limit=1')
      await draft.suggest(times(size, (n) => ({ type: 'replace', id, find: `Item ${n}:`, with: `Point ${n}:` })), step('Call'))
    },
  },
  {
    name: '100 open forks of one document, each with 100 suggestions',
    size: 100,
    async run(session, size, step) {
      const doc = await session.create(times(100, paragraph).join(''))
      const drafts: Draft[] = []
      await inBatches(size, async () => {
        const draft = await Draft.open(session, doc)
        await draft.suggest((await draft.blocks('limit=100')).map(({ id }) => ({ type: 'replace', id, find: 'Entry', with: 'Note' })))
        drafts.push(draft)
      })
      await session.call('GET', '/v1/forks', {}, step('List'))
      await drafts[0].post('accept', {}, step('Accept'))
      await session.server.restart()
      await drafts[1].get('', step('First use after a start'))
      await session.call('DELETE', `/v1/docs/${doc}`)
    },
  },
  {
    name: '3,000 documents',
    size: 3000,
    async run(session, size, step) {
      await inBatches(size, (n) => session.create(paragraph(n)))
      await step('List')(async () => {
        for (let after = ''; after !== null; ) after = (await session.call('GET', `/v1/docs?after=${after}`)).next
      })
      const folder = session.newFolder()
      await step('yfork export')(() => session.command('export', folder, '--format', 'markdown', ...session.store))
      const store = await session.newStore()
      await step('yfork import')(() => session.command('import', folder, ...store))
    },
  },
]
