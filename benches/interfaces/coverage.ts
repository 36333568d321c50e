// Checks that nothing that the server offers went untimed.
import type { Session } from './session.ts'

/** The routes and MCP tools of this server that no entry of `used` reached. */
export async function untimed(session: Session, used: Set<string>): Promise<string[]> {
  const { paths } = await session.call('GET', '/openapi.json')
  const { tools } = await session.mcp('tools/list', {})
  const routes = Object.entries<object>(paths).flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`))
  const offered: string[] = [...routes, ...tools.map(({ name }: { name: string }) => `MCP ${name}`)]
  return offered.filter((template) => {
    const pattern = new RegExp(`^${template.replace(/\{[^}]+\}/g, '[^/?]+')}(\\?|$)`)
    return ![...used].some((use) => pattern.test(use))
  })
}
