// The other tests trust the judge, so it must pass what the editors wrote and catch what they would not.
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { fragmentName, type Kind } from '../support/editors'
import { Judge } from '../support/judge'
import * as Y from 'yjs'

function fixture(name: string) {
  const ydoc = new Y.Doc()
  Y.applyUpdate(ydoc, readFileSync(new URL(`../fixtures/documents/${name}.ydoc`, import.meta.url)))
  return ydoc
}

const firstText = (ydoc: Y.Doc, kind: Kind) =>
  [...ydoc.getXmlFragment(fragmentName(kind)).createTreeWalker((type) => type instanceof Y.XmlText)][0] as Y.XmlText

describe.each([
  ['tiptap', 'tiptap-basic', false],
  ['tiptap-ids', 'tiptap-rich', true],
  ['blocknote', 'blocknote-basic', false],
  ['blocknote', 'blocknote-rich', true],
] as const)('%s on %s', (kind, name, rich) => {
  test('passes the fixture, and suggestion marks only in review', async () => {
    const ydoc = fixture(name)
    const stock = (await Judge.open(kind, { rich })).follow(ydoc)
    const review = (await Judge.open(kind, { rich, review: true })).follow(ydoc)
    expect(stock.faults).toEqual([])

    const text = firstText(ydoc, kind)
    text.insert(0, 'New ', { insertion: { id: 's1' } })
    ;(text.parent as Y.XmlElement<any>).setAttribute('suggestion', { id: 's2', type: 'delete' })
    expect(review.faults).toEqual([])
    expect(review.states).toBe(3)
    expect(stock.faults[0]).toMatch(/^unknown mark insertion/)
    expect(stock.faults[1]).toMatch(/^the viewer wrote a repair/)
  })
})

test('catches the paragraph that Tiptap adds after a last heading', async () => {
  const ydoc = fixture('tiptap-basic')
  const judge = (await Judge.open('tiptap')).follow(ydoc)
  ydoc.getXmlFragment('default').push([new Y.XmlElement('heading')])
  expect(judge.faults).toEqual([expect.stringMatching(/^the viewer wrote a repair/)])
})
