// Prints the licences of the crates and npm packages in the binary, and fails on an npm licence that deny.toml lacks.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'

/** @typedef {{ name: string, version: string, license: string, folder: string }} Package */

const root = fileURLToPath(new URL('..', import.meta.url))
const cargo = (/** @type {string[]} */ ...args) =>
  execFileSync('cargo', [...args, '--locked'], { cwd: root, encoding: 'utf8', maxBuffer: 1 << 28 })

/**
 * Build dependencies count, since the dictionary's words come from one.
 * @returns {Package[]}
 */
function crates() {
  const tree = cargo('tree', '--package=yfork', '--edges=no-dev,no-proc-macro', '--prefix=none')
  const used = new Set(tree.match(/^\S+ v\S+/gm))
  return JSON.parse(cargo('metadata', '--format-version=1', '--filter-platform=host-tuple'))
    .packages.filter(({ name, version, source }) => source && used.has(`${name} v${version}`))
    .map((crate) => ({ ...crate, folder: dirname(crate.manifest_path) }))
}

/**
 * The page bundles the SDK, so these include the SDK's own dependencies.
 * @returns {Package[]}
 */
function npmPackages() {
  const page = { absWorkingDir: root, entryPoints: ['client/page/src/main.ts'], conditions: ['yfork-source'] }
  const { metafile } = buildSync({ ...page, bundle: true, format: 'esm', write: false, metafile: true })
  const folders = Object.keys(metafile.inputs).flatMap((path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [])
  return [...new Set(folders)].sort().map((path) => {
    const folder = join(root, path)
    return { ...JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')), folder }
  })
}

/** @param {Package[]} packages */
function checkLicences(packages) {
  const allowed = JSON.parse(/^allow = (\[[^\]]*\])/m.exec(readFileSync(join(root, 'deny.toml'), 'utf8'))[1])
  const refused = packages.filter(({ license }) => !allowed.includes(license)).map(title)
  if (refused.length > 0) throw new Error(`deny.toml does not allow the licence of ${refused.join(', ')}`)
}

/** @param {Package} item */
function title({ name, version, license }) {
  return `${name} ${version} (${license})`
}

/**
 * Its licence files, with those of any C library that it carries.
 * @param {Package} item
 */
function texts({ folder }) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)(?!.*\.(rs|js|ts)$)/i.test(entry.name))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8').trim())
  return files.length > 0 ? new Set(files) : ['These come with no licence file. The standard text of the named licence applies.']
}

const bundled = npmPackages()
checkLicences(bundled)

const users = new Map()
for (const item of [...crates(), ...bundled]) {
  for (const text of texts(item)) users.set(text, [...(users.get(text) ?? []), title(item)])
}
console.log('The yfork binary is built from the following software. Each group is followed by a licence or notice that it carries.')
for (const [text, titles] of users) console.log(`\n${'='.repeat(80)}\n${titles.join('\n')}\n${'-'.repeat(80)}\n${text}`)
