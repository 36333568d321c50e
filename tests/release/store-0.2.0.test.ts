// What release 0.2.0 wrote opens in every later release, and answers as it did then. Its fixtures may not change.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { fixture } from '../support/files.ts'
import { listenOnFreePort } from '../support/network.ts'
import { startKeyServer } from './agent-token.ts'
import { type Answer, asker, type Question } from './replay.ts'
import { DOCUMENTS, exercise } from './rich-store.ts'
import { describeEachForm } from './store-forms.ts'

interface Expected {
  subjects: Record<string, { question: Question; answer: Answer }[]>
  documents: Record<string, object>
}

const EXPECTED: Expected = JSON.parse(String(fixture('stores/0.2.0/expected.json')))

describeEachForm('0.2.0', [], (server, restartWith) => {
  test.each(Object.entries(EXPECTED.subjects))('answers about %s as the release did', async (_, exchanges) => {
    const ask = asker(server)
    for (const { question, answer } of exchanges) expect(await ask(question), question.request).toMatchObject(answer)
  })

  test.each(DOCUMENTS)('answers for %s as the release did', async (doc) => {
    expect(await exercise(server, doc)).toMatchObject(EXPECTED.documents[doc])
  })

  test("delivers the webhooks that were waiting, and still knows an agent's token", async () => {
    const events: unknown[] = []
    const receiver = createServer(async (request, response) => response.end(void events.push(await json(request))))
    const keys = await startKeyServer()
    onTestFinished(() => void [receiver, keys].forEach((part) => part.close()))
    const webhook = ['--webhook', `http://127.0.0.1:${await listenOnFreePort(receiver)}`]
    await restartWith({ args: [...webhook, ...keys.args], env: { YFORK_WEBHOOK_SECRET: 'whsec_c2VjcmV0' } })
    await expect.poll(() => events).toContainEqual(expect.objectContaining({ type: 'doc.deleted', data: { doc: 'welcome' } }))
    const changed = { type: 'doc.changed', data: expect.objectContaining({ doc: 'board', users: ['alice', 'bob'] }) }
    await expect.poll(() => events).toContainEqual(expect.objectContaining(changed))

    const create = async (token: string) => (await server.request('PUT', '/v1/docs/new', { token })).status
    expect([await create(keys.token('agent')), await create(keys.token('person'))]).toEqual([403, 201])
  })
})
