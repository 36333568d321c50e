// Plain text in the real CodeMirror and Monaco, and in the page. YFORK_SEEDS=1-300 runs more random sessions.
import * as prng from 'lib0/prng'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { add, TestFork, update } from '../forks/support.ts'
import { seeds } from '../forks/teammate.ts'
import { edit, gate } from '../support/model.ts'
import { startHost } from './support/host.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import { buttonOf, chooseFromMenu, importFile, linkTo, saved } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const KINDS = ['codemirror', 'monaco'] as const
const CODE = `// Prices are in cents.
function total(items) {
  let sum = 0
  for (const item of items) sum += item.price
  console.log(sum)
  return sum
}
`

const stage = useStage()
let host: Awaited<ReturnType<typeof startHost>>
let docs = 0

beforeAll(async () => void (host = await startHost('text-app.ts')), 120_000)
afterAll(() => host?.close())

async function createText(body: string): Promise<string> {
  const doc = `text-${++docs}`
  const created = await stage.server.request('PUT', `/v1/docs/${doc}?editor=text`, { body, headers: { 'content-type': 'text/plain' } })
  expect(created.status).toBe(201)
  return doc
}

/** Opens an editor in a tab, and gives a function that calls its methods. */
async function openText({ page }: Tab, kind: string, doc: string, user: string) {
  const options = { kind, doc, url: stage.server.wsUrl, token: stage.token({ user }) }
  const handle = await page.evaluateHandle((options) => (window as any).openText(options), options)
  return (method: string, argument?: unknown) =>
    handle.evaluate((editor, [method, argument]: any) => editor[method](argument), [method, argument])
}

const shown = ({ page }: Tab, tone: string) => async () =>
  (await page.locator(`main .yfork-${tone}`).allTextContents()).join('').replaceAll('\u00a0', ' ')

test.each(KINDS)('in %s, a draft streams in privately, and one undo takes back a partial accept', async (kind) => {
  const windows = (text: string) => text.replaceAll('\n', '\r\n')
  const doc = await createText(windows(CODE))
  const [aliceTab, bobTab] = [await stage.open(host.url), await stage.open(host.url)]
  const [alice, bob] = [await openText(aliceTab, kind, doc, 'alice'), await openText(bobTab, kind, doc, 'bob')]
  const bothHold = async (text: string) => {
    for (const user of [alice, bob]) await expect.poll(() => user('text')).toBe(windows(text))
    await expect.poll(() => stage.read(doc)).toBe(windows(text))
  }
  await alice('caret', CODE.indexOf('.'))
  await aliceTab.page.keyboard.type(' only')

  const hold = gate()
  stage.model.script(({ idOf }) =>
    edit(
      [
        { type: 'replace', id: idOf('total'), find: 'total(items)', with: 'subtotal(items, tax)' },
        { type: 'delete', id: idOf('console') },
        add(idOf('let sum'), '  if (!items) {', '    throw new Error("<no items>")', '  }'),
        update(idOf('return'), '  const taxed = sum * tax\n  return Math.round(taxed)'),
      ],
      { pauseAfter: 'throw new', until: hold.opened },
    ),
  )
  await aliceTab.page.keyboard.press('Control+j')
  await aliceTab.panel.getByRole('textbox').fill('Add tax')
  await aliceTab.page.keyboard.press('Enter')
  await expect.poll(shown(aliceTab, 'inserted')).toContain('throw new')
  await screenshot(aliceTab, `${kind}-streaming`)
  await bob('caret', 0)
  await bobTab.page.keyboard.type('// Bob\n')
  hold.open()
  await expect.poll(aliceTab.status).toBe('user-reviewing')
  await expect.poll(shown(aliceTab, 'inserted')).toContain('Math.round(taxed)')
  expect(await shown(aliceTab, 'deleted')()).toContain('console.log(sum)')
  await screenshot(aliceTab, `${kind}-review`)
  const typed = `// Bob\n${CODE.replace('cents', 'cents only')}`
  await bothHold(typed)

  await aliceTab.click(/^Accept (this one|change)$/)
  const renamed = typed.replace('total(items)', 'subtotal(items, tax)')
  await bothHold(renamed)
  await screenshot(aliceTab, `${kind}-partly-accepted`)
  await bob('showAuthors', true)
  await expect.poll(shown(bobTab, 'ai-written')).toMatch(/^subtotal.*, tax$/)
  expect(await shown(bobTab, 'author')()).toContain('// Bob')
  await screenshot(bobTab, `${kind}-authors`)
  await bob('showAuthors', false)
  await expect.poll(shown(bobTab, 'author')).toBe('')
  await bob('caret', 6)
  await bobTab.page.keyboard.type('!')
  await bothHold(renamed.replace('Bob', 'Bob!'))
  await aliceTab.acceptAnswered()
  await alice('caret', 0)
  await aliceTab.page.keyboard.press('Control+z')
  await bothHold(typed.replace('Bob', 'Bob!'))
  await aliceTab.click('Reject all')
  await expect.poll(shown(aliceTab, 'inserted')).toBe('')
  expect(await bobTab.hasSeen('taxed')).toBe(false)
})

test('people work in both editors during random operations and accepts', { timeout: 3_000_000 }, async () => {
  const tab = await stage.open(host.url)
  const wordsIn = (text: string): string[] => text.match(/[wm]\d+x/g) ?? []
  let accepted = 0
  for (const seed of seeds(4)) {
    const random = prng.create(seed)
    const [ending, last] = [prng.oneOf(random, ['\n', '\r\n']), prng.bool(random)]
    const start = Array.from({ length: 6 }, (_, line) => `  w${line}x = "😀" + 灯${last || line < 5 ? ending : ''}`).join('')
    const doc = await createText(start)
    const [own, other] = seed % 2 ? KINDS : KINDS.toReversed()
    const [person, viewer] = [await openText(tab, own, doc, 'bob'), await openText(tab, other, doc, 'carol')]
    const fork = await TestFork.open(stage.server, doc)
    const inStep = async (editor: typeof person) => {
      const hasCaughtUp = async () => (await editor('shared')) === (await stage.read(doc))
      await expect.poll(hasCaughtUp, { interval: 5 }).toBe(true)
      expect(await editor('text'), `seed ${seed}`).toBe(await editor('shared'))
    }
    const work = async () => {
      const before: string = await person('text')
      const offset = prng.int32(random, 0, [...before].length)
      await person('caret', [...before].slice(0, offset).join('').length)
      const action = prng.oneOf(random, ['type', 'type', 'enter', 'backspace', 'join', 'moveUp', 'undo'])
      if (action === 'join') await person('caret', before.indexOf('\n', offset) + 1)
      await (action === 'type' ? person('type', '¶') : person('act', action === 'join' ? 'backspace' : action))
    }
    for (let round = 0; round < 3; round++) {
      const { blocks, base } = await fork.blocks()
      const operations = [0, 1, 2].map((index) => {
        const [{ id, block }, word] = [prng.oneOf(random, blocks), `m${round}${index}x`]
        return prng.oneOf(random, [
          update(id, `${block} ${word}`),
          update(id, `${word}\n${block.replace('😀', '😁')}`),
          add(id, word, ''),
          { type: 'delete', id },
          { type: 'replace', id, find: '灯\n ', with: word },
          { type: 'move', id, referenceId: prng.oneOf(random, blocks).id, position: 'before' },
        ])
      })
      await work()
      await inStep(person)
      await fork.post(`operations?base=${base}`, { operations })
      await work()
      await inStep(person)
      const pending = (await fork.get()).suggestions.filter(({ status }) => status === 'pending')
      const chosen = pending.filter((_, index) => index > 0 && prng.bool(random))
      const before = await stage.read(doc)
      if (chosen.length > 0) expect((await fork.post('accept', { suggestions: chosen.map(({ id }) => id) })).status).toBe(200)
      accepted += chosen.length
      // What is there now is what was there, less what the review struck, and with what it showed as new.
      const count = (texts: (string | null)[]) => texts.join('').split('¶').length - 1 + wordsIn(texts.join(' ')).length
      const after = await stage.read(doc)
      const change = count(chosen.map((it) => it.after)) - count(chosen.map((it) => it.before))
      expect(count([after]), `seed ${seed}`).toBe(count([before]) + change)
      await inStep(person)
    }
    const fresh = await openText(tab, own, doc, 'dave')
    for (const editor of [viewer, fresh]) await inStep(editor)
    expect(await stage.read(doc), `seed ${seed}`).not.toMatch(ending === '\n' ? /[\r\ufffd]/ : /\r(?!\n)|(?<!\r)\n|\ufffd/)
    expect([await viewer('hasWritten'), await fresh('hasWritten')]).toEqual([false, false])
    for (const editor of [person, viewer, fresh]) await editor('destroy')
    await fork.post('reject')
  }
  expect(accepted).toBeGreaterThan(0)
})

test('the page creates, imports, reviews and downloads text, and loads CodeMirror only for it', async () => {
  const tab = await stage.openPage(await stage.createDoc('<p>Rich</p>'))
  const { page } = tab
  const loaded = () => tab.requests.filter((url) => url.includes('plain-text'))
  expect(loaded()).toEqual([])
  await buttonOf(tab, 'New text file').click()
  await page.keyboard.type('notes.txt\n')
  await page.locator('.cm-content:focus').waitFor()
  await page.keyboard.type('<b>one</b>\ntwo')
  await saved(tab)
  await expect.poll(() => stage.read('notes.txt')).toBe('<b>one</b>\ntwo')
  expect(loaded()).toHaveLength(1)
  const bob = await stage.open(linkTo(stage, { doc: 'notes.txt', token: stage.token({ user: 'bob' }) }))
  await bob.page.locator('.caret[data-name=Alice]').waitFor({ state: 'attached' })

  await importFile(tab, 'total.js', `\ufeff${CODE}`)
  await page.getByText('function total').waitFor()
  const fork = await TestFork.open(stage.server, 'total.js')
  await fork.suggest([{ type: 'replace', find: 'sum)\n  return sum', with: 'sum)\n  return sum / 100' }, { type: 'replace', find: '  let sum = 0\n', with: '  let sum = 0\n  let count = 0\n' }])
  await page.goto(`${linkTo(stage, { doc: 'total.js' })}&fork=${fork.id}`)
  await expect.poll(shown(tab, 'inserted')).toContain(' / 100')
  await screenshot(tab, 'page-text')
  expect(await seriousViolations(tab)).toEqual([])
  await tab.click('Accept all')
  await expect.poll(() => stage.read('total.js')).toContain('return sum / 100\n')
  const downloading = page.waitForEvent('download')
  await chooseFromMenu(tab, 'Download as text')
  expect((await downloading).suggestedFilename()).toBe('total.js')

  await importFile(tab, 'book.ipynb', JSON.stringify({ cells: [{ cell_type: 'markdown', metadata: {}, source: ['Pears'] }], nbformat: 4 }))
  await page.getByText('holds an app’s JSON data').waitFor()
})
