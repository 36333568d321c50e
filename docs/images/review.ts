// Makes review.png from the real page: `npm run picture`, after `cargo build`.
import { fileURLToPath } from 'node:url'
import { Stage } from '../../tests/browser/support/stage.ts'
import { edit } from '../../tests/support/model.ts'

const WINDOW = { viewport: { width: 600, height: 520 }, deviceScaleFactor: 1.5, reducedMotion: 'reduce' } as const

const stage = await new Stage().start()
try {
  const doc = await stage.createDoc(
    `<h1>Launch plan</h1><p>We are going to be releasing the new editor to all of our customers on Tuesday.</p>
     <p>Support gets the notes a week ahead.</p>`,
    'tiptap',
    'Launch plan',
  )
  const alice = await stage.openPage(doc, WINDOW)
  const bob = await stage.openPage(doc, { ...WINDOW, user: 'bob' })
  stage.model.script(({ idOf }) =>
    edit([
      { type: 'update', id: idOf('releasing'), block: '<p>We release the new editor to all customers on Tuesday.</p>' },
      {
        type: 'add',
        referenceId: idOf('Support'),
        position: 'after',
        blocks: ['The main risk is load, so we roll out one region at a time.'],
      },
    ]),
  )
  await alice.ask('Tighten this and add the main risk')
  await alice.panel.getByText('1 of 2').waitFor()
  await bob.typeAfter('a week ahead', ', with a demo')
  await alice.editor.getByText('with a demo').waitFor()
  await bob.page.getByText('Saved', { exact: true }).waitFor()

  const figure = async (caption: string, { page }: typeof alice): Promise<string> =>
    `<figure><figcaption>${caption}</figcaption><img src="data:image/png;base64,${(await page.screenshot()).toString('base64')}"></figure>`
  const figures = [
    await figure('Alice reviews her private draft', alice),
    await figure('Bob keeps typing, and sees none of it', bob),
  ]
  const { page } = await stage.open('about:blank', { ...WINDOW, viewport: { width: 1260, height: 592 } })
  await page.setContent(`<style>
    body { display: flex; gap: 20px; margin: 0; padding: 0 20px; background: #efedf7; color: #232329; font: 600 15px/52px Inter, sans-serif }
    figure { margin: 0 } img { display: block; width: 600px; border-radius: 12px; box-shadow: 0 0 0 1px #0002 }
  </style>${figures.join('')}`)
  await page.screenshot({ path: fileURLToPath(new URL('review.png', import.meta.url)) })
} finally {
  await stage.stop()
}
