// Each MCP tool.
import { Draft } from '../draft.ts'
import type { Job } from '../subject.ts'

export const mcp: Job[] = [
  { name: 'MCP list_documents', grows: 'never', round: ({ session }, time) => session.tool('list_documents', {}, time) },
  { name: 'MCP read_document', grows: 'linearly', round: ({ session, doc }, time) => session.tool('read_document', { doc, limit: 100 }, time) },
  { name: 'MCP find', grows: 'linearly', round: ({ session, doc, middle }, time) => session.tool('find', { doc, text: middle }, time) },
  {
    name: 'MCP open_draft',
    grows: 'linearly',
    round: (it, time) => it.draft(it.session.tool('open_draft', { doc: it.doc }, time).then(({ draft }) => new Draft(it.session, draft))),
  },
  {
    name: 'MCP suggest',
    grows: 'never',
    async round(it, time) {
      const draft = await it.draft()
      await it.session.tool('suggest', { draft: draft.id, operations: [await it.rewording(draft)] }, time)
    },
  },
  ...['draft_status', 'discard_draft'].map(
    (tool): Job => ({ name: `MCP ${tool}`, grows: 'never', round: async (it, time) => it.session.tool(tool, { draft: (await it.drafted()).id }, time) }),
  ),
]
