// examples/react-flow and the page's read-only views, in Chromium.
import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { build } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { serve } from '../browser/support/host.ts'
import { screenshot, seriousViolations } from '../browser/support/looks.ts'
import { linkTo } from '../browser/support/page.ts'
import type { EditorKind } from '../browser/support/stage.ts'
import type { Tab } from '../browser/support/tab.ts'
import { useStage } from '../browser/support/use-stage.ts'
import { TestFork } from '../forks/support.ts'
import { REPOSITORY } from '../support/files.ts'
import { edit, gate } from '../support/model.ts'
import { insert, newData, readData, remove, set } from './support.ts'

const stage = useStage()
const EXAMPLE = join(REPOSITORY, 'examples/react-flow')

async function serveExample(): Promise<string> {
  const options = { absWorkingDir: EXAMPLE, entryPoints: ['main.tsx'], outdir: 'dist', conditions: ['yfork-source', 'module'] }
  const { outputFiles } = await build({ ...options, bundle: true, write: false, format: 'esm' })
  const files = new Map(outputFiles.map(({ path, contents }) => [`/dist/${basename(path)}`, contents]))
  const site = await serve((path) => files.get(path) ?? readFileSync(join(EXAMPLE, 'public/index.html')))
  onTestFinished(site.close)
  return site.url
}

const cardsOf = ({ panel }: Tab): Promise<string[]> => panel.locator('.yfork-cards dl > div').allInnerTexts()

test('two people in React Flow: a draft streams in privately, is accepted in parts around a drag, and is undone', async () => {
  const [site, doc] = [await serveExample(), await newData(stage.server, 'flow')]
  const open = (user: string) => stage.open(`${site}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token({ user }) })}`)
  const [alice, bob] = [await open('alice'), await open('bob')]
  const nodeOf = ({ page }: Tab, id: string) => page.locator(`.react-flow__node[data-id="${id}"]`)
  const labels = async ({ page }: Tab) => (await page.locator('.react-flow__node').allInnerTexts()).sort()
  const original = ['Deliver to teh café', 'Pick the pears 🍐', 'Press for juice', 'Sort by size']
  for (const tab of [alice, bob]) await expect.poll(() => labels(tab)).toEqual(original)

  const pause = gate()
  const wash = { id: 'wash', position: { x: 240, y: 120 }, data: { label: 'Wash them' } }
  const operations = [
    set('/nodes/cafe/data/label', 'Deliver to the café'),
    set('/nodes/wash', wash),
    set('/edges/pick-wash', { id: 'pick-wash', source: 'pick', target: 'wash' }),
    remove('/edges/xy-edge__sort-press'),
    remove('/nodes/press'),
  ]
  stage.model.script(edit(operations, { pauseAfter: '"source"', until: pause.opened }))
  await alice.page.getByRole('button', { name: 'Ask AI' }).click()
  await alice.page.keyboard.type('Wash the pears, and press none\n')
  await expect.poll(() => labels(alice)).toContain('Wash them')
  expect(await alice.status()).toBe('ai-writing')
  await screenshot(alice, 'flow-streaming')
  pause.open()
  await expect.poll(() => cardsOf(alice)).toHaveLength(5)
  expect((await cardsOf(alice))[0]).toMatch(/^Change\s+nodes › cafe › data › label\s+Deliver to tehthe café$/)

  const { x, y } = (await nodeOf(bob, 'cafe').boundingBox())!
  await bob.page.mouse.move(x + 20, y + 10)
  await bob.page.mouse.down()
  await bob.page.mouse.move(x + 80, y + 40, { steps: 4 })
  await bob.page.mouse.up()
  const placeOf = (tab: Tab) => nodeOf(tab, 'cafe').evaluate((node) => node.style.transform)
  await expect.poll(() => placeOf(bob)).not.toContain('140px')
  await expect.poll(() => nodeOf(bob, 'cafe').getAttribute('class')).not.toContain('dragging')
  const dragged = await placeOf(bob)
  await expect.poll(() => placeOf(alice)).toBe(dragged)
  await screenshot(alice, 'flow-review')
  expect([await bob.hasSeen('Wash them'), await seriousViolations(alice, '.yfork-panel')]).toEqual([false, []])

  await alice.click('Accept this one')
  const corrected = ['Deliver to the café', ...original.slice(1)]
  await expect.poll(() => labels(bob)).toEqual(corrected)
  expect(await placeOf(bob)).toBe(dragged)
  await alice.click('Accept all')
  await expect.poll(() => labels(bob)).toEqual([...corrected.filter((label) => label !== 'Press for juice'), 'Wash them'])
  await screenshot(bob, 'flow-accepted')
  await expect.poll(alice.status).toBe('closed')

  await bob.page.getByRole('button', { name: 'Add a step' }).click()
  await expect.poll(() => labels(alice)).toContain('Step 5')
  await alice.page.keyboard.press('Control+z')
  await expect.poll(() => labels(bob)).toEqual([...corrected, 'Step 5'])
  await alice.page.keyboard.press('Control+z')
  await expect.poll(() => labels(bob)).toEqual([...original, 'Step 5'])
  expect([await placeOf(bob), Object.keys((await readData(stage.server, doc)).edges).length]).toEqual([dragged, 3])
})

test('the page shows a notebook with its draft in place, a collision, an accept and its undo', async () => {
  const doc = await newData(stage.server, 'jupyter')
  const fork = await TestFork.open(stage.server, doc, { title: 'Tidy the notebook' }, { claims: { agent: 'tidy' } })
  await fork.suggest([
    { type: 'replace', id: '/cells/count/source', find: 'Teh', with: 'The' },
    insert('/cells/note', { id: 'plan', cell_type: 'markdown', source: '<b>Next</b> steps', metadata: {} }),
    set('/cells/count/execution_count', 2),
    remove('/cells/next'),
  ])
  const alice = await stage.open(linkTo(stage, { doc, token: stage.token() }))
  const outline = alice.page.locator('.json')
  await expect.poll(() => outline.locator('ins').allInnerTexts()).toEqual(['The', '2', expect.stringContaining('<b>Next</b> steps')])
  await alice.page.getByRole('button', { name: 'Accept change' }).waitFor()
  expect(await cardsOf(alice)).toEqual([])
  await screenshot(alice, 'page-json')
  expect(await seriousViolations(alice)).toEqual([])

  const bob = await stage.server.connect(doc, { user: 'bob' })
  bob.ydoc.getArray<any>('cells').get(1).set('execution_count', 5)
  await alice.click('Accept 3')
  await alice.panel.getByText('someone changed the value').waitFor()
  await screenshot(alice, 'page-json-stale')
  const ids = () => bob.ydoc.getArray<any>('cells').map((cell) => cell.get('id'))
  await expect.poll(ids).toEqual(['intro', 'count', 'plan', 'note'])
  await alice.acceptAnswered()
  await outline.focus()
  await alice.page.keyboard.press('Control+z')
  await expect.poll(ids).toEqual(['intro', 'count', 'note', 'next'])
  expect(bob.ydoc.getArray<any>('cells').get(1).toJSON()).toMatchObject({ execution_count: 5, source: expect.stringContaining('Teh') })
})

test.each(['lexical', 'slate'])('the page shows a %s document read-only, and its draft can be accepted there', async (editor) => {
  const doc = await stage.createDoc('<h1>Notes</h1><p>The oars are in the shed.</p>', editor as EditorKind)
  const fork = await TestFork.open(stage.server, doc)
  await fork.suggest([{ type: 'replace', id: (await fork.ids())[1], find: 'shed', with: 'loft' }])
  const alice = await stage.openPage(doc)
  await expect.poll(alice.text).toContain('The oars are in the shed.')
  expect(await alice.editor.getAttribute('contenteditable')).toBe('false')
  await expect.poll(() => cardsOf(alice)).toEqual([expect.stringContaining('shedloft')])
  await screenshot(alice, `page-${editor}`)
  await alice.click('Accept')
  await expect.poll(alice.text).toContain('The oars are in the loft.')
})
