// The repository's files, and folders for a test's own.

import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'

export const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url))

export const fixturePath = (path: string): string => join(REPOSITORY, 'tests/fixtures', path)
export const fixture = (path: string) => readFileSync(fixturePath(path))

/** An empty folder that ends with the present test. */
export function ownFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'yfork-files-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}
