// Authors, and a batch of one fork.
import { Draft } from '../draft.ts'
import type { Timer } from '../session.ts'
import type { Job, Subject } from '../subject.ts'

/** A batch whose fork has one suggestion. It is rejected afterwards, unless `use` has closed it. */
async function withBatch(it: Subject, use: (id: string) => Promise<unknown>, time?: Timer): Promise<void> {
  const { session } = it
  const { id } = await session.call('POST', '/v1/batches', { json: {} }, time)
  const draft = new Draft(session, (await session.call('POST', `${it.path}/forks`, { json: { batch: id } })).id)
  await draft.suggest([await it.rewording(draft)])
  await use(id)
  if ((await session.call('GET', `/v1/batches/${id}`)).status !== 'closed') await session.call('POST', `/v1/batches/${id}/reject`)
}

const onBatch = (name: string, method: string, action: string, json?: object): Job => ({
  name,
  grows: 'never',
  round: (it, time) => withBatch(it, (id) => it.session.call(method, `/v1/batches/${id}${action}`, { json }, time)),
})

export const review: Job[] = [
  { name: 'Read authors', grows: 'linearly', round: (it, time) => it.session.call('GET', `${it.path}/authors`, {}, time) },
  { name: "Read items' authors", grows: 'linearly', round: (it, time) => it.session.call('GET', `${it.path}/authors/items`, {}, time) },
  { name: 'Open a batch', grows: 'never', round: (it, time) => withBatch(it, async () => {}, time) },
  { name: 'List batches', grows: 'never', round: (it, time) => withBatch(it, () => it.session.call('GET', '/v1/batches', {}, time)) },
  onBatch('GET a batch', 'GET', ''),
  onBatch('Share a batch', 'POST', '/share', { writers: true }),
  onBatch('Accept a batch', 'POST', '/accept'),
  onBatch('Reject a batch', 'POST', '/reject'),
  { name: 'MCP search', grows: 'linearly', round: ({ session, doc, middle }, time) => session.tool('search', { prefix: doc, text: middle }, time) },
  {
    name: 'MCP open_batch',
    grows: 'never',
    round: async ({ session }, time) => session.tool('discard_batch', { batch: (await session.tool('open_batch', {}, time)).batch }),
  },
  ...['batch_status', 'discard_batch'].map(
    (tool): Job => ({ name: `MCP ${tool}`, grows: 'never', round: (it, time) => withBatch(it, (batch) => it.session.tool(tool, { batch }, time)) }),
  ),
]
