// Builds each example as its README says, from the packed SDK, and uses it.
import { execFile } from 'node:child_process'
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { edit } from '../support/model.ts'
import { serve } from './support/host.ts'
import { screenshot } from './support/looks.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()
const repository = fileURLToPath(new URL('../..', import.meta.url))
const scratch = mkdtempSync(join(tmpdir(), 'yfork-examples-'))
let tarball: string

// The variables that `npm test` sets would point a nested npm back at the repository.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name !== 'npm_config_local_prefix'))
const npm = (cwd: string, ...args: string[]) =>
  promisify(execFile)('npm', args, { cwd, env }).then(
    ({ stdout }) => stdout.trim(),
    ({ message, stdout }) => Promise.reject(new Error(message + stdout)),
  )

beforeAll(async () => {
  tarball = join(scratch, await npm(scratch, 'pack', '--silent', join(repository, 'client')))
})
afterAll(() => rmSync(scratch, { recursive: true }))

test.each([
  ['tiptap', 'tiptap'],
  ['blocknote-react', 'blocknote'],
] as const)('examples/%s', { timeout: 600_000 }, async (example, kind) => {
  const folder = join(scratch, example)
  cpSync(join(repository, 'examples', example), folder, {
    recursive: true,
    filter: (path) => !path.endsWith('node_modules'),
  })
  await npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', tarball)
  await npm(folder, 'run', 'build')
  const site = await serve((path) =>
    readFileSync(join(folder, 'public', path.startsWith('/dist/') ? path : 'index.html')),
  )
  onTestFinished(site.close)

  const doc = await stage.createDoc('<h1>Notes</h1><p>The key is in the shed.</p>', kind)
  const alice = await stage.open(
    `${site.url}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token() })}`,
  )
  await expect.poll(alice.text).toContain('shed')
  stage.model.script(({ idOf }) =>
    edit([
      { type: 'replace', id: idOf('shed'), find: 'shed', with: 'loft' },
      { type: 'add', referenceId: idOf('shed'), position: 'after', blocks: ['<h2>Directions</h2>'] },
    ]),
  )
  await alice.page.getByRole('button', { name: 'Ask AI' }).click()
  await alice.page.keyboard.type('Move the key\n')
  await expect.poll(alice.inserted).toEqual(expect.arrayContaining(['loft', 'Directions']))
  await alice.editor.getByText('Directions').hover()
  await screenshot(alice, `example-${example}`)
  // The answer comes after the event that closes the draft, and the review must not end before it can be undone.
  await alice.page.route('**/accept', async (route) => {
    const response = await route.fetch()
    await sleep(500)
    await route.fulfill({ response })
  })
  await alice.click('Accept all')
  await expect.poll(() => stage.read(doc)).toMatch(/loft\.\s+Directions/)
  await expect.poll(alice.status).toBe('closed')
  await alice.page.keyboard.press('Control+z')
  await expect.poll(alice.text).toBe('Notes\nThe key is in the shed.')
})
