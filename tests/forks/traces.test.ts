// Replays recorded writing sessions through each editor, with changes placed on random words as they go.
//
// YFORK_TRACES names a folder of traces from https://github.com/josephg/editing-traces. YFORK_BIN_BEFORE may name a
// second binary, which gets the same edits and the same changes, for comparison.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import * as prng from 'lib0/prng'
import { describe, expect, test } from 'vitest'
import type * as Y from 'yjs'
import { ownServer, type TestServer } from '../support/server'
import { Person } from './keys'
import { TestFork } from './support'

const { YFORK_TRACES: folder, YFORK_BIN_BEFORE: earlierBinary } = process.env
/** How many changes a trace gets, and how many are open at a time. */
const CHANGES = 500
const OPEN = 12
const NEW_WORD = 'zqzq'

/** A position, how many characters are deleted there, and what is inserted. */
type Patch = [number, number, string]

/** The patches in UTF-16 units. Unbroken typing or erasing within a line is one patch, as a whole word from an IME is. */
function readTrace(file: string): Patch[] {
  const { txns } = JSON.parse(gunzipSync(readFileSync(join(folder!, file))).toString())
  const patches: Patch[] = []
  for (const [at, deleted, inserted] of txns.flatMap((txn: any) => txn.patches) as Patch[]) {
    // One unit for each code point keeps the positions right, and the editors would act on Markdown's signs at Enter.
    const text = inserted.replace(/[\u{10000}-\u{10ffff}\r\t`*_~#>"+=[\]-]/gu, ';').replace(/\d/g, 'n')
    const last = patches.at(-1)
    const isAtEnd = last && at + deleted === last[0] + last[2].length && !`${last[2]}${text}`.includes('\n')
    if (isAtEnd && deleted <= last[2].length) last[2] = last[2].slice(0, last[2].length - deleted) + text
    else patches.push([at, deleted, text])
  }
  return patches
}

/** A word that has a change on it, followed by arithmetic alone. */
interface Watched {
  from: number
  to: number
  isTouched: boolean
  forks: TestFork[]
}

const isLetter = (character = ''): boolean => /[\p{L}\p{N}]/u.test(character)
const plain = (html: string): string => Object.assign(document.createElement('div'), { innerHTML: html }).textContent!

class Replay {
  text = ''
  readonly watched: Watched[] = []
  readonly tallies: { untouched: number; stale: number; misplaced: number }[]

  constructor(
    private readonly bob: Person,
    private readonly servers: TestServer[],
    private readonly saved: () => Promise<unknown>,
  ) {
    this.tallies = servers.map(() => ({ untouched: 0, stale: 0, misplaced: 0 }))
  }

  apply([at, deleted, inserted]: Patch): void {
    const { bob } = this
    const [first, ...lines] = inserted.split('\n')
    const removed = this.text.slice(at, at + deleted)
    if (removed === '\n' && !inserted) bob.select(this.position(at + 1)).press('Backspace')
    else if (deleted > 0 || first) bob.change((tr) => tr.insertText(first, this.position(at), this.position(at + deleted)))
    if (lines.length > 0) bob.select(this.position(at) + first.length)
    for (const line of lines) if (bob.press('Enter') && line) bob.type(line)
    this.text = this.text.slice(0, at) + inserted + this.text.slice(at + deleted)
    const end = this.position(this.text.length) + (bob.editor.blocknote ? 3 : 1)
    expect(bob.state.doc.content.size, `the editor keeps up with ${JSON.stringify([at, removed, inserted])}`).toBe(end)
    for (const word of this.watched) {
      word.isTouched ||= at < word.to && at + deleted > word.from
      const [endsBefore, beginsAfter] = [at + deleted === word.from, at === word.to]
      if (at + deleted <= word.from) [word.from, word.to] = [word.from, word.to].map((end) => end + inserted.length - deleted)
      // Letters that are typed onto a word, or that an erased space lets in, make it another word.
      const hasGrown = (endsBefore && isLetter(this.text[word.from - 1])) || (beginsAfter && isLetter(this.text[word.to]))
      word.isTouched ||= hasGrown && !(removed === '\n' && !inserted)
    }
  }

  /** Places a change on one of the words within reach of an offset. */
  async place(near: number, reach: number, random: prng.PRNG): Promise<void> {
    const words = [...this.text.matchAll(/(?<=^|\s)[A-Za-z]{2,}(?=\s|$)/g)].filter(({ index }) => Math.abs(index - near) <= reach)
    if (words.length === 0) return
    const { index: from, 0: word } = prng.oneOf(random, words)
    const watched: Watched = { from, to: from + word.length, isTouched: false, forks: [] }
    const [line, before, after] = this.lineOf(watched)
    const { id: item } = (this.bob.editor.fragment.get(this.bob.editor.blocknote ? 0 : line) as Y.XmlElement)._item!
    const id = this.bob.editor.blocknote?.document[line].id ?? `${item.client.toString(16)}-${item.clock.toString(16)}`
    await this.saved()
    for (const server of this.servers) {
      const fork = await TestFork.open(server, 'trace')
      await fork.suggest([{ type: 'replace', id, find: before, with: after }])
      watched.forks.push(fork)
    }
    this.watched.push(watched)
  }

  /** Counts what has become of the oldest change. */
  async judge(): Promise<void> {
    const word = this.watched.shift()!
    await this.saved()
    for (const [index, fork] of word.forks.entries()) {
      const [[{ status, after }], tally] = [(await fork.get()).suggestions, this.tallies[index]]
      await fork.post('reject')
      if (word.isTouched) continue
      tally.untouched++
      if (status === 'stale') tally.stale++
      else if (plain(after).replace(/\s/g, '') !== this.lineOf(word)[2].replace(/\s/g, '')) tally.misplaced++
    }
  }

  /** The number of a word's line, and that line without the change and with it. */
  private lineOf({ from, to }: Watched): [number, string, string] {
    const [lines, [tail]] = [this.text.slice(0, from).split('\n'), this.text.slice(to).split('\n', 1)]
    return [lines.length - 1, lines.at(-1) + this.text.slice(from, to) + tail, lines.at(-1) + NEW_WORD + tail]
  }

  private position(offset: number): number {
    let lines = 0
    for (let at = this.text.indexOf('\n'); at >= 0 && at < offset; at = this.text.indexOf('\n', at + 1)) lines++
    return this.bob.editor.blocknote ? 3 + offset + 3 * lines : 1 + offset + lines
  }
}

const files = folder ? readdirSync(folder).filter((name) => name.endsWith('.json.gz')) : []

describe.skipIf(!folder).each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test.for(files)('%s', { timeout: 3_600_000 }, async (file) => {
    const servers = [await ownServer(), ...(earlierBinary ? [await ownServer({ binary: earlierBinary })] : [])]
    const bob = await Person.open(servers[0], kind, 'trace')
    const others = await Promise.all(servers.slice(1).map((server) => server.connect('trace', { ydoc: bob.client.ydoc })))
    const replay = new Replay(bob, servers, () => Promise.all([bob.client, ...others].map((client) => client.saved())))
    const [patches, random] = [readTrace(file), prng.create(1)]
    const every = Math.ceil(patches.length / CHANGES)
    for (const [index, patch] of patches.entries()) {
      // Most words are far from the writer, so every other change is placed where the next edit falls.
      if (index % every === 0) await replay.place(patch[0], index % (2 * every) === 0 ? 200 : Infinity, random)
      if (replay.watched.length > OPEN) await replay.judge()
      replay.apply(patch)
      if (index % 2000 === 1999) console.log(kind, file, `${index + 1} of ${patches.length} edits`, JSON.stringify(replay.tallies))
    }
    while (replay.watched.length > 0) await replay.judge()
    console.log(kind, file, `${patches.length} edits`, JSON.stringify(replay.tallies))
    expect(bob.state.doc.textContent).toBe(replay.text.replaceAll('\n', ''))
    const [{ untouched, stale, misplaced }] = replay.tallies
    expect([misplaced, stale < untouched / 100]).toEqual([0, true])
  })
})
