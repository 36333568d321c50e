// Three people and an agent in the bundled page: who wrote what, what changed, and one review across documents.
import { expect, test } from 'vitest'
import { credits } from '../authors/support.ts'
import { TestBatch } from '../batches/support.ts'
import { TestFork } from '../forks/support.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import { buttonOf, chooseFromMenu } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()
const agentOf = (user: string) => ({ token: stage.token({ user, claims: { act: { sub: 'release-bot' } } }) })

/** Each tinted stretch, as `tooltip: text`. */
const tints = ({ page }: Tab): Promise<string[]> =>
  page.locator('.ProseMirror, .cm-content').locator('.yfork-author').evaluateAll((all) => all.map((tint) => `${tint.getAttribute('title')}: ${tint.textContent}`))

test('Show authors follows typing, Enter and an accept, and the history names people and shows what changed', async () => {
  const doc = await stage.createDoc('<h1>Harbour notes</h1><p>The oars are in the shed.</p><p>The ferry leaves at seven.</p>')
  const [alice, bob] = await Promise.all(['alice', 'bob'].map((user) => stage.openPage(doc, { user })))
  const carol = await stage.openPage(doc, { user: 'carol', claims: { docs: { '*': 'read' } } })
  expect(carol.requests.filter((url) => url.includes('/authors'))).toEqual([])
  for (const tab of [bob, carol]) await chooseFromMenu(tab, 'Show authors')

  await alice.typeAfter('notes', ' for May')
  await bob.typeAfter('shed.', 'Bring rope.')
  await alice.editor.getByText('Bring rope.').waitFor()
  await alice.typeAfter('shed.', '\n')
  await expect.poll(() => stage.read(doc)).toMatch(/shed\.\s+Bring/)
  const fork = await TestFork.open(stage.server, doc, {}, agentOf('alice'))
  await fork.suggest([{ type: 'replace', id: (await fork.ids())[3], find: 'seven', with: 'eight sharp' }], '?model=small')
  await fork.by({ token: stage.token() }).post('share', { users: ['bob'] })
  await fork.by({ token: stage.token({ user: 'bob' }) }).post('accept')

  const ai = 'AI (release-bot, small) for Alice, accepted by Bob'
  const expected = ['Alice: Harbour notes for May', 'Alice: The oars are in the shed.', 'Bob: Bring rope.', 'Alice: The ferry leaves at ', `${ai}: eight sharp`, 'Alice: .']
  for (const tab of [bob, carol]) await expect.poll(() => tints(tab)).toEqual(expected)
  expect(await carol.page.getByRole('region', { name: 'Authors' }).getByRole('listitem').allTextContents()).toEqual(expect.arrayContaining(['Alice', 'Bob', ai]))
  expect([await carol.editor.locator('.yfork-ai-written').allTextContents(), await tints(alice)]).toEqual([['eight sharp'], []])
  await screenshot(bob, 'authors')
  expect(await seriousViolations(carol)).toEqual([])
  await buttonOf(carol, 'Hide authors').click()
  await expect.poll(() => tints(carol)).toEqual([])

  await chooseFromMenu(alice, 'Version history')
  const history = alice.page.getByRole('dialog', { name: 'Version history' })
  const changes = async () => [await history.locator('del').allTextContents(), await history.locator('ins').allTextContents()]
  await expect.poll(changes).toEqual([['seven'], ['eight sharp']])
  expect(await buttonOf(alice, 'Restore this version').getAttribute('aria-disabled')).toBe('true')
  await screenshot(alice, 'history-now')
  await history.getByRole('button', { name: /^Before an AI draft.*Edited by Alice, Bob$/ }).click()
  await expect.poll(changes).toEqual([[], [' for May', 'Bring rope.']])
  await screenshot(alice, 'history-changes')
  expect(await seriousViolations(alice)).toEqual([])
  await history.getByLabel('Show changes').uncheck()
  await expect.poll(changes).toEqual([[], []])
})

test('the SDK tints a BlockNote editor too, and writes nothing', async () => {
  const doc = await stage.createDoc('<ul><li>Oars</li></ul><table><tr><td>Rope</td></tr></table><p>End</p>', 'blocknote')
  const bob = await stage.openApp('blocknote', doc, { user: 'bob' })
  await bob.typeAfter('Rope', ' and sails')
  await expect.poll(() => stage.read(doc)).toContain('sails')
  const stateOf = () => bob.page.evaluate(() => String((window as any).app.Y.encodeStateVector((window as any).app.ydoc)))
  const before = await stateOf()
  await bob.page.evaluate(() => (window as any).app.authors.show(true))
  await expect.poll(() => tints(bob)).toEqual(['alice: Oars', 'alice: Rope', 'Bob:  and sails', 'alice: End'])
  expect(await stateOf()).toBe(before)
})

test('plain text is tinted too, and a batch shows its markup as text', async () => {
  const ann = await stage.server.connect('script', { user: 'ann' })
  ann.ydoc.getText('codemirror').insert(0, 'first\n<b>second</b>')
  await ann.saved()
  const batch = await TestBatch.open(stage.server, { user: 'bob' })
  const fork = await TestFork.open(stage.server, 'script', { batch: batch.id }, batch.as)
  await fork.suggest([{ type: 'update', id: (await fork.ids())[1], block: '<i>second</i>' }], '?model=small')
  const bob = await stage.open(`${stage.server.url}/#${new URLSearchParams({ batch: batch.id, token: stage.token({ user: 'bob' }) })}`)
  expect(await bob.page.locator('.batch ins').textContent()).toBe('i>second</i')
  await buttonOf(bob, 'Reject all').click()
  await buttonOf(bob, 'Reject').click()
  await bob.page.getByText('Reviewed:').waitFor()
  await bob.page.locator('.batch').getByRole('link').click()
  await bob.page.locator('.cm-line', { hasText: 'first' }).click()
  await bob.page.keyboard.type(' line')
  await chooseFromMenu(bob, 'Show authors')
  await expect.poll(() => tints(bob)).toEqual(['ann: first', 'Bob:  line', 'ann: <b>second</b>'])
  await expect.poll(() => credits(stage.server, 'script')).toEqual(['ann:first|bob: line', 'ann:<b>second</b>'])
  await screenshot(bob, 'authors-text')
})

test('an agent’s batch is shared, stepped through and accepted, and shows nobody a document they may not read', async () => {
  const names = ['wiki/boats', 'wiki/ferry', 'staff/salaries']
  const batch = await TestBatch.open(stage.server, agentOf('alice'), 'Move the oars to the loft')
  for (const name of names) await batch.draft(encodeURIComponent(await stage.createDoc('<h1>Notes</h1><p>The oars are in the shed.</p>', 'tiptap', name)))
  const signIn = (user: string, docs: object, fields = {}) =>
    stage.open(`${stage.server.url}/#${new URLSearchParams({ ...fields, token: stage.token({ user, claims: { docs } }) })}`)
  const summary = ({ page }: Tab) => page.locator('.batch').getByRole('status').textContent()
  const listed = ({ page }: Tab) => page.locator('.batch h2 .label').allTextContents()
  const confirm = ({ page }: Tab, name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click()

  const alice = await signIn('alice', { '*': 'suggest' }, { batch: batch.id })
  await expect.poll(() => summary(alice)).toBe('6 suggestions in 3 documents · From release-bot · Only you can see this')
  expect([await listed(alice), await buttonOf(alice, 'Accept all').count()]).toEqual([names, 0])
  expect(await alice.page.getByRole('region', { name: names[0] }).locator('del, ins').allTextContents()).toEqual(['shed', 'loft', 'Bring a lamp.'])
  await buttonOf(alice, 'Request review').click()
  await alice.page.getByLabel('User ids').fill('bob, carol')
  await screenshot(alice, 'batch-share')
  await confirm(alice, 'Save')
  await expect.poll(() => summary(alice)).toContain('Shared with bob, carol')

  const [bob, carol] = [await signIn('bob', { '*': 'write' }), await signIn('carol', { 'wiki/*': 'read' })]
  for (const { page } of [bob, carol]) await page.getByRole('region', { name: 'Batches' }).getByRole('link').click()
  await expect.poll(() => listed(carol)).toEqual(names.slice(0, 2))
  expect([await carol.hasSeen('salaries'), await carol.page.locator('.batch button').count()]).toEqual([false, 0])
  await expect.poll(() => listed(bob)).toEqual(names)
  await screenshot(bob, 'batch')
  expect(await seriousViolations(bob)).toEqual([])

  await bob.page.getByRole('link', { name: 'Review one by one' }).click()
  const steps = bob.page.getByRole('navigation', { name: 'Batch', exact: true })
  await steps.getByText('1 of 3').waitFor()
  await expect.poll(bob.struck).toEqual(['shed'])
  await screenshot(bob, 'batch-step')
  await bob.click(/^Accept all/)
  await expect.poll(bob.text).toContain('Bring a lamp.')
  await steps.getByRole('link', { name: 'Next' }).click()
  await steps.getByText('2 of 3').waitFor()
  await expect.poll(bob.struck).toEqual(['shed'])
  await bob.typeAfter('sh', 'rimp b')
  await expect.poll(() => stage.read(names[1])).toContain('shrimp bed')
  await steps.getByRole('link', { name: 'Move the oars' }).click()
  await bob.page.getByText('Edited since').waitFor()
  await bob.page.setViewportSize({ width: 375, height: 700 })
  await screenshot(bob, 'batch-phone')

  await buttonOf(bob, 'Accept all').click()
  await screenshot(bob, 'batch-accept')
  await confirm(bob, 'Accept')
  await expect.poll(() => summary(bob)).toContain('1 suggestion in 1 document')
  await buttonOf(bob, 'Reject all').click()
  await confirm(bob, 'Reject')
  await expect.poll(() => summary(alice)).toContain('Reviewed: 5 accepted, 1 rejected')
  await expect.poll(() => alice.page.getByRole('region', { name: 'Reviewed' }).getByRole('link', { name: /^Batch|\// }).allTextContents()).toEqual(['Batch of 3 drafts5 of 6 accepted by Bob'])
  await screenshot(alice, 'batch-done')
  const texts = await Promise.all(names.map((name) => stage.read(name)))
  expect(texts.map((text) => /the (\w+)/.exec(text)![1] + (text.split('Bring a lamp.').length - 1))).toEqual(['loft1', 'shrimp1', 'loft1'])
})
