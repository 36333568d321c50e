// The bundled page as a product: documents, editing, sign-in and the drafts inbox.
import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { say } from '../support/model.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

/** Drafts one replacement as an agent of alice's, and gives the fork's id. */
async function agentDraft(doc: string, find: string, replacement: string): Promise<string> {
  const token = stage.server.token('alice', { act: { sub: 'release-bot' } })
  const { body: fork } = await stage.server.request('POST', `/v1/docs/${doc}/forks`, {
    token,
    json: { title: 'Bump the version' },
  })
  const { body: read } = await stage.server.request('GET', `/v1/forks/${fork.id}/blocks?find=${find}`, { token })
  const operations = [{ type: 'replace', id: read.blocks[0].id, find, with: replacement }]
  await stage.server.request('POST', `/v1/forks/${fork.id}/operations`, { token, json: { operations } })
  return fork.id
}

test('the page has a strict policy, is cached, and loads nothing from other hosts', async () => {
  const { headers } = await fetch(stage.server.url)
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/)
  expect(headers.get('content-security-policy')).not.toMatch(/unsafe|\*|https?:/)
  const script = await fetch(`${stage.server.url}/assets/page.js`)
  expect(script.headers.get('content-encoding')).toBe('gzip')
  const plain = await fetch(script.url, { headers: { 'accept-encoding': 'identity' } })
  expect(await plain.text()).toBe(await script.text())
  expect((await fetch(script.url, { headers: { 'if-none-match': script.headers.get('etag')! } })).status).toBe(304)

  const elsewhere = `${stage.model.url}/cat.png`
  const alice = await stage.openPage(await stage.createDoc(`<p>Look:</p><img src="${elsewhere}" alt="A cat">`))
  await alice.editor.getByRole('link', { name: `Open on ${new URL(elsewhere).host}` }).waitFor()
  expect(alice.requests.filter((url) => !url.startsWith(stage.server.url))).toEqual([])
  expect(alice.page.url()).not.toContain('token')
})

test('documents are made, written by keyboard, imported, downloaded and deleted', async () => {
  const { page, editor, text } = await stage.openPage(await stage.createDoc('<p>First</p>'))
  await page.getByRole('button', { name: 'New document' }).click()
  await page.keyboard.type('team/Q&A <b> 100%\n')
  await editor.getByRole('heading', { name: 'Q&A <b> 100%' }).waitFor()
  await expect.poll(() => editor.evaluate((dom) => dom.matches(':focus'))).toBe(true)
  await page.keyboard.type('/task\nShip it\n\n/tab\nName')
  await page.getByRole('button', { name: 'Add column' }).click()
  await page.keyboard.press('Shift+Home')
  await page.getByRole('toolbar', { name: 'Selection' }).getByRole('button', { name: 'Italic' }).click()
  await page.keyboard.press('End')
  await editor.getByRole('checkbox').check()
  await expect
    .poll(() => stage.read('team/Q&A <b> 100%', 'markdown'))
    .toMatch(/- \[x\] Ship it[^]*\| [*_]Name[*_] *(\| *){4}\n/)

  const importFile = async (name: string, content: string) => {
    const choosing = page.waitForEvent('filechooser')
    await page.getByRole('button', { name: 'Import' }).click()
    await (await choosing).setFiles({ name, mimeType: '', buffer: Buffer.from(content) })
  }
  await importFile('Plain.txt', '# of *oars*')
  await expect.poll(text).toBe('# of *oars*')
  await importFile('Minutes.MD', '\ufeff# Minutes\r\n\r\n- one\r\n')
  await expect.poll(text).toBe('Minutes\none')
  await page.getByRole('link', { name: 'Minutes' }).waitFor()

  await page.getByRole('button', { name: 'More' }).click()
  const downloading = page.waitForEvent('download')
  await page.getByRole('button', { name: 'Download as Markdown' }).click()
  expect((await downloading).suggestedFilename()).toBe('Minutes.md')
  await page.getByRole('button', { name: 'More' }).click()
  await page.getByRole('button', { name: 'Delete' }).click()
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click()
  await page.getByRole('link', { name: 'Minutes' }).waitFor({ state: 'detached' })
  expect((await stage.server.fetch('GET', '/v1/docs/Minutes')).status).toBe(404)
})

test('Ask AI opens from Space in an empty block and from the selection, with presets', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Good morning</p>'))
  await alice.typeAfter('morning', '\n ')
  await expect.poll(alice.status).toBe('user-input')
  await alice.page.keyboard.press('Escape')
  await alice.page.keyboard.type('a b')
  await expect.poll(alice.text).toBe('Good morning\na b')

  stage.model.script(say('Guten Morgen'))
  await alice.caretAfter('Good morning', true)
  await alice.page.getByRole('toolbar', { name: 'Selection' }).getByRole('button', { name: 'Ask AI' }).click()
  await expect.poll(() => alice.editor.locator('.yfork-target').allTextContents()).toEqual(['Good morning'])
  await alice.panel.getByRole('option', { name: 'Translate' }).click()
  await alice.panel.getByRole('option', { name: 'German' }).click()
  await alice.panel.getByText('Guten Morgen').waitFor()
  expect(stage.model.requests[0].text).toContain('German')
  await alice.click('Close')
})

test("agents' drafts arrive without a reload, in the editor and in the inbox", async () => {
  const [here, there] = [await stage.createDoc('<p>Version one</p>'), await stage.createDoc('<p>Release two</p>')]
  const alice = await stage.openPage(here)
  const bob = await stage.openPage(here, { user: 'bob' })
  await alice.caretAfter('Version')
  await agentDraft(here, 'one', 'eleven')
  const fork = await agentDraft(there, 'two', 'twelve')
  await expect.poll(alice.inserted).toEqual(['eleven'])
  await alice.page.keyboard.type(':')
  await expect.poll(bob.text).toBe('Version: one')
  const inbox = (tab: typeof alice) => tab.page.getByRole('region', { name: 'Drafts' }).getByRole('link')
  await expect.poll(() => inbox(alice).count()).toBe(2)
  expect(await inbox(bob).count()).toBe(0)
  await screenshot(alice, 'agent')

  await alice.click('Accept')
  await expect.poll(alice.status).toBe('closed')
  await inbox(alice).filter({ hasText: there }).click()
  await expect.poll(alice.inserted).toEqual(['twelve'])

  const fromLink = await alice.page.context().newPage()
  await fromLink.goto(`${stage.server.url}/#doc=${there}&fork=${fork}`)
  await fromLink.getByRole('button', { name: 'Reject', exact: true }).click()
  await expect.poll(alice.inserted).toEqual([])
  await expect.poll(() => inbox(alice).count()).toBe(0)
})

test("another editor's document is shown read-only and unharmed, and its drafts can be reviewed", async () => {
  const doc = await stage.createDoc('<h1>Blocks</h1><p>Version one</p>', 'blocknote')
  await agentDraft(doc, 'one', 'eleven')
  const alice = await stage.openPage(doc)
  await expect.poll(alice.text).toBe('Blocks\nVersion one')
  expect(await alice.editor.getAttribute('contenteditable')).toBe('false')
  await alice.panel.locator('ins', { hasText: 'eleven' }).waitFor()
  await screenshot(alice, 'foreign')
  await alice.click('Accept')
  await expect.poll(alice.text).toBe('Blocks\nVersion eleven')

  const name = await stage.createDoc('<p>Plain</p>')
  const other = await stage.server.connect(name)
  const tab = await stage.openPage(name)
  other.ydoc.getXmlFragment('default').push([new Y.XmlElement('diagram')])
  await tab.page.getByText('features of another editor').waitFor()
  expect(await stage.read(name, 'json')).toContain('diagram')
})

test('versions are listed, previewed, and restored into the open editor', async () => {
  const doc = await stage.createDoc('<h1>Plan</h1><p>First thoughts</p>')
  await stage.server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'Outline' } })
  const alice = await stage.openPage(doc)
  await alice.typeAfter('thoughts', ', revised')
  await expect.poll(() => stage.read(doc)).toContain('revised')
  await alice.page.getByRole('button', { name: 'More' }).click()
  await alice.page.getByRole('button', { name: 'Version history' }).click()
  const history = alice.page.getByRole('dialog', { name: 'Version history' })
  const preview = () => history.getByRole('textbox').textContent()

  await history.getByRole('button', { name: 'Save a version' }).click()
  await alice.page.keyboard.type('Second go\n')
  await history.getByRole('button', { name: 'Second go' }).waitFor()
  await expect.poll(preview).toBe('PlanFirst thoughts, revised')
  await history.getByRole('button', { name: 'Outline' }).click()
  await expect.poll(preview).toBe('PlanFirst thoughts')
  await screenshot(alice, 'history')
  expect(await seriousViolations(alice)).toEqual([])
  await alice.page.setViewportSize({ width: 375, height: 700 })
  await screenshot(alice, 'history-phone')

  await history.getByRole('button', { name: 'Restore this version' }).click()
  await expect.poll(alice.text).toBe('Plan\nFirst thoughts')
})

test('the page offers only what the token allows', async () => {
  const doc = await stage.createDoc('<p>Teh rules</p>')
  const reader = await stage.openPage(doc, { claims: { docs: { '*': 'read' } } })
  await reader.page.getByText('Read only').waitFor()
  expect(await reader.page.getByRole('button', { name: /Ask AI|Bold|New document/ }).count()).toBe(0)

  await agentDraft(doc, 'Teh', 'The')
  const suggester = await stage.openPage(doc, { claims: { docs: { '*': 'suggest' } } })
  await expect.poll(suggester.inserted).toEqual(['The'])
  expect(await suggester.panel.getByRole('button', { name: 'Accept', exact: true }).isDisabled()).toBe(true)

  const outsider = await stage.open(
    `${stage.server.url}/#doc=${doc}&token=${stage.token({ claims: { docs: { other: 'write' } } })}`,
  )
  await outsider.page.getByRole('heading', { name: 'You have no access' }).waitFor()
  await screenshot(outsider, 'no-access')

  const { page, text } = await stage.open(
    `${stage.server.url}/#doc=${doc}&token=${stage.token({ claims: { exp: 1 } })}`,
  )
  await page.getByText('This sign-in has expired').waitFor()
  await page.getByLabel('Token or sign-in link').fill(stage.token({ user: 'bob' }))
  await page.keyboard.press('Enter')
  await expect.poll(text).toBe('Teh rules')
})
