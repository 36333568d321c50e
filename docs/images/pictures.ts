// Makes draft.gif and conflict.png from the real page: `npm run picture`, after `cargo build`.
// It needs ImageMagick's `convert`, and looks best with the font Inter installed.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { Stage } from '../../tests/browser/support/stage.ts'
import type { Tab } from '../../tests/browser/support/tab.ts'
import { edit, gate } from '../../tests/support/model.ts'

const WINDOW = { viewport: { width: 540, height: 520 }, deviceScaleFactor: 1.5, reducedMotion: 'reduce' } as const
/** Time for an edit to reach the other window and be drawn. */
const SETTLE_MS = 250
const HEAD = `<!doctype html><style>
  body { display: flex; gap: 16px; margin: 0; padding: 0 16px 16px; background: #efedf7; color: #232329; font: 600 17px/48px Inter, sans-serif }
  div { position: relative }
  img { display: block; width: ${WINDOW.viewport.width}px; border-radius: 12px; box-shadow: 0 0 0 1px #0002 }
  i { position: absolute; padding: 22px; translate: -50% -50%; border: 3px solid #f59e0b; border-radius: 50%; background: #f59e0b33 }
</style>`

interface Point {
  x: number
  y: number
}

const stage = new Stage()
const scratch = mkdtempSync(join(tmpdir(), 'yfork-pictures-'))
const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

/** Opens a new document as Alice and as Bob, and gives a function that photographs their windows side by side. */
async function openBoth(name: string, html: string) {
  const doc = await stage.createDoc(html, 'tiptap', name)
  const alice = await stage.openPage(doc, WINDOW)
  const bob = await stage.openPage(doc, { ...WINDOW, user: 'bob' })
  const { page: canvas } = await stage.open('about:blank', { ...WINDOW, viewport: { width: 2 * WINDOW.viewport.width + 48, height: 1 } })

  const figure = async ({ page }: Tab, caption: string, click?: Point): Promise<string> => {
    const image = `<img src="data:image/png;base64,${(await page.screenshot()).toString('base64')}">`
    const ring = click ? `<i style="left: ${click.x}px; top: ${click.y}px"></i>` : ''
    return `<section>${caption}<div>${image}${ring}</div></section>`
  }
  const photograph = async (path: string, [left, right]: string[], alicesClick?: Point): Promise<void> => {
    await sleep(SETTLE_MS)
    await canvas.setContent(HEAD + (await figure(alice, left, alicesClick)) + (await figure(bob, right)))
    await canvas.screenshot({ path, fullPage: true })
  }
  return { alice, bob, photograph }
}

/** The frames are taken one step at a time, so the animation's pace does not depend on the machine's. */
async function draftAnimation(): Promise<void> {
  const { alice, bob, photograph } = await openBoth(
    'Launch plan',
    '<h1>Launch plan</h1><p>We are going to be releasing the new editor to all customers on Tuesday.</p><p>Support gets the notes.</p>',
  )
  const frames: string[] = []
  const frame = async (milliseconds: number, captions: string[], click?: Point): Promise<void> => {
    const path = join(scratch, `${frames.length}.png`)
    await photograph(path, captions, click)
    frames.push('-delay', String(milliseconds / 10), path)
  }
  const bobsKeys = [...' a week ahead, with a demo']
  await bob.caretAfter('the notes')

  const asking = ['Alice asks the AI', 'Bob is in the same document']
  await alice.caretAfter('the notes.')
  await alice.page.keyboard.press('Control+j')
  for (const words of ['Tighten this', ' and add', ' the main risk']) {
    await alice.page.keyboard.type(words)
    await frame(350, asking)
  }

  const streamed = gate()
  stage.model.script(async function* ({ idOf }) {
    const operations = [
      { type: 'update', id: idOf('releasing'), block: '<p>We release the new editor to everyone on Tuesday.</p>' },
      { type: 'add', referenceId: idOf('Support'), position: 'after', blocks: ['The main risk is load, so we go region by region.'] },
    ]
    for (const part of edit(operations, { chunk: 10 })) {
      yield part
      await bob.page.keyboard.type(bobsKeys.shift() ?? '')
      await frame(110, ['Her private draft streams in', 'Bob keeps typing, and sees none of it'])
    }
    streamed.open()
  })
  await alice.page.keyboard.press('Enter')
  await streamed.opened
  await bob.page.keyboard.type(bobsKeys.join(''))
  await alice.panel.getByText('1 of 3').waitFor()
  await frame(1200, ['She reviews it change by change', 'Bob keeps typing, and sees none of it'])

  const press = async (name: string, caption: string, milliseconds: number): Promise<void> => {
    const captions = [caption, 'Bob gets only what she accepts']
    const { x, y, width, height } = (await alice.panel.getByRole('button', { name, exact: true }).boundingBox())!
    await frame(500, captions, { x: x + width / 2, y: y + height / 2 })
    await alice.click(name)
    await sleep(SETTLE_MS)
    await frame(milliseconds, captions)
  }
  await press('Accept this one', 'She accepts the first change', 1000)
  await press('Reject this one', 'She rejects the second', 900)
  await press('Accept', 'She accepts the third', 1900)
  // With one palette and no dithering, each frame stores only the pixels that changed.
  execFileSync('convert', [...frames, '+dither', '+remap', '-layers', 'Optimize', '-loop', '0', here('draft.gif')])
}

async function conflictPicture(): Promise<void> {
  const { alice, bob, photograph } = await openBoth('Notes', '<p>The launch is on Monday, and teh budget is fixed.</p>')
  const block = '<p>The launch is on Tuesday, and the budget is fixed.</p>'
  stage.model.script(({ idOf }) => edit([{ type: 'update', id: idOf('Monday'), block }]))
  await alice.ask('Move the launch to Tuesday, and fix typos')
  await alice.panel.getByText('1 of 2').waitFor()
  await bob.caretAfter('Monday', true)
  await bob.page.keyboard.type('Friday')
  await alice.panel.getByText('Friday').waitFor()
  await bob.page.getByText('Saved', { exact: true }).waitFor()
  await bob.editor.blur()
  await photograph(here('conflict.png'), ['Alice’s first change is out of date', 'Bob has changed Monday to Friday'])
}

try {
  await stage.start()
  await draftAnimation()
  await conflictPicture()
} finally {
  await stage.stop()
  rmSync(scratch, { recursive: true })
}
