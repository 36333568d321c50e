// The oldest providers that docs/sync.md names.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { useServer } from '../support/server.ts'
import { textOf, type } from '../support/socket.ts'

const server = useServer()
const require = createRequire(import.meta.url)

/** As in a browser, an error that nobody listens for is not thrown. */
class BrowserSocket extends WebSocket {
  constructor(url: string) {
    super(url)
    this.on('error', () => {})
  }
}

/** Bundles a package with Yjs, as an app would: these releases predate the rules of today's Node for imports. */
async function load(name: string) {
  const stdin = { contents: `export * from '${name}'; export { Doc } from 'yjs'`, resolveDir: fileURLToPath(new URL('.', import.meta.url)) }
  const { outputFiles } = await build({ stdin, bundle: true, write: false, format: 'cjs', platform: 'node', mainFields: ['module', 'main'] })
  const module = { exports: {} as any }
  // y-websocket 1.3 was for browsers alone.
  const window = name.startsWith('y-') ? new EventTarget() : undefined
  new Function('module', 'require', 'window', 'WebSocket', outputFiles[0].text)(module, require, window, BrowserSocket)
  return module.exports
}

const PROVIDERS = {
  'y-websocket-oldest': (old: any, ydoc: unknown) =>
    new old.WebsocketProvider(`${server.wsUrl}/sync`, 'team/old', ydoc, { params: { token: server.token() } }),
  'hocuspocus-provider-oldest': (old: any, document: unknown) => {
    const websocketProvider = new old.HocuspocusProviderWebsocket({ url: `${server.wsUrl}/hocuspocus`, WebSocketPolyfill: WebSocket, delay: 50, minDelay: 50 })
    onTestFinished(() => websocketProvider.destroy())
    return new old.HocuspocusProvider({ websocketProvider, name: 'team/old', document, token: server.token(), broadcast: false })
  },
}

test.each(Object.entries(PROVIDERS))('%s syncs edits and presence, and sends what was typed while the server was away', async (name, connect) => {
  const version = require('../package.json').devDependencies[name].split('@').at(-1)
  expect(readFileSync(new URL('../../docs/sync.md', import.meta.url), 'utf8')).toContain(` ${version} `)
  const old = await load(name)
  const client = { ydoc: new old.Doc() }
  const [provider, bob] = [connect(old, client.ydoc), await server.connect('team/old', { user: 'bob' })]
  onTestFinished(() => (provider.destroy(), provider.awareness.destroy()))
  type(bob, 'new ')
  await expect.poll(() => provider.synced && textOf(client)).toBe(textOf(bob))
  provider.awareness.setLocalState({ name })
  await expect.poll(() => bob.provider.awareness.getStates().get(client.ydoc.clientID)).toEqual({ name })
  await bob.saved()
  await server.kill()
  type(client, name)
  await server.start()
  await expect.poll(() => textOf(bob)).toContain(name)
})
