import { afterAll, expect, test } from 'vitest'
import { yforkWith } from '../support/binary'
import { edit, type ModelRequest, providers, say, startModel, type Step } from '../support/model'

const KEY = 'sk-secret-key'
const model = await startModel()
afterAll(() => model.close())

const check = (...args: string[]) => yforkWith({ env: { YFORK_MODEL_KEY: KEY } }, 'check-model', ...args)
const laptop = (request: ModelRequest) => request.idOf('laptop')
const RIGHT: Step[] = [
  (request) => edit([{ type: 'replace', id: request.idOf('Mondya'), find: 'Mondya', with: 'Monday' }]),
  (request) => edit([{ type: 'add', referenceId: laptop(request), position: 'after', blocks: ['<p>Lunch is at noon.</p>'] }]),
  (request) => edit([{ type: 'delete', id: laptop(request) }]),
  (request) => edit([{ type: 'update', id: laptop(request), block: '<p>Bring your <b>laptop</b>.</p>' }]),
  say('Your laptop.'),
]

test.each(providers)('passes a model that does each task through %s', async (provider) => {
  model.script(...RIGHT)
  const { status, stdout } = await check(...model.args(provider))
  expect([status, stdout.match(/^ {2}ok /gm)?.length]).toEqual([0, 5])
})

test('fails a model whose edit is well formed but wrong, and shows the result', async () => {
  model.script(RIGHT[2], ...RIGHT.slice(1))
  const { status, stdout } = await check(...model.args())
  expect([status, stdout.match(/FAILED.*typo|^ {2}ok/gm)?.length]).toEqual([1, 5])
  expect(stdout).toMatch(/FAILED +Fix a typo[^]*Mondya/)
})

test('suspects a server that drops the tools', async () => {
  model.script(...Array(5).fill(say('Here is the corrected text.')))
  expect((await check(...model.args())).stdout).toContain('may not support tools')
})

test("shows the provider's own words once, without the key", async () => {
  model.script({ status: 401, body: { error: { message: `The key ${KEY} belongs to a closed team.` } } })
  const { status, stdout, stderr } = await check(...model.args())
  expect([status, model.requests.length, (stdout + stderr).includes(KEY)]).toEqual([1, 1, false])
  expect(stdout).toContain('The provider said: The key [key] belongs to a closed team.')
})

test('says that it needs a model', async () => {
  expect(await check()).toMatchObject({ status: 1, stderr: expect.stringContaining('no model is configured') })
})
