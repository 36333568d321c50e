// Edits in Lexical and Slate that have not reached the server when an accept moves their block.
import * as prng from 'lib0/prng'
import { describe, expect, test } from 'vitest'
import { deliver } from '../forks/courier'
import { TestFork } from '../forks/support'
import { useServer } from '../support/server'
import { type Action, freshCopy, textOf } from './people'
import { newTree, visit } from './support'

const server = useServer()

const SENTENCE = 'The oars are in the shed today'
/** Each action, and the text that it is done before. */
const EDITS: Record<string, [Action, string][]> = {
  'a link': [['link', 'shed']],
  'an inline element': [['inline', 'are']],
  'a link, an inline element and more typing': [['link', 'oars'], ['inline', 'shed'], ['type', 'shed'], ['type', 'today']],
}

describe.each(['lexical', 'slate'] as const)('%s', (editor) => {
  /** Gives the blocks that Bob had made, and those that he sees once the accept and his edits have met. */
  async function acceptBefore(edits: [Action, string][], areInFlight: boolean) {
    const doc = await newTree(server, editor, `<p>First</p><p>${SENTENCE}</p><p>Last</p>`)
    const fork = await TestFork.open(server, doc)
    const [first, oars] = await fork.ids()
    await fork.suggest([{ type: 'move', id: oars, referenceId: first, position: 'before' }])
    const { person, client, look } = await visit(server, editor, doc)
    const updates: Uint8Array[] = []
    client.provider.disconnect()
    client.ydoc.on('update', (update) => updates.push(update))
    for (const [action, at] of edits) person.act(action, prng.create(1), 'red', at)
    const made = freshCopy(person).json()
    await fork.post('accept')
    if (areInFlight) await deliver(server, doc, updates)
    client.provider.connect()
    await expect.poll(() => client.provider.synced).toBe(true)
    return { made, seen: await look() }
  }

  describe.each([true, false])('in flight: %s', (areInFlight) => {
    test.each(Object.keys(EDITS))('the copy gets %s', async (name) => {
      const { made, seen } = await acceptBefore(EDITS[name], areInFlight)
      expect(seen).toEqual([made[1], made[0], made[2]])
    })

    test('a join leaves the text there once', async () => {
      const { seen } = await acceptBefore([['join', 'oars']], areInFlight)
      expect(seen.map((block) => textOf([block]))).toEqual([`First${SENTENCE}`, 'Last'])
    })
  })
})
