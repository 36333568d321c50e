// Three people in live editors, an agent's accepts, compactions and crashes. YFORK_SEEDS=100-200 runs other seeds.
import * as prng from 'lib0/prng'
import { expect, onTestFailed, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { add, newDoc, TestFork } from '../forks/support'
import { seeds, Teammate } from '../forks/teammate'
import { KINDS, openEditor, schemaOf } from '../support/editors'
import { SLOW } from '../support/modes'
import { useServer } from '../support/server'
import { authoredBlocks } from './support'

const STEPS = 45
/** A word's first letter says who wrote it. */
const WRITERS: Record<string, string> = { a: 'ann', b: 'bob', c: 'cy', m: 'ann bot bob', w: 'alice' }

const server = useServer({ args: ['--unload-after', '50ms'] })

test.each(seeds(SLOW ? 60 : 3))('every word has its author (seed %i)', async (seed) => {
  const [random, kind, log] = [prng.create(seed), KINDS[seed % KINDS.length], [] as string[]]
  onTestFailed(() => console.log(log.join('\n')))
  let written = 0
  const words = (letter: string) => Array.from({ length: prng.uint32(random, 2, 6) }, () => `${letter}${++written}x`).join(' ')
  const html = `<h2>${words('w')}</h2><p>${words('w')}</p><ul><li>${words('w')}</li><li>${words('w')}</li></ul><p>${words('w')}</p>`
  const doc = await newDoc(server, html, kind === 'blocknote' ? kind : 'tiptap')
  // Client ids decide the order of what editors write at the same moment, so the seed decides them too.
  const ids = prng.create(seed + 1)
  let updates = 0
  const people = await Promise.all(
    [...'abc'].map(async (letter) => {
      const ydoc = Object.assign(new Y.Doc(), { clientID: prng.uint32(ids, 2 ** 20, 2 ** 32 - 1) })
      ydoc.on('update', () => updates++)
      const client = await server.connect(doc, { user: WRITERS[letter], ydoc })
      const editor = await openEditor(kind, client.ydoc, { rich: true })
      onTestFinished(() => (editor.destroy(), client.close()))
      return { client, editor, teammate: new Teammate(editor, random, letter) }
    }),
  )
  const settle = async () => {
    // Editors answer what they receive, with ids and trailing paragraphs. One round sends all, and the next delivers it.
    for (let before = -1; before !== updates;) {
      before = updates
      for (let round = 0; round < 2; round++) for (const { client } of people) await client.saved()
    }
  }

  async function acceptSomething() {
    const agent = { token: server.token('ann', { act: { sub: 'bot' } }) }
    const fork = await TestFork.open(server, doc, { schema: schemaOf(people[0].editor) }, agent)
    const { blocks } = await fork.blocks()
    const { id, block } = prng.oneOf(random, blocks)
    const old = /[a-cw]\d+x/.exec(block)?.[0]
    const operation = prng.oneOf(random, [
      add(id, `<p>${words('m')}</p>`),
      { type: 'update', id, block: old ? block.replace(old, words('m')) : block },
      { type: 'update', id, block: block.replace(/^<p>(.*)<\/p>$/, '<h3>$1</h3>') },
      { type: 'move', id, referenceId: prng.oneOf(random, blocks).id, position: 'after' },
    ])
    log.push(JSON.stringify(operation))
    await fork.post('operations', { operations: [operation] })
    await fork.by({ user: 'ann' }).post('share', { users: ['bob'] })
    expect((await fork.by({ user: 'bob' }).post('accept')).status).toBe(200)
  }

  async function check() {
    const blocks = await authoredBlocks(server, doc, '&limit=4')
    const wrong = blocks.flatMap(({ spans }) => {
      const authors = spans.flatMap(({ text, user, agent, acceptedBy }) => [...text].map(() => [user, agent, acceptedBy].filter(Boolean).join(' ')))
      const found = [...spans.map(({ text }) => text).join('').matchAll(/(?<!\w)[abcmw]\d+x(?!\w)/g)]
      const isRight = (word: string, at: number) => authors.slice(at, at + word.length).every((author) => author === WRITERS[word[0]])
      return found.filter(({ 0: word, index }) => !isRight(word, index)).map(([word]) => `${word} in ${JSON.stringify(spans)}`)
    })
    expect(wrong).toEqual([])
    const shown = (text: string) => text.match(/[abcmw]\d+x/g)
    const { doc: content } = people[0].editor.view.state
    expect(shown(blocks.map(({ spans }) => spans.map(({ text }) => text).join('')).join(' '))).toEqual(shown(content.textBetween(0, content.content.size, ' ', ' ')))
  }

  await settle()
  for (let step = 0; step < STEPS; step++) {
    if (step % 8 === 7) await acceptSomething()
    else {
      const { teammate, editor } = prng.oneOf(random, people)
      const action = prng.oneOf(random, ['type', 'type', 'type', 'enter', 'enter', 'join', 'retype', 'indent', 'drag', 'drag'] as const)
      teammate[action]()
      log.push(`${action}: ${editor.view.state.doc}`)
    }
    await settle()
    await check()
    if (step % 20 === 19) {
      people.forEach(({ client }) => client.provider.disconnect())
      // Erasing the history compacts the log, and so drops the originals of all copies.
      if (prng.bool(random)) await server.request('DELETE', `/v1/docs/${doc}/history`)
      await server.restart()
      people.forEach(({ client }) => client.provider.connect())
      await settle()
    }
  }
})
