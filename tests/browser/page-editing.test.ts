// Writing in the page: the slash menu, links, images and tables.
import { expect, test } from 'vitest'
import { buttonOf, hasFocus, noticesOf, openNewDocument, png, saved, transfer } from './support/page.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage({ model: false })

const PICTURE = { name: 'chart.png', type: 'image/png', bytes: png(40, 30) }

/** The document's top-level blocks: a paragraph's text, or any other block's type. */
const outline = ({ editor }: Tab): Promise<string[]> =>
  editor.evaluate((dom: any) =>
    dom.editor.state.doc.children
      .map(({ type, textContent }: any) => (type.name === 'paragraph' ? textContent : type.name))
      .filter(Boolean),
  )

const imageWidths = ({ editor }: Tab): Promise<number[]> =>
  editor.locator('img[src]').evaluateAll((images: HTMLImageElement[]) => images.map((image) => image.naturalWidth))

test('a slash in running text is text', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Start</p><p>/b</p>'))
  const lines = ['Run: dir /b', 'cd /', 'see /table', '/usr', '/e', 'and/or']
  await alice.typeAfter('Start', `\n${lines.join('\n')}\n/h2\nTitle`)
  await alice.page.keyboard.press('ArrowDown')
  await alice.page.keyboard.press('End')
  await alice.page.keyboard.type('\nEnd')
  expect(await outline(alice)).toEqual(['Start', ...lines, 'heading', '/b', 'End'])
})

test('after other text, a slash command runs once it is picked', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Start</p>'))
  await alice.typeAfter('Start', '\nMotto /quo')
  await alice.page.getByRole('option', { name: 'Quote', selected: false }).waitFor()
  await alice.page.keyboard.press('ArrowDown')
  await alice.page.keyboard.press('Enter')
  expect(await alice.editor.locator('blockquote').textContent()).toBe('Motto ')
})

test('a typed address becomes the link that was meant', async () => {
  const alice = await stage.openPage(await stage.createDoc('<p>Contact</p>'))
  const dialog = alice.page.getByRole('dialog', { name: 'Link' })
  const enter = async (address: string) => {
    await dialog.getByRole('textbox').fill(address)
    await alice.page.keyboard.press('Enter')
  }
  const open = async () => {
    await alice.caretAfter('Contact', true)
    await alice.page.getByRole('toolbar', { name: 'Formatting' }).getByRole('button', { name: 'Link' }).click()
  }
  const links = {
    'bob@example.com': 'mailto:bob@example.com',
    'example.com:8080': 'https://example.com:8080',
    'mailto:bob@example.com': 'mailto:bob@example.com',
    'localhost:3000/a?b': 'http://localhost:3000/a?b',
    'example.com/@bob.smith': 'https://example.com/@bob.smith',
    '+1 (555) 010-0000': 'tel:+15550100000',
    'tel:5550100': 'tel:5550100',
    'HTTP://example.com': 'HTTP://example.com',
    '#doc=welcome': '#doc=welcome',
  }
  for (const [address, href] of Object.entries(links)) {
    await open()
    await enter(address)
    await expect.poll(() => alice.editor.locator('a').getAttribute('href')).toBe(href)
  }
  await open()
  for (const address of ['javascript:alert(1)', 'two words']) {
    await enter(address)
    await dialog.getByText('This cannot be linked').waitFor()
  }
  await alice.page.keyboard.press('Escape')

  await alice.caretAfter('Con')
  const bar = alice.page.getByRole('toolbar', { name: 'Link' })
  const [opened] = await Promise.all([
    alice.page.waitForEvent('popup'),
    bar.getByRole('button', { name: 'Open' }).click(),
  ])
  expect(opened.url()).toContain('#doc=welcome')
})

test('an image is added by toolbar, slash menu, paste, drop or Markdown, and typing goes on after it', async () => {
  const src = `data:image/png;base64,${PICTURE.bytes.toString('base64')}`
  const doc = 'Zero'
  const alice = await openNewDocument(stage, doc)
  const { page, editor } = alice
  const dialog = page.getByRole('dialog', { name: 'Image' })
  const ways = {
    async toolbar() {
      await buttonOf(alice, 'Image').click()
      await dialog
        .getByLabel('File')
        .setInputFiles({ name: PICTURE.name, mimeType: PICTURE.type, buffer: PICTURE.bytes })
      await dialog.getByRole('button', { name: 'Add' }).dblclick()
    },
    async slash() {
      await page.keyboard.type('\n/image\n')
      await page.keyboard.insertText(src)
      await page.keyboard.press('Enter')
    },
    paste: () => transfer(editor, 'paste', { file: PICTURE, html: '<img src="https://example.com/chart.png">' }),
    drop: () => transfer(editor.getByText('paste'), 'drop', { file: PICTURE }),
    async markdown() {
      await page.keyboard.insertText(` ![Chart](${src}`)
      await page.keyboard.type(')')
    },
  }
  await alice.typeAfter('Zero', '\nOne')
  const widths: number[] = []
  for (const [way, add] of Object.entries(ways)) {
    await add()
    widths.push(40)
    await expect.poll(() => imageWidths(alice)).toEqual(widths)
    await expect.poll(() => hasFocus(editor)).toBe(true)
    await page.keyboard.type(way)
  }
  const expected = ['heading', 'One', ...Object.keys(ways).flatMap((way) => ['image', way])]
  expect((await outline(alice)).map((block) => block.trim())).toEqual(expected)
  await saved(alice)
  expect((await stage.read(doc, 'html')).split(src)).toHaveLength(6)
})

test('a large image is scaled down, and what is no image is refused with a reason', async () => {
  const alice = await stage.openPage(await stage.createDoc('<ul><li><p>Item</p></li></ul>'))
  await alice.typeAfter('Item', '\n')
  await transfer(alice.editor, 'paste', { file: { ...PICTURE, bytes: png(4000, 300) } })
  await buttonOf(alice, 'Allow images').click()
  await expect.poll(() => imageWidths(alice)).toEqual([2000])

  for (const [name, type] of [
    ['notes.pdf', 'application/pdf'],
    ['cut.png', 'image/png'],
  ]) {
    await transfer(alice.editor, 'drop', { file: { name, type, bytes: Buffer.from('nothing to see') } })
    await noticesOf(alice).getByText(`“${name}” is not an image`).waitFor()
  }
  await transfer(alice.editor, 'paste', { file: PICTURE, html: '<p>From a spreadsheet</p>' })
  await expect.poll(alice.text).toContain('From a spreadsheet')
  expect(await imageWidths(alice)).toEqual([2000])
})

test('pasted text keeps the formatting that its styles give it', async () => {
  const doc = await stage.createDoc('<p>Price: </p>')
  const alice = await stage.openPage(doc)
  await alice.caretAfter('Price:')
  const spans = '<span style="text-decoration:line-through">$100</span> now <span style="font-weight:700">$80</span>'
  await transfer(alice.editor, 'paste', { html: `<b style="font-weight:normal">${spans}</b>` })
  await expect.poll(() => stage.read(doc, 'html')).toContain('<s>$100</s> now <strong>$80</strong>')
  // The browser reports the attributes as it parses them, before the page can act.
  expect(alice.faults.splice(0).filter((fault) => !fault.includes('inline style'))).toEqual([])
})

test("a table's commands are reached by keyboard", async () => {
  const alice = await stage.openPage(await stage.createDoc('<table><tr><td>A</td><td></td></tr></table><p>Below</p>'))
  const { page, editor } = alice
  const bar = page.getByRole('toolbar', { name: 'Table' })
  const size = async () => [
    await editor.locator('tr').count(),
    await editor.locator('tr').first().locator('td').count(),
  ]
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key)
    await expect.poll(() => hasFocus(editor)).toBe(true)
  }
  await alice.caretAfter('A')
  await bar.waitFor()
  await press('Alt+F10', 'Enter')
  expect(await size()).toEqual([2, 2])
  await press('Escape', 'ArrowRight', 'Enter')
  expect(await size()).toEqual([2, 3])
  await press('Alt+F10', 'Escape', 'Tab')
  await page.keyboard.type('/deletecol\n')
  expect(await size()).toEqual([2, 2])

  await alice.caretAfter('Below')
  await bar.waitFor({ state: 'detached' })
  await page.keyboard.press('Alt+F10')
  expect(await hasFocus(buttonOf(alice, 'Ask AI'))).toBe(true)
})

test('looking at a document, and at a teammate who types, writes nothing', async () => {
  const doc = await stage.createDoc('<p>Start</p>')
  const teammate = await stage.server.connect(doc)
  const text = (teammate.ydoc.getXmlFragment('default').get(0) as any).get(0)
  text.insert(5, ' at example.com ')
  await teammate.saved()
  const alice = await stage.openPage(doc)
  text.insert(text.length, 'or example.org ')
  await expect.poll(alice.text).toContain('example.org')
  await saved(alice)
  expect(await stage.read(doc, 'json')).not.toContain('link')
})
