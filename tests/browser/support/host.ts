// Serves a bundled app on a loopback port of its own.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { basename } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const PAGE = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Host</title><link rel="icon" href="data:,">
<link rel="stylesheet" href="host-app.css"><script type="module" src="host-app.js"></script>
<style>
  main { max-width: 720px; margin: 40px auto 300px; font: 16px/1.5 Inter, sans-serif }
  .ProseMirror { outline: none }
  .tiptap:not(.bn-editor) :is(td, th) { border: 1px solid #ccc; padding: 0 8px }
  [data-type=taskList] li { display: flex; gap: 8px; align-items: baseline }
  .collaboration-carets__label { position: absolute; margin-top: -38px; color: #fff; font-size: 11px }
</style><main></main>`

export async function startHost(app = 'host-app.ts') {
  const { outputFiles } = await build({
    entryPoints: { 'host-app': fileURLToPath(new URL(app, import.meta.url)) },
    // y-monaco imports a path that Monaco no longer exports.
    alias: { 'monaco-editor/esm': fileURLToPath(new URL('../../../node_modules/monaco-editor/esm', import.meta.url)) },
    loader: { '.ttf': 'empty' },
    outdir: 'host',
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    conditions: ['yfork-source', 'module'],
  })
  const files = new Map(outputFiles.map(({ path, contents }) => [`/${basename(path)}`, contents]))
  return serve((path) => files.get(path) ?? PAGE)
}

const EXAMPLES = {
  tiptap: 'examples/tiptap/main.ts',
  codemirror: 'examples/codemirror/main.ts',
  lexical: 'examples/lexical/main.tsx',
  slate: 'tests/trees/slate-app.ts',
}

/** Serves an editor's example, which takes `url`, `doc` and `token` from its address. Slate borrows Lexical's page. */
export async function startExample(editor: keyof typeof EXAMPLES) {
  const inRepository = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url))
  const { outputFiles } = await build({
    entryPoints: [inRepository(EXAMPLES[editor])],
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    jsx: 'automatic',
    conditions: ['yfork-source', 'production'],
  })
  const page = readFileSync(inRepository(`examples/${editor === 'slate' ? 'lexical' : editor}/public/index.html`))
  return serve((path) => (path.endsWith('.js') ? outputFiles[0].contents : page))
}

export async function serve(read: (path: string) => Uint8Array | string) {
  const server = createServer(({ url = '' }, response) => {
    const type = url.endsWith('.js') ? 'text/javascript' : url.endsWith('.css') ? 'text/css' : 'text/html'
    response.writeHead(200, { 'content-type': type }).end(read(url))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close(): void {
      server.closeAllConnections()
      server.close()
    },
  }
}
