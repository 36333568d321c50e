// The review beside the happy path: double clicks, changes out of sight, second drafts and teammates' Enter.
import { describe, expect, test } from 'vitest'
import { edit, gate, type ModelRequest, say } from '../support/model.ts'
import { agentDraft } from './support/drafts.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import type { TabOptions } from './support/stage.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const NOTES = '<p>We met at noon. The key is in the shed today.</p><p>Lunch is late.</p><p>Bring a coat.</p>'
const TEXT = 'We met at noon. The key is in the shed today.\nLunch is late.\nBring a coat.'

const replace = (find: string, to: string) => (request: ModelRequest) =>
  edit([{ type: 'replace', id: request.idOf(find), find, with: to }])
const stateOf = (tab: Tab) => tab.page.evaluate(() => JSON.parse(JSON.stringify((window as any).app.assistant.state)))
const openFork = (tab: Tab, id: string) =>
  tab.page.evaluate((id) => (window as any).app.assistant.openFork(id).catch(() => {}), id)
const buttonOf = (tab: Tab, name: string) => tab.panel.getByRole('button', { name, exact: true })
const selectionOf = async (fork: string) =>
  (await stage.server.request('GET', `/v1/forks/${fork}/blocks`)).body.selection

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  async function open(html = NOTES, options: TabOptions = {}) {
    const doc = await stage.createDoc(html, kind)
    return { doc, alice: await stage.openApp(kind, doc, options) }
  }

  test.each(['Accept', 'Reject'])('a double click on %s leaves the draft that was waiting', async (name) => {
    const { doc, alice } = await open()
    const shown = await agentDraft(stage, doc, { shed: 'loft' })
    await expect.poll(alice.inserted).toEqual(['loft'])
    const waiting = await agentDraft(stage, doc, { coat: 'lamp' })
    await expect.poll(async () => (await stateOf(alice)).drafts[1]?.status).toBe('reviewing')
    await buttonOf(alice, name).click()
    // A slow double click: the second draft is there, and ready, before the second press.
    await expect.poll(alice.inserted).toEqual(['lamp'])
    await buttonOf(alice, name).click({ trial: true })
    await alice.page.mouse.down({ clickCount: 2 })
    await alice.page.mouse.up({ clickCount: 2 })
    await screenshot(alice, `double-click-${name.toLowerCase()}-${kind}`)

    await alice.typeAfter('Lunch', '!')
    await expect.poll(() => stage.read(doc)).toContain('Lunch!')
    expect((await shown.get()).suggestions).not.toMatchObject([{ status: 'pending' }])
    expect((await waiting.get()).suggestions).toMatchObject([{ status: 'pending' }])
  })

  test.each([
    [{ shed: 'loft', late: 'soon', coat: 'lamp' }, ['soon', 'lamp']],
    [{ shed: 'loft' }, []],
  ])('a held reject key rejects one change, and deletes no text afterwards: %j', async (replacements, left) => {
    const { doc, alice } = await open()
    await alice.caretAfter('Lunch')
    await agentDraft(stage, doc, replacements)
    await expect.poll(alice.inserted).toContain('loft')
    await alice.panel.getByRole('textbox').focus()
    await alice.page.keyboard.down('Alt')
    await alice.page.keyboard.down('Backspace')
    await expect.poll(async () => (await stateOf(alice)).changes).toHaveLength(left.length)
    for (let repeat = 0; repeat < 10; repeat++) await alice.page.keyboard.down('Backspace')
    for (const key of ['Backspace', 'Alt']) await alice.page.keyboard.up(key)
    await screenshot(alice, `held-key-${left.length}-${kind}`)
    await alice.typeAfter('Lunch', '!')
    await expect.poll(() => stage.read(doc)).toContain('Lunch!')
    expect([await alice.text(), await alice.inserted()]).toEqual([TEXT.replace('Lunch', 'Lunch!'), left])
  })

  /** A document with a formula and a closed toggle. */
  async function openWithNodeViews() {
    const { doc, alice } = await open('<p>Start</p>', { extras: ['nodeViews'] })
    const paragraph = (text: string) => ({ type: 'paragraph', content: [{ type: 'text', text }] })
    const block = (id: string, ...content: object[]) => ({ type: 'blockContainer', attrs: { id }, content })
    const secret = paragraph('The key is in the shed.')
    const toggle = { ...paragraph('More'), type: 'toggleListItem' }
    const content = {
      tiptap: [
        { type: 'paragraph', content: [{ type: 'inlineMath', attrs: { latex: 'a^2' } }] },
        { type: 'details', content: [secret] },
        paragraph('End'),
      ],
      blocknote: [
        {
          type: 'blockGroup',
          content: [
            block('math', { type: 'math', attrs: { latex: 'a^2' } }),
            block('toggle', toggle, { type: 'blockGroup', content: [block('secret', secret)] }),
          ],
        },
      ],
    }[kind]
    await alice.editor.evaluate(
      ({ editor }: any, content) => void editor.commands.setContent({ type: 'doc', content }),
      content,
    )
    await expect.poll(() => stage.read(doc)).toContain('shed')
    await alice.page.reload()
    return { doc, alice }
  }

  test('a change to math shows the old formula and the new', async () => {
    const { alice } = await openWithNodeViews()
    stage.model.script(({ blocks }) => {
      const { id, block } = blocks.find(({ block }) => block.includes('a^2'))!
      return edit([{ type: 'update', id, block: block.replaceAll('a^2', 'b^3') }])
    })
    await alice.ask('Cube it')
    await expect.poll(() => alice.editor.locator('.yfork-inserted').allInnerTexts()).toEqual(['b^3'])
    expect(await alice.struck()).toEqual(['a^2'])
    await buttonOf(alice, 'Accept').click({ trial: true })
    await screenshot(alice, `math-${kind}`)
    await alice.click('Accept')
    await expect.poll(() => alice.editor.locator('var').allInnerTexts()).toEqual(['b^3'])
  })

  test('a change in a closed toggle is on a card before it can be accepted, until the toggle opens', async () => {
    const { doc, alice } = await openWithNodeViews()
    stage.model.script(replace('shed', 'loft'))
    await alice.ask('Move the key')
    await buttonOf(alice, 'Accept').click({ trial: true })
    const card = alice.panel.locator('.yfork-cards')
    expect([await card.locator('del').innerText(), await card.locator('ins').isVisible()]).toEqual(['shed', true])
    await screenshot(alice, `toggle-${kind}`)
    expect(await seriousViolations(alice, '.yfork-panel')).toEqual([])
    await alice.editor.locator('.toggle, .bn-toggle-button').click()
    await card.waitFor({ state: 'hidden' })
    await alice.click('Accept')
    await expect.poll(() => stage.read(doc)).toContain('loft')
  })

  test('two editors share an assistant: the focused one is the target, and another fragment is shown as a card', async () => {
    const { doc, alice } = await open(NOTES, { extras: ['title'] })
    const [title, body] = await alice.page.locator('.ProseMirror').all()
    await title.click()
    await alice.page.keyboard.type('Teh plan')
    await expect
      .poll(async () => (await stage.server.request('GET', `/v1/docs/${doc}?format=text&fragment=title`)).body)
      .toContain('plan')
    stage.model.script(replace('Teh', 'The'), replace('shed', 'loft'))
    await alice.ask('Fix it')
    await expect.poll(alice.inserted).toEqual(['The'])
    await expect.poll(alice.status).toBe('user-reviewing')

    const bodyOnly = await stage.openApp(kind, doc)
    await buttonOf(bodyOnly, 'Accept').click({ trial: true })
    expect(await bodyOnly.panel.locator('.yfork-cards ins').innerText()).toBe('The')
    await screenshot(bodyOnly, `other-fragment-${kind}`)

    await body.getByText('Lunch').click()
    await alice.page.keyboard.press('Control+j')
    await alice.page.keyboard.type('Move the key\n')
    await expect.poll(() => body.locator('.yfork-inserted').allTextContents()).toEqual(['loft'])
    await screenshot(alice, `two-editors-${kind}`)
    await alice.click('Accept')
    await expect.poll(alice.inserted).toEqual(['The'])
    await alice.click('Accept')
    await expect.poll(alice.text).toBe('The plan')
    await expect.poll(alice.status).toBe('closed')
    await title.press('Control+z')
    await expect.poll(alice.text).toBe('Teh plan')
    expect(await body.innerText()).toContain('loft')
  })

  test('Ctrl+J opens the prompt in a read-only editor, on its selection', async () => {
    const { alice } = await open(NOTES, { extras: ['readOnly'] })
    await alice.editor.getByText('Lunch').dblclick({ position: { x: 12, y: 10 } })
    await expect.poll(() => alice.page.evaluate(() => (window as any).app.editor.state.selection.empty)).toBe(false)
    await alice.page.keyboard.press('Control+j')
    await screenshot(alice, `read-only-${kind}`)
    stage.model.script(replace('Lunch', 'Tea'))
    await alice.page.keyboard.type('Another meal\n')
    await expect.poll(alice.inserted).toEqual(['Tea'])
    expect((await selectionOf((await stateOf(alice)).fork.id)).text).toBe('Lunch')
  })

  test('opening a draft goes to its change, and the buttons act on what is in view', async () => {
    const { doc, alice } = await open(Array.from({ length: 300 }, (_, index) => `<p>Line ${index}.</p>`).join(''))
    const isInView = (text: string) =>
      alice.editor
        .getByText(text)
        .evaluate((dom) => dom.getBoundingClientRect().top > 0 && dom.getBoundingClientRect().bottom < innerHeight)
    await alice.typeAfter('Line 0', '!')
    const fork = await agentDraft(stage, doc, { '100': 'hundred', '200': 'twice', '290': 'last' })
    await expect.poll(alice.inserted).toHaveLength(3)
    // A draft that arrives by itself leaves the view where the user is typing.
    expect(await isInView('Line 0!')).toBe(true)
    await openFork(alice, fork.id)
    await expect.poll(() => isInView('hundred')).toBe(true)
    await screenshot(alice, `far-down-${kind}`)

    await alice.editor.getByText('twice').evaluate((dom) => dom.scrollIntoView({ block: 'center' }))
    await alice.panel.getByText('2 of 3').waitFor()
    await alice.click('Accept this one')
    await expect.poll(() => stage.read(doc)).toContain('twice')
    await expect.poll(() => isInView('last')).toBe(true)

    await alice.page.evaluate(() => scrollTo(0, 0))
    await alice.click('Reject this one')
    await expect.poll(() => isInView('last')).toBe(true)
    expect(await alice.inserted()).toEqual(['hundred', 'last'])
    await alice.page.evaluate(() => scrollTo(0, 0))
    await alice.page.reload()
    await expect.poll(() => isInView('hundred')).toBe(true)
  })

  test.each(['the prompt', 'its bar'])(
    "asking from %s while an agent's draft shows starts a new draft",
    async (from) => {
      const { doc, alice } = await open()
      const agents = await agentDraft(stage, doc, { coat: 'lamp' })
      await expect.poll(alice.inserted).toEqual(['lamp'])
      stage.model.script(replace('shed', 'loft'))
      await alice.editor.press('Control+j')
      await alice.panel.getByRole('option', { name: 'Improve writing' }).waitFor()
      if (from === 'its bar') await alice.page.keyboard.press('Control+j')
      await expect.poll(alice.inserted).toEqual(from === 'its bar' ? ['lamp'] : [])
      await alice.page.keyboard.type('Move the key\n')
      await expect.poll(alice.inserted).toEqual(['loft'])
      expect((await stateOf(alice)).fork.agent).toBeNull()
      await screenshot(alice, `new-draft-${kind}`)
      expect((await agents.get()).suggestions).toHaveLength(1)
    },
  )

  test.each([
    ['an answer', [edit([]), say('It reads well.')], 'It reads well.'],
    ['an error', [{ status: 401 }], 'Provider error'],
  ])('"Hide for later" keeps %s', async (name, script, text) => {
    const { alice } = await open()
    stage.model.script(...script)
    await alice.ask('Is it good?')
    await buttonOf(alice, 'Close').waitFor()
    const { id } = (await stateOf(alice)).fork
    await alice.click('Hide for later')
    await expect.poll(alice.status).toBe('closed')
    await openFork(alice, id)
    await alice.panel.getByText(text).waitFor()
    await screenshot(alice, `kept-${name.slice(3)}-${kind}`)
    expect(await buttonOf(alice, 'Resume').count()).toBe(0)
    await alice.click('Close')
    await expect.poll(async () => (await stateOf(alice)).drafts).toEqual([])
  })

  test.each([
    ['before it', 'noon. '],
    ['at the start of its block', 'We'],
    ['inside it', 'in the '],
  ])("the selection under the prompt holds through a teammate's Enter %s", async (_name, after) => {
    const { doc, alice } = await open()
    const bob = await stage.openApp(kind, doc, { user: 'bob' })
    await alice.caretAfter('the shed', true)
    await alice.page.keyboard.press('Control+j')
    await alice.editor.locator('.yfork-target').waitFor()
    await bob.typeAfter(after, '\nSo ')
    await expect.poll(alice.text).toContain('\nSo ')
    const words = after === 'in the ' ? 'the So shed' : 'the shed'
    expect((await alice.editor.locator('.yfork-target').allTextContents()).join('')).toBe(words)
    const [target, panel] = [alice.editor.locator('.yfork-target').last(), alice.panel]
    await expect.poll(async () => (await panel.boundingBox())!.y - (await target.boundingBox())!.y).toBeGreaterThan(20)
    await screenshot(alice, `selection-held-${kind}`)
    stage.model.script(replace('shed', 'loft'))
    await alice.page.keyboard.type('Elsewhere\n')
    await expect.poll(alice.inserted).toEqual(['loft'])
    expect((await selectionOf((await stateOf(alice)).fork.id)).text.replace(/\s+/g, ' ')).toBe(words)
  })

  test('a prompt whose selection was deleted says so, and is not sent', async () => {
    const { doc, alice } = await open()
    const bob = await stage.openApp(kind, doc, { user: 'bob' })
    await alice.caretAfter('shed', true)
    await alice.page.keyboard.press('Control+j')
    await bob.caretAfter('the shed today', true)
    await bob.page.keyboard.press('Backspace')
    await expect.poll(alice.text).not.toContain('shed')
    await alice.page.keyboard.type('Elsewhere\n')
    await alice.panel.getByText('The selected text was deleted').waitFor()
    await screenshot(alice, `selection-gone-${kind}`)
    expect(await stateOf(alice)).toMatchObject({ status: 'user-input', drafts: [] })
  })

  test("a teammate's caret stays in their item when its list is retyped", async () => {
    const { doc, alice } = await open('<ul><li>two oars</li><li>a rope</li></ul><p>End</p>')
    const bob = await stage.openApp(kind, doc, { user: 'bob' })
    await bob.caretAfter('two')
    stage.model.script(({ idOf }) =>
      edit([
        {
          type: 'update',
          id: idOf('oars'),
          block: `<ol><li>two oars</li>${kind === 'tiptap' ? '<li>a rope</li>' : ''}</ol>`,
        },
      ]),
    )
    await alice.ask('Number it')
    await alice.click(/^Accept( all)?$/)
    await bob.editor.locator('ol, [data-content-type=numberedListItem]').waitFor()
    await bob.page.keyboard.type(' long')
    await expect.poll(alice.text).toBe('two long oars\na rope\nEnd')
    await screenshot(bob, `retyped-list-${kind}`)
  })

  test("Ctrl+Z after a teammate's Enter earlier in the paragraph gives the old sentence", async () => {
    const { doc, alice } = await open()
    const bob = await stage.openApp(kind, doc, { user: 'bob' })
    stage.model.script(replace('shed', 'loft'))
    await alice.ask('Move the key')
    await alice.click('Accept')
    await expect.poll(alice.status).toBe('closed')
    await expect.poll(bob.text).toContain('loft')
    await bob.typeAfter('The key is ', '\n')
    const split = TEXT.replace('key is ', 'key is \n')
    await expect.poll(alice.text).toBe(split.replace('shed', 'loft'))
    await alice.page.keyboard.press('Control+z')
    await expect.poll(bob.text).toBe(split)
    await screenshot(alice, `undone-${kind}`)
    await alice.page.keyboard.press('Control+Shift+z')
    await expect.poll(bob.text).toBe(split.replace('shed', 'loft'))
  })

  test('an accept that gets no answer says so, until the answer comes', async () => {
    const { doc, alice } = await open()
    await agentDraft(stage, doc, { shed: 'loft', coat: 'lamp' })
    await expect.poll(alice.inserted).toEqual(['loft', 'lamp'])
    const released = gate()
    await alice.page.route('**/accept', (route) => released.opened.then(() => route.continue()))
    await buttonOf(alice, 'Accept this one').click()
    // The next note may have taken its place before the test looks.
    await expect.poll(() => alice.hasSeen('Accepting…')).toBe(true)
    await screenshot(alice, `accepting-${kind}`)
    await alice.panel.getByText('The server is not answering').waitFor()
    await screenshot(alice, `accept-unanswered-${kind}`)
    released.open()
    await buttonOf(alice, 'Accept').click({ trial: true })
    expect(await alice.panel.innerText()).not.toMatch(/Accepting|not answering/)
    expect(await stage.read(doc)).toContain('loft')
  })

  test('a swallowed accept offers to accept again, and is applied once although it arrives late', async () => {
    const { doc, alice } = await open()
    await alice.page.clock.install()
    await alice.page.reload()
    const fork = await agentDraft(stage, doc, { shed: 'loft' })
    await expect.poll(alice.inserted).toEqual(['loft'])
    const swallowed: object[] = []
    await alice.page.route('**/accept', (route) =>
      swallowed.length < 3 ? void swallowed.push(route.request().postDataJSON()) : route.continue(),
    )
    await alice.click('Accept')
    for (const attempts of [1, 2, 3]) {
      await expect.poll(() => swallowed.length).toBeGreaterThanOrEqual(attempts)
      await alice.page.clock.fastForward(35_000)
    }
    await alice.click('Accept again')
    await expect.poll(alice.status).toBe('closed')
    for (const body of swallowed) await fork.post('accept', body)
    expect((await stage.server.request('GET', `/v1/docs/${doc}/merges`)).body.merges).toHaveLength(1)
    expect((await stage.read(doc)).match(/loft|shed/g)).toEqual(['loft'])
  })

  test('a failed accept offers to accept again, and not to run the model', async () => {
    const { doc, alice } = await open()
    stage.model.script(replace('shed', 'loft'))
    await alice.ask('Move the key')
    await alice.page.route('**/accept', (route) => route.abort())
    await alice.click('Accept')
    await buttonOf(alice, 'Accept again').waitFor()
    await screenshot(alice, `accept-failed-${kind}`)
    expect([await buttonOf(alice, 'Retry').count(), await buttonOf(alice, 'Accept').count(), await alice.inserted()]).toEqual([0, 0, ['loft']])
    const released = gate()
    await alice.page.route('**/accept', (route) => released.opened.then(() => route.continue()))
    await alice.click('Accept again')
    // Until the answer comes, a second press can neither run the model nor reject.
    for (const name of ['Retry', 'Reject']) expect(await buttonOf(alice, name).isDisabled()).toBe(true)
    released.open()
    await expect.poll(() => stage.read(doc)).toContain('loft')
    await expect.poll(alice.status).toBe('closed')
    expect(stage.model.requests).toHaveLength(1)
  })

  test.each(['closed', "an agent's, and still open"])(
    'a link to a settled draft says so, and shows no other: %s',
    async (state) => {
      const { doc, alice } = await open()
      const settled = await agentDraft(stage, doc, { shed: 'loft' })
      await settled.post('accept', state === 'closed' ? {} : { suggestions: [(await settled.get()).suggestions[0].id] })
      await agentDraft(stage, doc, { coat: 'lamp' })
      await expect.poll(alice.inserted).toEqual(['lamp'])
      await openFork(alice, settled.id)
      await alice.panel.getByText('accepted or rejected already').waitFor()
      await expect.poll(alice.inserted).toEqual([])
      await screenshot(alice, `settled-${kind}`)
      await alice.click('Close')
      await expect.poll(alice.inserted).toEqual(['lamp'])
    },
  )

  test('a link to a draft that is gone says so, and shows no other', async () => {
    const { doc, alice } = await open()
    await agentDraft(stage, doc, { coat: 'lamp' })
    await expect.poll(alice.inserted).toEqual(['lamp'])
    await openFork(alice, '0'.repeat(32))
    await alice.panel.getByText('This draft cannot be opened').waitFor()
    await expect.poll(alice.inserted).toEqual([])
    expect([await alice.panel.getByRole('option').count(), (await stateOf(alice)).error.code]).toEqual([0, 'not_found'])
    await screenshot(alice, `gone-${kind}`)
  })

  test('a collision in a table shows the two versions of its row', async () => {
    const rows = ['oars', 'rope', 'lamp'].map(
      (thing) => `<tr><td>${thing}</td><td>${thing === 'rope' ? 'shed' : 'boat'}</td></tr>`,
    )
    const { doc, alice } = await open(`<table>${rows.join('')}</table><p>End</p>`)
    await agentDraft(stage, doc, { shed: 'loft' })
    await expect.poll(alice.inserted).toEqual(['loft'])
    await alice.typeAfter('sh', 'r')
    const versions = alice.panel.locator('.yfork-conflict dd')
    await expect.poll(() => versions.allTextContents()).toEqual(['rope | shedshred', 'rope | shedloft'])
    await expect.poll(() => alice.editor.locator('.yfork-stale').allTextContents()).toEqual(['ropeshred'])
    await screenshot(alice, `table-collision-${kind}`)
  })
})

test('the prompt opens on a Russian keyboard, and a double click in its menu acts once and selects no text', async () => {
  const alice = await stage.openApp('tiptap', await stage.createDoc(`<p>${'Teh words go on. '.repeat(90)}</p>`))
  await alice.editor.focus()
  await alice.editor.dispatchEvent('keydown', { key: 'о', code: 'KeyJ', ctrlKey: true })
  const option = (name: string) => alice.panel.getByRole('option', { name })
  await option('Translate').dblclick()
  await option('French').waitFor()
  // A single click outside still closes it.
  await alice.page.mouse.click(20, 500)
  await expect.poll(alice.status).toBe('closed')
  await alice.editor.press('Control+j')
  await option('Translate').click()
  stage.model.script(edit([]), say('It is French already.'))
  await option('French').dblclick()
  await alice.panel.getByText('It is French already.').waitFor()
  expect(await alice.panel.locator('.yfork-title').textContent()).toContain('French')
  expect(await alice.page.evaluate(() => String(getSelection()))).toBe('')
})

test('a comment that is being written on one draft is not sent to the next', async () => {
  const doc = await stage.createDoc(NOTES)
  const alice = await stage.openApp('tiptap', doc, { sdk: () => ({ panelOptions: { sharing: true } }) })
  const shown = await agentDraft(stage, doc, { shed: 'loft' })
  await expect.poll(alice.inserted).toEqual(['loft'])
  await agentDraft(stage, doc, { coat: 'lamp' })
  await alice.click('Comment')
  await alice.page.getByRole('dialog').waitFor()
  await shown.post('reject')
  await expect.poll(alice.inserted).toEqual(['lamp'])
  expect(await alice.page.getByRole('dialog').count()).toBe(0)
})

test("an editor that lacks a document's table says so, with a teammate's cursor in it", async () => {
  const doc = await stage.createDoc('<h1>Plan</h1><p>Before</p>')
  const alice = await stage.openApp('tiptap', doc, { extras: ['starterKit'] })
  const bob = await stage.openApp('tiptap', doc, { user: 'bob' })
  await bob.caretAfter('Before')
  await bob.editor.evaluate(({ editor }: any) => void editor.commands.insertTable({ rows: 1, cols: 2 }))
  await bob.page.keyboard.type('Step\tOwner')
  await expect.poll(alice.text).toMatch(/Step\s*Owner/)
  await alice.editor.getByText('Before').click()
  await alice.page.keyboard.type('lost')
  await screenshot(alice, 'unsupported')
  expect(await alice.editor.getByRole('status').innerText()).toMatch(/read-only.*table/)
  expect(await stage.read(doc, 'html')).toMatch(/<p>Before<\/p>\s*<table/)
})

test('trying again after a lost answer shows the run that it started, and starts no other', async () => {
  const doc = await stage.createDoc(NOTES)
  const alice = await stage.openApp('tiptap', doc)
  await alice.page.evaluate(() => {
    let calls = 0
    ;(window as any).app.assistant.options.context = () => [{ text: `Asked for ${++calls} times.` }]
  })
  const loseNextAnswer = (url: string) =>
    alice.page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 })
  const forks = async () => (await stage.server.request('GET', `/v1/docs/${doc}/forks`)).body.forks
  stage.model.script(replace('shed', 'loft'), replace('coat', 'lamp'))

  await loseNextAnswer('**/forks')
  await alice.ask('Move the key')
  await expect.poll(forks).toMatchObject([{ run: { outcome: 'done' } }])
  await alice.click('Retry')
  await expect.poll(async () => (await stateOf(alice)).status).toBe('user-reviewing')
  await expect.poll(alice.inserted).toEqual(['loft'])

  await loseNextAnswer('**/runs')
  await alice.page.evaluate(() => (window as any).app.assistant.followUp('Bring light').catch(() => {}))
  await expect.poll(forks).toMatchObject([{ run: { number: 2, outcome: 'done' } }])
  await alice.page.evaluate(() => (window as any).app.assistant.retry())
  await expect.poll(alice.inserted).toEqual(['loft', 'lamp'])
  expect(await forks()).toMatchObject([{ run: { number: 2 } }])
})
