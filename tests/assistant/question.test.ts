import { describe, expect, test } from 'vitest'
import { errorOf, newDoc, TestFork } from '../forks/support'
import { gate, providers, say } from '../support/model'
import { bothEdits, ended, newFork, pages, run, start, useAssistant } from './support'

const QUESTION = { question: 'When does the ferry leave?' }

describe.each(providers)('a question through %s', async (provider) => {
  const { server, model } = await useAssistant(provider)

  test('is one call with no tools, streamed with its references, and keeps earlier suggestions', async () => {
    const hold = gate()
    model.script(bothEdits(), (request) => [...[...`At **eight** [${request.idOf('ferry')}]`].map((text) => ({ text })), { wait: hold.opened }, ...say(', for 5$ [r99$].')])
    const fork = await newFork(server)
    const { suggestions } = await run(fork)
    await start(fork, QUESTION)
    const references = [{ label: 'r3$', block: (await fork.ids())[2] }]
    await fork.until({ run: { outcome: null, question: true, prompt: QUESTION.question, reply: 'At **eight** [r3$]', references } })
    hold.open()
    expect(await ended(fork)).toMatchObject({ run: { outcome: 'done', references, usage: { steps: 1 } }, suggestions })
    expect(JSON.stringify(model.requests[1].body)).not.toMatch(/"tool|function_call/)
  })
})

describe('a question', async () => {
  const { server, model } = await useAssistant()

  test('about a long document is shown the blocks that share its words', async () => {
    model.script((request) => say(`Under the mat [${request.idOf('lighthouse key')}].`))
    const fork = await newFork(server, `${pages(40)}<p>The lighthouse key is under the mat.</p>${pages(5)}`)
    expect((await run(fork, { question: 'Where is the key of the Lighthouse?' })).run).toMatchObject({ outcome: 'done', references: [{}], usage: { steps: 1 } })
  })

  test('that gets an empty answer fails', async () => {
    model.script([])
    expect((await run(await newFork(server), QUESTION)).run).toMatchObject({ outcome: 'failed', error: { message: expect.stringContaining('empty') } })
  })

  test('is open to a reader whose token names ai, who still cannot draft', async () => {
    const doc = await newDoc(server)
    const reader = (claims: object) => ({ token: server.token('rita', { docs: { [doc]: 'read' }, ...claims }) })
    const open = async (json: object, claims: object) => (await server.request('POST', `/v1/docs/${doc}/forks`, { json, ...reader(claims) })).status
    expect([await open(QUESTION, {}), await open(QUESTION, { ai: false }), await open({ prompt: 'Edit.' }, { ai: true }), await open({}, { ai: true })]).toEqual([403, 403, 403, 403])
    model.script(say('At seven.'), say('Yes.'))
    const fork = await TestFork.open(server, doc, QUESTION, reader({ ai: true }))
    expect((await ended(fork)).run.reply).toBe('At seven.')
    await run(fork, { question: 'Are you sure?' })
    expect(model.requests[1].text).toContain('At seven.')
    expect([await fork.post('runs', { prompt: 'Edit.' }), await fork.post('operations', { operations: [] })].map(errorOf)).toEqual(Array(2).fill([403, 'forbidden']))
    expect((await fork.post('reject')).body.fork.run).toMatchObject({ prompt: null, reply: '', references: [] })
  })
})
