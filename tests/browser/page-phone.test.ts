// The page on a small touch screen.
import { expect, test } from 'vitest'
import { screenshot } from './support/looks.ts'
import { buttonOf, chooseFromMenu, PHONE } from './support/page.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

test('a wide table scrolls by itself, and its words stay whole', async () => {
  const row = `<tr>${'<td><b>Responsibilities</b></td>'.repeat(7)}</tr>`
  const { page, editor } = await stage.openPage(await stage.createDoc(`<table>${row}${row}</table>`), PHONE)
  const linesOf = (cells: Element[]) =>
    cells.map((cell) => {
      const range = document.createRange()
      range.selectNodeContents(cell)
      return range.getClientRects().length
    })
  expect(await editor.locator('td strong').evaluateAll(linesOf)).toEqual(Array(14).fill(1))
  await editor.locator('td').last().scrollIntoViewIfNeeded()
  expect(await editor.locator('.tableWrapper').evaluate((dom) => dom.scrollLeft)).toBeGreaterThan(300)
  expect(await page.locator('.scroller').evaluate((dom) => dom.scrollWidth)).toBe(375)
})

test.each(['write', 'read'])('a tap opens a link once, with %s access', async (access) => {
  const href = `${stage.server.url}/healthz`
  const doc = await stage.createDoc(`<p>See <a href="${href}">the status</a></p>`)
  const { page, editor } = await stage.openPage(doc, { ...PHONE, claims: { docs: { '*': access } } })
  const [opened] = await Promise.all([page.context().waitForEvent('page'), editor.getByRole('link').tap()])
  await opened.waitForURL(href)
  expect(page.context().pages()).toHaveLength(2)
})

test('rotating with the drawer open leaves the page working', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Turn</p>'), PHONE)
  await buttonOf(alice, 'Documents and drafts').tap()
  await alice.page.setViewportSize({ width: 900, height: 375 })
  await alice.editor.getByText('Turn').tap()
  await alice.page.keyboard.press('End')
  await alice.page.keyboard.type('ed')
  expect(await alice.text()).toBe('Turned')
  await alice.page.setViewportSize(PHONE.viewport!)
  await buttonOf(alice, 'Documents and drafts').tap()
  await buttonOf(alice, 'New document').waitFor()
})

test("a teammate's long name makes nothing scroll sideways", async () => {
  const doc = await stage.createDoc('<p>A line that nearly fills the screen</p>')
  const alice = await stage.openPage(doc, PHONE)
  const bob = await stage.openPage(doc, { user: 'bob', claims: { name: 'Bartholomew'.repeat(12) } })
  await bob.typeAfter('screen', '!')
  await chooseFromMenu(alice, 'Show authors')
  const legend = alice.page.getByRole('region', { name: 'Authors' }).getByRole('list')
  await legend.getByText('Bartholomew').waitFor()
  await alice.editor.locator('.caret').waitFor({ state: 'attached' })
  await screenshot(alice, 'long-name-phone')
  for (const part of [legend, alice.page.locator('.scroller')])
    expect(await part.evaluate((dom) => dom.scrollWidth - dom.clientWidth)).toBe(0)
})
