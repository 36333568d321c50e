// A model edits a fork at random while a person works in a live editor. YFORK_SEEDS=100-200 runs other seeds.
import * as prng from 'lib0/prng'
import { describe, expect, onTestFailed, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { fragmentName, type Kind, KINDS, openEditor, schemaOf } from '../support/editors'
import { Judge } from '../support/judge'
import type { Client } from '../support/client'
import { SLOW } from '../support/modes'
import { useServer } from '../support/server'
import { docBytes, newDoc, TestFork, update } from './support'
import { seeds, Teammate } from './teammate'

const SEEDS = seeds(SLOW ? 100 : 6)
const ROUNDS = 6

const server = useServer()

/** Every word is unique: `w` was there at the start, `p` is the person's and `m` the model's. */
const wordsIn = (text: string): string[] => text.match(/[wpm]\d+x/g) ?? []
const twinIn = (fault: string) => /^duplicate id (\S+)/.exec(fault)?.[1]
const wordsOf = (fragment: Y.XmlFragment) => wordsIn(fragment.toString().replace(/<\/?(bold|italic)>/g, ''))

/**
 * The text blocks of a document, each with its ancestors and marks. In a fork, the suggestions `accepted` count as made
 * and the others as withdrawn.
 */
function reading(parent: Y.XmlFragment, accepted: string[] = [], path = ''): string[] {
  const isGone = (id: string | undefined, type: string) => id !== undefined && accepted.includes(id) === (type === 'delete')
  let line = ''
  const lines = parent.toArray().flatMap((child) => {
    if (child instanceof Y.XmlText) {
      for (const { insert, attributes: { insertion, deletion, ...marks } = {} as any } of child.toDelta()) {
        const style = Object.keys(marks).sort().map((mark) => mark[0].toUpperCase()).join('')
        if (!isGone(insertion?.id, 'insert') && !isGone(deletion?.id, 'delete')) line += insert.replace(/./gs, `$&${style}`)
      }
      return []
    }
    const element = child as Y.XmlElement<any>
    const { suggestion, level = '' } = element.getAttributes()
    return isGone(suggestion?.id, suggestion?.type) ? [] : reading(element, accepted, `${path}/${element.nodeName}${level}`)
  })
  return line ? [`${path}: ${line}`, ...lines] : lines
}

class Session {
  readonly log: string[] = []
  /** The words that the model saw and left out, or that a rebase showed it would overwrite. */
  private readonly doomed = new Set<string>()
  /** Ids that the person's own editor gave to two nodes, as Tiptap does when it splits a list. */
  private readonly twinned = new Set<string>()
  /** The fork's states in which Yjs itself tidied formats away. */
  private readonly repairs: string[] = []
  private written = 0
  private fork!: TestFork
  private viewer!: Client

  constructor(
    private readonly kind: Kind,
    private readonly doc: string,
    private readonly person: { client: Client; teammate: Teammate; schema: object },
    private readonly random: prng.PRNG,
    private readonly judges: Judge[],
  ) {}

  async round(): Promise<void> {
    if (!this.fork || (await this.fork.get()).status === 'closed') await this.openFork()
    await this.write()
    await this.personActs(prng.uint32(this.random, 0, 2))
    await this.review()
    const faults = this.judges.flatMap((judge) => judge.faults)
    const isPersons = (fault: string) => [...this.twinned].some((id) => fault.split(', making it')[0].split(`id="${id}"`).length > 2)
    expect(faults.filter((fault) => !isPersons(fault))).toEqual([])
    expect(this.repairs).toEqual([])
  }

  private async openFork(): Promise<void> {
    this.fork = await TestFork.open(server, this.doc, { schema: this.person.schema })
    this.viewer = await this.fork.socket().synced()
    this.viewer.ydoc.on('update', (_update, _origin, _doc, { local }) => local && this.repairs.push(`${this.fragment(this.viewer)}`))
    this.judges.push((await Judge.open(this.kind, { rich: true, review: true })).follow(this.viewer.ydoc))
  }

  private async personActs(times: number): Promise<void> {
    for (let time = 0; time < times; time++) {
      const { faults } = this.judges[0]
      const known = faults.length
      this.log.push(`${this.person.teammate.act()}: ${this.fragment(this.person.client)}`)
      for (const twin of faults.slice(known).map(twinIn)) if (twin) this.twinned.add(twin)
      await this.person.client.saved()
    }
  }

  private async write(): Promise<void> {
    const { blocks, base } = await this.fork.blocks()
    const input = JSON.stringify({ operations: Array.from({ length: prng.uint32(this.random, 1, 4) }, () => this.operation(blocks)) })
    this.log.push(`read ${JSON.stringify(blocks)}`, input)
    await this.personActs(prng.uint32(this.random, 0, 1))
    const call = this.fork.stream(input[0], `?base=${base}`)
    for (let sent = 1, size; sent < input.length; sent += size) {
      size = prng.uint32(this.random, 1, 60)
      await call.write(input.slice(sent, sent + size))
      // A second viewer's arrival draws a frame, so each piece is judged.
      await this.look()
      if (prng.real53(this.random) < 0.1) await this.personActs(1)
    }
    const { status, body } = await call.end()
    this.log.push(JSON.stringify(body.results))
    expect(status).toBe(200)
  }

  private operation(blocks: { id: string; block: string; depth?: number }[]): object {
    const pick = <T>(...choices: T[]) => prng.oneOf(this.random, choices)
    const word = () => `m${++this.written}x`
    const index = prng.uint32(this.random, 0, blocks.length - 1)
    const { id, block, depth = 0 } = blocks[index]
    const old = pick(...wordsIn(block)) ?? 'nothing'
    const place = { referenceId: pick(...blocks).id, position: pick('before', 'after') }
    const fresh = () =>
      pick(
        `<p>${word()} <em>${word()}</em></p>`,
        `<h2>${word()}</h2>`,
        `<ul><li>${word()}</li><li>${word()}</li></ul>`,
        `<table><tr><td>${word()}</td><td>${word()}</td></tr><tr><td>${word()}</td><td></td></tr></table>`,
      )
    const dropping = (words: string[], operation: object) => (words.forEach((gone) => this.doomed.add(gone)), operation)
    const end = blocks.findIndex((other, at) => at > index && (other.depth ?? 0) <= depth)
    const subtree = blocks.slice(index, end < 0 ? undefined : end).map((inner) => inner.block)
    return pick(
      () => dropping([old], update(id, block.replace(old, word()))),
      () => update(id, block.replace(old, `${old} ${word()}`)),
      () => update(id, block.replace(old, `<strong>${old}</strong>`)),
      () => update(id, block.replace(/^<p>(.*)<\/p>$/, '<h3>$1</h3>')),
      () => update(id, block.replace('</li>', `</li><li>${word()}</li>`)),
      () => dropping(wordsIn(block), update(id, fresh())),
      () => dropping([old], { type: 'replace', id, find: old, with: word() }),
      () => dropping(wordsIn(subtree.join()), { type: 'delete', id }),
      () => ({ type: 'add', ...place, blocks: [fresh(), fresh()] }),
      () => ({ type: 'move', id, ...place }),
    )()
  }

  private async review(): Promise<void> {
    const { suggestions } = await this.fork.get()
    this.log.push(JSON.stringify(suggestions))
    const some = (status: string, share: number) =>
      suggestions.filter((suggestion: any) => suggestion.status === status && prng.real53(this.random) < share)
    for (const { id, current } of some('stale', 0.3)) {
      const { status } = await this.fork.post('rebase', { suggestions: [id] })
      this.log.push(`rebase ${id}: ${status}`)
      if (status === 200) wordsIn(current).forEach((word) => this.doomed.add(word))
    }
    for (const { id } of some('pending', 0.15)) {
      const before = await docBytes(server, this.doc)
      this.log.push(`reject ${id}`)
      await this.fork.post('reject', { suggestions: [id] })
      expect(await docBytes(server, this.doc)).toEqual(before)
    }
    const pending = (await this.fork.get()).suggestions.filter(({ status }: any) => status === 'pending')
    const chosen = pending.filter(() => prng.real53(this.random) < 0.7).map(({ id }: any) => id)
    if (chosen.length > 0) await this.accept(chosen)
  }

  private async accept(suggestions: string[]): Promise<void> {
    const shared = this.fragment(this.person.client)
    const preview = await this.look()
    this.log.push(`accept ${suggestions} from ${preview}`)
    const before = reading(shared)
    const wordsBefore = wordsOf(shared)
    expect(reading(preview), 'the fork only adds to the shared document').toEqual(before)
    await expect.poll(() => reading(this.fragment(this.viewer), suggestions)).toEqual(reading(preview, suggestions))

    const { status, body } = await this.fork.post('accept', { suggestions })
    expect({ status, error: body.error }).toEqual({ status: 200 })
    await this.person.client.saved()
    this.log.push(`merged: ${shared}`)
    expect(reading(shared), 'the result reads as the preview did').toEqual(reading(preview, suggestions))
    const left = new Set(wordsOf(shared))
    expect(wordsBefore.filter((word) => !left.has(word) && !this.doomed.has(word)), 'no words are lost').toEqual([])
    accepted += suggestions.length
  }

  /** The fork as a new viewer gets it. */
  private async look(): Promise<Y.XmlFragment> {
    const viewer = await this.fork.socket().synced()
    viewer.close()
    return this.fragment(viewer)
  }

  private fragment({ ydoc }: Client): Y.XmlFragment {
    return ydoc.getXmlFragment(fragmentName(this.kind))
  }
}

let accepted = 0

async function startingDocument(kind: Kind): Promise<string> {
  let count = 0
  const words = (length: number) => Array.from({ length }, () => `w${++count}x`).join(' ')
  const html = `<h1>${words(2)}</h1><p>${words(6)} <em>${words(2)}</em> ${words(3)}</p><p>${words(5)}</p>
    <ul><li>${words(3)}<ul><li>${words(2)}</li></ul></li><li>${words(3)}</li></ul><blockquote>${words(4)}</blockquote>
    <table><tr><td>${words(2)}</td><td>${words(2)}</td></tr></table><p>${words(4)}</p><p>${words(7)}</p>`
  const editor = await openEditor(kind, new Y.Doc(), { rich: true })
  const { blocknote, tiptap, ydoc } = editor
  if (blocknote) blocknote.replaceBlocks(blocknote.document, blocknote.tryParseHTMLToBlocks(html))
  else tiptap.commands.setContent(html)
  editor.destroy()
  return newDoc(server, Y.encodeStateAsUpdate(ydoc), blocknote ? 'blocknote' : 'tiptap')
}

describe.each(KINDS)('with a teammate in %s', (kind) => {
  test.each(SEEDS)('seed %i', async (seed) => {
    const random = prng.create(seed)
    const doc = await startingDocument(kind)
    const client = await server.connect(doc, { user: 'bob' })
    const editor = await openEditor(kind, client.ydoc, { rich: true })
    const judges = [(await Judge.open(kind, { rich: true })).follow(client.ydoc)]
    const session = new Session(kind, doc, { client, teammate: new Teammate(editor, random), schema: schemaOf(editor) }, random, judges)
    onTestFailed(() => console.error(session.log.join('\n').replace(/ \w+="(default|left|false|undefined|1)"/g, '')))
    onTestFinished(async () => {
      for (const open of [editor, ...judges]) open.destroy()
      for (const { id } of (await server.request('GET', '/v1/forks')).body.forks) await server.request('POST', `/v1/forks/${id}/reject`)
    })
    for (let round = 0; round < ROUNDS; round++) await session.round()
  })
})

test('the sessions accepted enough to mean something', () => {
  expect(accepted).toBeGreaterThan(SEEDS.length * KINDS.length * 2)
})
