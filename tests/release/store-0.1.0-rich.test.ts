// Forks and merges that release 0.1.0 made in lists and tables read, accept and revert as they did in that release.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { fixture } from '../support/files.ts'
import { edit, startModel } from '../support/model.ts'
import { TestServer } from '../support/server.ts'
import { call, DOCUMENTS, exercise } from './rich-store.ts'
import { describeEachForm, KEEP_ALL, unpack } from './store-forms.ts'

const EXPECTED = JSON.parse(String(fixture('stores/0.1.0-rich/expected.json')))

const model = await startModel()
afterAll(() => model.close())

describeEachForm('0.1.0-rich', model.args(), (server) => {
  test.each(DOCUMENTS)('answers for %s as the release did', async (doc) => {
    expect(await exercise(server, doc)).toMatchObject(EXPECTED[doc])
  })
})

test.each(['tiptap', 'blocknote'])('a conversation in %s goes on with both earlier prompts', async (editor) => {
  const server = new TestServer()
  try {
    writeFileSync(join(server.data, 'yfork.sqlite'), unpack('0.1.0-rich', 'yfork.sqlite'))
    await server.start({ args: [...KEEP_ALL, ...model.args()], env: { YFORK_POSTGRES: '' } })
    const { id } = EXPECTED[`${editor}-drafts`].forks.find(({ title }: any) => title === 'Talk')
    model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('Maps'), find: 'free', with: 'extra' }]))
    await call(server, 'POST', `/forks/${id}/runs`, { json: { prompt: 'Charge for maps.' } })
    await expect.poll(async () => (await call(server, 'GET', `/forks/${id}`)).run.outcome).toBe('done')
    expect(model.requests[0].text).toMatch(/Say when lunch is\.[^]*Be warmer\./)
  } finally {
    await server.stop()
  }
})
