// A retry keeps what there is until it has something to put in its place.
import { expect, test } from 'vitest'
import { retype } from '../forks/support'
import { call, edit, EDIT_TOOL, type ModelRequest, say, type Step } from '../support/model'
import { bothEdits, EIGHT, ended, LOFT, never, newFork, proposed, run, toEight, toLoft, useAssistant } from './support'

const { server, model } = await useAssistant()
const halfAnEdit = (request: ModelRequest) => call(EDIT_TOOL, JSON.stringify({ operations: [toEight(request)] }).slice(0, -12))

test.each<[string, Step]>([
  ['is refused by the provider', { status: 401 }],
  ['breaks off', (request) => [...halfAnEdit(request), { end: 'cut' }]],
  ['is cut off', (request) => [...halfAnEdit(request), { end: 'length' }]],
  ['is answered in words', say('I cannot do better.')],
])('a retry that %s keeps the suggestions, and the next replaces them', async (_, step) => {
  model.script(bothEdits(), step, (request) => edit([toEight(request)]))
  const fork = await newFork(server)
  const { suggestions } = await run(fork)
  await fork.post('retry')
  expect((await ended(fork)).suggestions).toEqual(suggestions)
  expect(model.requests[1].text).not.toContain('loft')
  await fork.post('retry')
  expect(proposed(await ended(fork))).toEqual([EIGHT])
})

test('so does one that a crash interrupts, and its resume replaces them', async () => {
  model.script(bothEdits(), (request) => [...halfAnEdit(request), { wait: never }], (request) => edit([toEight(request)]))
  const fork = await newFork(server)
  await run(fork)
  await fork.post('retry')
  await expect.poll(() => model.requests.length).toBe(2)
  await server.restart()
  expect(proposed(await fork.get())).toEqual([LOFT, EIGHT])
  await fork.post('resume')
  expect(proposed(await ended(fork))).toEqual([EIGHT])
})

test("a retry leaves an earlier prompt's stale suggestion for its owner to settle", async () => {
  model.script((request) => edit([toLoft(request)]), ...Array(2).fill((request: ModelRequest) => edit([toEight(request)])))
  const fork = await newFork(server)
  await run(fork)
  await retype(await server.connect(fork.doc, { user: 'bob' }), 'shed', 'barn')
  await run(fork)
  await fork.post('retry')
  const live = (await ended(fork)).suggestions.filter(({ status }: any) => status !== 'rejected')
  expect(live).toMatchObject([{ status: 'stale', after: LOFT }, { status: 'pending', after: EIGHT }])
})
