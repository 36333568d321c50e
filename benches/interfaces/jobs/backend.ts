// What an app's backend does with a document that exists.
import { Link } from '../link.ts'
import type { Job, Subject } from '../subject.ts'

/** Gives `use` the path of a copy, so that later jobs find the document as it was. */
async function withCopy(it: Subject, use: (path: string) => Promise<unknown>): Promise<void> {
  const path = `/v1/docs/${await it.session.create(await it.as('yjs'), 'yjs')}`
  await use(path)
  await it.session.call('DELETE', path)
}

/** A job that runs while a Hocuspocus client has the document open. */
const connected = (name: string, round: Job['round']): Job => ({
  name,
  grows: 'never',
  async round(it, time) {
    const link = await (await Link.toDocument(it.session.server, it.doc, 'Hocuspocus')).sync({ shared: true })
    await round(it, time).finally(() => link.close())
  },
})

const asAdmin = ({ session }: Subject) => ({ token: session.server.token('alice', { admin: true }) })

export const backend: Job[] = [
  { name: "Read a document's info", grows: 'never', usesStore: true, round: ({ session, path }, time) => session.call('GET', `${path}/info`, {}, time) },
  {
    name: 'Set a title',
    grows: 'never',
    usesStore: true,
    round: ({ session, path }, time) => session.call('PATCH', path, { json: { title: session.newName() } }, time),
  },
  {
    name: 'List what markdown drops',
    grows: 'linearly',
    round: ({ session, path }, time) => session.call('GET', `${path}/dropped?format=markdown`, {}, time),
  },
  {
    name: 'Copy a document',
    grows: 'linearly',
    usesStore: true,
    async round({ session, path }, time) {
      const to = session.newName()
      await session.call('POST', `${path}/copy`, { json: { to } }, time)
      await session.call('DELETE', `/v1/docs/${to}`)
    },
  },
  {
    name: 'Replace with html that differs in one heading',
    grows: 'linearly',
    round: (it, time) =>
      withCopy(it, async (path) => {
        const body = String(await it.session.bytes('GET', path)).replace(it.middle, `${it.middle} replaced`)
        await it.session.call('PUT', `${path}?replace=true`, { body, headers: { 'content-type': 'text/html' } }, time)
      }),
  },
  {
    name: 'Erase the history',
    grows: 'linearly',
    usesStore: true,
    round: (it, time) =>
      withCopy(it, async (path) => {
        await it.session.call('POST', `${path}/versions`, { json: {} })
        await it.session.call('DELETE', `${path}/history`, {}, time)
      }),
  },
  connected('Send a message', ({ session, path }, time) => session.call('POST', `${path}/messages`, { json: { payload: 'saved' } }, time)),
  connected('List connections', (it, time) => it.session.call('GET', '/v1/connections', asAdmin(it), time)),
  connected('Recheck access', (it, time) => it.session.call('POST', '/v1/rechecks', { json: { doc: it.doc }, ...asAdmin(it) }, time)),
]
