// The main flows of the page and the SDK, with Alice in Firefox and in WebKit. Her teammate Bob is in Chromium.
import { readFileSync } from 'node:fs'
import { Key } from 'selenium-webdriver'
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { edit, gate } from '../support/model.ts'
import { startExample } from './support/host.ts'
import { linkTo } from './support/page.ts'
import { useStage } from './support/use-stage.ts'
import { DrivenBrowser, ENGINES } from './support/webdriver.ts'

const stage = useStage()
const stored = (doc: string) => async () => (await stage.read(doc)).trim().replace(/\n+/g, '\n')

const LINES = ['The pears ripen late.', 'Water weekly.', 'Thin the plums.']
const SAMPLES = {
  tiptap: { query: '?editor=tiptap', type: 'text/html', body: LINES.map((line) => `<p>${line}</p>`).join('') },
  codemirror: { query: '?editor=text', type: 'text/plain', body: LINES.join('\n') },
  lexical: { query: '', type: 'application/octet-stream', body: readFileSync(new URL('../fixtures/layouts/lexical.bin', import.meta.url)) },
  slate: { query: '', type: 'application/octet-stream', body: readFileSync(new URL('../fixtures/layouts/slate.bin', import.meta.url)) },
}

describe.each(ENGINES)('in %s', (engine) => {
  const alice = new DrivenBrowser(engine)
  beforeAll(() => alice.start())
  afterEach(async ({ task }) => {
    if (task.result?.state === 'fail') await alice.screenshot(`failed-${task.id}`)
    expect(await alice.faults()).toEqual([])
  })
  afterAll(() => alice.stop())

  async function openPage(html: string): Promise<string> {
    const doc = await stage.createDoc(html)
    await alice.goto(linkTo(stage, { doc, token: stage.token() }))
    await alice.shows('Saved')
    return doc
  }

  const decorationOf = (selector: string): Promise<string> =>
    alice.evaluate((selector) => getComputedStyle(document.querySelector(selector)!).textDecorationLine, selector)

  /** Whether the focused text box shows all of its text. */
  const boxFits = (): Promise<boolean> =>
    alice.evaluate(() => document.activeElement!.scrollHeight <= document.activeElement!.clientHeight + 1)

  async function openPrompt(): Promise<void> {
    await alice.press(Key.CONTROL, 'j')
    await alice.waitForFocus('.yfork-input')
  }

  test('Alice signs in, types with Bob, and takes some spelling fixes', async () => {
    const doc = await stage.createDoc('<h1>Notes</h1><p>Teh plan is to recieve two seperate replies untill May.</p>')
    await alice.goto(linkTo(stage, { doc }))
    await alice.waitForFocus('.sign-in input')
    await alice.screenshot('sign-in')
    await alice.type(`${stage.token()}\n`)
    await alice.shows('Saved')
    const bob = await stage.openPage(doc, { user: 'bob' })
    await alice.clickAfter('May.')
    await Promise.all([alice.type('\nAlice is here'), bob.typeAfter('Notes', ' by Bob')])
    const written = 'Notes by Bob\nTeh plan is to recieve two seperate replies untill May.\nAlice is here'
    await expect.poll(bob.text).toBe(written)
    await alice.shows('Notes by Bob')

    const block = '<p>The plan is to receive two separate replies until May.</p>'
    stage.model.script(({ idOf }) => edit([{ type: 'update', id: idOf('Teh'), block }]))
    await openPrompt()
    await alice.screenshot('prompt')
    await alice.click('Fix spelling')
    await alice.shows('1 of 4')
    await expect.poll(alice.inserted).toEqual(['The', 'receive', 'separate', 'until'])
    expect(await alice.texts('.yfork-deleted')).toEqual(['Teh', 'recieve', 'seperate', 'untill'])
    expect(await decorationOf('.yfork-deleted')).toBe('line-through')
    expect(await decorationOf('.yfork-inserted')).toBe('underline')
    await alice.screenshot('spelling')
    await alice.click('Accept this one')
    await expect.poll(alice.inserted).toEqual(['receive', 'separate', 'until'])
    await alice.click('Reject change')
    await expect.poll(alice.inserted).toEqual(['separate', 'until'])
    await alice.click('Accept all')
    await expect.poll(alice.status).toBe('closed')
    await expect.poll(bob.text).toBe('Notes by Bob\nThe plan is to recieve two separate replies until May.\nAlice is here')
    expect(await bob.hasSeen('receive')).toBe(false)

    await alice.shows('separate replies until')
    await alice.press(Key.CONTROL, 'z')
    await expect.poll(bob.text).toBe(written.replace('Teh', 'The'))
  })

  test('a draft streams privately, outlasts a reload, is amended, and is accepted', async () => {
    const doc = await openPage('<p>The tools are in the shed.</p><ul><li>Rake</li></ul><p>Lock up.</p>')
    const bob = await stage.openPage(doc, { user: 'bob' })
    const hold = gate()
    stage.model.script(({ idOf }) =>
      edit(
        [
          { type: 'replace', id: idOf('shed'), find: 'shed', with: 'loft' },
          { type: 'add', referenceId: idOf('Lock'), position: 'after', blocks: ['<h2>Ladders come next</h2>'] },
        ],
        { pauseAfter: 'Ladders come', until: hold.opened },
      ),
    )
    await alice.clickAfter('Rake')
    await openPrompt()
    await alice.type('Move the tools')
    await alice.press(Key.SHIFT, Key.RETURN)
    await alice.type('and say what is next')
    expect(await boxFits()).toBe(true)
    await alice.screenshot('long-prompt')
    await alice.type('\n')
    await expect.poll(alice.inserted).toEqual(['loft', 'Ladders come'])
    await bob.typeAfter('Rake', ' and hoe')
    await alice.shows('Rake and hoe')
    await alice.screenshot('streaming')
    hold.open()
    await expect.poll(alice.status).toBe('user-reviewing')

    await alice.reload()
    await expect.poll(alice.inserted).toEqual(['loft', 'Ladders come next'])
    await alice.shows('1 of 2')
    await alice.clickAfter('loft')
    await alice.waitForFocus('.yfork-amend')
    await alice.type(' upstairs')
    await expect.poll(alice.inserted).toEqual(['loft upstairs', 'Ladders come next'])
    await alice.screenshot('amending')
    await alice.type('\n')
    for (const secret of ['loft', 'upstairs', 'Ladders']) expect(await bob.hasSeen(secret)).toBe(false)

    // Unlike a click, a key does not wait for the reworded change to be ready.
    await expect.poll(() => alice.texts('.yfork-verdict .yfork-primary[aria-disabled=false]')).toEqual(['Accept all'])
    await alice.press(Key.CONTROL, Key.RETURN)
    await expect.poll(bob.text).toBe('The tools are in the loft upstairs.\nRake and hoe\nLock up.\nLadders come next')
    await expect.poll(alice.inserted).toEqual([])
  })

  test('an offline edit outlasts the page, and is saved at the next visit', async () => {
    // WebKit keeps a page that was left, frozen, and that must not block this one's storage.
    await openPage('<p>Earlier</p>')
    const doc = await openPage('<p>Old text</p>')
    await stage.server.kill()
    onTestFinished(async () => void (stage.server.process.signalCode && (await stage.server.start())))
    await alice.clickAfter('Old')
    await alice.type(' and new')
    await alice.shows('Offline, not saved')
    await alice.shows('kept in this browser')
    await alice.screenshot('offline')
    // The page warns of leaving for as long as an edit is in memory alone.
    await expect.poll(() => alice.evaluate(() => dispatchEvent(new Event('beforeunload', { cancelable: true })))).toBe(true)
    await alice.goto('about:blank')
    await stage.server.start()

    await alice.goto(linkTo(stage, { doc }))
    await alice.shows('Old and new text')
    await expect.poll(stored(doc)).toBe('Old and new text')
  })

  test.each(['tiptap', 'codemirror', 'lexical', 'slate'] as const)('%s draws a draft, accepts it and undoes that', async (editor) => {
    const [doc, { query, type, body }] = [`${editor}-${engine}`, SAMPLES[editor]]
    await stage.server.request('PUT', `/v1/docs/${doc}${query}`, { body, headers: { 'content-type': type } })
    const site = await startExample(editor)
    onTestFinished(site.close)
    await alice.goto(`${site.url}/#${new URLSearchParams({ url: stage.server.wsUrl, doc, token: stage.token() })}`)
    await alice.shows('Thin the plums')
    stage.model.script(({ idOf }) =>
      edit([
        { type: 'replace', id: idOf('pears'), find: 'pears', with: 'quinces' },
        { type: 'replace', id: idOf('plums'), find: 'Thin', with: 'Net' },
      ]),
    )
    await alice.clickAfter('plums')
    await openPrompt()
    await alice.type('Update the log\n')
    await alice.shows('1 of 2')
    await expect.poll(alice.inserted).toEqual(['quinces', 'Net'])
    expect(await decorationOf('.yfork-inserted')).toBe('underline')
    await alice.clickAfter('ripen')
    await alice.type(' slowly')
    await expect.poll(stored(doc)).toMatch(/pears ripen slowly[^]*Thin the plums/)
    await alice.screenshot(editor)
    const before = await stored(doc)()

    await alice.click('Accept all')
    await expect.poll(alice.status).toBe('closed')
    await expect.poll(alice.inserted).toEqual([])
    await alice.shows('Net the plums')
    expect(await stored(doc)()).toBe(before.replace('pears', 'quinces').replace('Thin', 'Net'))
    await alice.press(Key.CONTROL, 'z')
    await expect.poll(stored(doc)).toBe(before)
  })
})
