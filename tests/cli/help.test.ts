import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { yfork, yforkWith } from '../support/binary.ts'
import { REPOSITORY } from '../support/files.ts'

const COMMANDS = ['serve', 'token', 'backup', 'restore', 'check', 'import', 'export']

const readAll = (folder: string, extension: string): string =>
  readdirSync(join(REPOSITORY, folder), { recursive: true, encoding: 'utf8' })
    .flatMap((name) => (name.endsWith(extension) && !/tests|simulation/.test(name) ? readFileSync(join(REPOSITORY, folder, name), 'utf8') : []))
    .join('\n')

test('with no command it lists them all, and says where to start', async () => {
  const { stderr } = await yfork()
  expect([...stderr.matchAll(/^  (\w+)  /gm)].map(([, command]) => command)).toEqual([...COMMANDS, 'help'])
  expect(stderr).toContain('Start with `yfork serve`')
})

test.each(COMMANDS)('`%s --help` explains each flag and has an example, and the manual has the same flags', async (command) => {
  const { status, stdout } = await yfork(command, '--help')
  expect([status, stdout]).toEqual([0, expect.stringMatching(new RegExp(`Examples?:\n  yfork ${command}`))])
  const flags = [...stdout.matchAll(/^ +(--[\w-]+)(?: <[^>]+>)?\s+(.)/gm)]
  expect(flags.length).toBeGreaterThan(1)
  const documented = new Set(readAll('docs', '.md').match(/--[\w-]+/g))
  expect(flags.filter(([, flag, initial]) => !/[A-Z]/.test(initial) || !documented.has(flag)).map(([, flag]) => flag)).toEqual([])
})

test('`serve --help` names every variable that the server reads, and shows no secret', async () => {
  const variables = new Set(readAll('server/src', '.rs').match(/\bYFORK_(?!PAGE_)[A-Z_]+/g))
  const secrets = ['YFORK_SECRET', 'YFORK_POSTGRES', 'YFORK_REDIS', 'YFORK_MODEL_URL', 'YFORK_MODEL_KEY', 'YFORK_WEBHOOK']
  const { stdout } = await yforkWith({ env: Object.fromEntries(secrets.map((name) => [name, 'hunter2'])) }, 'serve', '--help')
  expect([...variables]).toEqual(expect.arrayContaining(secrets))
  expect([...variables].filter((name) => !stdout.includes(name))).toEqual([])
  expect(stdout).not.toContain('hunter2')
})
