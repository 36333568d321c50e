// Several users and tabs in one browser.
import { expect, test } from 'vitest'
import { buttonOf, headingOf, linkTo, saved, tabBeside } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

/** Who the tab is after a reload, or null on the sign-in screen. */
async function userAfterReload({ page }: Tab): Promise<string | null> {
  await page.reload()
  await page.locator('.account, .sign-in').waitFor()
  return (await page.locator('.account .label').allTextContents())[0] ?? null
}

test.each(['first', 'second'])('of two users in two tabs, the %s signs out for good', async (which) => {
  const doc = await stage.createDoc('<p>Shared</p>')
  const alice = await stage.openPage(doc)
  const bob = await tabBeside(alice, linkTo(stage, { doc, token: stage.token({ user: 'bob' }) }))
  await saved(bob)
  const [leaving, staying, name] = which === 'first' ? [alice, bob, 'Bob'] : [bob, alice, 'Alice']
  await buttonOf(leaving, 'Sign out').dblclick()
  await headingOf(leaving, 'Sign in').waitFor()
  expect(await userAfterReload(staying)).toBe(name)
  expect([await userAfterReload(leaving), await userAfterReload(leaving)]).toEqual([null, null])
})

test("signing out ends all of that user's tabs, even one that is away, until they sign in again", async () => {
  const doc = await stage.createDoc('<p>Shared</p>')
  const first = await stage.openPage(doc)
  const second = await tabBeside(first, linkTo(stage, { doc, token: stage.token({ claims: { jti: 'another' } }) }))
  const away = await tabBeside(first, linkTo(stage, { doc }))
  await Promise.all([saved(second), saved(away)])
  await away.page.goto('about:blank')

  await buttonOf(first, 'Sign out').click()
  await headingOf(second, 'Sign in').waitFor()
  await away.page.goBack()
  const fresh = await tabBeside(first, stage.server.url)
  for (const tab of [away, second, first, fresh]) expect(await userAfterReload(tab)).toBe(null)

  await first.page.getByLabel('Token or sign-in link').fill(linkTo(stage, { doc, token: stage.token() }))
  await first.page.keyboard.press('Enter')
  await expect.poll(first.text).toBe('Shared')
  expect(await userAfterReload(first)).toBe('Alice')
})

test('a revocation takes the document off the screen, and a bad link costs no good sign-in', async () => {
  const doc = await stage.createDoc('<p>Private</p>')
  const dave = await stage.openPage(doc, { user: 'dave' })
  const bad = await tabBeside(dave, linkTo(stage, { doc, token: stage.token({ claims: { exp: 1 } }) }))
  await bad.page.getByText('This sign-in has expired').waitFor()
  await saved(await tabBeside(dave, linkTo(stage, { doc })))

  const token = stage.server.token('ops', { admin: true })
  await stage.server.request('POST', '/v1/revocations', { token, json: { user: 'dave' } })
  await headingOf(dave, 'Sign in').waitFor()
  expect(await dave.page.locator('body').innerText()).not.toContain('Private')
})
