// Random drafts over random edits, in jsdom: the editor must show just what the fork holds. YFORK_SEEDS=100-200 runs others.
import { openWithAssistant } from './support/live.ts'
import * as prng from 'lib0/prng'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { newDoc, TestFork } from '../forks/support.ts'
import { seeds, Teammate } from '../forks/teammate.ts'
import { fragmentName, KINDS, type LiveEditor, openEditor } from '../support/editors.ts'
import { SLOW } from '../support/modes.ts'
import { useServer } from '../support/server.ts'

const SEEDS = seeds(SLOW ? 50 : 3)
const ROUNDS = 6

const START = `<h1>w1x w2x</h1><p>w3x w4x <em>w5x</em><br>w6x w7x</p><p></p><ul><li>w8x w9x<ul><li>w10x</li></ul></li><li>w11x</li></ul>
<blockquote>w12x w13x</blockquote><table><tr><td>w14x</td><td>w15x w16x</td></tr></table><pre><code>w17x w18x</code></pre><p>w19x w20x</p>`

const server = useServer()

/** Each character of a fork, after + if it is inserted, - if it is struck, and = otherwise. */
function marksInFork(parent: Y.XmlFragment, sign = '='): string {
  const parts = parent.toArray().map((child: any) => {
    if (!(child instanceof Y.XmlText)) return marksInElement(child, sign)
    const signOf = ({ insertion, deletion }: any = {}) => (insertion ? '+' : deletion ? '-' : sign)
    return child
      .toDelta()
      .map(({ insert, attributes }: any) => signed(insert, signOf(attributes)))
      .join('')
  })
  return parts.join('')
}

/** Of a retyped BlockNote block and its copy, the nested blocks count once. */
function marksInElement(element: any, sign: string): string {
  const [flag, next] = [element, element.nextSibling].map((node) => node?.getAttribute?.('suggestion'))
  if (flag?.keepsNested) return ''
  if (!next?.keepsNested) return marksInFork(element, sign === '=' && flag ? (flag.type === 'insert' ? '+' : '-') : sign)
  const [content, group] = element.toArray()
  return marksInFork(content, '-') + marksInFork(element.nextSibling.firstChild, '+') + (group ? marksInFork(group) : '')
}

/** The same, read from what the editor shows. */
function marksInEditor(node: Node): string {
  if (node.nodeName === 'SELECT') return ''
  if (node.nodeName !== '#text') return [...node.childNodes].map(marksInEditor).join('')
  const within = (name: string) => node.parentElement!.closest(name)
  return signed(node.textContent!, within('.yfork-inserted') ? '+' : within('.yfork-deleted') ? '-' : '=')
}

const signed = (text: string, sign: string) => text.replace(/\s/g, '').replace(/./g, `${sign}$&`)

function randomOperation(random: prng.PRNG, blocks: { id: string; block: string }[]): object {
  const pick = <T>(...choices: T[]) => prng.oneOf(random, choices)
  const word = () => `m${prng.uint32(random, 0, 9999)}x`
  const { id, block } = pick(...blocks)
  const old = pick(...(block.match(/[wpm]\d+x/g) ?? ['nothing']))
  const place = { referenceId: pick(...blocks).id, position: pick('before', 'after') }
  const fresh = () =>
    pick(
      `<p>${word()}</p>`,
      `<h2>${word()}</h2>`,
      `<ol><li>${word()}<ul><li>${word()}</li></ul></li></ol>`,
      `<table><tr><td>${word()}</td></tr></table>`,
    )
  return pick<object>(
    {
      type: 'update',
      id,
      block: block.replace(old, pick(word(), `${old} ${word()}`, `${word()}<br>${old}`, `<b>${old}</b>`, '')),
    },
    {
      type: 'update',
      id,
      block: block.replace('</li>', pick(`</li><li>${word()}</li>`, `<ul><li>${word()}</li></ul></li>`)),
    },
    {
      type: 'update',
      id,
      block: block.replace('</tr>', `</tr><tr><td>${word()}</td><td></td></tr>`).replace('</p>', ` ${word()}</p>`),
    },
    { type: 'update', id, block: fresh() },
    { type: 'add', ...place, blocks: [fresh(), fresh()] },
    { type: 'delete', id },
    { type: 'move', id, ...place },
  )
}

const content = ({ view }: LiveEditor) => view.state.doc.toString()

describe.each(KINDS)('%s', (kind) => {
  test.each(SEEDS)('seed %i', async (seed) => {
    const random = prng.create(seed)
    const doc = await newDoc(server, START, kind === 'blocknote' ? kind : 'tiptap')
    const alice = await openWithAssistant(server, kind, doc)
    const bobsClient = await server.connect(doc, { user: 'bob' })
    const bob = await openEditor(kind, bobsClient.ydoc, { rich: true })
    onTestFinished(bob.destroy)
    const people = [new Teammate(alice.editor, random), new Teammate(bob, random)]
    const { assistant } = alice
    const settle = async () => {
      for (const client of [alice.client, bobsClient, alice.client]) await client.saved()
      await expect.poll(() => content(alice.editor) === content(bob)).toBe(true)
    }
    let marksSeen = 0

    for (let round = 0; round < ROUNDS; round++) {
      await settle()
      const id = assistant.state.fork?.id ?? (await TestFork.open(server, doc, assistant.editor!.forkFields())).id
      const fork = new TestFork(server, doc, id)
      const { blocks, base } = await fork.blocks()
      await fork.post(`operations?base=${base}`, {
        operations: Array.from({ length: 3 }, () => randomOperation(random, blocks)),
      })
      await assistant.openFork(id)

      const viewer = await fork.socket().synced()
      const expectAlike = async () => {
        await settle()
        const expected = () => marksInFork(viewer.ydoc.getXmlFragment(fragmentName(kind)))
        await expect
          .poll(() => [marksInEditor(alice.editor.view.dom), expected()])
          .toSatisfy(([shown, held]: string[]) => shown === held)
        marksSeen += expected().replace(/=./g, '').length
      }
      await expectAlike()
      for (const person of people) {
        person.act()
        await expectAlike()
      }

      const { suggestions } = await assistant.openFork(id)
      const chosen = suggestions.filter(({ status }) => status === 'pending' && prng.bool(random)).map(({ id }) => id)
      viewer.close()
      if (chosen.length === 0) continue
      const before = content(bob)
      const { accepted } = await assistant.accept(chosen)
      expect(accepted).toHaveLength(chosen.length)
      await settle()
      const after = content(bob)
      if (after === before) continue
      for (const [step, result] of [
        ['undo', before],
        ['redo', after],
      ] as const) {
        assistant.editor!.undoManager()![step]()
        await settle()
        expect(content(bob), step).toBe(result)
      }
    }
    await assistant.reject()
    expect(marksSeen).toBeGreaterThan(0)
  })
})
