import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'

const client = new URL('../../client/', import.meta.url)

/** Every entry point of the SDK and its own dependencies in one minified bundle, gzipped, in bytes. */
export async function sdkSize(): Promise<number> {
  const { exports, peerDependencies } = JSON.parse(readFileSync(new URL('package.json', client), 'utf8'))
  const entries = Object.values<Record<string, string>>(exports).flatMap((entry) => entry['yfork-source'] ?? [])
  const { outputFiles } = await build({
    stdin: {
      contents: entries.map((entry, index) => `export * as entry${index} from '${entry}'`).join('\n'),
      resolveDir: fileURLToPath(client),
    },
    external: Object.keys(peerDependencies),
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
  })
  return gzipSync(outputFiles[0].contents, { level: 9 }).length
}
