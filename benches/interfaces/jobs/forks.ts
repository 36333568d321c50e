// A fork's life over HTTP, with one suggestion.
import { Draft } from '../draft.ts'
import type { Job } from '../subject.ts'

const SPELLING = { builtin: 'spelling' }

const pages = ['html', 'markdown', 'text', 'json', 'xml'].map(
  (format): Job => ({
    name: `Read 100 blocks as ${format}`,
    grows: 'never',
    usesStore: format === 'html',
    round: async (it, time) => (await it.draft()).blocks(`format=${format}&limit=100`, time),
  }),
)

export const forks: Job[] = [
  { name: 'Open a fork', grows: 'linearly', usesStore: true, round: (it, time) => it.draft(Draft.open(it.session, it.doc, time)) },
  ...pages,
  {
    name: 'Read all blocks, in pages',
    grows: 'linearly',
    usesStore: true,
    async round(it, time) {
      const draft = await it.draft()
      await time(async () => {
        for (let after = ''; after !== null; ) after = (await draft.get(`/blocks?after=${encodeURIComponent(after)}`)).next
      })
    },
  },
  { name: 'Find a phrase', grows: 'linearly', round: async (it, time) => (await it.draft()).blocks(`find=${it.middle}`, time) },
  {
    name: 'Apply an operation',
    grows: 'never',
    usesStore: true,
    async round(it, time) {
      const draft = await it.draft()
      await draft.suggest([await it.rewording(draft)], time)
    },
  },
  { name: 'GET a fork', grows: 'never', usesStore: true, round: async (it, time) => (await it.drafted()).get('', time) },
  { name: 'List forks', grows: 'never', round: (it, time) => it.drafted().then(() => it.session.call('GET', '/v1/forks', {}, time)) },
  {
    name: "List a document's forks",
    grows: 'never',
    round: (it, time) => it.drafted().then(() => it.session.call('GET', `${it.path}/forks`, {}, time)),
  },
  {
    name: 'First event',
    grows: 'never',
    async round(it, time) {
      await it.drafted()
      await time(async () => {
        it.session.note('GET /v1/events')
        const events = await it.session.server.fetch('GET', '/v1/events')
        for await (const chunk of events.body!) if (Buffer.from(chunk).includes('event: fork')) return
        throw new Error('the events ended with no fork')
      })
    },
  },
  { name: "Open a fork's socket", grows: 'linearly', round: (it, time) => it.drafted().then((draft) => time(() => draft.watch())) },
  { name: 'Run spelling to its end', grows: 'linearly', round: (it, time) => it.draft().then((draft) => time(() => draft.run('runs', SPELLING))) },
  {
    name: 'Retry it',
    grows: 'linearly',
    async round(it, time) {
      const draft = await it.draft()
      await draft.run('runs', SPELLING)
      await time(() => draft.run('retry', {}))
    },
  },
  { name: 'Stop', grows: 'never', round: async (it, time) => (await it.drafted()).post('stop', {}, time) },
  { name: 'Accept', grows: 'never', usesStore: true, round: async (it, time) => (await it.drafted()).post('accept', {}, time) },
  { name: 'Reject', grows: 'never', usesStore: true, round: async (it, time) => (await it.drafted()).post('reject', {}, time) },
  {
    name: 'Rebase',
    grows: 'never',
    async round(it, time) {
      const draft = await it.draft()
      const suggestions = await draft.suggest([await it.rewording(draft)])
      await (await it.drafted()).post('accept')
      await draft.post('rebase', { suggestions }, time)
    },
  },
  { name: 'List merges', grows: 'never', round: ({ session, path }, time) => session.call('GET', `${path}/merges`, {}, time) },
  {
    name: 'Revert a merge',
    grows: 'linearly',
    async round(it, time) {
      await (await it.drafted()).post('accept')
      await it.draft(Draft.revert(it.session, it.doc, time))
    },
  },
  {
    name: 'Erase a user',
    grows: 'never',
    async round({ session, doc }, time) {
      await Draft.open(session, doc, undefined, 'bob')
      await session.call('DELETE', '/v1/users/bob', { token: session.server.token('alice', { admin: true }) }, time)
    },
  },
]
