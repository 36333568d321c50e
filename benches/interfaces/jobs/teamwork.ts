// What people do to a draft by hand: share, comment, suggest, reword and delete.
import type { Draft } from '../draft.ts'
import type { Timer } from '../session.ts'
import type { Job, Subject } from '../subject.ts'

/** A fork with a comment on the first word of the heading in the middle. */
async function commented(it: Subject, time?: Timer): Promise<{ draft: Draft; comment: any }> {
  const draft = await it.draft()
  const [{ id }] = await draft.blocks(`kind=heading&find=${it.middle}&limit=1`)
  const { fork } = await draft.post('comments', { block: id, find: 'Section', text: 'Is this a chapter?' }, time)
  return { draft, comment: fork.comments[0] }
}

export const teamwork: Job[] = [
  { name: 'Share a fork', grows: 'never', round: async (it, time) => (await it.drafted()).post('share', { users: ['bob'] }, time) },
  { name: 'Add a comment', grows: 'never', round: commented },
  {
    name: 'Remove a comment',
    grows: 'never',
    async round(it, time) {
      const { draft, comment } = await commented(it)
      await it.session.call('DELETE', `${draft.path}/comments/${comment.id}`, {}, time)
    },
  },
  {
    name: 'Propose an edit',
    grows: 'never',
    async round(it, time) {
      // The comment's range gives the word's Yjs ids without decoding the document.
      const { draft, comment } = await commented(it)
      const selection = { anchor: { item: comment.range.first, assoc: 0 }, head: { item: comment.range.last, assoc: -1 } }
      await draft.post('proposals', { selection, text: 'Chapter' }, time)
    },
  },
  {
    name: 'Amend a change',
    grows: 'never',
    async round(it, time) {
      const draft = await it.drafted()
      const [{ changes }] = (await draft.get()).suggestions
      await draft.post('amend', { change: changes[0].id, after: 'amended' }, time)
    },
  },
  {
    name: 'DELETE a fork',
    grows: 'never',
    usesStore: true,
    async round(it, time) {
      const draft = await it.drafted()
      await draft.post('reject')
      await it.session.call('DELETE', draft.path, {}, time)
    },
  },
]
