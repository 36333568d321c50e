// The other tests trust the judge, so it must pass what the editors wrote and catch what they would not.
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { fragmentName } from '../support/editors'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { texts } from './support'

function load(name: string) {
  const ydoc = new Y.Doc()
  Y.applyUpdate(ydoc, fixture(`documents/${name}.ydoc`))
  return ydoc
}

describe.each([
  ['tiptap', 'tiptap-basic', false],
  ['tiptap-ids', 'tiptap-rich', true],
  ['blocknote', 'blocknote-basic', false],
  ['blocknote', 'blocknote-rich', true],
] as const)('%s on %s', (kind, name, rich) => {
  test('passes the fixture, and suggestion marks only in review', async () => {
    const ydoc = load(name)
    const stock = (await Judge.open(kind, { rich })).follow(ydoc)
    const review = (await Judge.open(kind, { rich, review: true })).follow(ydoc)
    expect(stock.faults).toEqual([])

    const [text] = texts(ydoc, fragmentName(kind))
    text.insert(0, 'New ', { insertion: { id: 's1' } })
    ;(text.parent as Y.XmlElement<any>).setAttribute('suggestion', { id: 's2', type: 'delete' })
    expect(review.faults).toEqual([])
    expect(review.states).toBe(3)
    expect(stock.faults[0]).toMatch(/^unknown mark insertion/)
    expect(stock.faults[1]).toMatch(/^the viewer wrote a repair/)
  })
})

test('catches the paragraph that Tiptap adds after a last heading', async () => {
  const ydoc = load('tiptap-basic')
  const judge = (await Judge.open('tiptap')).follow(ydoc)
  ydoc.getXmlFragment('default').push([new Y.XmlElement('heading')])
  expect(judge.faults).toEqual([expect.stringMatching(/^the viewer wrote a repair/)])
})
