// A model edits a fork at random while a person works in a real Lexical or Slate editor. YFORK_SEEDS=1-300 runs more seeds.
import * as prng from 'lib0/prng'
import { describe, expect, test, type TestContext } from 'vitest'
import * as Y from 'yjs'
import { acceptInTree } from '../../client/src/editors/embedded/undo'
import { readDoc, TestFork, update } from '../forks/support'
import { seeds } from '../forks/teammate'
import { SLOW } from '../support/modes'
import { useServer } from '../support/server'
import { ACTIONS, textOf } from './people'
import { fixture, newTree, type TreeEditor, visit } from './support'

const SEEDS = seeds(SLOW ? 100 : 2)
const ROUNDS = 5
const ROOTS = { lexical: 'root', slate: 'content' }

const server = useServer()
let accepted = 0

/** Every word is unique: `w` was there at the start, `p` is the person's and `m` the model's. */
const wordsIn = (text: string): string[] => text.match(/[wpm]\d+x/g) ?? []

/** The letters that a fork's Y.Doc shows once the changes `accepted` are made and the others withdrawn, without white space. */
function lettersOf(type: unknown, accepted: string[]): string {
  const isGone = (mark: any, isInserted: boolean) => mark !== undefined && accepted.includes(mark.change) !== isInserted
  if (!(type instanceof Y.XmlText || type instanceof Y.XmlElement)) return ''
  const flag: any = type.getAttribute('suggestion')
  if (isGone(flag, flag?.type === 'insert')) return ''
  if (type instanceof Y.XmlElement) return type.toArray().map((child) => lettersOf(child, accepted)).join('')
  const runs = type.toDelta().map(({ insert, attributes = {} }: any) => {
    if (typeof insert !== 'string') return lettersOf(insert, accepted)
    return isGone(attributes.insertion, true) || isGone(attributes.deletion, false) ? '' : insert.replace(/\s/g, '')
  })
  return runs.join('')
}

function startingHtml(): string {
  let count = 0
  const words = (length: number) => Array.from({ length }, () => `w${++count}x`).join(' ')
  return `<h1>${words(2)}</h1><p>${words(3)} <em>${words(2)}</em> ${words(2)} <a href="https://example.com/a">${words(2)}</a> ${words(2)}</p>
    <p><strong>${words(1)}</strong> ${words(3)}<br>${words(2)} 🍎</p><ol><li>${words(3)}<ul><li>${words(2)}</li></ul></li><li>${words(3)}</li></ol>
    <blockquote>${words(4)}</blockquote><pre><code>${words(2)}\n\t${words(2)}\n${words(1)}</code></pre>
    <table><tr><th>${words(2)}</th><th>${words(2)}</th></tr><tr><td>${words(1)}</td><td></td></tr></table><p>${words(5)}</p>`
}

/** One operation, and the words that it is meant to remove. */
function operation(blocks: { id: string; block: string }[], random: prng.PRNG, word: () => string): [object, string[]?] {
  const pick = <T>(...choices: T[]) => prng.oneOf(random, choices)
  const { id, block } = pick(...blocks)
  const old = pick(...wordsIn(block)) ?? 'nothing'
  const place = { referenceId: pick(...blocks).id, position: pick('before', 'after') }
  const edit = (from: string | RegExp, to: string): [object, string[]] => {
    const edited = block.replace(from, to)
    return [update(id, edited), wordsIn(block).filter((it) => !edited.includes(it))]
  }
  const fresh = () =>
    pick(
      `<p>${word()} <em>${word()}</em></p>`,
      `<h2>${word()}</h2>`,
      `<ul><li>${word()}<ol><li>${word()}</li></ol></li><li>${word()}</li></ul>`,
      `<pre><code>${word()}\n\t${word()}</code></pre>`,
      `<table><tr><td>${word()}</td><td>${word()}</td></tr></table>`,
    )
  return pick<() => [object, string[]?]>(
    () => edit(old, word()),
    () => edit(old, ''),
    () => edit(old, pick(`${old} ${word()}`, `<em>${word()}</em> ${old}`)),
    () => edit(old, pick(`<strong>${old}</strong>`, `<a href="https://example.com/${word().length}">${old}</a>`)),
    () => edit(old, block.startsWith('<pre') ? `${old}\n${word()}` : `${old}<br>${word()}`),
    () => edit(/<(a|em|strong)\b[^>]*>(.*?)<\/\1>/, pick('$2', '', word())),
    () => edit(/<br>|\n/, ' '),
    () => edit(/^<p>(.*)<\/p>$/, '<h3>$1</h3>'),
    () => edit('</li>', pick(`</li><li>${word()}</li>`, `<ul><li>${word()}</li></ul></li>`)),
    () => edit(/<li>[^<]*<\/li>/, ''),
    () => edit(/<\/tr>/g, `<td>${word()}</td></tr>`),
    () => edit(/^.*$/s, fresh()),
    () => [{ type: 'delete', id }, wordsIn(block)],
    () => [{ type: 'add', ...place, blocks: [fresh(), fresh()] }],
    () => [{ type: 'move', id, ...place }],
  )()
}

async function play(editor: TreeEditor, seed: number, { onTestFailed }: TestContext): Promise<void> {
  const [random, log, doomed] = [prng.create(seed), [] as string[], new Set<string>()]
  onTestFailed(() => console.error(log.slice(-12).join('\n')))
  // Every other seed is in the words of the fixture, which for Slate are not Plate's.
  const doc = await newTree(server, editor, seed % 2 ? startingHtml() : fixture(editor))
  let written = 0
  if (seed % 2 === 0) {
    const first = await TestFork.open(server, doc)
    await first.suggest([{ type: 'add', referenceId: (await first.ids())[0], position: 'after', blocks: [startingHtml()] }])
    await first.post('accept')
  }
  const { person, client, look } = await visit(server, editor, doc)
  const personActs = async (times: number): Promise<void> => {
    for (let time = 0; time < times; time++) {
      const action = prng.oneOf(random, [...ACTIONS])
      person.act(action, random, `p${++written}x`)
      log.push(action)
    }
    await client.saved()
  }
  // Both editors store a line feed in a paragraph as a line break.
  const respell = (html: string): string => html.replaceAll('&#10;', '<br>').replaceAll('&#9;', '\t')
  const blocksOf = async (fork: TestFork) => (await fork.blocks()).blocks.map(({ block }) => respell(block))

  for (let round = 0; round < ROUNDS; round++) {
    const fork = await TestFork.open(server, doc)
    const viewer = await fork.socket().synced()
    const { blocks, base } = await fork.blocks()
    const drawn = Array.from({ length: prng.uint32(random, 2, 5) }, () => operation(blocks, random, () => `m${++written}x`))
    for (const word of drawn.flatMap(([, words = []]) => words)) doomed.add(word)
    log.push(JSON.stringify(blocks), JSON.stringify(drawn))
    await personActs(prng.uint32(random, 0, 1))
    const { status, body } = await fork.post(`operations?base=${base}`, { operations: drawn.map(([made]) => made) })
    expect(status).toBe(200)
    log.push(JSON.stringify(body.results))

    // First some of the changes, and then all that are still pending.
    for (const isLast of [false, true]) {
      await personActs(prng.uint32(random, 0, 2))
      const textBefore = textOf(await look())
      const before = wordsIn(textBefore)
      const changes = ((await fork.get()).suggestions as any[]).flatMap(({ changes }) => changes)
      const chosen = changes.filter(({ status }) => status === 'pending' && (isLast || prng.bool(random))).map(({ id }) => id)
      if (chosen.length === 0) continue
      const preview = await blocksOf(fork)
      log.push(`accept ${chosen} of ${JSON.stringify(changes)}`)
      const onlooker = await fork.socket().synced()
      const marked = onlooker.ydoc.get(ROOTS[editor], Y.XmlText)
      onlooker.close()
      expect(lettersOf(marked, []), 'the fork only adds').toBe(textBefore.replace(/\s/g, ''))
      let merge: any
      const accept = async (): Promise<Uint8Array> => {
        merge = await fork.post('accept', { suggestions: chosen, onConflict: 'skip' })
        expect(merge).toMatchObject({ status: 200 })
        return Buffer.from(merge.body.update ?? '', 'base64')
      }
      // The person makes some of the accepts, and may then undo them.
      const [isOwn, stateBefore] = [isLast && prng.bool(random), person.json()]
      await (isOwn ? acceptInTree(person.undoManager, person.ydoc.get(ROOTS[editor], Y.XmlText), accept) : accept())
      accepted += chosen.length
      const after = wordsIn(textOf(await look()))
      expect(after, 'the editor shows what the server reads').toEqual(wordsIn(await readDoc(server, doc)))
      expect(before.filter((word) => !after.includes(word) && !doomed.has(word)), 'no words are lost').toEqual([])
      if (!isLast || merge.body.skipped?.length) continue
      expect(textOf(person.json()).replace(/\s/g, ''), 'the result is what the marks showed').toBe(lettersOf(marked, chosen))
      const next = await TestFork.open(server, doc)
      expect(await blocksOf(next), 'the result reads as the preview did').toEqual(preview)
      await next.post('reject')
      if (!isOwn || prng.bool(random)) continue
      person.act('undo', random, '')
      expect(await look(), 'one undo takes back the accept').toEqual(stateBefore)
    }
    expect(viewer.ydoc.store.pendingStructs, "the fork's marks stand at items that exist").toBeNull()
    viewer.close()
    await fork.post('reject')
  }
  client.close()
}

describe.each(['lexical', 'slate'] as const)('with a teammate in %s', (editor) => {
  test.concurrent.for(SEEDS)('seed %i', (seed, context) => play(editor, seed, context))
})

test('the sessions accepted enough to mean something', () => {
  expect(accepted).toBeGreaterThan(SEEDS.length * ROUNDS)
})
