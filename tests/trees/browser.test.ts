// Two people in Chromium: the Lexical example, and a Slate app.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { sdkSize } from '../../benches/overlay/size.ts'
import { startExample } from '../browser/support/host.ts'
import { screenshot } from '../browser/support/looks.ts'
import type { Tab } from '../browser/support/tab.ts'
import { useStage } from '../browser/support/use-stage.ts'
import { edit, gate } from '../support/model.ts'

const stage = useStage()
const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url))

async function host(editor: 'lexical' | 'slate'): Promise<string> {
  const site = await startExample(editor)
  onTestFinished(site.close)
  return site.url
}

const editorOf = ({ page }: Tab) => page.getByRole('textbox', { name: 'Document' })
/** The document's own text, without the draft's. */
const textOf = (tab: Tab) => (): Promise<string> =>
  editorOf(tab).evaluate((dom) => {
    const copy = dom.cloneNode(true) as HTMLElement
    for (const widget of copy.querySelectorAll('.yfork-widget')) widget.remove()
    return copy.textContent!.replaceAll('\ufeff', '')
  })
const inserted = (tab: Tab) => () => editorOf(tab).locator('.yfork-inserted').allTextContents()
const struck = ({ page }: Tab) => () =>
  page.evaluate(() => ['yfork-deleted', 'yfork-current'].flatMap((name) => [...(CSS.highlights.get(name) ?? [])].map(String)).sort())
/** For each author, the stretches of text that are tinted. */
const tinted = ({ page }: Tab) => () =>
  page.evaluate(() => [...CSS.highlights].filter(([name, { size }]) => name.startsWith('yfork-author') && size > 0).map(([, ranges]) => [...ranges].map(String)))

/** Puts the caret after some text, or selects it. */
async function select(tab: Tab, text: string, isWhole = false): Promise<void> {
  await editorOf(tab).evaluate(
    (dom, { text, isWhole }) => {
      const walker = document.createTreeWalker(dom, NodeFilter.SHOW_TEXT)
      while (walker.nextNode() && !walker.currentNode.textContent!.includes(text));
      const [node, from] = [walker.currentNode, walker.currentNode.textContent!.indexOf(text)]
      dom.focus()
      getSelection()!.setBaseAndExtent(node, isWhole ? from : from + text.length, node, from + text.length)
      return new Promise((resolve) => document.addEventListener('selectionchange', resolve, { once: true }))
    },
    { text, isWhole },
  )
  // Slate throttles its reading of the selection, and catches up before any input.
  if (isWhole) await editorOf(tab).evaluate((dom) => dom.dispatchEvent(new InputEvent('beforeinput', { inputType: '' })))
}

test.each(['lexical', 'slate'] as const)('in %s a draft streams privately, is accepted in part, and is undone', async (editor) => {
  const [site, doc] = [await host(editor), `orchard-${editor}`]
  const body = readFileSync(path(`../fixtures/layouts/${editor}.bin`))
  await stage.server.request('PUT', `/v1/docs/${doc}`, { body, user: 'carol', headers: { 'content-type': 'application/octet-stream' } })
  const open = (user: string) => stage.open(`${site}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token({ user }) })}`, { viewport: { width: 1100, height: 1150 } })
  const [alice, bob] = await Promise.all([open('alice'), open('bob')])
  for (const tab of [alice, bob]) await expect.poll(textOf(tab)).toContain('Thin the plums')

  const paused = gate()
  stage.model.script(({ idOf }) =>
    edit(
      [
        { type: 'replace', id: idOf('pears'), find: 'pears', with: 'quinces' },
        { type: 'replace', id: idOf('pears'), find: 'pruning guide', with: 'care sheet' },
        { type: 'add', referenceId: idOf('pears'), position: 'after', blocks: ['<h2>Harvest notes</h2>', '<ul><li>Pick <strong>dry</strong></li></ul>'] },
        { type: 'replace', id: idOf('plums'), find: 'Thin', with: 'Net' },
        { type: 'replace', id: idOf('Crates'), find: '14', with: '16' },
        { type: 'delete', id: idOf('Wasps') },
      ],
      { chunk: 1, pauseAfter: 'Harvest', until: paused.opened },
    ),
  )
  await select(alice, 'This week')
  await alice.page.keyboard.type(' and next')
  await alice.page.keyboard.press('Control+j')
  await alice.panel.getByRole('textbox').fill('Bring the log up to date')
  await alice.page.keyboard.press('Enter')
  await expect.poll(inserted(alice)).toEqual(['quinces', 'care sheet', 'Harvest'])
  await screenshot(alice, `${editor}-streaming`)

  // Both go on typing, and Enter takes the link and its change to a new paragraph.
  await select(bob, 'apples.')
  await bob.page.keyboard.type(' Really.\n')
  await expect.poll(textOf(alice)).toContain('apples. Really.')
  await expect.poll(() => editorOf(alice).innerText(), { message: "Bob's Enter" }).toMatch(/Really\.\s*\n/)
  paused.open()
  await expect.poll(alice.status).toBe('user-reviewing')
  await select(alice, 'ripen')
  await alice.page.keyboard.type(' slowly')
  await expect.poll(inserted(alice)).toEqual(['quinces', 'care sheet', 'Harvest notes', 'Pick dry', 'Net', '16'])
  await expect.poll(struck(alice)).toEqual(['14', 'Thin', 'pears', 'pruning guide'])
  await expect.poll(() => editorOf(alice).locator('.yfork-line').first().textContent()).toContain('The quinces ripen slowly in late')
  expect(await editorOf(alice).locator('.yfork-deleted').textContent()).toContain('Wasps')
  await screenshot(alice, `${editor}-review`)
  await expect.poll(textOf(bob)).toContain('ripen slowly')
  expect(await bob.hasSeen('quinces')).toBe(false)

  const before = await textOf(bob)()
  await alice.click('Accept this one')
  await expect.poll(async () => (await inserted(alice)()).length).toBe(5)
  await expect.poll(textOf(bob)).toBe(before.replace('pears', 'quinces'))
  await screenshot(alice, `${editor}-partly-accepted`)
  await alice.click('Accept all')
  await expect.poll(alice.status).toBe('closed')
  await expect.poll(textOf(bob)).toMatch(/care sheet\.Harvest notesPick dry.*Net the plums.*16(?!.*Wasps)/s)

  await bob.page.getByRole('button', { name: 'Authors' }).click()
  await expect.poll(tinted(bob)).toEqual(expect.arrayContaining([expect.arrayContaining(['quinces', 'Harvest notes', '16']), expect.arrayContaining([' and next'])]))
  await editorOf(bob).getByText('Harvest notes').hover({ position: { x: 20, y: 12 } })
  await expect.poll(() => editorOf(bob).getAttribute('title')).toMatch(/^AI .*accepted by Alice/)
  await screenshot(bob, `${editor}-authors`)
  await bob.page.getByRole('button', { name: 'Authors' }).click()
  await expect.poll(tinted(bob)).toEqual([])

  // One undo takes back one accept, and spares what a teammate has written into it.
  await select(bob, 'Harvest notes')
  await bob.page.keyboard.type(' by Bob')
  await expect.poll(textOf(alice)).toContain('by Bob')
  await alice.page.keyboard.press('Control+z')
  const withBobs = before.replace('guide.', 'guide. by Bob')
  for (const tab of [alice, bob]) await expect.poll(textOf(tab)).toBe(withBobs.replace('pears', 'quinces'))
  await alice.page.keyboard.press('Control+z')
  for (const tab of [alice, bob]) await expect.poll(textOf(tab)).toBe(withBobs)
  await screenshot(bob, `${editor}-undone`)

  await select(alice, 'north fence', true)
  await alice.page.keyboard.press('Control+j')
  stage.model.script(({ idOf }) => edit([{ type: 'replace', id: idOf('fence'), find: 'north', with: 'south' }]))
  await alice.panel.getByRole('textbox').fill('The other side')
  await screenshot(alice, `${editor}-prompt`)
  await alice.page.keyboard.press('Enter')
  await expect.poll(inserted(alice)).toEqual(['south'])
  const { id } = (await stage.server.request('GET', '/v1/forks')).body.forks.find((fork: any) => fork.doc === doc && fork.status !== 'closed')
  expect((await stage.server.request('GET', `/v1/forks/${id}/blocks`)).body.selection).toMatchObject({ text: 'north fence' })
})

test.each(['lexical', 'slate'] as const)('a %s app loads under 30 KB of the SDK with its page, gzipped', async (editor) => {
  expect((await sdkSize(editor)).upFront).toBeLessThan(30_000)
})
