// Typing that has not reached the server when an accept or a restore deletes its block.
import { HocuspocusProvider, HocuspocusProviderWebsocket } from '@hocuspocus/provider'
import { describe, expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import * as Y from 'yjs'
import { ownServer, type TestServer, useServer } from '../support/server'
import { deliver, writeAs } from './courier'
import { Person } from './keys'
import { docBytes, newDoc, readDoc, TestFork, texts, update } from './support'

const server = useServer()

const HTML = '<p>First</p><p>The oars are in the shed. We row at seven.</p><p>Last</p>'
const SENTENCES = 'The oars are in the shed. We row at seven.'
const TYPED = 'The oars are in the old red shed. We row at seven.'

const OPERATIONS: Record<string, [(ids: string[]) => object, string]> = {
  retypes: [(ids) => update(ids[1], `<h2>${SENTENCES}</h2>`), `First|${TYPED}|Last`],
  wraps: [(ids) => update(ids[1], `<ul><li>${SENTENCES}</li></ul>`), `First|${TYPED}|Last`],
  moves: [(ids) => ({ type: 'move', id: ids[1], referenceId: ids[0], position: 'before' }), `${TYPED}|First|Last`],
  splits: [(ids) => update(ids[1], '<p>The oars</p><p>are in the shed. We row at seven.</p>'), `First|${TYPED.replace('oars ', 'oars|')}|Last`],
  shortens: [(ids) => update(ids[1], `<p>${SENTENCES.replace('. ', '.</p><p>')}</p>`), `First|${TYPED.replace('. ', '.|')}|Last`],
  'breaks the line in': [(ids) => update(ids[1], `<p>${SENTENCES.replace('oars ', 'oars<br>')}</p>`), `First|${TYPED.replace('oars ', 'oars|')}|Last`],
  deletes: [(ids) => ({ type: 'delete', id: ids[1] }), 'First|old red |Last'],
}

const typeTwoWords = (bob: Person) => bob.before('shed').type('red ').before('red').type('old ')
const mention = (bob: Person) => bob.state.schema.nodes.mention.create({ id: 'ann', user: 'ann' })

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  async function drafted(operation: (ids: string[]) => object, on: TestServer = server) {
    const doc = await newDoc(on, HTML, kind)
    const fork = await TestFork.open(on, doc)
    await fork.suggest([operation(await fork.ids())])
    return { doc, fork, bob: await Person.open(on, kind, doc) }
  }

  /** Bob edits while his provider sends nothing. Gives his updates. */
  function typeUnsent(bob: Person, edit: (bob: Person) => unknown = typeTwoWords): Uint8Array[] {
    const updates: Uint8Array[] = []
    bob.client.provider.disconnect()
    bob.client.ydoc.on('update', (change) => updates.push(change))
    edit(bob)
    return [...updates]
  }

  /** The accept comes first. Then Bob's updates arrive one by one if they were in flight, and he connects again. */
  async function acceptBefore(edit: (bob: Person) => unknown, operation: (ids: string[]) => object, expected: string, areInFlight = true) {
    const { doc, fork, bob } = await drafted(operation)
    const updates = typeUnsent(bob, edit)
    await fork.post('accept')
    if (areInFlight) await deliver(server, doc, updates)
    bob.client.provider.connect()
    await expect.poll(() => bob.client.provider.synced && bob.text()).toBe(expected)
    await bob.client.saved()
    bob.state.doc.check()
    expect(bob.text()).toBe(expected)
    return bob
  }

  test.each(Object.keys(OPERATIONS))('keys that are in flight when an accept %s their block are kept once', async (name) => {
    await acceptBefore(typeTwoWords, ...OPERATIONS[name])
  })

  test('keys follow their own block when an accept moves two that read the same', async () => {
    const doc = await newDoc(server, `<p>First</p><p>${SENTENCES}</p><p>Middle</p><p>${SENTENCES}</p><p>Last</p>`, kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    const ids = await fork.ids()
    await fork.suggest([
      { type: 'move', id: ids[1], referenceId: ids[4], position: 'after' },
      { type: 'move', id: ids[3], referenceId: ids[0], position: 'before' },
    ])
    const updates = typeUnsent(bob)
    await fork.post('accept')
    await deliver(server, doc, updates)
    bob.client.provider.connect()
    await expect.poll(bob.text).toBe(`${SENTENCES}|First|Middle|Last|${TYPED}`)
  })

  test.each([
    ['swaps two sentences', '<p>We row at seven. The oars are in the shed.</p>'],
    ['splits the paragraph', '<p>The oars</p><p>are in the shed. We row at seven.</p>'],
    ['breaks the line', '<p>The oars<br>are in the shed. We row at seven.</p>'],
  ])('what an undo restores is no late typing, after an accept that %s', async (_, html) => {
    const { doc, fork } = await drafted((ids) => update(ids[1], html))
    const before = await readDoc(server, doc)
    const alice = await server.connect(doc)
    const history = new Y.UndoManager(alice.ydoc, { trackedOrigins: new Set([alice.provider]), captureTimeout: 0 })
    await fork.post('accept')
    await expect.poll(() => history.undoStack.length).toBe(1)
    history.undo()
    await alice.saved()
    expect(await readDoc(server, doc)).toBe(before)
  })

  test.each([true, false])('late deletions, line breaks, mentions and Enter reach the copy (in flight: %s)', async (areInFlight) => {
    const edit = (bob: Person) => {
      const end = () => bob.find('We row') + 'We row at '.length
      bob.change((tr) => tr.delete(end(), end() + 'seven.'.length)).select(end()).type('ten')
      bob.before('We row').press('Enter')
      bob.before('shed').change((tr) => tr.replaceSelectionWith(mention(bob))).type(' red ')
      bob.before('are').press('Enter', true)
    }
    const bob = await acceptBefore(edit, OPERATIONS.retypes[0], 'First|The oars |are in the | red shed. |We row at ten|Last', areInFlight)
    expect(bob.state.doc.nodeAt(bob.find(' red') - 1)!.toJSON()).toEqual(mention(bob).toJSON())
  })

  test.each([
    ['join', 'retypes', true, `First${SENTENCES}|Last`],
    ['join', 'wraps', false, `First${SENTENCES}|Last`],
    ['join', 'moves', false, `First${SENTENCES}|Last`],
    ['drag', 'splits', true, `First|Last|${SENTENCES}`],
  ])('a late %s of a block that an accept %s leaves its text there once (in flight: %s)', async (edit, name, areInFlight, expected) => {
    const move = (bob: Person) => (edit === 'join' ? bob.before('The oars').press('Backspace') : bob.before('oars').drag(1))
    const bob = await acceptBefore(move, OPERATIONS[name][0], expected, areInFlight)
    expect(bob.state.doc.textBetween(0, bob.state.doc.content.size, '|').replace(/\|$/, '')).toBe(expected)
  })

  test('someone who has seen an accept, and types the same words offline, leaves its copy alone', async () => {
    const { doc, fork, bob } = await drafted(OPERATIONS.retypes[0])
    await fork.post('accept')
    await bob.client.saved()
    const ann = await Person.open(server, kind, doc, 'ann')
    for (const person of [bob, ann]) typeUnsent(person, () => person.before('Last').type(SENTENCES))
    for (const person of [bob, ann]) person.client.provider.connect()
    await expect.poll(bob.text).toBe(`First|${SENTENCES}|${SENTENCES}${SENTENCES}Last`)
  })

  test.each([true, false])('late bold and a late comment reach the copy (in flight: %s)', async (areInFlight) => {
    const edit = (bob: Person) => {
      const { bold, comment } = bob.state.schema.marks
      bob.change((tr) => tr.addMark(bob.find('in the'), bob.find('. We'), bold.create())).before('shed').type('red ')
      bob.change((tr) => tr.addMark(bob.find('The'), bob.find(' are'), comment.create({ threadId: 't1' })))
    }
    const bob = await acceptBefore(edit, OPERATIONS.retypes[0], `First|${TYPED.replace('old ', '')}|Last`, areInFlight)
    expect(bob.state.doc.resolve(bob.find('oars')).parent.toJSON()).toMatchObject({
      type: 'heading',
      content: [
        { text: 'The oars', marks: [{ attrs: { threadId: 't1' } }] },
        { text: ' are ' },
        { text: 'in the red shed', marks: [{ type: 'bold' }] },
        { text: '. We row at seven.' },
      ],
    })
  })

  test.each([
    ['shortens', true],
    ['shortens', false],
    ['breaks the line in', true],
    ['retypes', false],
  ])('keys at the very end of a block that an accept %s follow its last word (in flight: %s)', async (name, areInFlight) => {
    for (const hasTypo of [false, true]) {
      const { doc, fork, bob } = await drafted(OPERATIONS[name][0])
      const end = bob.find('seven.') + 6
      if (hasTypo) await bob.select(end).type('x').change((tr) => tr.delete(end, end + 1)).client.saved()
      const updates = typeUnsent(bob, () => bob.select(end).type(' Bring').type(' 🍵').type('.'))
      await fork.post('accept')
      if (areInFlight) await deliver(server, doc, updates)
      bob.client.provider.connect()
      const expected = OPERATIONS[name][1].replace('old red ', '').replace('seven.', 'seven. Bring 🍵.')
      await expect.poll(() => bob.client.provider.synced && bob.text()).toBe(expected)
      // To Yjs, the end of the first half is the same place.
      const half = name === 'shortens' ? 'shed.' : 'oars'
      await bob.select(bob.find(half) + half.length).type('!').type('?').client.saved()
      expect(bob.text()).toBe(expected.replace(half, `${half}!?`))
    }
  })

  test.each(['retypes', 'shortens'])('someone who saw an accept that %s a block, and missed its move, erases nothing', async (name) => {
    const { doc, fork, bob } = await drafted(OPERATIONS[name][0])
    await fork.post('accept')
    await bob.client.saved()
    typeUnsent(bob, () => bob.before('oars').type('old '))
    const second = await TestFork.open(server, doc)
    await second.suggest([OPERATIONS.moves[0](await second.ids())])
    await second.post('accept')
    const expected = (await readDoc(server, doc)).replace('oars', 'old oars')
    bob.client.provider.connect()
    await expect.poll(() => readDoc(server, doc)).toContain('old')
    await bob.client.saved()
    expect(await readDoc(server, doc)).toBe(expected)
  })

  test.each([
    ['a mark', 'shed. We <b>row at seven</b>', 'shed.</p><p>We <b>row at seven</b>'],
    ['two marks', 'shed. We <b>row <i>at seven</i></b>', 'shed.</p><p>We <b>row <i>at seven</i></b>'],
    ['a mark that it cuts', '<b>shed. We row at seven</b>', '<b>shed.</b></p><p><b>We row at seven</b>'],
    ['a mark whose last word it rewrites', 'shed. We <b>row at seven</b>', 'shed.</p><p>We <b>row at nine</b>'],
    ['a mark and a word that it drops', 'shed. We <b>row at seven</b> sharp', 'shed.</p><p>We <b>row at seven</b>'],
  ])('typing stays in the first half, after an accept that splits off words which end in %s', async (_, was, is) => {
    const start = '<p>The oars and the rope are still in the '
    const doc = await newDoc(server, `${start}${was}</p>`, kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    await fork.suggest([update((await fork.ids())[0], `${start}${is}</p>`)])
    await fork.post('accept')
    await bob.client.saved()
    await bob.select(bob.find('shed.') + 5).type('!').type('?').client.saved()
    expect(await readDoc(server, doc, 'text')).toMatch(/shed\.!\?\s+We row at \w+\s*$/)
  })

  test.each(['$', '<b>$</b>'])('typing stays at the end, after an accept that moves the last words, %s, to the front', async (shape) => {
    const [rest, words] = ['The oars and the rope and the sails are still in the shed.', shape.replace('$', 'We row out at seven sharp today.')]
    const doc = await newDoc(server, `<p>${rest} ${words}</p>`, kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    await fork.suggest([update((await fork.ids())[0], `<p>${words} ${rest}</p>`)])
    await fork.post('accept')
    await bob.client.saved()
    await bob.select(bob.find('shed.') + 5).type('!').type('?').client.saved()
    expect((await readDoc(server, doc, 'text')).trim()).toBe(`We row out at seven sharp today. ${rest}!?`)
  })

  test('keys after the last word of a first half that an accept splits off stay with that word', async () => {
    await acceptBefore((bob) => bob.select(bob.find('oars') + 4).type('!').type('?'), OPERATIONS.splits[0], 'First|The oars!?|are in the shed. We row at seven.|Last')
  })

  test.each([true, false])('a late tick of a to-do reaches its copy, and only that (in flight: %s)', async (areInFlight) => {
    const item = (text: string) => `<li><input type="checkbox">${text}</li>`
    const doc = await newDoc(server, `<p>First</p><ul>${item('the oars')}${item('the rope')}</ul><p>Last</p>`, kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    await fork.suggest([OPERATIONS.moves[0](await fork.ids())])
    const tick = (checked: boolean) => bob.change((tr) => tr.setNodeAttribute(tr.doc.resolve(bob.find('oars')).before(kind === 'tiptap' ? -1 : undefined), 'checked', checked))
    const updates = typeUnsent(bob, () => [true, false, true].map(tick))
    await fork.post('accept')
    if (areInFlight) await deliver(server, doc, updates)
    bob.client.provider.connect()
    await expect.poll(() => readDoc(server, doc, 'markdown')).toMatch(/^. \[x\] the oars\n.*\[ \] the rope/s)
  })

  test('late bold reaches the half that an accept split off, although Yjs tidies it away at once', async () => {
    const { doc, fork, bob } = await drafted(OPERATIONS.shortens[0])
    const bold = bob.state.schema.marks.bold.create()
    typeUnsent(bob, () => bob.change((tr) => tr.addMark(bob.find('row'), bob.find(' at'), bold)))
    await fork.post('accept')
    bob.client.provider.connect()
    await expect.poll(() => readDoc(server, doc, 'markdown')).toContain('We **row** at')
  })

  describe('a late change of older formatting', () => {
    const MARKED = '<p>First</p><p>The oars are in the shed. We <b>row</b> <b><i>at seven</i></b> from <a href="https://example.com/a">the pier</a>.</p><p>Last</p>'
    const SHAPES: Record<string, (html: string) => string> = {
      retypes: (html) => html.replaceAll('p>', 'h2>'),
      splits: (html) => html.replace('shed. ', 'shed.</p><p>'),
    }
    const range = (bob: Person, words: string) => [bob.find('We') + 'We row at seven from the pier'.indexOf(words)].flatMap((at) => [at, at + words.length]) as [number, number]
    const unset = (bob: Person, words: string, mark: string) => bob.change((tr) => tr.removeMark(...range(bob, words), bob.state.schema.marks[mark]))
    const set = (bob: Person, words: string, mark: string, attrs?: object) => bob.change((tr) => tr.addMark(...range(bob, words), bob.state.schema.marks[mark].create(attrs)))
    const EDITS: Record<string, (bob: Person) => unknown> = {
      'one of two marks goes': (bob) => unset(bob, 'at seven', 'bold'),
      'two spans and a link go': (bob) => unset(unset(bob, 'row at seven', 'bold'), 'the pier', 'link'),
      'the start of a span goes': (bob) => unset(bob, 'at ', 'bold'),
      'a span goes, and is marked again': (bob) => set(unset(bob, 'row', 'bold'), 'row', 'bold'),
      'a span grows leftwards': (bob) => set(bob, 'We ', 'bold'),
      'a span grows rightwards': (bob) => set(bob, 'seven from', 'bold'),
      'two spans grow together': (bob) => set(bob, 'row at', 'bold'),
      'a link changes': (bob) => set(bob, 'the pier', 'link', { href: 'https://example.com/b' }),
      'a deletion joins two spans': (bob) => bob.change((tr) => tr.delete(bob.find('row') + 3, bob.find('row') + 4)),
    }
    /** The formatted words of the second sentence, as an editor shows them. */
    const formatting = (person: Person) => person.state.doc.slice(person.find('We'), person.find('pier') + 4).content.toJSON()

    async function race(shape: string, edit: (bob: Person) => unknown, between: (doc: string, updates: Uint8Array[]) => unknown, on = server) {
      const doc = await newDoc(on, MARKED, kind)
      const [fork, bob] = [await TestFork.open(on, doc), await Person.open(on, kind, doc)]
      await fork.suggest([update((await fork.ids())[1], SHAPES[shape](MARKED.slice('<p>First</p>'.length, -'<p>Last</p>'.length)))])
      const updates = typeUnsent(bob, edit)
      const wanted = formatting(bob)
      expect((await fork.post('accept')).status).toBe(200)
      await between(doc, updates)
      bob.client.provider.connect()
      await expect.poll(() => bob.client.provider.synced).toBe(true)
      await bob.client.saved()
      expect(formatting(await Person.open(on, kind, doc, 'ann'))).toEqual(wanted)
    }

    test.each(Object.keys(SHAPES).flatMap((shape) => Object.keys(EDITS).map((edit) => [shape, edit])))('reaches the copy when an accept %s the block: %s', async (shape, edit) => {
      await race(shape, EDITS[edit], () => {})
      await race(shape, EDITS[edit], (doc, updates) => deliver(server, doc, updates))
    })

    test.each([
      ['takes back', (bob: Person) => unset(set(bob, 'from', 'bold'), 'from', 'bold')],
      ['lengthens', (bob: Person) => set(set(bob, 'seven from', 'bold'), 'from the', 'bold')],
    ])('%s formatting that was late too', async (_, edit) => {
      await race('retypes', edit, () => {})
      await race('retypes', edit, (doc, updates) => deliver(server, doc, updates))
    })

    test('two overlapping removals that were made offline both reach the copy', async () => {
      await race('retypes', (bob) => unset(unset(bob, 'seven ', 'italic'), 'at seven from ', 'bold'), () => {})
    })

    test.each([
      ['one mark over two others', (bob: Person) => set(bob, 'row at seven from the', 'underline')],
      ['a removal across another mark', (bob: Person) => unset(set(bob, 'We row at seven from', 'underline'), 'ow at seven f', 'underline')],
      ['a removal from where another mark ends', (bob: Person) => unset(set(bob, 'seven from', 'underline'), ' from', 'underline')],
      ['a removal up to where another mark ends', (bob: Person) => unset(set(bob, 'seven from', 'underline'), 'seven', 'underline')],
      ['a link just before another', (bob: Person) => set(set(bob, 'seven from ', 'italic'), 'from ', 'link', { href: 'https://example.com/b' })],
    ])('overlapping changes reach the copy: %s', async (_, edit) => {
      await race('retypes', edit, () => {})
      await race('retypes', edit, (doc, updates) => deliver(server, doc, updates))
    })

    describe.each([
      ['a paragraph', 'p'],
      ['a heading', 'h2'],
    ])('after an accept that splits a mark, and makes %s of its first half', (_, tag) => {
      async function split() {
        const doc = await newDoc(server, '<p>The oars are in the shed, and <b>we row at seven</b> sharp.</p>', kind)
        const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
        await fork.suggest([update((await fork.ids())[0], `<${tag}>The oars are in the shed, and <b>we row</b></${tag}><p><b>at seven</b> sharp.</p>`)])
        const change = (how: 'addMark' | 'removeMark', mark: string, first: string, last: string) =>
          bob.change((tr) => tr[how](bob.find(first), bob.find(last) + last.length, bob.state.schema.marks[mark].create()))
        const shown = async () => (await readDoc(server, doc, 'markdown')).replace(/.*and /, '').trim().replace(/\n+/, '|')
        return { doc, fork, bob, change, shown }
      }

      test.each([
        ['removeMark', 'bold', 'we row', 'seven', 'we row|at seven sharp.'],
        ['removeMark', 'bold', 'row', 'at', '<strong>we </strong>row|at<strong> seven</strong> sharp.'],
        ['addMark', 'strike', 'row', 'at', '**we ~~row~~**|**~~at~~ seven** sharp.'],
        ['addMark', 'strike', 'row', 'seven', '**we ~~row~~**|**~~at seven~~** sharp.'],
      ] as const)('%s of %s from "%s" to "%s" reaches both halves', async (how, mark, first, last, expected) => {
        for (const isInFlight of [true, false]) {
          const { doc, fork, bob, change, shown } = await split()
          const updates = typeUnsent(bob, () => change(how, mark, first, last))
          await fork.post('accept')
          if (isInFlight) await deliver(server, doc, updates)
          bob.client.provider.connect()
          await expect.poll(() => bob.client.provider.synced).toBe(true)
          await bob.client.saved()
          expect(await shown()).toBe(expected)
        }
      })

      test('someone who has seen it can remove the mark from one half', async () => {
        const { fork, bob, change, shown } = await split()
        await fork.post('accept')
        await bob.client.saved()
        change('removeMark', 'bold', 'we row', 'row')
        await bob.client.saved()
        expect(await shown()).toBe('we row|**at seven** sharp.')
      })
    })

    test('is kept after a restart that leaves no deleted text in the log', async () => {
      const own = await ownServer()
      const restart = async (doc: string) => {
        expect((await own.request('DELETE', `/v1/docs/${doc}/history`)).status).toBe(204)
        await own.restart()
      }
      await race('retypes', EDITS['two spans and a link go'], restart, own)
    })
  })

  test.each([true, false])('the late removal of an attribute reaches its copy (in flight: %s)', async (areInFlight) => {
    const [block, key, value] = kind === 'tiptap' ? ['<pre><code class="language-rust">$</code></pre>', 'language', 'rust'] : ['<p style="text-align: center">$</p>', 'textAlignment', 'center']
    const doc = await newDoc(server, `<p>First</p>${block.replace('$', 'The oars')}${block.replace('$', 'Last')}`, kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    await fork.suggest([OPERATIONS.moves[0](await fork.ids())])
    const updates = typeUnsent(bob, () => bob.change((tr) => tr.setNodeAttribute(tr.doc.resolve(bob.find('oars')).before(), key, null)))
    await fork.post('accept')
    const shown = async () => (await readDoc(server, doc, 'html')).match(new RegExp(`${value}|oars|First|Last`, 'g'))
    expect(await shown()).toEqual([value, 'oars', 'First', value, 'Last'])
    if (areInFlight) await deliver(server, doc, updates)
    bob.client.provider.connect()
    await expect.poll(shown).toEqual(['oars', 'First', value, 'Last'])
  })

  test('a late join of a block of emoji leaves them there once', async () => {
    const doc = await newDoc(server, '<p>First</p><p>🚣🎉</p><p>Last</p>', kind)
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, kind, doc)]
    await fork.suggest([update((await fork.ids())[1], '<h2>🚣🎉</h2>')])
    const updates = typeUnsent(bob, () => bob.before('🚣').press('Backspace'))
    await fork.post('accept')
    await deliver(server, doc, updates)
    expect((await readDoc(server, doc)).trim()).toMatch(/^First🚣🎉\n+Last$/)
  })

  test('a late mention in a block that an accept deleted gets a block of its own', async () => {
    const edit = (bob: Person) => bob.select(bob.find('seven.') + 6).change((tr) => tr.replaceSelectionWith(mention(bob))).type(' too')
    const bob = await acceptBefore(edit, OPERATIONS.deletes[0], 'First| too|Last', false)
    expect(bob.state.doc.nodeAt(bob.find(' too') - 1)!.toJSON()).toEqual(mention(bob).toJSON())
  })

  test("offline typing is kept after a restart, without what was erased again, and is its typist's", async () => {
    const own = await ownServer()
    const { doc, fork, bob } = await drafted(OPERATIONS.retypes[0], own)
    typeUnsent(bob)
    bob.before('red').type('oops').change((tr) => tr.delete(bob.find('oops'), bob.find('red')))
    await fork.post('accept')
    await own.restart()
    bob.client.provider.connect()
    await expect.poll(() => readDoc(own, doc, 'markdown')).toContain(`## ${TYPED}`)
    await expect.poll(bob.text).toBe(`First|${TYPED}|Last`)
    const { blocks } = (await own.request('GET', `/v1/docs/${doc}/authors`)).body
    expect(blocks[1].spans.filter(({ user }: any) => user === 'bob')).toMatchObject([{ text: 'old red ' }])
  })

  test('typing in a block that a restore deletes gets a block of its own', async () => {
    const doc = await newDoc(server, '<p>First</p><p>Last</p>', kind)
    const { body: version } = await server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'Start' } })
    const bob = await Person.open(server, kind, doc)
    await bob.select(bob.find('First') + 5).press('Enter').type(SENTENCES).client.saved()
    typeUnsent(bob)
    await server.request('POST', `/v1/docs/${doc}/versions/${version.id}/restore`)
    bob.client.provider.connect()
    await expect.poll(bob.text).toBe('First|old red |Last')
  })

  test.each(['<h2>$</h2>', '<ul><li>$</li></ul>', '<blockquote><p>$</p></blockquote>'])('a comment survives %s', async (shape) => {
    const { doc, fork: unused, bob } = await drafted(OPERATIONS.deletes[0])
    await unused.post('reject')
    const comment = bob.state.schema.marks.comment.create({ threadId: 't1' })
    await bob.change((tr) => tr.addMark(bob.find('oars'), bob.find(' are'), comment)).client.saved()
    const fork = await TestFork.open(server, doc)
    await fork.suggest([update((await fork.ids())[1], shape.replace('$', SENTENCES.replace('seven', 'eight')))])
    await fork.post('accept')
    await expect.poll(bob.text).toContain('eight')
    expect(bob.state.doc.nodeAt(bob.find('oars'))).toMatchObject({ text: 'oars', marks: [{ attrs: { threadId: 't1' } }] })
  })
})

describe.each([
  ['a block with a nested one', 1, 'oars'],
  ['the only nested block', 2, 'rope'],
])('BlockNote would delete %s, if an accept and a person both gave it a new type', (_, index, word) => {
  test.each([true, false])('it stays, with the typing in it (in flight: %s)', async (areInFlight) => {
    const doc = await newDoc(server, '<p>First</p><ul><li>the oars<ul><li>the rope</li></ul></li></ul><p>Last</p>', 'blocknote')
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, 'blocknote', doc)]
    await fork.suggest([update((await fork.ids())[index], `<h2>the ${word}</h2>`)])
    const updates: Uint8Array[] = []
    bob.client.provider.disconnect()
    bob.client.ydoc.on('update', (change) => updates.push(change))
    bob.before(word).turnInto('quote').before('oars').type('old ').before('rope').type('new ')
    await fork.post('accept')
    if (areInFlight) {
      // His editor sees the accept first, and deletes the block.
      Y.applyUpdate(bob.client.ydoc, await docBytes(server, doc))
      expect(bob.text()).not.toContain(word)
      await deliver(server, doc, [...updates])
    }
    bob.client.provider.connect()
    await expect.poll(() => bob.client.provider.synced).toBe(true)
    await bob.client.saved()
    await expect.poll(bob.text).toBe('First|the old oars|the new rope|Last')
    expect(bob.state.doc.resolve(bob.find(word)).parent.type.name).toBe('quote')
  })
})

// Yjs orders what two clients wrote at one place by their ids. The server's is between these.
describe.each([
  [true, 1],
  [true, 2 ** 32],
  [false, 1],
  [false, 2 ** 32],
])('BlockNote would delete a block (in flight: %s, client: %i)', (areInFlight, clientID) => {
  async function race(html: string, operation: (ids: string[]) => object, edit: (bob: Person) => unknown) {
    const doc = await newDoc(server, html, 'blocknote')
    const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, 'blocknote', doc)]
    await fork.suggest([operation(await fork.ids())])
    const updates: Uint8Array[] = []
    await bob.client.saved()
    bob.client.provider.disconnect()
    writeAs(bob.client, clientID)
    bob.client.ydoc.on('update', (change) => updates.push(change))
    edit(bob)
    await fork.post('accept')
    if (areInFlight) {
      // His editor sees the accept first, and deletes the block. Its next step writes what it shows then.
      Y.applyUpdate(bob.client.ydoc, await docBytes(server, doc))
      expect(bob.text()).not.toContain('oars')
      bob.change(() => {})
      await deliver(server, doc, [...updates])
    }
    bob.client.provider.connect()
    await expect.poll(() => bob.client.provider.synced).toBe(true)
    await bob.client.saved()
    await bob.client.saved()
    bob.state.doc.check()
    expect(bob.client.ydoc.getXmlFragment('prosemirror').length).toBe(1)
    expect((await Person.open(server, 'blocknote', doc, 'ann')).text()).toBe(bob.text())
    return bob
  }

  test('to which an accept and a person both gave its first nested block', async () => {
    const bob = await race(
      '<p>First</p><ul><li>the oars</li><li>the rope</li></ul><p>Last</p>',
      (ids) => update(ids[1], '<ul><li>the oars<ul><li>the sail</li></ul></li></ul>'),
      (bob) => bob.before('rope').press('Tab').before('rope').type('new ').before('oars').type('old '),
    )
    expect(bob.text()).toMatch(/^First\|the old oars\|(the sail\|the new rope|the new rope\|the sail)\|Last$/)
    expect(bob.editor.blocknote!.document[1].children).toHaveLength(2)
  })

  test('that is the only one, and that an accept and a person both retyped', async () => {
    const bob = await race('<p>the oars</p>', (ids) => update(ids[0], '<h2>the oars</h2>'), (bob) => bob.before('oars').turnInto('quote').before('oars').type('old '))
    expect(bob.text()).toBe('the old oars')
    expect(bob.state.doc.resolve(bob.find('oars')).parent.type.name).toBe('quote')
  })
})

test('a BlockNote block that a replacement and a person both retyped keeps both versions', async () => {
  const doc = await newDoc(server, HTML, 'blocknote')
  const bob = await Person.open(server, 'blocknote', doc)
  bob.client.provider.disconnect()
  bob.before('oars').turnInto('quote').before('shed').type('old red ')
  const body = HTML.replace(`<p>${SENTENCES}</p>`, `<h2>${SENTENCES}</h2>`)
  await server.request('PUT', `/v1/docs/${doc}?replace=true`, { body, headers: { 'content-type': 'text/html' } })
  bob.client.provider.connect()
  await expect.poll(() => bob.text().split('|').sort()).toEqual(['First', 'Last', TYPED, SENTENCES])
})

test.each([
  ['<h2>$</h2>', { type: 'heading', attrs: { textAlignment: 'center' } }],
  ['<pre><code>$</code></pre>', { type: 'codeBlock' }],
])('a late alignment reaches the copy in %s, if that can have one', async (shape, expected) => {
  const doc = await newDoc(server, HTML, 'blocknote')
  const [fork, bob] = [await TestFork.open(server, doc), await Person.open(server, 'blocknote', doc)]
  await fork.suggest([update((await fork.ids())[1], shape.replace('$', SENTENCES))])
  bob.client.provider.disconnect()
  bob.change((tr) => tr.setNodeAttribute(bob.find('The oars') - 1, 'textAlignment', 'center')).before('shed').type('old red ')
  await fork.post('accept')
  bob.client.provider.connect()
  await expect.poll(() => bob.state.doc.resolve(bob.find('old red')).parent.toJSON()).toMatchObject(expected)
  expect(String(bob.client.ydoc.getXmlFragment('prosemirror')).includes('center')).toBe('attrs' in expected)
})

test('a late item and image in a list that an accept deleted are kept as blocks', async () => {
  const doc = await newDoc(server, '<p>First</p><ul><li>Oars</li></ul><p>Last</p>')
  const fork = await TestFork.open(server, doc)
  await fork.suggest([{ type: 'delete', id: (await fork.ids())[1] }])
  const bob = await Person.open(server, 'tiptap', doc)
  bob.client.provider.disconnect()
  bob.select(bob.find('Oars') + 4).press('Enter').type('Rope')
  bob.change((tr) => tr.insert(bob.find('Rope') + 5, bob.state.schema.nodes.image.create({ src: 'https://example.com/rope.png' })))
  await fork.post('accept')
  bob.client.provider.connect()
  await expect.poll(async () => (await readDoc(server, doc, 'markdown')).trim()).toBe('First\n\nRope\n\n![](https://example.com/rope.png)\n\nLast')
})

test('a Hocuspocus client hands over its typing before it learns of the deletion', async () => {
  const doc = await newDoc(server, HTML)
  const ydoc = new Y.Doc()
  Y.applyUpdate(ydoc, Y.encodeStateAsUpdate((await server.connect(doc)).ydoc))
  texts(ydoc)[1].insert(SENTENCES.indexOf('shed'), 'old red ')
  const fork = await TestFork.open(server, doc)
  await fork.suggest([OPERATIONS.retypes[0](await fork.ids())])
  await fork.post('accept')
  const socket = new HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket })
  const provider = new HocuspocusProvider({ websocketProvider: socket, name: doc, document: ydoc, token: server.token() })
  onTestFinished(() => (provider.destroy(), socket.destroy()))
  provider.attach()
  await expect.poll(() => readDoc(server, doc, 'markdown')).toContain(`## ${TYPED}`)
  await expect.poll(() => texts(ydoc).map(String)).toEqual(['First', TYPED, 'Last'])
})
