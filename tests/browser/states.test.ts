// Every state of the bundled page, in light, dark and phone width. YFORK_SCREENSHOTS=folder keeps pictures of them.
import { expect, test } from 'vitest'
import { call, EDIT_TOOL, edit, gate, say } from '../support/model.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import {
  buttonOf,
  chooseFromMenu,
  headingOf,
  importFile,
  linkTo,
  noticesOf,
  PHONE,
  png,
  transfer,
  typeOffline,
} from './support/page.ts'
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
  phone: PHONE,
}

/** Runs in the page: the controls that are too small for a finger, and the boxes that stick out sideways. */
function misfits(isTouch: boolean): string[] {
  const controls = 'button, .nav-item, [role=option], input:not([type=checkbox]), label:has([type=checkbox])'
  const small = [...document.querySelectorAll(controls)].filter((control) => {
    const { width, height } = control.getBoundingClientRect()
    return isTouch && width > 1 && Math.min(width, height) < 43.5 && !control.matches('.skip')
  })
  const wide = [...document.querySelectorAll('html, dialog, .notice, .top-bar, .scroller, .lists')].filter(
    (box) => box.scrollWidth > box.clientWidth + 1,
  )
  return [...small, ...wide].map((element) => element.outerHTML.slice(0, 120))
}

const checker = (look: string) => async (tab: Tab, state: string) => {
  await screenshot(tab, `${look}-${state}`)
  // The caret scrolls a wide table, and a focus stop around it would keep the caret out.
  const violations = (await seriousViolations(tab)).filter((fault) => !/^scrollable.* at \.tableWrapper/.test(fault))
  const faults = [...violations, ...(await tab.page.evaluate(misfits, look === 'phone'))]
  expect.soft([state, ...faults]).toEqual([state])
}

test.each(Object.keys(LOOKS))('each state is accessible and fits the screen: %s', async (look) => {
  const check = checker(look)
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

test.each(Object.keys(LOOKS))('so is each state of a document with the longest name: %s', async (look) => {
  const check = checker(look)
  const doc = `${look}-${'Quarterly'.repeat(60)}`.slice(0, 512)
  const alice = await stage.open(linkTo(stage, { doc, token: stage.token() }), LOOKS[look])
  const { page } = alice
  await headingOf(alice, 'does not exist').waitFor()
  await check(alice, 'missing')

  const days = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']
  const table = `<table><tr><th>${days.join('<th>')}<tr><td>${days.map(() => 'Open late').join('<td>')}</table>`
  await stage.createDoc(
    `<h1>Hours</h1><p>See <a href="/docs">the <u>rota</u></a> first.</p>${table}<p>End</p>`,
    'tiptap',
    doc,
  )
  await alice.editor.waitFor()
  await alice.caretAfter('End')
  await transfer(alice.editor, 'paste', { file: { name: 'map.png', type: 'image/png', bytes: png(900, 200) } })
  await buttonOf(alice, 'Allow images').waitFor()
  await check(alice, 'allow-images')
  await buttonOf(alice, 'Allow images').click()
  await alice.editor.getByRole('img', { name: 'map' }).waitFor()
  await alice.caretAfter('ro')
  await page.getByRole('toolbar', { name: 'Link' }).waitFor()
  await check(alice, 'link')
  await buttonOf(alice, 'Image').click()
  await check(alice, 'image-dialog')
  await page.keyboard.press('Escape')

  await buttonOf(alice, 'More').click()
  await check(alice, 'menu')
  await buttonOf(alice, 'Download as Markdown').click()
  await noticesOf(alice).waitFor()
  if (look === 'phone') await buttonOf(alice, 'Documents and drafts').click()
  await importFile(
    alice,
    `${look}.html`,
    '<p>Clip</p><script></script><video src="/a.mp4"></video><video src="/b.mp4"></video>',
  )
  await expect.poll(alice.text).toContain('Clip')
  await check(alice, 'notices')
  for (let left = 2; left > 0; left--) await buttonOf(alice, 'Dismiss').first().click()
  await page.goBack()
  await expect.poll(alice.text).toContain('Hours')
  await chooseFromMenu(alice, 'Delete')
  await check(alice, 'delete')
  await page.keyboard.press('Escape')

  await typeOffline(stage, alice, 'first.', ' We close early on holidays.')
  if (look === 'phone') await buttonOf(alice, 'Documents and drafts').click()
  await buttonOf(alice, 'Sign out').click()
  await page.getByRole('dialog').waitFor()
  await check(alice, 'sign-out')
  await page.keyboard.press('Escape')
  await page.goto(linkTo(stage, { doc: look }))
  await page
    .getByRole('region', { name: 'Edits not sent', includeHidden: true })
    .locator('a')
    .waitFor({ state: 'attached' })
  await check(alice, 'unreachable')

  await page.route('**/updates', (route) => route.abort())
  await stage.server.start()
  await stage.server.request('DELETE', `/v1/docs/${doc}`)
  await page.unroute('**/updates')
  await page.goto(linkTo(stage, { doc }))
  await buttonOf(alice, 'Copy the text').waitFor()
  await headingOf(alice, 'was deleted').waitFor()
  await check(alice, 'deleted')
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
  await expect.poll(() => alice.page.locator('.yfork-live').textContent()).toBe('Change 1 of 1. Change to: Fancy.')
})
