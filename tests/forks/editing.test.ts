import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { fragmentName, openEditor, schemaOf } from '../support/editors'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { useServer } from '../support/server'
import { docBytes, errorOf, newDoc, readDoc, retype, TestFork, texts, update } from './support'

const server = useServer()

describe.each([
  ['tiptap', 'tiptap-ids'],
  ['blocknote', 'blocknote'],
] as const)('in %s', (editor, kind) => {
  const fragment = fragmentName(kind)

  describe.each(["the editor's schema", 'no schema'])('with %s', (given) => {
    async function richFork() {
      const doc = await newDoc(server, fixture(`documents/${editor}-rich.ydoc`), editor)
      const schema = given === 'no schema' ? undefined : schemaOf(await openEditor(kind, new Y.Doc(), { rich: true }))
      return TestFork.open(server, doc, { schema })
    }

    test.each(['html', 'markdown'])('each block of the rich fixture, written back as %s, suggests nothing', async (format) => {
      const fork = await richFork()
      const { blocks } = await fork.blocks(`?format=${format}`)
      expect(blocks.length).toBeGreaterThan(20)
      expect(blocks.filter(({ editable }) => !editable)).toEqual([])
      await fork.suggest(blocks.map(({ id, block }) => update(id, block)), `?format=${format}`)
      expect((await fork.get()).suggestions).toEqual([])
    })

    test('a word can be changed in every block of the rich fixture, and nothing else changes', async () => {
      const fork = await richFork()
      const [viewer, bob] = await Promise.all([fork.socket().synced(), server.connect(fork.doc, { user: 'bob' })])
      const before = bob.ydoc.getXmlFragment(fragment).toString()
      const review = (await Judge.open(kind, { rich: true, review: true })).follow(viewer.ydoc)
      const stock = (await Judge.open(kind, { rich: true })).follow(bob.ydoc)
      const edits = (await fork.blocks()).blocks.flatMap(({ id, block }) => {
        const edited = block.replace(/(>[^<]*?[a-z]) /, '$1 zebra ')
        return edited === block ? [] : [update(id, edited)]
      })
      expect(await fork.suggest(edits)).toHaveLength(edits.length)
      await expect.poll(() => viewer.hasReceived('zebra')).toBe(true)
      await fork.post('accept')
      await bob.saved()
      const after = bob.ydoc.getXmlFragment(fragment).toString()
      expect(after.match(/zebra/g)).toHaveLength(edits.length)
      expect(after.replace(/zebra | zebra/g, '')).toBe(before)
      expect([...review.faults, ...stock.faults]).toEqual([])
    })
  })

  test('one word of a long paragraph is an update under 80 bytes that moves no cursor or comment', async () => {
    const words = Array.from({ length: 125 }, (_, index) => `word${String(index).padStart(3, '0')}`)
    const doc = await newDoc(server, `<p>${words.join(' ')}.</p>`, editor)
    const bob = await server.connect(doc, { user: 'bob' })
    const [text] = texts(bob.ydoc, fragment)
    expect(text.length).toBe(1000)
    text.format(8 * 61, 15, { 'comment--ocC4ydZQ': { threadId: 't1' } })
    const starts = [0, 59, 61, 124].map((word) => 8 * word)
    const cursors = starts.map((start) => Y.createRelativePositionFromTypeIndex(text, start + 2))
    await bob.saved()

    const fork = await TestFork.open(server, doc)
    const [{ id, block }] = (await fork.blocks()).blocks
    await fork.suggest([update(id, block.replace('word060', 'changed'))])
    const { body } = await fork.post('accept')
    expect(Buffer.from(body.update, 'base64').length).toBeLessThan(80)
    await expect.poll(() => text.toString()).toContain('changed')
    expect(cursors.map((cursor) => Y.createAbsolutePositionFromRelativePosition(cursor, bob.ydoc)!.index - 2)).toEqual(starts)
    expect(text.toDelta().filter((run: any) => run.attributes).map((run: any) => run.insert)).toEqual(['word061 word062'])
  })

  describe('the model reads "in the shed", a teammate edits, and the model writes "in the loft"', () => {
    async function race(old: string, replacement: string) {
      const fork = await TestFork.open(server, await newDoc(server, undefined, editor))
      const [, oars] = await fork.ids()
      await retype(await server.connect(fork.doc, { user: 'bob' }), old, replacement, fragment)
      await fork.suggest([update(oars, '<p>The oars are in the loft.</p>')])
      return fork
    }

    test('another word: accept keeps both', async () => {
      const fork = await race('oars', 'nets')
      expect((await fork.post('accept')).status).toBe(200)
      expect(await readDoc(server, fork.doc)).toContain('The nets are in the loft.')
    })

    test('the same word: accept answers 409 and shows their text', async () => {
      const fork = await race('shed', 'barn')
      const before = await docBytes(server, fork.doc)
      const refusal = await fork.post('accept')
      const current = '<p>The oars are in the barn.</p>'
      expect(errorOf(refusal)).toEqual([409, 'stale'])
      expect(refusal.body.stale).toMatchObject([{ current }])
      expect(JSON.stringify(refusal.body)).not.toContain('loft')
      expect((await fork.get()).suggestions).toMatchObject([{ status: 'stale', reason: expect.any(String), current }])
      expect(await docBytes(server, fork.doc)).toEqual(before)
    })
  })
})

test.each([1, 2, 3])('in Tiptap without ids, a paragraph dragged past %i like it takes its suggestion along', async (distance) => {
  const days = ['Monday', 'Tuesday', 'Wednesday', 'Thursday'].map((day) => `<p>On ${day} the ferry leaves at seven.</p>`)
  const fork = await TestFork.open(server, await newDoc(server, `${days.join('')}<p>On Friday it rests.</p>`))
  const ids = await fork.ids()
  await fork.suggest([update(ids[0], days[0].replace('seven', 'eight')), update(ids[4], '<p>On Friday it sails.</p>')])
  const bob = await server.connect(fork.doc, { user: 'bob' })
  const { view } = await openEditor('tiptap', bob.ydoc)
  const dragged = view.state.doc.firstChild!
  const { tr } = view.state
  view.dispatch(tr.delete(0, dragged.nodeSize).insert(tr.doc.resolve(0).posAtIndex(distance), dragged))
  await bob.saved()
  expect((await fork.post('accept')).status).toBe(200)
  expect((await readDoc(server, fork.doc)).match(/.*eight.*/g)).toEqual(['On Monday the ferry leaves at eight.'])
})
