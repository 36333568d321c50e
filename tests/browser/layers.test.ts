// The linter holds the SDK to its layers. Each case plants one import in a copy of the source.
import { spawnSync } from 'node:child_process'
import { appendFileSync, cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'

const root = fileURLToPath(new URL('../../', import.meta.url))

function lintWith(file: string, line: string) {
  const copy = mkdtempSync(join(tmpdir(), 'yfork-layers-'))
  onTestFinished(() => rmSync(copy, { recursive: true }))
  for (const path of ['.oxlintrc.json', 'client/src']) cpSync(join(root, path), join(copy, path), { recursive: true })
  appendFileSync(join(copy, 'client/src', file), `${line}\n`)
  return spawnSync(join(root, 'node_modules/.bin/oxlint'), ['--format', 'unix'], { cwd: copy, encoding: 'utf8' })
}

test('an import that points down passes', () => {
  expect(lintWith('ui/keys.ts', "export * from '../api/error.ts'").status).toBe(0)
})

test.each([
  ['common/dom.ts', '../api/wire.ts', 'no-restricted-imports'],
  ['api/retry.ts', '../review/state.ts', 'no-restricted-imports'],
  ['review/state.ts', '../editors/shared/items.ts', 'no-restricted-imports'],
  ['review/state.ts', 'yjs', 'no-restricted-imports'],
  ['ui/keys.ts', '../editors/shared/items.ts', 'no-restricted-imports'],
  ['editors/tiptap/index.ts', '../../ui/keys.ts', 'no-restricted-imports'],
  ['editors/tiptap/index.ts', '../blocknote/index.ts', 'no-restricted-imports'],
  ['editors/prosemirror/schema.ts', '@tiptap/core', 'no-restricted-imports'],
  ['editors/shared/mirror.ts', '../prosemirror/schema.ts', 'no-restricted-imports'],
  ['api/error.ts', './client.ts', 'no-cycle'],
])('%s may not import %s', (file, source, rule) => {
  const { status, stdout } = lintWith(file, `export * from '${source}'`)
  expect([status, stdout]).toEqual([1, expect.stringContaining(rule)])
})
