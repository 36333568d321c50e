import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'

const client = new URL('../../client/', import.meta.url)
const ENTRIES: Record<string, string> = { json: 'attachJson', monaco: 'attachAssistant', lexical: 'registerYfork', slate: 'registerYfork' }

/**
 * What an app with this editor and the panel downloads of the SDK and its own dependencies, minified and gzipped, in
 * bytes: with the page, and in all once it has shown a draft and an answer.
 */
export async function sdkSize(editor: string): Promise<{ upFront: number; inAll: number }> {
  const { peerDependencies } = JSON.parse(readFileSync(new URL('package.json', client), 'utf8'))
  const contents = `export { createAssistant } from '@yfork/client'
    export { ${ENTRIES[editor] ?? 'yforkExtension'} } from '@yfork/client/${editor}'
    export { mountPanel } from '@yfork/client/ui'`
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: fileURLToPath(client) },
    conditions: ['yfork-source'],
    external: Object.keys(peerDependencies),
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    outdir: 'size',
    metafile: true,
    write: false,
  })
  const upFront = new Set(['size/stdin.js'])
  for (const chunk of upFront) {
    for (const { path, kind, external } of metafile.outputs[chunk].imports)
      if (kind === 'import-statement' && !external) upFront.add(path)
  }
  const sizeOf = (files: typeof outputFiles): number =>
    files.reduce((sum, file) => sum + gzipSync(file.contents, { level: 9 }).length, 0)
  const loadedFirst = outputFiles.filter(({ path }) => upFront.has(`size/${basename(path)}`))
  return { upFront: sizeOf(loadedFirst), inAll: sizeOf(outputFiles) }
}
