// Steps that the tests of the bundled page share.
import { crc32, deflateSync } from 'node:zlib'
import type { Locator } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import type { Stage, TabOptions } from './stage.ts'
import { Tab } from './tab.ts'

export const PHONE: TabOptions = { viewport: { width: 375, height: 700 }, isMobile: true, hasTouch: true }

export const linkTo = ({ server }: Stage, fields: { doc?: string; token?: string }): string =>
  `${server.url}/#${new URLSearchParams(fields)}`

/** Another tab in the same browser profile. */
export async function tabBeside({ page }: Tab, url: string): Promise<Tab> {
  const tab = new Tab(await page.context().newPage())
  onTestFinished(() => expect(tab.faults).toEqual([]))
  return tab.goto(url)
}

export const buttonOf = ({ page }: Tab, name: string): Locator => page.getByRole('button', { name, exact: true })
export const headingOf = ({ page }: Tab, name: string): Locator => page.getByRole('heading', { name })
export const noticesOf = ({ page }: Tab): Locator => page.locator('.notice')
export const hasFocus = (locator: Locator): Promise<boolean> => locator.evaluate((dom) => dom.matches(':focus'))
export const saved = ({ page }: Tab): Promise<void> => page.getByText('Saved', { exact: true }).waitFor()

/** A document that the page itself has made, whose only text is its name. */
export async function openNewDocument(stage: Stage, doc: string): Promise<Tab> {
  const tab = await stage.open(linkTo(stage, { doc, token: stage.token() }))
  await buttonOf(tab, 'Create it').click()
  await tab.editor.waitFor()
  return tab
}

export async function chooseFromMenu(tab: Tab, item: string): Promise<void> {
  await buttonOf(tab, 'More').click()
  await buttonOf(tab, item).click()
}

export async function importFile(tab: Tab, name: string, content: string | Buffer): Promise<void> {
  const choosing = tab.page.waitForEvent('filechooser')
  await buttonOf(tab, 'Import').click()
  await (await choosing).setFiles({ name, mimeType: '', buffer: Buffer.from(content) })
}

/** Stops the server, and types while it is away. It is started again when the test ends, if need be. */
export async function typeOffline({ server }: Stage, tab: Tab, after: string, text: string): Promise<void> {
  await saved(tab)
  await server.kill()
  onTestFinished(async () => void (server.process.signalCode && (await server.start())))
  await tab.typeAfter(after, text)
  await tab.page.getByText('Offline, not saved').waitFor()
}

/** All that the page's IndexedDB holds, as text. */
export function storedText({ page }: Tab): Promise<string> {
  return page.evaluate(async () => {
    const done = (request: IDBRequest) =>
      new Promise<any>((resolve) => (request.onsuccess = () => resolve(request.result)))
    const values: unknown[] = []
    for (const { name } of await indexedDB.databases()) {
      const database: IDBDatabase = await done(indexedDB.open(name!))
      for (const table of database.objectStoreNames)
        values.push(...(await done(database.transaction(table).objectStore(table).getAll())))
      database.close()
    }
    const asText = (_: string, value: unknown) =>
      value instanceof Uint8Array ? new TextDecoder().decode(value) : value
    return values.map((value) => JSON.stringify(value, asText)).join('')
  })
}

/** A grey PNG. Stored without compression, it takes a byte for each pixel. */
export function png(width: number, height: number): Buffer {
  const uint32 = (value: number) => Buffer.from(new Uint32Array([value]).buffer).swap32()
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data])
    return Buffer.concat([uint32(data.length), body, uint32(crc32(body))])
  }
  const row = Buffer.from([0, ...Array.from({ length: width }, (_, x) => 90 + Math.floor((120 * x) / width))])
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([uint32(width), uint32(height), Buffer.from([8, 0, 0, 0, 0])])),
    chunk('IDAT', deflateSync(Buffer.concat(Array(height).fill(row)), { level: 0 })),
    chunk('IEND', Buffer.alloc(0)),
  ])
}

/** Pastes or drops a file, or pastes HTML, on an element. */
export function transfer(
  target: Locator,
  how: 'paste' | 'drop',
  { file, html }: { file?: { name: string; type: string; bytes: Buffer }; html?: string },
): Promise<void> {
  return target.evaluate(
    (dom, { how, file, html }) => {
      const data = new DataTransfer()
      if (file) data.items.add(new File([Uint8Array.from(atob(file.bytes), (c) => c.charCodeAt(0))], file.name, file))
      if (html) data.setData('text/html', html)
      const { right, top } = dom.getBoundingClientRect()
      const init = { bubbles: true, cancelable: true, clientX: right - 2, clientY: top + 8 }
      if (how === 'paste') dom.dispatchEvent(new ClipboardEvent(how, { ...init, clipboardData: data }))
      else dom.dispatchEvent(new DragEvent(how, { ...init, dataTransfer: data }))
    },
    { how, html, file: file && { ...file, bytes: file.bytes.toString('base64') } },
  )
}
