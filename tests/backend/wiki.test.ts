// examples/wiki from end to end: its backend, yfork, and two people in Chromium.
import { spawn } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { screenshot } from '../browser/support/looks.ts'
import { buttonOf } from '../browser/support/page.ts'
import { launchChromium, Tab } from '../browser/support/tab.ts'
import { ownFolder, REPOSITORY } from '../support/files.ts'
import { edit, startModel } from '../support/model.ts'
import { freePort } from '../support/network.ts'
import { end, supervise } from '../support/processes.ts'
import { ownServer } from '../support/server.ts'
import { SECRET } from '../support/tokens.ts'

const WIKI = join(REPOSITORY, 'examples/wiki')
const secrets = { YFORK_SECRET: SECRET, YFORK_WEBHOOK_SECRET: `whsec_${btoa('only these tests sign with this')}` }

async function startWiki() {
  const [folder, port, model] = [ownFolder(), await freePort(), await startModel()]
  onTestFinished(() => model.close())
  const url = `http://127.0.0.1:${port}`
  const hooks = ['--authorize-url', `${url}/yfork/authorize`, '--webhook', `${url}/yfork/events`, '--webhook-debounce', '100ms']
  const server = await ownServer({ args: ['--sockets-create-documents', 'false', ...hooks, ...model.args()], env: secrets })
  cpSync(join(WIKI, 'public/index.html'), join(folder, 'public/index.html'))
  const options = { absWorkingDir: WIKI, bundle: true, format: 'esm' as const, conditions: ['yfork-source', 'module'] }
  await build({ ...options, entryPoints: ['app/main.tsx'], outfile: join(folder, 'public/dist/main.js') })
  await build({ ...options, entryPoints: ['server/main.ts'], outfile: join(folder, 'main.mjs'), platform: 'node' })
  const backend = spawn(process.execPath, ['main.mjs'], { cwd: folder, env: { ...secrets, PORT: String(port), YFORK_URL: server.url } })
  let log = ''
  supervise(backend, 'SIGKILL', (text) => (log += text))
  onTestFinished(() => end(backend, 'SIGKILL'))
  await expect.poll(() => log).toContain(url)
  return { url, server, model }
}

/** Runs in the page. IndexedDB starts a read only once the writes before it are done. */
async function browserHasStored(): Promise<void> {
  for (const { name } of await indexedDB.databases()) {
    const opening = indexedDB.open(name!)
    await new Promise((resolve) => (opening.onsuccess = resolve))
    const stores = [...opening.result.objectStoreNames]
    const read = opening.result.transaction(stores).objectStore(stores[0]).count()
    await new Promise((resolve) => (read.onsuccess = resolve))
    opening.result.close()
  }
}

test('permissions change live, webhooks feed the search, offline edits arrive, and a second user reviews an AI draft', async () => {
  const [{ url, server, model }, browser] = [await startWiki(), await launchChromium()]
  onTestFinished(() => browser.close())
  async function signIn(user: string): Promise<Tab> {
    const tab = await new Tab(await browser.newPage({ viewport: { width: 1100, height: 700 } })).goto(url)
    await tab.page.getByLabel('Name').fill(user)
    await tab.page.getByLabel('Password').fill(`${user}'s password`)
    await buttonOf(tab, 'Sign in').click()
    await tab.page.getByLabel('Search').waitFor()
    return tab
  }
  const [alice, bob] = [await signIn('alice'), await signIn('bob')]
  const sees = ({ page }: Tab, text: string) => page.getByText(text, { exact: true }).waitFor()
  async function write(title: string, text: string): Promise<string> {
    await alice.page.getByLabel('New page').fill(title)
    await buttonOf(alice, 'Create').click()
    await alice.page.getByRole('heading', { name: title }).waitFor()
    await sees(alice, 'Online')
    await alice.editor.fill(text)
    return new URL(alice.page.url()).hash.slice(1)
  }
  async function giveBob(access: string): Promise<void> {
    await alice.page.getByLabel('Member').fill('bob')
    await alice.page.getByLabel('Access').selectOption(access)
    await buttonOf(alice, 'Set access').click()
    await sees(alice, `Shared with ${access === 'none' ? 'nobody' : `bob (${access})`}`)
  }
  await write('Style guide', 'Call the shed the boathouse.')
  await giveBob('read')
  const doc = await write('Harbour', 'The oars are in the shed.')
  const stored = async () => (await server.request('GET', `/v1/docs/${doc}?format=text`)).body
  const asBob = () => server.request('GET', `/v1/docs/${doc}`, { token: server.token('bob', { docs: undefined }) })
  expect((await asBob()).status).toBe(403)
  expect((await fetch(`${url}/yfork/authorize`, { method: 'POST', body: JSON.stringify({ user: 'alice', doc }) })).status).toBe(401)

  await giveBob('write')
  await bob.page.getByRole('link', { name: 'Harbour' }).click()
  await expect.poll(bob.text).toBe('The oars are in the shed.')
  await sees(alice, 'Also here: bob')
  await bob.typeAfter('shed.', ' Mind the seagulls.')
  await sees(alice, 'Last edited by bob')
  await sees(alice, 'Written by alice, bob')
  await alice.page.getByLabel('Search').fill('SEAGULLS')
  await expect.poll(() => alice.page.getByRole('link').allTextContents()).toEqual(['Harbour'])

  await server.kill()
  await sees(bob, 'Offline')
  await bob.typeAfter('seagulls.', ' Typed offline.')
  await bob.page.evaluate(browserHasStored)
  await bob.page.reload()
  await expect.poll(bob.text).toContain('Typed offline.')
  await server.start()
  await expect.poll(alice.text).toContain('Typed offline.')

  await giveBob('suggest')
  await expect.poll(() => bob.editor.getAttribute('contenteditable')).toBe('false')
  let prompt = ''
  model.script(({ idOf, text }) => ((prompt = text), edit([{ type: 'replace', id: idOf('oars'), find: 'shed', with: 'boathouse' }])))
  await buttonOf(bob, 'Ask AI').click()
  await bob.page.keyboard.type('Follow our style\n')
  await expect.poll(bob.inserted).toEqual(['boathouse'])
  expect(prompt).toMatch(/Harbour[^]*Call the shed the boathouse/)
  await buttonOf(bob, 'Ask for review').click()
  await sees(bob, 'Waiting for a review')
  await alice.page.getByRole('link', { name: "bob's draft of Harbour" }).click()
  await expect.poll(alice.inserted).toEqual(['boathouse'])
  await screenshot(alice, 'wiki-review')
  await screenshot(bob, 'wiki-proposal')
  expect(await stored()).toContain('shed')
  await alice.click(/^Accept( all)?$/)
  await expect.poll(bob.text).toContain('in the boathouse.')

  await giveBob('none')
  await sees(bob, 'This page is not shared with you.')
  await expect.poll(async () => (await asBob()).status).toBe(403)
  expect([...alice.faults, ...bob.faults]).toEqual([])
})
