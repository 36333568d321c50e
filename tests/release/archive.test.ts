// The release archive, and apps built on the SDK in it: the examples, and the samples of the README and the docs.
import { execFile } from 'node:child_process'
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { serve } from '../browser/support/host.ts'
import { screenshot } from '../browser/support/looks.ts'
import { useStage } from '../browser/support/use-stage.ts'
import { runScript, runShell, sample } from '../docs/samples.ts'
import { BINARY } from '../support/binary.ts'
import { REPOSITORY } from '../support/files.ts'
import { edit } from '../support/model.ts'

const stage = useStage()
const scratch = mkdtempSync(join(tmpdir(), 'yfork-release-'))
const { version, exports } = JSON.parse(readFileSync(join(REPOSITORY, 'client/package.json'), 'utf8'))
let unpacked: string

// The variables that `npm test` sets would point a nested npm back at the repository.
const env = { ...process.env, npm_config_local_prefix: undefined, YFORK_BIN: BINARY }
const run = (cwd: string, program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd, env }).then(
    ({ stdout }) => stdout.trim(),
    ({ message, stdout }) => Promise.reject(new Error(message + stdout)),
  )
const sdk = () => join(unpacked, `yfork-client-${version}.tgz`)

beforeAll(async () => {
  const archive = await run(scratch, join(REPOSITORY, 'scripts/release'), '.')
  await run(scratch, 'tar', '-xzf', archive)
  unpacked = archive.replace('.tar.gz', '')
}, 600_000)
afterAll(() => rmSync(scratch, { recursive: true }))

test('the archive unpacks as the docs say, and has its licences', async () => {
  expect(await runShell(sample('docs/install.md', 'sha256sum'), scratch)).toMatch(new RegExp(`: OK\nyfork ${version}\n$`))
  expect(readdirSync(unpacked)).toEqual(expect.arrayContaining(['LICENSE', 'README.md', 'docs']))
  const notices = readFileSync(join(unpacked, 'THIRD-PARTY-NOTICES.txt'), 'utf8')
  for (const name of ['yrs', 'tokio', 'typos-dict', 'yjs', '@tiptap/core', 'lib0']) expect(notices).toContain(`\n${name} `)
})

test('the SDK has code and types for every entry point, a README and the licence', async () => {
  const files = (await run(scratch, 'tar', '-tzf', sdk())).split('\n').map((path) => path.replace('package/', './'))
  const entries = Object.values<string | object>(exports).flatMap((entry) => (typeof entry === 'string' ? entry : Object.values(entry)))
  expect(files).toEqual(expect.arrayContaining([...entries, './README.md']))
  expect(await run(scratch, 'tar', '-xOzf', sdk(), 'package/LICENSE')).toBe(readFileSync(join(REPOSITORY, 'LICENSE'), 'utf8').trim())
})

/** Checks an app's types, bundles it, and serves it until the test ends. */
async function build(folder: string): Promise<string> {
  await run(folder, 'npm', 'run', 'build')
  const site = await serve((path) => readFileSync(join(folder, 'public', path.startsWith('/dist/') ? path : 'index.html')))
  onTestFinished(site.close)
  return site.url
}

const RENDER = `
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
createRoot(document.querySelector('#root')!).render(<StrictMode><App /></StrictMode>)`

test('the Lexical example builds on the packed SDK, and shows a draft', { timeout: 600_000 }, async () => {
  const folder = join(scratch, 'lexical')
  cpSync(join(unpacked, 'examples/lexical'), folder, { recursive: true })
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', sdk())
  const doc = 'lexical-example'
  await stage.server.request('PUT', `/v1/docs/${doc}?editor=lexical`, { body: '<p>In the shed.</p>', headers: { 'content-type': 'text/html' } })
  const { page } = await stage.open(`${await build(folder)}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token() })}`)
  await page.getByText('In the shed.').waitFor()
  stage.model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('shed'), find: 'shed', with: 'loft' }]))
  await page.getByRole('button', { name: 'Ask AI' }).click()
  await page.keyboard.type('Move it\n')
  await expect.poll(() => page.locator('.yfork-inserted').allTextContents()).toEqual(['loft'])
})

describe.each([
  { example: 'tiptap', kind: 'tiptap', main: 'main.ts', page: 'README.md', name: 'notes', rest: '' },
  { example: 'blocknote-react', kind: 'blocknote', main: 'main.tsx', page: 'docs/editors.md', name: 'plan', rest: RENDER },
] as const)('$example', { timeout: 600_000 }, ({ example, kind, main, page, name, rest }) => {
  const folder = join(scratch, example)
  beforeAll(async () => {
    cpSync(join(unpacked, 'examples', example), folder, { recursive: true })
    await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', sdk())
  }, 600_000)

  test("the example shows a model's draft, and undoes its accept", async () => {
    const site = await build(folder)
    const doc = await stage.createDoc('<h1>Notes</h1><p>The key is in the shed.</p>', kind)
    const alice = await stage.open(
      `${site}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token() })}`,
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

  test(`the sample in ${page} shows a draft that arrives over MCP, and accepts it`, async () => {
    const [doc, { host }] = [await stage.createDoc('<h1>Welcome to yfork</h1><p>Text</p>', kind), new URL(stage.server.url)]
    const code = sample(page, 'yforkExtension(assistant)', { '127.0.0.1:1234': host, TOKEN: stage.token(), [`'${name}'`]: `'${doc}'` })
    writeFileSync(join(folder, main), code.replace('#app', '#editor') + rest)
    const alice = await stage.open(await build(folder))
    await expect.poll(alice.text).toContain('Welcome')

    const agent = sample('docs/agents.md', 'open_draft', { '127.0.0.1:1234': host, "'welcome'": `'${doc}'` })
    await runScript(agent, { token: stage.token({ claims: { act: { sub: 'my-agent' } } }) })
    await expect.poll(alice.inserted).toEqual(['Hello, team'])
    await alice.click(/^Accept( all)?$/)
    await expect.poll(() => stage.read(doc)).toMatch(/^Hello, team\s+Text/)
  })
})

test("the CodeMirror example shows a model's draft, and undoes its accept", { timeout: 600_000 }, async () => {
  const folder = join(scratch, 'codemirror')
  cpSync(join(unpacked, 'examples/codemirror'), folder, { recursive: true })
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', sdk())
  const site = await build(folder)
  await stage.server.request('PUT', '/v1/docs/script?editor=text', { body: 'let key = shed\n', headers: { 'content-type': 'text/plain' } })
  const alice = await stage.open(`${site}/#${new URLSearchParams({ url: stage.server.wsUrl, token: stage.token() })}`)
  await alice.page.getByText('let key').waitFor()
  stage.model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('shed'), find: 'shed', with: 'loft' }]))
  await alice.page.getByRole('button', { name: 'Ask AI' }).click()
  await alice.page.keyboard.type('Move the key\n')
  await alice.page.locator('.yfork-inserted', { hasText: 'loft' }).waitFor()
  await screenshot(alice, 'example-codemirror')
  await alice.click('Accept')
  await expect.poll(() => stage.read('script')).toBe('let key = loft\n')
  await expect.poll(alice.status).toBe('closed')
  await alice.page.locator('.cm-content').press('Control+z')
  await expect.poll(() => stage.read('script')).toBe('let key = shed\n')
})
