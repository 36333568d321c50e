// Two users in stock editors, from another origin. Alice has the draft; Bob must never get any of it.
import { describe, expect, test } from 'vitest'
import { edit, gate, type ModelRequest, say } from '../support/model.ts'
import { agentDraft } from './support/drafts.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const NOTES = '<h1>Notes</h1><p>The key is in the shed.</p><p>Lunch is at noon.</p><p>Bring a coat.</p>'
const TEXT = 'Notes\nThe key is in the shed.\nLunch is at noon.\nBring a coat.'

const update = (request: ModelRequest, find: string, text: string) => ({
  type: 'update',
  id: request.idOf(find),
  block: `<p>${text}</p>`,
})
const add = (request: ModelRequest, find: string, ...blocks: string[]) => ({
  type: 'add',
  referenceId: request.idOf(find),
  position: 'after',
  blocks,
})
const twoEdits = (request: ModelRequest) => [
  update(request, 'key', 'The key is in the loft.'),
  update(request, 'Bring', 'Bring a lantern.'),
]
const story = (request: ModelRequest) => [
  update(request, 'key', 'The key is in the loft.'),
  add(request, 'Lunch', '<p>Zebras graze by the quay at dawn.</p>'),
]

async function expectPrivate(owner: Tab, teammate: Tab, ...words: string[]) {
  // Once a later keystroke has arrived, anything that was sent before it has too.
  await owner.typeAfter('Notes', '§')
  await expect.poll(teammate.text).toContain('Notes§')
  await owner.page.keyboard.press('Backspace')
  await expect.poll(teammate.text).not.toContain('§')
  for (const word of words)
    expect([word, await owner.hasSeen(word), await teammate.hasSeen(word)]).toEqual([word, true, false])
}

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  async function pair(transport: 'websocket' | 'hocuspocus' = 'websocket') {
    const doc = await stage.createDoc(NOTES, kind)
    const alice = await stage.openApp(kind, doc, { transport })
    return { doc, alice, bob: await stage.openApp(kind, doc, { user: 'bob' }) }
  }

  test('both keep typing while the AI writes, also with an input method', async () => {
    const { alice, bob } = await pair()
    const [first, second] = [gate(), gate()]
    stage.model.script(async function* (request) {
      const parts = edit(story(request), { chunk: 1 })
      let sent = ''
      for (const part of parts) {
        yield part
        sent += 'input' in part ? part.input : ''
        if (sent.endsWith('Zebras graze ')) await first.opened
        if (sent.endsWith('the quay ')) await second.opened
      }
    })
    await alice.ask('Tell a story')
    await expect.poll(alice.inserted).toEqual(['loft', expect.stringContaining('Zebras')])
    expect(await alice.status()).toBe('ai-writing')
    await alice.editor.locator('.yfork-caret[data-name]').waitFor({ state: 'attached' })

    await Promise.all([alice.typeAfter('The key', ' ring'), bob.typeAfter('Lunch is', ' always')])
    await expect.poll(alice.text).toContain('Lunch is always at noon.')
    const ime = await alice.page.context().newCDPSession(alice.page)
    await ime.send('Input.imeSetComposition', { text: 'か', selectionStart: 1, selectionEnd: 1 })
    first.open()
    await expect.poll(alice.inserted).toEqual(['loft', expect.stringContaining('by the')])
    await ime.send('Input.imeSetComposition', { text: 'かぎ', selectionStart: 2, selectionEnd: 2 })
    second.open()
    await expect.poll(alice.status).toBe('user-reviewing')
    await ime.send('Input.insertText', { text: '鍵' })
    await alice.page.keyboard.type('!')

    await expect.poll(bob.text).toBe('Notes\nThe key ring鍵! is in the shed.\nLunch is always at noon.\nBring a coat.')
    await expect.poll(alice.inserted).toEqual(['loft', 'Zebras graze by the quay at dawn.'])
    expect(await alice.struck()).toEqual(['shed'])
    await expectPrivate(alice, bob, 'loft', 'Zebras')
    await alice.click('Accept all')
    await expect
      .poll(bob.text)
      .toBe(
        'Notes\nThe key ring鍵! is in the loft.\nLunch is always at noon.\nZebras graze by the quay at dawn.\nBring a coat.',
      )
  })

  test('suggestions are accepted and rejected one at a time, by keyboard', async () => {
    const { alice, bob } = await pair('hocuspocus')
    stage.model.script((request) => edit([...twoEdits(request), { type: 'delete', id: request.idOf('Lunch') }]))
    await alice.ask('Tidy up')
    await alice.panel.getByText('1 of 3').waitFor()
    const current = () => alice.editor.locator('.yfork-current').allTextContents()
    await expect.poll(current).toEqual(['shed', 'loft'])
    await alice.page.keyboard.press('ArrowUp')
    await expect.poll(current).toEqual(['coat', 'lantern'])
    await alice.page.keyboard.press('Alt+Backspace')
    await alice.panel.getByText('of 2').waitFor()
    await alice.editor.getByText('loft').click()
    await alice.page.keyboard.press('Alt+Enter')

    await expect.poll(bob.text).toBe(TEXT.replace('shed', 'loft'))
    await expect.poll(alice.struck).toEqual(['Lunch is at noon.'])
    await alice.click('Accept')
    await expect.poll(bob.text).toBe('Notes\nThe key is in the loft.\nBring a coat.')
    await expect.poll(alice.status).toBe('closed')
    await expectPrivate(alice, bob, 'lantern')
  })

  test("a stale suggestion shows the teammate's edit, and can be retried, shown over it or discarded", async () => {
    const { alice, bob } = await pair()
    stage.model.always((request) => edit([update(request, 'key', 'The key is in the loft.')]))
    const collide = async (after: string, typed: string, result: string) => {
      await expect.poll(alice.inserted).toEqual(['loft'])
      await bob.typeAfter(after, typed)
      await alice.panel.locator('.yfork-conflict ins', { hasText: result }).waitFor()
      await expect.poll(alice.inserted).toEqual([])
      await alice.editor.locator('.yfork-stale').waitFor()
    }
    // Bob's cursor splits the struck word in two.
    const struck = async () => (await alice.struck()).join('')
    await alice.ask('Move the key')
    await collide('the sh', 'r', 'shred')
    await alice.click('Retry')
    await expect.poll(struck).toBe('shred')
    await collide('the shr', 'i', 'shried')
    await alice.click('Show over their text')
    await expect.poll(struck).toBe('shried')
    await collide('the shri', 'v', 'shrived')
    await alice.click('Discard')
    await expect.poll(alice.status).toBe('closed')
    expect(await alice.text()).toBe(TEXT.replace('shed', 'shrived'))
    await expectPrivate(alice, bob, 'loft')
  })

  test('stop keeps what is finished, and a follow-up builds on it', async () => {
    const { alice, bob } = await pair()
    stage.model.script(
      (request) => edit(story(request), { pauseAfter: 'Zebras graze ', until: gate().opened }),
      (request) => [...say('Moved it again.'), ...edit([update(request, 'loft', 'The key is in the cellar.')])],
    )
    await alice.ask('Tell a story')
    await expect.poll(alice.inserted).toEqual(['loft', expect.stringContaining('Zebras')])
    await alice.click('Stop')
    await alice.panel.getByText('Stopped.').waitFor()
    await expect.poll(alice.inserted).toEqual(['loft'])
    await stage.model.requests[0].closed

    await alice.page.keyboard.type('Lower down\n')
    await expect.poll(alice.inserted).toEqual(['cellar'])
    await expect.poll(alice.status).toBe('user-reviewing')
    expect(await alice.panel.locator('.yfork-reply').textContent()).toBe('Moved it again.')
    await expectPrivate(alice, bob, 'loft', 'Zebras', 'cellar')
    await alice.click('Accept')
    await expect.poll(bob.text).toBe(TEXT.replace('shed', 'cellar'))
  })

  test('a draft outlasts a reload in mid-run and a server restart, and shows in a second tab', async () => {
    const { doc, alice, bob } = await pair()
    const hold = gate()
    stage.model.script((request) => edit(story(request), { pauseAfter: 'Zebras graze ', until: hold.opened }))
    await alice.ask('Tell a story')
    await expect.poll(alice.inserted).toHaveLength(2)
    await alice.page.reload()
    await expect.poll(alice.inserted).toEqual(['loft', expect.stringContaining('Zebras')])
    expect(await alice.status()).toBe('ai-writing')
    const secondTab = await stage.openApp(kind, doc)
    hold.open()
    const draft = ['loft', 'Zebras graze by the quay at dawn.']
    for (const tab of [alice, secondTab]) await expect.poll(tab.inserted).toEqual(draft)
    await expect.poll(alice.status).toBe('user-reviewing')

    await stage.server.kill()
    await alice.panel.getByText('Reconnecting').waitFor()
    expect(await alice.inserted()).toEqual(draft)
    await stage.server.start()
    await alice.panel.getByText('Reconnecting').waitFor({ state: 'hidden' })
    await expectPrivate(alice, bob, 'loft', 'Zebras')
    // Only a view that follows the restarted server loses the rejected suggestion.
    await secondTab.click('Reject this one')
    await expect.poll(alice.inserted).toEqual([draft[1]])
    await alice.click('Accept')
    await expect.poll(bob.text).toBe(TEXT.replace('noon.', `noon.\n${draft[1]}`))
    await expect.poll(secondTab.status).toBe('closed')
    await expect.poll(secondTab.inserted).toEqual([])
  })

  test("one Ctrl+Z undoes exactly an accept, and spares a teammate's typing in a block that it added", async () => {
    const { alice, bob } = await pair()
    stage.model.script((request) =>
      edit([
        ...story(request).slice(0, 1),
        add(request, 'Lunch', '<h2>Zebras</h2>'),
        { type: 'delete', id: request.idOf('Bring') },
        add(request, 'Notes', '<p>Preface</p>'),
      ]),
    )
    await alice.typeAfter('Notes', ' today')
    await alice.ask('Rework it')
    await expect.poll(alice.inserted).toEqual(expect.arrayContaining(['Preface', 'loft', 'Zebras']))
    await alice.click('Accept all')
    const accepted = 'Notes today\nPreface\nThe key is in the loft.\nLunch is at noon.\nZebras'
    const original = TEXT.replace('Notes', 'Notes today')
    await expect.poll(bob.text).toBe(accepted)
    await expect.poll(alice.status).toBe('closed')

    await alice.page.keyboard.press('Control+z')
    await expect.poll(bob.text).toBe(original)
    await alice.page.keyboard.press('Control+Shift+z')
    await expect.poll(bob.text).toBe(accepted)

    await bob.typeAfter('Zeb', 'BOB')
    await expect.poll(alice.text).toContain('ZebBOBras')
    await alice.page.keyboard.press('Control+z')
    await expect.poll(bob.text).toBe(original.replace('noon.', 'noon.\nBOB'))
    expect(await bob.editor.locator('h2').count()).toBe(1)
    await alice.page.keyboard.press('Control+Shift+z')
    await expect.poll(bob.text).toBe(accepted.replace('Zebras', 'ZebBOBras'))
  })
})

test('a token that the server refuses is named as the cause, and not as a lost connection', async () => {
  const alice = await stage.openApp('tiptap', await stage.createDoc('<p>Notes</p>'), { user: 'carol' })
  const admin = stage.token({ claims: { admin: true } })
  await stage.server.request('POST', '/v1/revocations', { token: admin, json: { user: 'carol' } })
  await alice.editor.press('Control+j')
  await alice.panel.getByText(/token.*revoked/i).waitFor()
  expect(await alice.panel.innerText()).not.toContain('Reconnecting')
})

test('the box that amends a change stays open while the draft lags behind the typing', async () => {
  const doc = await stage.createDoc('<p>In the shed</p>')
  const fork = await agentDraft(stage, doc, { shed: 'loft' })
  const alice = await stage.open('about:blank')
  await alice.page.addInitScript(() => {
    const { fetch } = window
    window.fetch = async (url, init) => {
      const response = await fetch(url, init)
      if (!String(url).includes('/v1/events')) return response
      const transform = (chunk: Uint8Array, to: TransformStreamDefaultController) => void ('isLagging' in window || to.enqueue(chunk))
      return new Response(response.body!.pipeThrough(new TransformStream({ transform })), response)
    }
  })
  await alice.page.goto(`${stage.server.url}/#${new URLSearchParams({ doc, token: stage.token() })}`)
  await alice.editor.getByText('loft').click()

  // An answer that an event has overtaken is not shown, so the draft keeps the change's earlier id until the next event.
  const { body: earlier } = await stage.server.request('GET', `/v1/forks/${fork.id}`)
  await alice.page.evaluate(() => Object.assign(window, { isLagging: true }))
  await alice.page.route('**/amend', async (route) => route.fulfill({ json: { ...(await (await route.fetch()).json()), fork: earlier } }))
  await alice.page.keyboard.press('End')
  for (const key of 'ier') {
    await Promise.all([alice.page.waitForResponse('**/amend'), alice.page.keyboard.type(key)])
  }
  await expect.poll(() => alice.page.locator('.yfork-amend:focus').inputValue()).toBe('loftier')
})
