// The first thing that a new user does, on the bundled page of a server with no model.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { screenshot } from './support/looks.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

async function fixSpelling(tab: Tab) {
  await tab.page.getByRole('toolbar', { name: 'Formatting' }).getByRole('button', { name: 'Ask AI' }).click()
  await tab.page.getByRole('option', { name: 'Fix spelling' }).click()
  await expect.poll(tab.status).toBe('user-reviewing')
}

const bytes = async (doc: string) =>
  Buffer.from(await (await stage.server.fetch('GET', `/v1/docs/${doc}?format=yjs`)).arrayBuffer())

test('a spelling draft is private until it is accepted, and rejecting it changes no byte', async () => {
  const alice = await stage.openPage('welcome')
  const bob = await stage.openPage('welcome', { user: 'bob' })
  await Promise.all([
    alice.typeAfter('shared document.', ' Alice is here.'),
    bob.typeAfter('task lists.', ' Bob wrote a lettter.'),
  ])
  for (const tab of [alice, bob]) {
    await expect.poll(tab.text).toMatch(/Alice is here\.[^]*Bob wrote a lettter\./)
    await tab.page.getByText('Saved', { exact: true }).waitFor()
  }
  const before = await bytes('welcome')
  const fixes = ['The', 'receive', 'separate', 'until', 'writing', 'together', 'letter']

  await fixSpelling(alice)
  await expect.poll(alice.struck).toEqual(['Teh', 'recieve', 'seperate', 'untill', 'writting', 'togehter', 'lettter'])
  await expect.poll(alice.inserted).toEqual(fixes)
  await alice.panel.getByText(`1 of ${fixes.length}`).waitFor()
  await alice.click('Reject all')
  await expect.poll(alice.inserted).toEqual([])
  expect(await bytes('welcome')).toEqual(before)

  await fixSpelling(alice)
  await expect.poll(alice.inserted).toEqual(fixes)
  await alice.typeAfter('Alice is here.', ' Still here.')
  await expect.poll(bob.text).toContain('Still here.')
  await screenshot(alice, 'spelling-owner')
  await screenshot(bob, 'spelling-teammate')
  for (const word of ['receive', 'separate', 'together', 'letter']) {
    expect([word, await alice.hasSeen(word), await bob.hasSeen(word)]).toEqual([word, true, false])
  }

  await alice.click('Accept all')
  for (const tab of [alice, bob]) {
    await expect.poll(tab.text).toMatch(/The next few lines.*receive.*separate[^]*Bob wrote a letter\./)
    await expect.poll(tab.inserted).toEqual([])
  }
  await expect.poll(alice.status).toBe('closed')
  await alice.page.keyboard.press('Control+z')
  await expect.poll(bob.text).toMatch(/Still here\.[^]*Teh next few lines[^]*lettter/)
})

test.each(['tiptap', 'blocknote'] as const)('each correction of the welcome text has its own accept and reject in %s', async (kind) => {
  const doc = await stage.createDoc(readFileSync(new URL('../../server/src/cli/welcome.html', import.meta.url), 'utf8'), kind)
  const alice = await stage.openApp(kind, doc)
  await alice.editor.press('Control+j')
  await alice.panel.getByRole('option', { name: 'Fix spelling' }).click()
  await alice.panel.getByText('1 of 6').waitFor()
  await expect.poll(alice.inserted).toEqual(['The', 'receive', 'separate', 'until', 'writing', 'together'])
  await screenshot(alice, `spelling-${kind}`)
  await alice.page.getByRole('button', { name: 'Accept change' }).click()
  await alice.panel.getByText('1 of 5').waitFor()
  await alice.click('Reject this one')
  await expect.poll(alice.inserted).toEqual(['separate', 'until', 'writing', 'together'])
  expect(await alice.text()).toMatch(/The next few lines.*recieve/)
})

test('without a model, the prompt says how to connect one', async () => {
  const doc = await stage.createDoc('<p>All is well.</p>')
  const alice = await stage.openPage(doc)
  await alice.page.keyboard.press('Control+j')
  await expect.poll(() => alice.panel.getByRole('option').allTextContents()).toEqual(['Fix spelling', 'Review'])
  expect(await alice.panel.innerText()).toContain('--provider')
  await screenshot(alice, 'no-model')

  await alice.page.keyboard.type('Write a poem\n')
  await alice.panel.getByText('No model is connected', { exact: true }).waitFor()
  await screenshot(alice, 'no-model-error')
  await alice.click('Close')

  await fixSpelling(alice)
  await alice.panel.getByText(/^no .*(changes|mistakes|typos|misspell)/i).waitFor()
  await alice.page.keyboard.press('Escape')
  await expect.poll(async () => (await stage.server.request('GET', `/v1/docs/${doc}/forks`)).body.forks).toEqual([])
})
