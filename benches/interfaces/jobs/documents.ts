// Documents over HTTP: each format in and out, and versions.
import { fixture } from '../../../tests/support/files.ts'
import { typed } from '../../../tests/support/socket.ts'
import { MEDIA_TYPES } from '../session.ts'
import type { Job, Subject } from '../subject.ts'

const schemaOf = (editor: string) => fixture(`schemas/${editor === 'tiptap' ? 'tiptap-full' : editor}.json`)

const nameVersion = async ({ session, path }: Subject): Promise<string> => (await session.call('POST', `${path}/versions`, { json: {} })).id

const imports = Object.keys(MEDIA_TYPES).map(
  (format): Job => ({
    name: `PUT ${format}`,
    grows: 'linearly',
    usesStore: format === 'yjs',
    round: async (it, time) => it.session.call('DELETE', `/v1/docs/${await it.session.create(await it.as(format), format, time)}`),
  }),
)

const exports = [...Object.keys(MEDIA_TYPES), 'xml'].map(
  (format): Job => ({
    name: `GET ${format}`,
    grows: 'linearly',
    round: ({ session, path }, time) => session.bytes('GET', `${path}?format=${format}`, {}, time),
  }),
)

export const documents: Job[] = [
  ...imports,
  ...exports,
  {
    name: 'POST an update',
    grows: 'never',
    usesStore: true,
    round: ({ session, path }, time) => session.call('POST', `${path}/updates`, { body: typed('x') as BodyInit }, time),
  },
  {
    name: 'DELETE a document',
    grows: 'linearly',
    usesStore: true,
    round: async (it, time) => it.session.call('DELETE', `/v1/docs/${await it.session.create(await it.as('yjs'), 'yjs')}`, {}, time),
  },
  { name: 'List documents', grows: 'never', usesStore: true, round: ({ session }, time) => session.call('GET', '/v1/docs', {}, time) },
  {
    name: 'List versions',
    grows: 'never',
    usesStore: true,
    round: ({ session, path }, time) => session.call('GET', `${path}/versions`, {}, time),
  },
  {
    name: 'Name a version',
    grows: 'never',
    usesStore: true,
    round: ({ session, path }, time) => session.call('POST', `${path}/versions`, { json: { name: 'Approved' } }, time),
  },
  {
    name: 'Read a version as html',
    grows: 'linearly',
    usesStore: true,
    round: async (it, time) => it.session.bytes('GET', `${it.path}?version=${await nameVersion(it)}`, {}, time),
  },
  {
    name: 'Restore a version',
    grows: 'linearly',
    usesStore: true,
    async round(it, time) {
      const version = await nameVersion(it)
      await (await it.drafted()).post('accept')
      await it.session.call('POST', `${it.path}/versions/${version}/restore`, {}, time)
    },
  },
  {
    name: 'Delete a version',
    grows: 'never',
    usesStore: true,
    round: async (it, time) => it.session.call('DELETE', `${it.path}/versions/${await nameVersion(it)}`, {}, time),
  },
]

/** It must come last, since a stored schema spares the other jobs from guessing one. */
export const schema: Job = {
  name: 'PUT a schema',
  grows: 'never',
  round: ({ session, path }, time) => session.call('PUT', `${path}/schema`, { body: schemaOf(session.editor) }, time),
}
