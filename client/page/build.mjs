// Bundles the page into the folder given as the argument. The server's build script runs this.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { buildSync } from 'esbuild'

const source = fileURLToPath(new URL('.', import.meta.url))
const outdir = resolve(process.argv[2] ?? 'dist')

buildSync({
  absWorkingDir: source,
  entryPoints: [
    { in: 'src/main.ts', out: 'page' },
    { in: 'styles/index.css', out: 'page' },
  ],
  outdir,
  bundle: true,
  // What the page imports with `import()` is a file of its own, which only those who need it download.
  splitting: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  conditions: ['yfork-source'],
  logLevel: 'warning',
})
for (const name of ['index.html', 'icon.svg']) copyFileSync(join(source, name), join(outdir, name))
for (const name of readdirSync(outdir).filter((name) => !name.endsWith('.gz'))) {
  writeFileSync(join(outdir, `${name}.gz`), gzipSync(readFileSync(join(outdir, name))))
}
