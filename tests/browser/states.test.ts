// Every state of the bundled page, in light, dark and phone width. YFORK_SCREENSHOTS=folder keeps pictures of them.
import { expect, test } from 'vitest'
import { call, EDIT_TOOL, edit, gate, say } from '../support/model.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import type { TabOptions } from './support/stage.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const PLAN = `<h1>Launch plan</h1><p>We are going to be releasing the new editor to all of our customers on Tuesday.</p>
<p>Support gets the notes a week ahead, in the <a href="https://example.com/">handbook</a>.</p><h2>Before we ship</h2>
<ul data-type="taskList"><li data-type="taskItem" data-checked="true">Freeze the API</li><li data-type="taskItem" data-checked="false">Write the <code>CHANGELOG</code></li></ul>
<table><tr><th>Step</th><th>Owner</th></tr><tr><td>Beta</td><td>Alice</td></tr></table><p></p>`

const LOOKS: Record<string, TabOptions> = {
  light: { colorScheme: 'light' },
  dark: { colorScheme: 'dark' },
  phone: { viewport: { width: 375, height: 700 }, isMobile: true, hasTouch: true },
}

test.each(Object.keys(LOOKS))('each state is accessible and fits the screen: %s', async (look) => {
  const check = async (tab: Tab, state: string) => {
    await screenshot(tab, `${look}-${state}`)
    expect.soft([state, ...(await seriousViolations(tab))]).toEqual([state])
    expect
      .soft([state, await tab.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)])
      .toEqual([state, true])
  }
  await check(await stage.open(stage.server.url, LOOKS[look]), 'sign-in')

  const doc = await stage.createDoc(PLAN, 'tiptap', `Launch plan (${look})`)
  const alice = await stage.openPage(doc, LOOKS[look])
  const bob = await stage.openPage(doc, { user: 'bob' })
  const { page } = alice
  await bob.caretAfter('week ahead')
  await alice.caretAfter('new editor', true)
  await page.getByRole('toolbar', { name: 'Selection' }).waitFor()
  await check(alice, 'selection')

  await alice.caretAfter('Beta')
  await page.getByRole('toolbar', { name: 'Table' }).waitFor()
  await check(alice, 'table')

  await page.keyboard.press('Control+End')
  await page.keyboard.type('/')
  await page.getByRole('listbox', { name: 'Insert' }).waitFor()
  await check(alice, 'slash-menu')
  await page.keyboard.press('Enter')
  await page.getByRole('option', { name: 'Improve writing' }).waitFor()
  await check(alice, 'prompt')

  const [thinking, writing] = [gate(), gate()]
  stage.model.script(({ idOf }) => [
    { wait: thinking.opened },
    ...say('I tightened the opening and added the main risk.'),
    ...edit(
      [
        {
          type: 'update',
          id: idOf('releasing'),
          block: '<p>We release the new editor to all customers on Monday.</p>',
        },
        {
          type: 'add',
          referenceId: idOf('Support'),
          position: 'after',
          blocks: ['<p>The main risk is load on the first morning, so we roll out one region at a time.</p>'],
        },
      ],
      { pauseAfter: 'first morning, so ', until: writing.opened },
    ),
  ])
  await page.keyboard.type('Tighten this and add the risks\n')
  await alice.panel.getByText('Thinking').waitFor()
  await check(alice, 'thinking')
  thinking.open()
  await alice.editor.getByText('first morning,').waitFor()
  await check(alice, 'writing')
  writing.open()
  await alice.editor.getByText('at a time.').waitFor()
  await expect.poll(alice.status).toBe('user-reviewing')
  await check(alice, 'review')

  await bob.typeAfter('on Tues', 'day or Wednes')
  await alice.panel.locator('.yfork-conflict ins', { hasText: 'Wednesday' }).waitFor()
  await check(alice, 'stale')
  if (look === 'phone') await page.getByRole('button', { name: 'Documents and drafts' }).click()
  if (look === 'phone') await check(alice, 'drawer')
  await page.getByRole('button', { name: 'New document' }).click()
  await check(alice, 'dialog')
  await page.keyboard.press('Escape')
  await alice.click('Reject all')
  await expect.poll(alice.status).toBe('closed')

  stage.model.script({ status: 401, body: { error: { message: 'Incorrect API key provided.' } } })
  await alice.ask('Summarise the plan')
  await expect.poll(alice.status).toBe('error')
  await check(alice, 'error')
  await alice.click('Close')

  await stage.server.kill()
  await alice.typeAfter('Launch', ' day')
  await page.getByText('Offline, not saved').waitFor()
  await check(alice, 'offline')
  await stage.server.start()
  await page.getByText('Saved', { exact: true }).waitFor()
  await stage.server.restart()
  expect(await stage.read(doc)).toContain('Launch day plan')
})

test('network, provider and parse errors read differently, and retry recovers', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Plain.</p>'))
  const notice = alice.panel.locator('.yfork-error strong')
  stage.model.script({ status: 401 })
  await alice.ask('Improve it')
  await expect.poll(() => notice.textContent()).toMatch(/Provider/)

  stage.model.script()
  stage.model.always([...call(EDIT_TOOL, '{"operations": [{"type": '), { end: 'cut' }])
  await alice.click('Retry')
  await expect.poll(() => notice.textContent()).toMatch(/could not be reached/)

  stage.model.always(call(EDIT_TOOL, '{"operations": [}}'))
  await alice.click('Retry')
  await expect.poll(() => notice.textContent()).toMatch(/could not be read/)
  await alice.click('Close')

  await stage.server.kill()
  await alice.ask('Improve it')
  await expect.poll(() => notice.textContent()).toMatch(/No connection/)
  await stage.server.start()
  stage.model.script(({ idOf }) => edit([{ type: 'update', id: idOf('Plain'), block: '<p>Fancy.</p>' }]))
  await alice.click('Retry')
  await expect.poll(alice.inserted).toEqual(['Fancy'])
  await expect.poll(() => alice.page.locator('.yfork-live').textContent()).toBe('Suggestion 1 of 1. Change to: Fancy.')
})
