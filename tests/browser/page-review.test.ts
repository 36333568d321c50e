// A team's review in the bundled page: Sue may only suggest, Bob may write, and Ray may only read.
import { expect, test } from 'vitest'
import { edit } from '../support/model.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import { buttonOf, PHONE } from './support/page.ts'
import type { TabOptions } from './support/stage.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const TRIP =
  '<h1>Island trip</h1><p>The oars are in the shed, and the key is under the mat.</p>' +
  '<p>The ferry leaves at seven.</p><p>Bring food for two days, as the shop may be shut.</p>'

const open = (doc: string, name: string, access: string, options: TabOptions = {}): Promise<Tab> =>
  stage.openPage(doc, { user: name.toLowerCase(), claims: { name, docs: { [doc]: access } }, ...options })

const section = ({ page }: Tab, name: string) => page.getByRole('region', { name, exact: true })
const thread = ({ page }: Tab, text: string) => page.locator('.yfork-thread', { hasText: text })
const tinted = ({ page }: Tab): Promise<string[]> =>
  page.evaluate(() => Array.from(CSS.highlights.get('yfork-comment') ?? [], String).sort())

/** Selects words, and writes about them with a button of the selection's bar. */
async function write(tab: Tab, words: string, action: string, text: string, picture?: string): Promise<void> {
  await tab.editor.focus()
  await tab.editor.evaluate((dom, words) => {
    const walker = document.createTreeWalker(dom, NodeFilter.SHOW_TEXT)
    while (!walker.nextNode()!.textContent!.includes(words));
    const at = walker.currentNode.textContent!.indexOf(words)
    getSelection()!.setBaseAndExtent(walker.currentNode, at, walker.currentNode, at + words.length)
  }, words)
  await tab.page.getByRole('toolbar', { name: 'Selection' }).getByRole('button', { name: action }).click()
  const box = tab.page.getByRole('dialog', { name: action })
  await expect.poll(() => box.locator('blockquote').textContent()).toBe(words)
  await box.getByRole('textbox').fill(text)
  if (picture) await screenshot(tab, picture)
  await tab.page.keyboard.press('Enter')
  await box.waitFor({ state: 'detached' })
}

test('edits by hand go to reviewers, who comment, accept and reject, and the author learns the outcome', async () => {
  const doc = await stage.createDoc(TRIP)
  const [sue, bob, ray] = await Promise.all([open(doc, 'Sue', 'suggest'), open(doc, 'Bob', 'write'), open(doc, 'Ray', 'read')])
  await write(sue, 'shed', 'Suggest edit', 'boathouse', 'team-propose')
  await write(sue, 'seven', 'Suggest edit', 'eight')
  await expect.poll(sue.inserted).toEqual(['boathouse', 'eight'])
  expect([await bob.hasSeen('boathouse'), await ray.hasSeen('boathouse')]).toEqual([false, false])

  await buttonOf(sue, 'Request review').click()
  await sue.page.getByLabel('Bob (bob)').check()
  await sue.page.getByLabel('Other user ids').fill('ray')
  await screenshot(sue, 'team-request')
  expect(await seriousViolations(sue)).toEqual([])
  await sue.page.keyboard.press('Enter')
  await sue.panel.getByText('Shared with 2 people').waitFor()

  for (const tab of [bob, ray]) {
    await section(tab, 'Waiting for you').getByRole('link', { name: /Sue.*2 changes/ }).click()
    await expect.poll(tab.inserted).toEqual(['boathouse', 'eight'])
  }
  expect(await ray.panel.getByRole('button', { name: /Accept|Reject/ }).count()).toBe(0)
  await write(ray, 'two days', 'Comment', 'Is <b>two</b> enough?', 'team-comment')
  await bob.panel.getByRole('button', { name: 'Comment' }).click()
  await bob.page.keyboard.type('The boathouse is locked on Sundays.\n')
  await thread(sue, '<b>two</b>').click()
  await thread(sue, '<b>two</b>').getByRole('textbox').fill('We are back on')
  // Neither a teammate's typing nor their reply disturbs a reply that is being written.
  await bob.typeAfter('Bring ', 'plenty of ')
  await thread(bob, '<b>two</b>').click()
  await thread(bob, '<b>two</b>').getByRole('textbox').fill('I think so.')
  await bob.page.keyboard.press('Enter')
  await thread(sue, 'I think so.').waitFor()
  await sue.page.keyboard.type(' Monday.\n')
  await thread(bob, 'We are back on Monday.').waitFor()
  await expect.poll(() => tinted(ray)).toEqual(['two days'])
  const cardIsBesideItsLine = async () => {
    const [card, line] = [await thread(bob, '<b>two</b>').boundingBox(), await bob.editor.getByText('two days').boundingBox()]
    return [card!.x > line!.x + line!.width, Math.abs(card!.y - line!.y) < 20]
  }
  await expect.poll(cardIsBesideItsLine).toEqual([true, true])
  for (const [name, tab] of Object.entries({ sue, bob, ray })) await screenshot(tab, `team-threads-${name}`)
  expect(await seriousViolations(bob)).toEqual([])

  await thread(bob, '<b>two</b>').getByRole('button', { name: 'Resolve' }).click()
  await thread(ray, '<b>two</b>').waitFor({ state: 'detached' })
  await buttonOf(bob, 'Next change').click()
  await buttonOf(bob, 'Accept this one').click()
  await buttonOf(bob, 'Reject').click()
  await section(sue, 'Reviewed').getByRole('link', { name: /1 of 2 accepted by Bob.*locked on Sundays/ }).waitFor()
  await section(ray, 'Waiting for you').waitFor({ state: 'hidden' })
  await expect.poll(sue.text).toMatch(/in the shed.*at eight/s)
  await screenshot(sue, 'team-outcome')
  await section(sue, 'Reviewed').getByRole('button', { name: 'Dismiss' }).click()
  await section(sue, 'Reviewed').waitFor({ state: 'hidden' })
})

test('the AI reviews and addresses its comments, and a share hides the prompt, ends and begins again', async () => {
  const doc = await stage.createDoc(TRIP)
  const [sue, bob, ray] = await Promise.all([
    open(doc, 'Sue', 'suggest', { colorScheme: 'dark' }),
    open(doc, 'Bob', 'write', PHONE),
    open(doc, 'Ray', 'read'),
  ])
  stage.model.script(
    ({ idOf }) =>
      edit([
        { type: 'comment', id: idOf('oars'), find: 'under the mat', text: 'Anyone who reads this can get in.' },
        { type: 'comment', id: idOf('ferry'), find: 'seven', text: 'In the morning or the evening?' },
      ]),
    ({ idOf }) => edit([{ type: 'replace', id: idOf('ferry'), find: 'seven', with: 'seven in the morning' }]),
    ({ idOf }) => edit([{ type: 'replace', id: idOf('oars'), find: 'under the mat', with: 'with Bob' }]),
  )
  await buttonOf(sue, 'Ask AI').click()
  await sue.page.getByRole('option', { name: 'Review' }).click()
  await expect.poll(() => tinted(sue)).toEqual(['seven', 'under the mat'])
  await buttonOf(sue, 'Address with AI').waitFor()
  await screenshot(sue, 'team-ai-review')
  await buttonOf(sue, 'Address with AI').click()
  await expect.poll(async () => (await sue.inserted()).join()).toContain('morning')
  await expect.poll(sue.status).toBe('user-reviewing')

  const share = async (): Promise<void> => {
    await buttonOf(sue, 'Request review').click()
    await sue.page.getByLabel('Everyone who can edit').check()
    await buttonOf(sue, 'Send request').click()
    await expect.poll(() => bob.page.locator('[aria-label="Waiting for you"] a').count()).toBe(1)
  }
  await share()
  await bob.page.evaluate(() => document.querySelector<HTMLElement>('[aria-label="Waiting for you"] a')!.click())
  await sue.panel.getByRole('textbox', { name: 'Tell AI' }).fill('Hide the zebra key')
  await sue.page.keyboard.press('Enter')
  await expect.poll(async () => (await bob.inserted()).join()).toContain('Bob')
  await bob.panel.locator('.yfork-thread').first().waitFor()
  await screenshot(bob, 'team-phone')

  await buttonOf(sue, 'Reviewers').click()
  await buttonOf(sue, 'Make private').click()
  await expect.poll(bob.inserted).toEqual([])
  await bob.panel.waitFor({ state: 'hidden' })
  await share()
  expect([await bob.hasSeen('morning'), await bob.hasSeen('zebra'), await ray.hasSeen('morning')]).toEqual([true, false, false])
})
