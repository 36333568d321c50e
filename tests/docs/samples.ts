// The code blocks of the Markdown pages, and ways to run them.
import { execFile } from 'node:child_process'
import { readFileSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { transformSync } from 'esbuild'
import { BINARY, cleanEnv, type Variables } from '../support/binary.ts'
import { ownFolder, REPOSITORY } from '../support/files.ts'

export const readPage = (page: string): string => readFileSync(join(REPOSITORY, page), 'utf8')

export const blocksOf = (page: string) =>
  [...readPage(page).matchAll(/^```(\w*)\n([^]*?)^```$/gm)].map(([, language, code]) => ({ language, code }))

/** The page's one block that holds `words`, with each placeholder in `values` replaced. */
export function sample(page: string, words: string, values: Record<string, string> = {}): string {
  const found = blocksOf(page).filter(({ code }) => code.includes(words))
  if (found.length !== 1) throw new Error(`${page} has ${found.length} blocks with "${words}"`)
  return Object.entries(values).reduce((code, [placeholder, value]) => {
    if (!code.includes(placeholder)) throw new Error(`The sample in ${page} has no "${placeholder}"`)
    return code.replaceAll(placeholder, () => value)
  }, found[0].code)
}

/** The environment of someone who has installed `yfork`. */
export function installed(env: Variables = {}): NodeJS.ProcessEnv {
  const bin = ownFolder()
  symlinkSync(BINARY, join(bin, 'yfork'))
  return cleanEnv({ PATH: bin + delimiter + process.env.PATH, ...env })
}

/** Runs commands in bash, and gives what they print. It rejects if one fails. */
export async function runShell(code: string, cwd: string, env?: Variables): Promise<string> {
  return (await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', code], { cwd, env: installed(env) })).stdout
}

const AsyncFunction = (async () => {}).constructor as FunctionConstructor

/** Runs JavaScript or TypeScript with the variables in `scope`, and gives the value of the expression `result`. */
export function runScript(code: string, scope: Record<string, unknown>, result = 'undefined'): Promise<any> {
  const body = transformSync(code.replaceAll(/^import (\{.*\}) from ('.*')$/gm, 'const $1 = await load($2)'), { loader: 'ts' }).code
  const load = (name: string) => import(/* @vite-ignore */ name)
  return new AsyncFunction('load', ...Object.keys(scope), `${body}\nreturn ${result}`)(load, ...Object.values(scope))
}
