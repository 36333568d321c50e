// Drafts that are made outside the browser.
import { TestFork } from '../../forks/support.ts'
import type { Stage } from './stage.ts'

/** An agent's draft for Alice, which makes each replacement in the block that holds its first word. */
export async function agentDraft(stage: Stage, doc: string, replacements: Record<string, string>, fields: object = {}) {
  const token = stage.token({ claims: { act: { sub: 'release-bot' } } })
  const fork = await TestFork.open(stage.server, doc, fields, { token })
  const { blocks } = await fork.blocks()
  const idOf = (find: string) => blocks.find(({ block }) => block.includes(find))!.id
  await fork.suggest(
    Object.entries(replacements).map(([find, to]) => ({ type: 'replace', id: idOf(find), find, with: to })),
  )
  return fork.by({})
}
