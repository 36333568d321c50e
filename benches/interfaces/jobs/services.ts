// The routes that need a model, the app's tools or an identity provider. Each of those is a mock on loopback.
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { call, gate, type MockModel, say, startModel } from '../../../tests/support/model.ts'
import { listenOnFreePort } from '../../../tests/support/network.ts'
import { startToolServer } from '../../../tests/support/tool-server.ts'
import type { Draft } from '../draft.ts'
import type { Job, Subject } from '../subject.ts'

const PROMPT = { prompt: 'Book a seat.' }

/** Gives `use` a fork on a server that has a model, which replies without editing unless it is scripted. */
async function withModel(it: Subject, flags: string[], use: (draft: Draft, model: MockModel) => Promise<unknown>): Promise<void> {
  const model = await startModel()
  model.always(say('Nothing needs to change.'))
  await it.session.withFlags([...model.args(), ...flags], async () => use(await it.draft(), model)).finally(() => model.close())
}

export const assistant: Job[] = [
  {
    name: 'Resume a stopped run to its end',
    grows: 'linearly',
    restarts: true,
    round: (it, time) =>
      withModel(it, [], async (draft, model) => {
        const asked = gate()
        model.script(() => (asked.open(), [{ wait: gate().opened }]))
        await draft.post('runs', PROMPT)
        await asked.opened
        await draft.post('stop')
        await time(() => draft.run('resume', {}))
      }),
  },
  {
    name: 'Approve a tool call',
    grows: 'never',
    restarts: true,
    async round(it, time) {
      const app = await startToolServer([{ name: 'book', run: () => 'Booked seat 4.' }])
      await withModel(it, ['--tool-server', app.url], async (draft, model) => {
        model.script(call('book', {}))
        let { run } = await draft.post('runs', PROMPT)
        while (run.tools.length === 0 && run.outcome === null) ({ run } = await sleep(5).then(() => draft.get()))
        await draft.post(`tools/${run.tools[0].id}`, { approve: true }, time)
      }).finally(() => app.close())
    },
  },
]

/** These read no document. */
export const services: Job[] = [
  {
    name: 'GET /v1/usage',
    round: (it, time) =>
      withModel(it, [], async (draft) => {
        await draft.run('runs', PROMPT)
        await it.session.call('GET', '/v1/usage', { token: it.session.server.token('alice', { admin: true }) }, time)
      }),
  },
  {
    name: 'GET the OAuth metadata',
    async round({ session }, time) {
      const provider = createServer((_, response) => response.end('{"keys": []}'))
      const url = `http://127.0.0.1:${await listenOnFreePort(provider)}`
      const flags = ['--jwks-url', `${url}/jwks`, '--jwt-issuer', url, '--jwt-audience', 'yfork']
      const read = (timer?: typeof time) => session.call('GET', '/.well-known/oauth-protected-resource/mcp', { token: null }, timer)
      // The first read opens the connection.
      await session.withFlags(flags, () => read().then(() => read(time))).finally(() => provider.close())
    },
  },
]
