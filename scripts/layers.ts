// Checks that the Rust code's dependencies point one way: each layer of the server uses only those below it, no files
// or folders of any crate import each other, and a type's methods are in its own file. Tests are left out.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const SERVER_LAYERS = ['cli', 'api', 'assistant', 'service', 'host', 'document', 'store', 'common']

/** A module's path, such as `['store', 'sqlite']`. */
type Path = string[]

interface Module {
  path: Path
  /** What each imported name stands for, as it was written. */
  imports: Map<string, Path>
  /** The source without comments, strings, imports and tests. */
  code: string
}

/** `a::{b, c::{self, d as e}}` gives b, c and e, each with its path. */
function expand(tree: string): [name: string, path: Path][] {
  const innermost = /([\w:]*)\{([^{}]*)\}/
  let flat = tree.replaceAll(/\s+as\s+/g, '@').replaceAll(/\s/g, '')
  while (innermost.test(flat)) {
    flat = flat.replace(innermost, (_, prefix: string, items: string) => items.split(',').filter(Boolean).map((item) => prefix + item).join(','))
  }
  return flat.split(',').map((leaf) => {
    const [written, alias] = leaf.split('@')
    const path = written.replace(/::self$/, '').split('::')
    return [alias ?? (path.at(-1) === '*' ? written : path.at(-1)!), path]
  })
}

function parse(file: string, source: string): Module {
  const imports = new Map<string, Path>()
  const code = source
    .replaceAll(/\/\/.*|r(#+)"[^]*?"\1|'\\?"'|"(?:[^"\\]|\\[^])*"/g, '')
    .replaceAll(/^#\[cfg\(test\)\]\n(?:.*;$|[^]*?^\})/gm, '')
    .replaceAll(/\b(?:pub(?:\([^)]*\))? )?(?:use ([^;<]+)|mod \w+);/g, (_, tree?: string) => {
      for (const [name, path] of tree ? expand(tree) : []) imports.set(name, path)
      return ''
    })
  return { path: file.replace(/(^|\/)(mod|lib)\.rs$|\.rs$/, '').split('/').filter(Boolean), imports, code }
}

/** Methods that are spread over files would hide the dependencies between those files. */
function typesOfOthers({ code }: Module): string[] {
  const types = [...code.matchAll(/^impl(?:<.*?>)? (?:dyn )?(\w+)(?:<[^ ]*>)? \{/gm)].map(([, type]) => type)
  return types.filter((type) => !new RegExp(`\\b(struct|enum|trait) ${type}\\b`).test(code))
}

class Crate {
  readonly modules = new Map<string, Module>()

  constructor(sources: Record<string, string>) {
    for (const [file, source] of Object.entries(sources)) {
      if (/(^|\/)(tests|simulation)(\/|\.rs$)|^main\.rs$/.test(file)) continue
      const module = parse(file, source)
      this.modules.set(module.path.join('::'), module)
    }
  }

  /** The modules that define what `module` uses, through any re-exports. */
  uses(module: Module): Path[] {
    const written = [...module.code.matchAll(/(?<![\w.:])\w+(?:::\w+)*/g)].map(([path]) => path.split('::'))
    const named = written.filter((path) => path.length > 1 || module.imports.has(path[0]))
    const globs = [...module.imports.values()].filter((path) => path.at(-1) === '*' && module.code.trim())
    return [...named, ...globs].map((path) => this.resolve(module, path)).filter((path) => path !== undefined)
  }

  private resolve(from: Module, [first, ...rest]: Path, isInside = false): Path | undefined {
    const relative: Record<string, Path> = { crate: [], self: from.path, super: from.path.slice(0, -1) }
    const next = this.modules.get((Object.hasOwn(relative, first) ? relative[first] : [...from.path, first]).join('::'))
    if (next) return rest.length > 0 ? this.resolve(next, rest, true) : next.path
    const imported = from.imports.get(first)
    if (imported && imported[0] !== first) return this.resolve(from, [...imported, ...rest])
    return isInside ? from.path : undefined
  }
}

/** The two modules as siblings: where their paths part. A folder's own file counts as its sibling `mod`. */
function asSiblings(from: Path, to: Path): [string, string] {
  const depth = [...from, 'mod'].findIndex((name, index) => name !== to[index])
  const name = (path: Path): string => [...path, 'mod'].slice(0, depth + 1).join('/')
  return [name(from), name(to)]
}

function shortestCycle(edges: Map<string, Set<string>>, start: string): string[] | undefined {
  const routes = new Map([[start, [start]]])
  for (const [node, route] of routes) {
    for (const next of edges.get(node) ?? []) {
      if (next === start) return route
      if (!routes.has(next)) routes.set(next, [...route, next])
    }
  }
  return undefined
}

/** What is wrong with one crate, given its sources by their paths under `src`. */
export function violations(sources: Record<string, string>, layers: string[] = []): string[] {
  const crate = new Crate(sources)
  const edges = new Map<string, Set<string>>()
  const found = new Set<string>()
  for (const module of crate.modules.values()) {
    const [layer] = module.path
    if (layer && layers.length > 0 && !layers.includes(layer)) found.add(`${layer} is not in a layer`)
    for (const type of typesOfOthers(module)) found.add(`${module.path.join('/')} has methods of ${type}, which it does not declare`)
    for (const used of crate.uses(module)) {
      const [from, to] = asSiblings(module.path, used)
      if (layers.indexOf(used[0]) < layers.indexOf(layer)) found.add(`${module.path.join('/')} uses ${used.join('/')}, which is above it`)
      else if (from !== to) edges.set(from, (edges.get(from) ?? new Set()).add(to))
    }
  }
  const cycles = [...edges.keys()].toSorted().map((node) => shortestCycle(edges, node)).filter((cycle) => cycle !== undefined)
  const distinct = cycles.filter((cycle, index) => index === cycles.findIndex((other) => String(other.toSorted()) === String(cycle.toSorted())))
  return [...found, ...distinct.map((cycle) => `${[...cycle, cycle[0]].join(' -> ')} is a cycle`)]
}

function readSources(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.rs'))
  return Object.fromEntries(files.map((file) => [file.replaceAll('\\', '/'), readFileSync(join(folder, file), 'utf8')]))
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const root = fileURLToPath(new URL('..', import.meta.url))
  for (const crate of ['server', ...readdirSync(join(root, 'crdt-core')).map((name) => `crdt-core/${name}`)]) {
    for (const violation of violations(readSources(join(root, crate, 'src')), crate === 'server' ? SERVER_LAYERS : [])) {
      console.error(`${crate}: ${violation}`)
      process.exitCode = 1
    }
  }
}
