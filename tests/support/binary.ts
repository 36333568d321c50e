// The real binary as a command.

import { execFile, type ExecFileOptions } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export const BINARY = process.env.YFORK_BIN ?? fileURLToPath(new URL('../../target/debug/yfork', import.meta.url))

export type Variables = Record<string, string | undefined>

/** The environment for the binary, free of the developer's own settings and keys. */
export function cleanEnv(env: Variables = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(YFORK|OPENAI|ANTHROPIC)_/.test(name))
  return { ...Object.fromEntries(inherited), ...env }
}

/** Runs a command to its end, whatever its exit status. */
export function yforkWith({ env, ...options }: ExecFileOptions, ...args: string[]) {
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(BINARY, args, { timeout: 60_000, ...options, env: cleanEnv(env), encoding: 'utf8' }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    )
  })
}

export const yfork = (...args: string[]) => yforkWith({}, ...args)
