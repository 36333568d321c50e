// The routes that read no document.
import type { Job } from '../subject.ts'

const PATHS = ['/healthz', '/readyz', '/openapi.json', '/docs', '/v1/assistant', '/v1/tools']

export const fixed: Job[] = [
  ...PATHS.map((path): Job => ({ name: `GET ${path}`, round: ({ session }, time) => session.bytes('GET', path, {}, time) })),
  { name: 'GET /metrics', round: ({ session }, time) => session.bytes('GET', '/metrics', { token: session.server.token('alice', { admin: true }) }, time) },
  {
    name: 'GET the page and its files',
    async round({ session }, time) {
      const { paths } = await session.call('GET', '/openapi.json')
      const files = Object.keys(paths).filter((path) => paths[path].get?.tags.includes('Pages') && !PATHS.includes(path))
      await time(() => Promise.all(files.map((path) => session.bytes('GET', path))))
    },
  },
  {
    name: 'POST /v1/revocations',
    round: ({ session }, time) =>
      session.call('POST', '/v1/revocations', { json: { user: session.newName() }, token: session.server.token('alice', { admin: true }) }, time),
  },
  { name: 'MCP tools/list', round: ({ session }, time) => session.mcp('tools/list', {}, time) },
]
