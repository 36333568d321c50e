// How a draft is drawn, in stock editors.
import { describe, expect, test } from 'vitest'
import { edit, gate } from '../support/model.ts'
import { listNumbers, screenshot } from './support/looks.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const task = (text: string, checked = false) => `<li data-type="taskItem" data-checked="${checked}">${text}</li>`
const row = (...cells: string[]) => `<tr>${cells.map((cell) => `<td>${cell}</td>`).join('')}</tr>`

/** The words that the editor shows, less the struck ones: what an accept should leave. */
const preview = (tab: Tab) =>
  tab.editor.evaluate((dom) => {
    const copy = dom.cloneNode(true) as HTMLElement
    for (const element of copy.querySelectorAll('.yfork-deleted, .yfork-media, label, select')) element.remove()
    return copy.textContent!.replace(/\s/g, '')
  })

test('a retyped BlockNote block shows its nested blocks once, with their own suggestions', async () => {
  const doc = await stage.createDoc('<ul><li>Packing<ul><li>two oars</li><li>a rope</li></ul></li><li>Leaving</li></ul>', 'blocknote')
  const alice = await stage.openApp('blocknote', doc)
  stage.model.script(({ idOf }) =>
    edit([
      { type: 'update', id: idOf('Packing'), block: '<h2>Packing</h2>' },
      { type: 'replace', id: idOf('oars'), find: 'two', with: 'four' },
      { type: 'update', id: idOf('Leaving'), block: '<ul><li>Leaving<ul><li>at seven</li></ul></li></ul>' },
      { type: 'update', id: idOf('Leaving'), block: '<h2>Leaving</h2>' },
    ]),
  )
  await alice.ask('Use headings')
  await expect.poll(alice.inserted).toEqual(['Packing', 'four', 'Leaving', 'at seven'])
  expect(await alice.struck()).toEqual(['Packing', 'two', 'Leaving'])
  await expect.poll(alice.status).toBe('user-reviewing')
  await screenshot(alice, 'retyped-parent')

  await alice.click('Accept this one')
  await expect.poll(alice.struck).toEqual(['two', 'Leaving'])
  expect(await alice.inserted()).toEqual(['four', 'Leaving', 'at seven'])
  expect(await stage.read(doc, 'markdown')).toMatch(/^## Packing\s+- two oars/)
})

test('a BlockNote list is numbered as it will be once accepted', async () => {
  const doc = await stage.createDoc('<ul><li>Aa<ul><li>Bb</li><li>Cc</li></ul></li><li>Dd</li></ul>', 'blocknote')
  const alice = await stage.openApp('blocknote', doc)
  const numbered = (id: string, text: string) => ({ type: 'update', id, block: `<ol><li>${text}</li></ol>` })
  stage.model.script(({ idOf }) => edit(['Aa', 'Bb', 'Cc', 'Dd'].map((text) => numbered(idOf(text), text))))
  await alice.ask('Number these')
  await expect.poll(() => listNumbers(alice)).toEqual(['1', '1', '2', '2'])
})

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test('every kind of block previews as it reads once accepted, and no new media loads before that', async () => {
    const doc = await stage.createDoc(
      `<h1>Kinds</h1><p>The quick brown fox has a <a href="https://example.com/">link</a>.</p><p>Anchor</p><pre><code>let a = 1</code></pre>
       <ul><li>bullet a</li><li>bullet c</li></ul><ol><li>first</li><li>third</li></ol>
       <ul data-type="taskList">${task('task a')}${task('task c')}</ul><table>${row('r1 a', 'old cell')}${row('r3 a', 'r3 b')}</table>
       <p>Doomed</p><p>Retyped</p><p>Mover</p><p></p><p>End</p>`,
      kind,
    )
    const alice = await stage.openApp(kind, doc, { viewport: { width: 900, height: 1500 } })
    const picture = `${stage.server.url}/assets/icon.svg?secret=1`
    stage.model.script(({ idOf, blocks }) => {
      const update = (find: string, block: string) => ({ type: 'update', id: idOf(find), block })
      const add = (find: string, ...blocks: string[]) => ({
        type: 'add',
        referenceId: idOf(find),
        position: 'after',
        blocks,
      })
      const item = (find: string, list: string, items: string[]) =>
        kind === 'tiptap'
          ? update(find, `<${list}>${items.join('')}</${list.slice(0, 2)}>`)
          : add(find, `<${list}>${items[1]}</${list.slice(0, 2)}>`)
      return edit([
        update(
          'quick',
          '<p>The slow <strong>bold</strong><br><a href="https://example.com/new">new</a> fox has a <a href="https://example.com/">link</a>.</p>',
        ),
        add(
          'Anchor',
          '<h2>Added heading</h2>',
          '<blockquote>Added quote</blockquote>',
          '<pre><code>added code\nline 2</code></pre>',
          '<hr>',
          `<img src="${picture}">`,
          `<table>${row('new', 'table')}</table>`,
        ),
        update('a = 1', '<pre><code>const a = 1</code></pre>'),
        item('bullet a', 'ul', ['<li>bullet a</li>', '<li>bullet b</li>', '<li>bullet c</li>']),
        item('first', 'ol', ['<li>first</li>', '<li>second</li>', '<li>third</li>']),
        item('task a', 'ul data-type="taskList"', [task('task a'), task('task b', true), task('task c')]),
        update('old cell', `<table>${row('r1 a', 'new cell')}${row('r2 a', 'r2 b')}${row('r3 a', 'r3 b')}</table>`),
        { type: 'delete', id: idOf('Doomed') },
        update('Retyped', '<h3>Retyped</h3>'),
        { type: 'move', id: idOf('Mover'), referenceId: idOf('Kinds'), position: 'after' },
        { type: 'update', id: blocks.find(({ block }) => block === '<p></p>')!.id, block: '<p>Filled</p>' },
      ])
    })
    const before = await stage.read(doc, 'json')
    await alice.ask('Change everything')
    await expect.poll(alice.status).toBe('user-reviewing')
    await expect.poll(async () => (await alice.inserted()).at(-1)).toBe('Filled')
    await alice.editor.locator('.yfork-caret').waitFor({ state: 'detached' })
    for (const element of await alice.editor.locator('.yfork-block').all()) await element.hover({ force: true })
    await screenshot(alice, `kinds-${kind}`)

    for (const selector of [
      'h2',
      'h3',
      'blockquote',
      'pre',
      'hr',
      'table',
      'tr',
      'strong',
      'br',
      'input:disabled:checked',
    ]) {
      expect([
        selector,
        await alice.editor.locator(`.yfork-inserted:is(${selector}), .yfork-inserted ${selector}`).count(),
      ]).not.toEqual([selector, 0])
    }
    expect(await alice.editor.locator('.yfork-inserted a[href]').count()).toBe(0)
    expect(await alice.editor.locator('.yfork-media').textContent()).toContain(new URL(picture).host)
    expect(alice.requests).not.toContain(picture)
    expect(await stage.read(doc, 'json')).toBe(before)

    const previewed = await preview(alice)
    expect(previewed).toMatch(
      /^KindsMoverTheslowboldnewfox.*bulletabulletbbulletcfirstsecondthird.*r2ar2br3ar3bRetypedFilledEnd$/,
    )
    await alice.click('Accept all')
    await expect.poll(alice.status).toBe('closed')
    await expect.poll(alice.inserted).toEqual([])
    await expect.poll(() => preview(alice)).toBe(previewed)
    await expect.poll(() => alice.requests).toContain(picture)
    await alice.page.keyboard.press('Control+z')
    await expect.poll(() => stage.read(doc, 'json').then(JSON.parse)).toEqual(JSON.parse(before))
  })

  test('the caret steps, types and deletes around an insertion as if it were not there', async () => {
    const alice = await stage.openApp(kind, await stage.createDoc('<p>one two</p><p>three</p>', kind))
    stage.model.script(({ idOf }) =>
      edit([
        { type: 'update', id: idOf('one'), block: '<p>one two and a half</p>' },
        { type: 'add', referenceId: idOf('one'), position: 'after', blocks: ['<p>Between</p>'] },
      ]),
    )
    await alice.caretAfter('one t')
    await alice.ask('Count')
    await expect.poll(alice.inserted).toEqual([' and a half', 'Between'])
    await expect.poll(alice.status).toBe('user-reviewing')
    const caret = () =>
      alice.editor.evaluate(
        ({ editor: { state } }: any) =>
          `${state.selection.$head.parent.textContent}@${state.selection.$head.parentOffset}`,
      )
    for (const [key, place] of [
      ['Escape', 'one two@5'],
      ['End', 'one two@7'],
      ['ArrowLeft', 'one two@6'],
      ['ArrowRight', 'one two@7'],
      ['ArrowRight', 'three@0'],
      ['ArrowLeft', 'one two@7'],
      ['!', 'one two!@8'],
      ['Backspace', 'one two@7'],
      ['Backspace', 'one tw@6'],
    ]) {
      await alice.page.keyboard.press(key)
      await expect.poll(caret, { message: key }).toBe(place)
    }
  })

  test('a draft of an unedited document leaves it free to type in', async () => {
    const alice = await stage.openApp(kind, `unedited-${kind}`)
    stage.model.script(({ blocks }) => edit([{ type: 'update', id: blocks[0].id, block: '<h1>Title</h1><p>Body</p>' }]))
    await alice.ask('Start it')
    await expect.poll(alice.inserted).toEqual(['Title', 'Body'])
    await screenshot(alice, `unedited-${kind}`)
    await alice.editor.focus()
    await alice.page.keyboard.type('Mine')
    await expect.poll(() => stage.read(`unedited-${kind}`)).toContain('Mine')
    await expect.poll(alice.inserted).toEqual(['Title', 'Body'])
    await alice.click('Accept all')
    await expect.poll(async () => (await alice.text()).split('\n').sort()).toEqual(['Body', 'Mine', 'Title'])
  })
})

test.each([
  ['no-preference', true],
  ['reduce', false],
] as const)('with reduced motion at %s, a burst is typed out: %s', async (reducedMotion, typedOut) => {
  const alice = await stage.openApp('tiptap', await stage.createDoc('<p>Start</p>'), { reducedMotion })
  const burst = 'All of this arrives in one piece. '.repeat(20).trim()
  stage.model.script(({ idOf }) =>
    edit([{ type: 'add', referenceId: idOf('Start'), position: 'after', blocks: [burst] }], { chunk: Infinity }),
  )
  await alice.ask('Write')
  await expect.poll(alice.inserted).toEqual([burst])
  const seen: string[] = await alice.page.evaluate(() => (window as any).textSeen)
  expect(seen.some((text) => text.startsWith('All') && text.length < burst.length)).toBe(typedOut)
})

test('the view follows the AI until the user scrolls', async () => {
  const lines = Array.from({ length: 300 }, (_, index) => `<p>Line ${index}.</p>`)
  const alice = await stage.openApp('tiptap', await stage.createDoc(lines.join('')))
  const hold = gate()
  stage.model.script(({ idOf }) => {
    const add = (line: number, text: string) => ({
      type: 'add',
      referenceId: idOf(`Line ${line}.`),
      position: 'after',
      blocks: [text],
    })
    return edit([add(80, 'Near, and still going on'), add(160, 'Far')], {
      pauseAfter: 'Near, and still ',
      until: hold.opened,
    })
  })
  const inView = (text: string) =>
    alice.editor.getByText(text).evaluate((dom) => dom.getBoundingClientRect().top < innerHeight)
  await alice.ask('Write')
  await expect.poll(() => inView('Near')).toBe(true)
  await alice.page.mouse.move(20, 20)
  await alice.page.mouse.wheel(0, -100_000)
  await expect.poll(() => inView('Near')).toBe(false)
  hold.open()
  await expect.poll(alice.inserted).toEqual(['Near, and still going on', 'Far'])
  expect(await inView('Near')).toBe(false)
})

test('a selection limits the draft to its blocks', async () => {
  const alice = await stage.openApp('tiptap', await stage.createDoc('<p>Outside</p><ul><li>One<br>two words</li></ul>'))
  stage.model.script(
    ({ idOf }) =>
      edit([
        { type: 'delete', id: idOf('Outside') },
        { type: 'replace', id: idOf('two'), find: 'two', with: 'few' },
      ]),
    edit([]),
  )
  await alice.caretAfter('two', true)
  await alice.ask('Change this')
  await expect.poll(alice.status).toBe('user-reviewing')
  await expect.poll(alice.struck).toEqual(['two'])
  const fork = await alice.page.evaluate(() => (window as any).app.assistant.state.fork.id)
  expect((await stage.server.request('GET', `/v1/forks/${fork}/blocks`)).body.selection.text).toBe('two')
})
