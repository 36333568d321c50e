// An Idempotency-Key's answer is stored with its change, wherever a crash falls.
import { expect, test } from 'vitest'
import { add, newDoc, TestFork } from '../forks/support.ts'
import { ownServer } from '../support/server.ts'

const ROUNDS = 6

test('requests that kill -9 cuts off are done once when they are repeated', async () => {
  const server = await ownServer({ args: ['--max-open-forks', '1000'] })
  const doc = await newDoc(server)
  const forks = await Promise.all([1, 2, 3].map(() => TestFork.open(server, doc, {}, { user: 'bob' })))
  const [first] = await forks[0].ids()
  await Promise.all(forks.map((fork) => fork.ids()))
  const post = (path: string, json: object, key: string, user = 'alice') => server.request('POST', path, { json, user, headers: { 'idempotency-key': key } })
  const lanes = [
    ...Array.from({ length: 3 }, () => (key: string) => post(`/v1/docs/${doc}/forks`, { title: key }, key)),
    ...Array.from({ length: 3 }, () => (key: string) => post(`/v1/docs/${doc}/versions`, { name: key }, key)),
    ...forks.map((fork) => (key: string) => post(`/v1/forks/${fork.id}/operations`, { operations: [add(first, `<p>${key}</p>`)] }, key, 'bob')),
  ]
  const done: string[] = []
  const interrupted: string[] = []
  for (let round = 0; round < ROUNDS; round++) {
    let answers = 0
    const cutOff = lanes.map(async (send, lane) => {
      for (let turn = 0; ; turn++) {
        const key = `key-${round}-${lane}-${turn}.`
        if (!(await send(key).then(({ status }) => status < 300, () => false))) return key
        done.push(key)
        if (++answers === 20 + round) server.process.kill('SIGKILL')
      }
    })
    const keys = await Promise.all(cutOff)
    await server.restart()
    for (const [lane, key] of keys.entries()) {
      const { status, body } = await lanes[lane](key)
      expect(status < 300 || body.error.code === 'interrupted').toBe(true)
      ;(status < 300 ? done : interrupted).push(key)
    }
  }
  const list = async (path: string) => (await server.request('GET', `/v1/docs/${doc}/${path}`)).body
  const made: string[] = [
    ...(await list('forks')).forks.map(({ title }: any) => title),
    ...(await list('versions?limit=1000')).versions.flatMap(({ name }: any) => name ?? []),
    ...(await Promise.all(forks.map((fork) => fork.get()))).flatMap(({ suggestions }) => suggestions.map(({ after }: any) => after.slice(3, -4))),
  ]
  expect(new Set(made).size).toBe(made.length)
  expect(made.filter((key) => !interrupted.includes(key)).toSorted()).toEqual(done.toSorted())
})

test('a fork whose run is refused leaves no answer, so its key can be used again', async () => {
  const server = await ownServer()
  const open = (json: object) => server.request('POST', '/v1/docs/welcome/forks', { json, headers: { 'idempotency-key': 'once' } })
  expect((await open({ prompt: 'Shorten it' })).status).toBe(409)
  const opened = await open({ builtin: 'spelling' })
  const repeated = await open({ builtin: 'spelling' })
  expect([opened.status, repeated.status, repeated.body.id]).toEqual([201, 201, opened.body.id])
})
