// Edits that the server does not have yet: where they are kept, who may send them, and what "Saved" means.
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { buttonOf, headingOf, linkTo, saved, storedText, tabBeside, typeOffline } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

const refusedText = ({ page }: Tab) => page.getByRole('region', { name: 'Edits that were not sent' }).locator('pre')

/** Leaves the page with no warning, which it gives only while an edit is in memory alone. */
async function leave({ page }: Tab): Promise<void> {
  const warns = () => page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })))
  await expect.poll(warns).toBe(false)
  await page.goto('about:blank')
}

test('offline edits outlast the tab, and leave the browser once they are saved', async () => {
  const doc = await stage.createDoc('<p>Old text</p>')
  const alice = await stage.openPage(doc)
  await typeOffline(stage, alice, 'Old', ` and ${'very '.repeat(45)}new`)
  await alice.page.getByText('kept in this browser').waitFor()
  await leave(alice)
  await stage.server.start()

  const again = await tabBeside(alice, linkTo(stage, { doc }))
  await saved(again)
  const expected = `Old and ${'very '.repeat(45)}new text`
  expect((await stage.read(doc)).trim()).toBe(expected)
  await expect.poll(again.text).toBe(expected)
  await again.typeAfter('text', '!')
  await expect.poll(() => stage.read(doc)).toContain('text!')
  await expect.poll(() => storedText(again)).toBe('')
})

test('"Saved" waits for kept edits, through a failure to send them', async () => {
  const doc = await stage.createDoc('<p>One</p>')
  const alice = await stage.openPage(doc)
  await typeOffline(stage, alice, 'One', ' two')
  await leave(alice)
  await stage.server.start()

  let failures = 0
  await alice.page.route('**/updates', (route) => (failures++, route.fulfill({ status: 502 })))
  await alice.page.goto(linkTo(stage, { doc }))
  await alice.editor.waitFor()
  await expect.poll(() => failures).toBeGreaterThan(1)
  await alice.page.getByText('Saving…').waitFor()
  expect(await alice.hasSeen('Saved')).toBe(false)
  await alice.page.unroute('**/updates')
  await saved(alice)
  expect(await stage.read(doc)).toContain('One two')
})

test('the offline edits of two tabs both arrive, though one has closed', async () => {
  const doc = await stage.createDoc('<p>Left</p><p>Right</p>')
  const first = await stage.openPage(doc)
  const second = await tabBeside(first, linkTo(stage, { doc }))
  await saved(second)
  await typeOffline(stage, first, 'Left', ' hand')
  await second.typeAfter('Right', ' foot')
  await leave(first)
  await stage.server.start()
  await expect.poll(second.text).toBe('Left hand\nRight foot')
  await saved(second)
  expect(await stage.read(doc)).toMatch(/Left hand\s+Right foot/)
})

test('edits to a document that was left are kept past the token, for their own user alone', async () => {
  const [doc, other] = [await stage.createDoc('<p>Draft</p>'), await stage.createDoc('<p>Other</p>')]
  const exp = Math.floor(Date.now() / 1000) + 20
  const alice = await stage.openPage(doc, { claims: { exp } })
  const { page } = alice
  await page.getByRole('link', { name: other, exact: true }).waitFor()
  await typeOffline(stage, alice, 'Draft', ' in secret')
  await page.getByRole('link', { name: other, exact: true }).click()
  await headingOf(alice, 'Offline').waitFor()
  await page.getByRole('region', { name: 'Edits not sent' }).getByRole('link', { name: doc }).waitFor()
  await sleep(exp * 1000 - Date.now())
  await stage.server.start()
  await page.getByText('Your latest edits are kept').waitFor()

  const bob = await tabBeside(alice, linkTo(stage, { doc, token: stage.token({ user: 'bob' }) }))
  await saved(bob)
  expect([await bob.text(), (await stage.read(doc)).trim()]).toEqual(['Draft', 'Draft'])

  await page.reload()
  await page.getByLabel('Token or sign-in link').fill(stage.token())
  await page.keyboard.press('Enter')
  await expect.poll(alice.text).toBe('Other')
  await expect.poll(bob.text).toBe('Draft in secret')
})

test('signing out asks before it drops unsaved edits, and leaves none behind', async () => {
  const doc = await stage.createDoc('<p>Mine</p>')
  const alice = await stage.openPage(doc)
  await typeOffline(stage, alice, 'Mine', ' only')
  const dialog = alice.page.getByRole('dialog', { name: 'Sign out and lose your edits?' })
  await buttonOf(alice, 'Sign out').click()
  await dialog.getByRole('button', { name: 'Cancel' }).click()
  expect(await storedText(alice)).not.toBe('')

  await buttonOf(alice, 'Sign out').click()
  await dialog.getByRole('button', { name: 'Sign out' }).click()
  await headingOf(alice, 'Sign in').waitFor()
  expect(await storedText(alice)).toBe('')
  await stage.server.start()
  await alice.page.goto(linkTo(stage, { doc, token: stage.token() }))
  await saved(alice)
  expect(await alice.text()).toBe('Mine')
})

test('after a revocation the browser holds and shows only what the user typed', async () => {
  const doc = await stage.createDoc('<p>Salaries</p>')
  const carol = await stage.openPage(doc, { user: 'carol' })
  await typeOffline(stage, carol, 'Salaries', ' are late')
  await leave(carol)
  await stage.server.start()
  const token = stage.server.token('ops', { admin: true })
  await stage.server.request('POST', '/v1/revocations', { token, json: { user: 'carol', doc } })

  await carol.page.goto(linkTo(stage, { doc }))
  await expect.poll(() => refusedText(carol).textContent()).toBe('are late')
  expect(await carol.page.locator('body').innerText()).not.toContain('Salaries')
  expect(await storedText(carol)).not.toContain('Salaries')
  expect((await stage.read(doc)).trim()).toBe('Salaries')
})

test.each(['deleted', 'created again'])(
  'edits to a document that was %s are shown, and enter nothing',
  async (fate) => {
    const doc = await stage.createDoc('<p>Before after</p>')
    const alice = await stage.openPage(doc)
    await typeOffline(stage, alice, 'after', ' lunhc')
    for (const key of ['Backspace', 'Backspace', 'c', 'h', 'Enter']) await alice.page.keyboard.press(key)
    await alice.page.keyboard.type('Coffee 🙂')
    await alice.typeAfter('Coff', '-')
    await leave(alice)
    await stage.server.start()
    await stage.server.request('DELETE', `/v1/docs/${doc}`)
    if (fate === 'created again') await stage.createDoc('<p>Fresh</p>', 'tiptap', doc)

    await alice.page.goto(linkTo(stage, { doc }))
    await expect.poll(() => refusedText(alice).textContent()).toBe('lunch\nCoff-ee 🙂')
    if (fate === 'deleted') {
      await buttonOf(alice, 'Create it again').click()
      await alice.editor.waitFor()
    }
    await saved(alice)
    await alice.page.reload()
    await buttonOf(alice, 'Discard').click()
    await alice.page.getByRole('dialog').getByRole('button', { name: 'Discard' }).click()
    await refusedText(alice).waitFor({ state: 'detached' })
    expect(await storedText(alice)).toBe('')
    expect((await stage.read(doc)).trim()).toBe(fate === 'deleted' ? doc : 'Fresh')
  },
)

test('with no storage at all, the page works, warns, and keeps edits in the tab', async () => {
  const [doc, other] = [await stage.createDoc('<p>Memory</p>'), await stage.createDoc('<p>Other</p>')]
  const alice = await stage.open('about:blank')
  const { page } = alice
  await page.addInitScript(() => {
    const get = () => {
      throw new DOMException('Storage is blocked', 'SecurityError')
    }
    for (const name of ['indexedDB', 'localStorage', 'sessionStorage']) Object.defineProperty(window, name, { get })
  })
  await page.goto(linkTo(stage, { doc, token: stage.token() }))
  await page.getByRole('link', { name: other, exact: true }).waitFor()
  await typeOffline(stage, alice, 'Memory', ' lane')
  await page.getByText('Keep this tab open').waitFor()
  await page.getByRole('link', { name: other, exact: true }).click()
  expect(await page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })))).toBe(true)
  await stage.server.start()
  await expect.poll(() => stage.read(doc)).toContain('Memory lane')
  await leave(alice)
})

test('a server that hangs shows as offline, long before the socket gives up', async () => {
  const doc = await stage.createDoc('<p>Still</p>')
  const alice = await stage.openPage(doc)
  await saved(alice)
  let closes = 0
  await alice.page.exposeFunction('countClose', () => closes++)
  await alice.page.evaluate(() => (WebSocket.prototype.close = (window as any).countClose))
  stage.server.process.kill('SIGSTOP')
  onTestFinished(() => void stage.server.process.kill('SIGCONT'))
  await alice.page.getByText('Offline', { exact: true }).waitFor()
  expect(closes).toBe(0)
  await alice.typeAfter('Still', ' here')
  await alice.page.getByText('Offline, not saved').waitFor()
  stage.server.process.kill('SIGCONT')
  await saved(alice)
  expect(await stage.read(doc)).toContain('Still here')
})
