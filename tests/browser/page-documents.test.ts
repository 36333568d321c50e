// Whole documents in the page: missing ones, imports, downloads and versions, and the dialogs around them.
import { expect, test } from 'vitest'
import { TestFork } from '../forks/support.ts'
import { screenshot } from './support/looks.ts'
import { buttonOf, chooseFromMenu, hasFocus, headingOf, importFile, linkTo, noticesOf, saved } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

const names = async (): Promise<string[]> =>
  (await stage.server.request('GET', '/v1/docs')).body.docs.map(({ name }) => name)
const versions = async (doc: string, kind: string) =>
  (await stage.server.request('GET', `/v1/docs/${doc}/versions`)).body.versions.filter(
    (version) => version.kind === kind,
  )

test('a mistyped link creates nothing until the user asks', async () => {
  const alice = await stage.open(linkTo(stage, { doc: 'welcom', token: stage.token() }))
  const token = stage.token({ user: 'bob', claims: { docs: { '*': 'read' } } })
  const reader = await stage.open(linkTo(stage, { doc: 'welcom', token }))
  await Promise.all([alice, reader].map((tab) => headingOf(tab, 'does not exist').waitFor()))
  expect(await names()).not.toContain('welcom')
  expect(await buttonOf(reader, 'Create it').count()).toBe(0)

  await buttonOf(alice, 'Create it').dblclick()
  await expect.poll(alice.text).toBe('welcom')
  await expect.poll(reader.text).toBe('welcom')
  expect(await noticesOf(alice).count()).toBe(0)

  for (const doc of ['..', 'x'.repeat(600)]) {
    await alice.page.goto(linkTo(stage, { doc }))
    await alice.page.getByText('No document can have this name').waitFor()
  }
})

test('a deleted document opens when it is created again, by either way and time after time', async () => {
  const doc = await stage.createDoc('<p>First life</p>')
  const alice = await stage.openPage(doc)
  const byDialog = async () => {
    await buttonOf(alice, 'New document').click()
    await alice.page.keyboard.type(`${doc}\n`)
  }
  for (const create of [byDialog, () => buttonOf(alice, 'Create it again').click(), byDialog]) {
    await stage.server.request('DELETE', `/v1/docs/${doc}`)
    await headingOf(alice, 'was deleted').waitFor()
    await create()
    await expect.poll(alice.text).toBe(doc)
    await alice.typeAfter(doc, ' lives')
    await expect.poll(() => stage.read(doc)).toContain('lives')
    await saved(alice)
  }
})

test("a teammate's documents come and go by themselves", async () => {
  const alice = await stage.openPage('welcome')
  await alice.page.getByRole('link', { name: 'welcome', exact: true }).waitFor()
  const link = alice.page.getByRole('link', { name: await stage.createDoc('<p>News</p>', 'tiptap', 'Bulletin') })
  await link.waitFor()
  await stage.server.request('DELETE', '/v1/docs/Bulletin')
  await link.waitFor({ state: 'detached' })
})

test('what an import changed is listed until it is dismissed', async () => {
  const alice = await stage.open('about:blank')
  await alice.page.clock.install()
  await alice.page.goto(linkTo(stage, { doc: 'welcome', token: stage.token() }))
  await importFile(
    alice,
    'Clips.html',
    '<p style="color:red">Clips</p><script>1</script><script>2</script><video src="https://example.com/a.mp4"></video>',
  )
  await expect.poll(alice.text).toContain('Clips')
  await importFile(alice, 'Report.docx', 'PK')
  await importFile(alice, 'Broken.json', '{"type": ')
  await noticesOf(alice).getByText('not a readable .json file').waitFor()
  await importFile(alice, 'Old.txt', Buffer.from('caf\xe9', 'latin1'))
  await noticesOf(alice).getByText('Save it with the encoding UTF-8').waitFor()
  await alice.page.clock.fastForward(600_000)

  const losses = noticesOf(alice).filter({ hasText: 'Imported “Clips.html”' })
  expect(await losses.getByRole('listitem').allTextContents()).toEqual(
    expect.arrayContaining(['<script>, 2 times', 'text color formatting (kept as text)', expect.stringContaining('video')]),
  )
  await losses.getByRole('button', { name: 'Dismiss' }).click()
  expect(await noticesOf(alice).count()).toBe(3)
})

test.each([
  ['Rich.json', { type: 'doc', content: [{ type: 'paragraph', content: [{ type: 'text', text: 'Oars' }] }] }, 'Rich', '.tiptap'],
  ['Board.json', { type: 'board', cards: [{ title: 'Oars' }] }, 'Board', '.json'],
  ['Settings.json', { retries: 3, title: 'Oars' }, 'Settings.json', '.cm-content'],
  ['List.json', ['Oars'], 'List.json', '.cm-content'],
])('%s is imported as what it holds, also with a byte order mark', async (file, json, doc, surface) => {
  const alice = await stage.openPage('welcome')
  await importFile(alice, file, `\ufeff${JSON.stringify(json)}\r\n`)
  await alice.page.locator(surface).getByText('Oars').waitFor()
  expect(await names()).toContain(doc)
})

test('Download says what the format cannot hold, and only then', async () => {
  const doc = await stage.createDoc('<p><u>Underlined</u></p>')
  const alice = await stage.openPage(doc)
  for (const format of ['HTML', 'JSON', 'Markdown'])
    await Promise.all([alice.page.waitForEvent('download'), chooseFromMenu(alice, `Download as ${format}`)])
  await noticesOf(alice).first().waitFor()
  expect(await noticesOf(alice).allInnerTexts()).toEqual([expect.stringMatching(/^Markdown cannot hold[^]*underline/)])
})

test("errors are in the page's words, and a dialog outlasts one after another", async () => {
  const doc = await stage.createDoc('<p>Taken</p>', 'tiptap', 'team/taken')
  const alice = await stage.openPage(doc, { claims: { docs: { 'team/*': 'write' } } })
  const dialog = alice.page.getByRole('dialog')
  const tryName = async (name: string, problem: string) => {
    await dialog.getByLabel('Name').fill(name)
    await dialog.getByRole('button', { name: 'Create' }).click()
    await expect.poll(() => dialog.getByRole('alert').textContent()).toBe(problem)
  }
  await buttonOf(alice, 'New document').dblclick()
  await tryName(doc, 'There is already a document with this name. Choose another.')
  await tryName('elsewhere', 'You may not create a document with this name. Start it with “team/”.')
  await tryName(`team/${'é'.repeat(300)}`, 'This name is too long.')
  await tryName('  ', 'Enter a name.')
  await stage.server.kill()
  await tryName('team/new', 'The server cannot be reached. Check your connection, then try again.')
  await stage.server.start()
  await dialog.getByRole('button', { name: 'Create' }).dblclick()
  await expect.poll(alice.text).toBe('new')

  await importFile(alice, 'taken.md', 'Imported')
  await dialog.getByText('There is already a document').waitFor()
  await dialog.getByLabel('Name').fill('team/free')
  await alice.page.keyboard.press('Enter')
  await expect.poll(alice.text).toBe('Imported')
})

/** Breaks the next request that creates this document, before or after it reaches the server. */
const breakCreation = ({ page }: Tab, doc: string, lost: 'request' | 'answer') =>
  page.route(`**/v1/docs/${doc}?editor=*`, async (route) => {
    if (lost === 'answer') await route.fetch()
    await route.abort()
  }, { times: 1 })

test.each([
  ['New document', 'lost-page'],
  ['New text file', 'lost-file'],
])('%s opens what it made when its answer was lost', async (action, doc) => {
  const alice = await stage.openPage('welcome')
  await breakCreation(alice, doc, 'answer')
  await buttonOf(alice, action).click()
  await alice.page.keyboard.type(`${doc}\n`)
  await alice.page.getByRole('dialog').getByText('cannot be reached').waitFor()
  await alice.page.keyboard.press('Enter')
  await alice.page.getByRole('dialog').waitFor({ state: 'detached' })
  expect(alice.page.url()).toContain(doc)
})

test('so does an import, even if a teammate has edited it since', async () => {
  const alice = await stage.openPage('welcome')
  await breakCreation(alice, 'lost-import', 'answer')
  await importFile(alice, 'lost-import.md', 'Imported')
  await alice.page.getByRole('dialog').getByText('cannot be reached').waitFor()
  const edit = { token: stage.token({ user: 'bob' }), body: 'Imported once', headers: { 'content-type': 'text/markdown' } }
  await stage.server.request('PUT', '/v1/docs/lost-import?replace=true', edit)
  await alice.page.keyboard.press('Enter')
  await expect.poll(alice.text).toBe('Imported once')
  await noticesOf(alice).getByText('there is no list').waitFor()
  await screenshot(alice, 'import-answer-lost')
  expect((await stage.server.request('GET', '/v1/docs/lost-import/info')).body.schema).not.toBeNull()
})

test.each([
  ['alice', 'before'],
  ['bob', 'after'],
])('an import that never arrived is not mistaken for the document that %s made %s it', async (user, when) => {
  const doc = `taken-${when}`
  const other = { token: stage.token({ user }), body: 'Other', headers: { 'content-type': 'text/markdown' } }
  const alice = await stage.openPage('welcome')
  if (when === 'before') await stage.server.request('PUT', `/v1/docs/${doc}`, other)
  await breakCreation(alice, doc, 'request')
  await importFile(alice, `${doc}.md`, 'Imported')
  await alice.page.getByRole('dialog').getByText('cannot be reached').waitFor()
  if (when === 'after') await stage.server.request('PUT', `/v1/docs/${doc}`, other)
  await alice.page.keyboard.press('Enter')
  await alice.page.getByRole('dialog').getByText('There is already a document').waitFor()
  expect(await stage.read(doc)).toContain('Other')
})

test('a restore happens once, however often it is asked for, and everyone else is told', async () => {
  const doc = await stage.createDoc('<p>Early</p>')
  await stage.server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'Start' } })
  const alice = await stage.openPage(doc)
  const reader = await stage.openPage(doc, { user: 'bob', claims: { docs: { '*': 'read' } } })
  const restore = buttonOf(alice, 'Restore this version')
  const pickStart = async () => {
    await alice.typeAfter('Early', ' and late')
    await expect.poll(reader.text).toBe('Early and late')
    await chooseFromMenu(alice, 'Version history')
    await alice.page.getByRole('dialog').getByRole('button', { name: 'Start' }).click()
  }
  const readerIsTold = async () => {
    await expect.poll(reader.text).toBe('Early')
    await noticesOf(reader).filter({ hasText: 'restored an earlier version' }).getByRole('button').click()
  }
  await pickStart()
  await restore.dblclick()
  await readerIsTold()
  expect(await versions(doc, 'restore')).toHaveLength(1)
  expect(await alice.hasSeen('Someone restored')).toBe(false)

  await pickStart()
  await alice.page.route('**/restore', (route) => route.fetch().then(() => route.abort()), { times: 1 })
  await restore.click()
  await alice.page.getByText('The server cannot be reached').waitFor()
  await restore.click()
  await restore.waitFor({ state: 'detached' })
  await readerIsTold()
  expect(await versions(doc, 'restore')).toHaveLength(2)

  await buttonOf(reader, 'More').click()
  await buttonOf(reader, 'Download as HTML').waitFor()
  expect(await buttonOf(reader, 'Version history').count()).toBe(0)
})

test('a double click saves one version, downloads one file and deletes one document', async () => {
  const doc = await stage.createDoc('<p>Twice</p>')
  const before = await names()
  const alice = await stage.openPage(doc)
  let downloads = 0
  alice.page.on('download', () => downloads++)
  const choose = async (item: string) => {
    await buttonOf(alice, 'More').dblclick()
    await buttonOf(alice, item).dblclick()
  }
  await choose('Download as HTML')
  await choose('Version history')
  await buttonOf(alice, 'Save a version').dblclick()
  await alice.page.keyboard.type('Once')
  await buttonOf(alice, 'Save').dblclick()
  await alice.page.getByRole('button', { name: 'Once' }).waitFor()
  await buttonOf(alice, 'Close').dblclick()
  expect([downloads, (await versions(doc, 'named')).length]).toEqual([1, 1])

  await choose('Delete')
  await buttonOf(alice, 'Delete').dblclick()
  await expect.poll(names).toEqual(before.filter((name) => name !== doc))
  await expect.poll(() => alice.page.url()).toMatch(new RegExp(`#doc=(?!${doc}$)`))
  expect(await noticesOf(alice).count()).toBe(0)
})

test('the focus returns when a dialog closes', async () => {
  const alice = await stage.openPage(await stage.createDoc('<img src="/a.png"><p>Some words</p>'))
  const { keyboard } = alice.page
  const escapeTo = async (locator: typeof alice.editor) => {
    await keyboard.press('Escape')
    await expect.poll(() => hasFocus(locator)).toBe(true)
  }
  await chooseFromMenu(alice, 'Delete')
  await escapeTo(buttonOf(alice, 'More'))
  await chooseFromMenu(alice, 'Version history')
  await buttonOf(alice, 'Save a version').click()
  await escapeTo(buttonOf(alice, 'Save a version'))
  await escapeTo(buttonOf(alice, 'More'))
  await buttonOf(alice, 'New document').click()
  await escapeTo(buttonOf(alice, 'New document'))

  for (const name of ['Link', 'Image']) {
    await alice.caretAfter('Some')
    await buttonOf(alice, name).click()
    await keyboard.press('Escape')
    await keyboard.type('!')
  }
  expect(await alice.text()).toBe('Some!! words')

  await alice.page.setViewportSize({ width: 375, height: 700 })
  await buttonOf(alice, 'Documents and drafts').click()
  await buttonOf(alice, 'New document').click()
  await escapeTo(buttonOf(alice, 'Documents and drafts'))
})

test('Rename sets a title that a reader sees too, as text, and keeps the address', async () => {
  const [doc, title] = [await stage.createDoc('<p>Text</p>'), '<i>Harbour</i> plan']
  const [alice, reader] = [await stage.openPage(doc), await stage.openPage(doc, { user: 'bob', claims: { docs: { '*': 'read' } } })]
  await chooseFromMenu(alice, 'Rename')
  await alice.page.keyboard.insertText(title.replace(' ', '\t'))
  await screenshot(alice, 'rename')
  await alice.page.keyboard.press('Enter')
  for (const { page } of [alice, reader]) {
    await page.getByRole('link', { name: title }).waitFor()
    await expect.poll(() => page.title()).toBe(`${title} · yfork`)
    expect([await page.locator('.top-bar .title').textContent(), page.url().endsWith(doc)]).toEqual([title, true])
  }
  await buttonOf(reader, 'More').click()
  expect(await buttonOf(reader, 'Rename').count()).toBe(0)
})

test("the sidebar counts a draft's changes as its bar does, and follows the document's title", async () => {
  const doc = await stage.createDoc('<p>Teh oars that we recieve.</p>')
  await TestFork.open(stage.server, doc, { builtin: 'spelling' })
  const { page } = await stage.openPage(doc)
  await page.getByText('1 of 2', { exact: true }).waitFor()
  await stage.server.request('PATCH', `/v1/docs/${doc}`, { json: { title: 'Stores' } })
  await page.getByRole('region', { name: 'Drafts' }).getByText('2 changes · Stores').waitFor()
})

test('the history of a long document marks only what changed', async () => {
  const lines = Array.from({ length: 300 }, (_, n) => `<p>Line ${n} is about the oars in the shed.</p>`)
  const rows = Array.from({ length: 100 }, (_, n) => `<tr><td>Row ${n} of the table of all fares</td><td>five</td></tr>`)
  const html = (): string => `${lines.join('')}<table>${rows.join('')}</table><p>End</p>`
  const doc = await stage.createDoc(html())
  lines[0] = lines[0].replace('shed', 'loft')
  lines[50] = `<blockquote>${lines[50]}</blockquote>`
  lines[100] = ''
  lines[150] += '<p>Bring rope.</p>'
  lines[200] = lines[200].replace('<p>', '<h2>').replace('</p>', '</h2>')
  rows[99] = rows[99].replace('five', 'ten')
  await stage.server.request('PUT', `/v1/docs/${doc}?replace=true`, { body: html(), headers: { 'content-type': 'text/html' } })
  const alice = await stage.openPage(doc)
  await chooseFromMenu(alice, 'Version history')
  const marked = (tag: string) => alice.page.getByRole('dialog').locator(tag).allTextContents()
  await expect.poll(() => marked('ins')).toEqual(['loft', 'Bring rope.', 'ten'])
  expect(await marked('del')).toEqual(['shed', 'Line 100 is about the oars in the shed.', 'five'])
})

test('a history that could not be loaded offers to try again, also after a second failure', async () => {
  const doc = await stage.createDoc('<p>Text</p>')
  await stage.server.request('POST', `/v1/docs/${doc}/versions`, { json: { name: 'First' } })
  const alice = await stage.openPage(doc)
  await alice.page.route('**/versions?*', (route) => route.abort(), { times: 2 })
  await chooseFromMenu(alice, 'Version history')
  for (let failure = 0; failure < 2; failure++) {
    await alice.page.getByRole('alert').getByText('cannot be reached').waitFor()
    await buttonOf(alice, 'Try again').click()
  }
  await alice.page.getByRole('dialog').getByRole('button', { name: 'First' }).waitFor()
  expect(await buttonOf(alice, 'Try again').count()).toBe(0)
})
