// Changes follow their words through a teammate's edits in live editors. YFORK_SEEDS=1-500 runs more random sessions.
import * as prng from 'lib0/prng'
import { describe, expect, onTestFailed, test } from 'vitest'
import { KINDS } from '../support/editors'
import { SLOW } from '../support/modes'
import { ownServer, useServer } from '../support/server'
import { Person } from './keys'
import { newDoc, TestFork, update } from './support'
import { seeds, Teammate } from './teammate'

const server = useServer()

const HTML = '<p>Nets hang in the shed.</p><p>Our oars are in the shed by the pier.</p><p>Ropes lie in the shed too.</p><p>End</p>'
const REWRITTEN = '<p>Our paddles are in the loft by the pier.</p>'
const replace = (id: string, find: string, replacement: string) => ({ type: 'replace', id, find, with: replacement })
/** The second paragraph's words are changed, wherever they are, and the other sheds stay. */
const rewritten = (text: string) => text.replace('oars', 'paddles').replace(/shed(?=[ |]+by)/, 'loft')
const reverted = (text: string) => text.replace('paddles', 'oars').replace('loft', 'shed')

const EDITS: Record<string, (bob: Person) => unknown> = {
  'Enter between the changes': (bob) => bob.before('are in').press('Enter'),
  'Enter at the start': (bob) => bob.before('Our').press('Enter'),
  'a join with the block before': (bob) => bob.before('Our').press('Backspace'),
  'a join with the block after': (bob) => bob.before('Ropes').press('Backspace'),
  'a line break': (bob) => bob.before('are in').press('Enter', true),
  'a heading': (bob) => bob.before('Our').turnInto('heading'),
  'a list, and an indent': (bob) => bob.before('Nets').turnInto('bulletListItem').before('Our').turnInto('bulletListItem').press('Tab'),
  'a quote': (bob) => bob.before('Our').turnInto('quote'),
  'a drag of the block': (bob) => bob.before('Our').drag(1),
  'a drag past it': (bob) => bob.before('Nets').drag(2),
  'a cut and a paste in one step': (bob) =>
    bob.change((tr) => {
      const [from, to] = [bob.find('are in'), bob.find('pier.') + 5]
      tr.insert(bob.find('End'), tr.doc.slice(from, to).content).delete(from, to)
    }),
  'Enter and its undo': (bob) => bob.before('are in').press('Enter').undo(),
  'a deletion and its undo': (bob) => bob.change((tr) => tr.delete(bob.find('Our'), bob.find('pier.') + 5)).undo(),
  'two edits in one transaction': (bob) => bob.change((tr) => tr.insertText('old ', bob.find('pier')).insertText('Yes. ', bob.find('Our'))),
}

describe.each(KINDS.filter((kind) => SLOW || kind !== 'tiptap-ids'))('%s', (kind) => {
  const editor = kind === 'blocknote' ? 'blocknote' : 'tiptap'
  const open = async (html = HTML, on = server) => {
    const doc = await newDoc(on, html, editor)
    const bob = await Person.open(on, kind, doc)
    // With UniqueID, the first transaction gives the blocks their ids.
    await bob.select(bob.find('End')).type('x').change((tr) => tr.delete(bob.find('xEnd'), bob.find('End'))).client.saved()
    const fork = await TestFork.open(on, doc)
    return { doc, bob, fork, ids: await fork.ids() }
  }
  const accept = async (fork: TestFork, bob: Person, json = {}) => {
    const { status, body } = await fork.post('accept', json)
    expect({ status, stale: body.stale }).toEqual({ status: 200 })
    await bob.client.saved()
    return body
  }

  test.each(Object.keys(EDITS))('changes, reads and reverts follow %s', async (name) => {
    const { bob, fork, ids } = await open()
    const [id] = await fork.suggest([update(ids[1], REWRITTEN)])
    const [{ changes }] = (await fork.get()).suggestions
    EDITS[name](bob)
    await bob.client.saved()
    const edited = bob.text()
    expect((await fork.get()).suggestions).toMatchObject([{ id, status: 'pending', changes }])
    await accept(fork, bob, { suggestions: [id] })
    expect(bob.text()).toBe(rewritten(edited))

    const later = await open()
    EDITS[name](later.bob)
    await later.bob.client.saved()
    if (name !== 'a deletion and its undo') {
      await later.fork.suggest([update(later.ids[1], REWRITTEN)])
      await accept(later.fork, later.bob)
      expect(later.bob.text(), 'an operation on the earlier read').toBe(rewritten(edited))
    }

    const last = await open()
    await last.fork.suggest([update(last.ids[1], REWRITTEN)])
    await accept(last.fork, last.bob)
    const [merge] = (await server.request('GET', `/v1/docs/${last.doc}/merges`)).body.merges
    EDITS[name](last.bob)
    await last.bob.client.saved()
    const moved = last.bob.text()
    const { body: revert } = await server.request('POST', `/v1/docs/${last.doc}/merges/${merge.id}/revert`)
    await accept(new TestFork(server, last.doc, revert.id), last.bob)
    expect(last.bob.text(), 'the revert').toBe(reverted(moved))
  })

  test('suggestions that a join brings together, and Enter parts again, keep their ids through a restart', async () => {
    const own = await ownServer()
    const { bob, fork, ids } = await open(HTML, own)
    const [nets, oars] = await fork.suggest([replace(ids[0], 'Nets', 'Lines'), update(ids[1], REWRITTEN)])
    const listed = async () => (await fork.get()).suggestions.map(({ id, status, changes }: any) => ({ id, status, changes }))
    const before = await listed()
    await bob.before('Our').press('Backspace').before('are in').press('Enter').client.saved()
    await own.restart()
    expect(await listed()).toEqual(before)
    await expect.poll(() => bob.client.provider.synced).toBe(true)
    await fork.post('reject', { suggestions: [before[1].changes[0].id] })
    await accept(fork, bob, { suggestions: [oars] })
    expect(await listed()).toMatchObject([{ id: nets, status: 'pending' }, { id: oars, status: 'accepted', changes: [{ status: 'rejected' }, { status: 'accepted' }] }])
    await accept(fork, bob, { suggestions: [nets] })
    expect(bob.text()).toContain('Lines hang in the shed.Our oars |are in the loft by')
  })

  test('a collision that Enter then moves is stale by itself, and its rebase strikes only the collision', async () => {
    const { bob, fork, ids } = await open()
    await fork.suggest([update(ids[1], REWRITTEN)])
    await bob.select(bob.find('shed by'), bob.find(' by')).type('barn').before('are in').press('Enter').client.saved()
    const [{ changes }] = (await fork.get()).suggestions
    expect(changes).toMatchObject([{ status: 'pending' }, { status: 'stale' }])
    await fork.post('rebase', { suggestions: [changes[1].id] })
    expect((await fork.get()).suggestions[0].changes).toMatchObject([{ status: 'pending' }, { status: 'pending', before: 'barn', after: 'loft' }])
    await accept(fork, bob)
    expect(bob.text()).toContain('|Our paddles |are in the loft by the pier.|')
  })

  test.each([
    ['👍', '🏽'],
    ['cafe', '\u0301'],
  ])('a change of "%s" is stale once a teammate modifies its last character', async (word, modifier) => {
    const { bob, fork, ids } = await open(`<p>A ${word} here</p><p>End</p>`)
    await fork.suggest([replace(ids[0], word, 'bar')])
    await bob.before(' here').type(modifier).client.saved()
    expect((await fork.get()).suggestions).toMatchObject([{ status: 'stale' }])
  })

  test('a selection takes in the block that Enter makes of it', async () => {
    const { doc, bob, ids } = await open()
    const fork = await TestFork.open(server, doc, { selection: { blocks: [ids[1]] } })
    await bob.before('are in').press('Enter').client.saved()
    expect((await fork.blocks()).blocks.map(({ editable }) => editable)).toEqual([false, true, true, false, false])
  })

  test.each(seeds(4))('untouched words keep their changes, with seed %i', async (seed) => {
    let count = 0
    const units = (length: number) => Array.from({ length }, () => `w${++count}x shed`).join(' ')
    const html = `<h1>${units(1)}</h1><p>${units(4)}</p><p>${units(2)}</p><p>${units(2)}</p>
      <ul><li>${units(2)}<ul><li>${units(1)}</li></ul></li><li>${units(2)}</li></ul><blockquote>${units(2)}</blockquote><p>${units(3)} End</p>`
    const { bob, fork } = await open(html)
    const random = prng.create(seed)
    const chosen = Array.from({ length: count }, (_, index) => index + 1).filter(() => prng.bool(random))
    const { blocks } = await fork.blocks()
    const operations = chosen.map((number) => {
      const { id } = blocks.find(({ block }) => block.includes(`w${number}x`))!
      return replace(id, `w${number}x shed`, `w${number}x m${number}x`)
    })
    for (const operation of operations) await fork.suggest([operation])

    const [teammate, log] = [new Teammate(bob.editor, random), [] as string[]]
    onTestFailed(() => console.error(log.join('\n')))
    let untouched = chosen
    for (let step = 0; step < 10; step++) {
      const earlier = bob.text()
      const action = teammate.act()
      const now = bob.text()
      log.push(`${action}: ${now}`)
      // A word is touched by what is deleted between it and the next letter too, unless that is only a block's end.
      const follower = (text: string, number: number) => new RegExp(`w${number}x shed(\\w?)`).exec(text)?.[1]
      // Erasing part of a number can make another word of it.
      untouched = untouched.filter((number) => now.split(`w${number}x`).length === 2)
      const isJoin = now.replaceAll('|', '') === earlier.replaceAll('|', '')
      untouched = untouched.filter((it) => follower(now, it) !== undefined && (isJoin || ['', follower(earlier, it)].includes(follower(now, it))))
      if (prng.bool(random)) await bob.client.saved()
    }
    await bob.client.saved()
    const changes = (await fork.get()).suggestions.flatMap((suggestion: any) => suggestion.changes)
    log.push(JSON.stringify(changes))
    const pending = changes.filter(({ status }: any) => status === 'pending')
    const numbers = pending.flatMap(({ after }: any) => Array.from(after.matchAll(/m(\d+)x/g), ([, number]) => Number(number)))
    expect(untouched.filter((number) => !numbers.includes(number)), 'stale although untouched').toEqual([])
    const before = bob.text()
    if (pending.length > 0) await accept(fork, bob, { suggestions: pending.map(({ id }: any) => id) })
    expect(bob.text().replace(/m\d+x/g, 'shed'), 'only sheds are replaced').toBe(before)
    for (const number of untouched) expect(bob.text()).toContain(`w${number}x m${number}x`)
    await fork.post('reject')
  })
})
