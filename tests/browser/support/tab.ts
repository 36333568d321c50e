// One user's browser tab, with a record of all that it has received and shown.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium, type Locator, type Page } from 'playwright-core'

export function launchChromium(): Promise<Browser> {
  // The headless shell is Chromium without its windows, and opens a tab for much less CPU.
  const names = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']
  const onPath = names.flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  const executablePath = process.env.YFORK_CHROMIUM ?? onPath.find(existsSync)
  if (!executablePath) throw new Error('The browser tests need Chromium: put it on the PATH, or set YFORK_CHROMIUM.')
  return chromium.launch({ executablePath })
}

/** Runs in the page: keeps every piece of text that its DOM has ever held. */
function recordText() {
  const seen: string[] = ((window as any).textSeen = [])
  new MutationObserver((records) => {
    for (const { type, target, addedNodes } of records) {
      for (const node of type === 'characterData' ? [target] : addedNodes) seen.push(node.textContent ?? '')
    }
  }).observe(document, { subtree: true, childList: true, characterData: true })
}

export class Tab {
  readonly page: Page
  readonly editor: Locator
  readonly panel: Locator
  /** Uncaught errors, and breaches of the page's policy. */
  readonly faults: string[] = []
  readonly requests: string[] = []
  private readonly received: Buffer[] = []

  constructor(page: Page) {
    this.page = page
    this.editor = page.locator('.ProseMirror').first()
    this.panel = page.getByRole('region', { name: 'AI assistant' })
    page.setDefaultTimeout(30_000)
    page.on('pageerror', (error) => this.faults.push(error.stack ?? error.message))
    page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && this.faults.push(message.text()))
    page.on('request', (request) => this.requests.push(request.url()))
    page.on('websocket', (socket) =>
      socket.on('framereceived', ({ payload }) => this.received.push(Buffer.from(payload))),
    )
  }

  async goto(url: string): Promise<this> {
    await this.page.addInitScript(recordText)
    await this.page.goto(url)
    return this
  }

  /** Whether its sockets or its DOM have ever held this text. */
  async hasSeen(text: string): Promise<boolean> {
    const shown = await this.page.evaluate(
      (text) => (window as any).textSeen.some((seen: string) => seen.includes(text)),
      text,
    )
    return shown || this.received.some((frame) => frame.includes(text))
  }

  /** The text of the editor's own document, a line for each block that has any. */
  text = (): Promise<string> =>
    this.editor.evaluate((dom: any) => {
      const { doc } = dom.editor.state
      return doc.textBetween(0, doc.content.size, '\n').replace(/\n+/g, '\n').trim()
    })

  inserted = (): Promise<string[]> => this.editor.locator('.yfork-inserted:not(.yfork-untyped)').allTextContents()
  struck = (): Promise<string[]> => this.editor.locator('.yfork-deleted').allTextContents()
  status = (): Promise<string | null> => this.page.locator('.yfork-panel').getAttribute('data-status')

  /** Focuses the editor with the caret after this text, or with the text selected. */
  async caretAfter(text: string, select = false): Promise<void> {
    await this.editor.evaluate(
      (dom: any, { text, select }) => {
        let from = -1
        dom.editor.state.doc.descendants((node: any, position: number) => {
          if (from < 0 && node.text?.includes(text)) from = position + node.text.indexOf(text)
        })
        if (from < 0) throw new Error(`The editor does not hold "${text}"`)
        dom.editor.commands.setTextSelection({ from: select ? from : from + text.length, to: from + text.length })
        dom.editor.view.focus()
      },
      { text, select },
    )
  }

  async typeAfter(text: string, typed: string): Promise<void> {
    await this.caretAfter(text)
    await this.page.keyboard.type(typed)
  }

  /** Opens the prompt by its shortcut, and sends this request. */
  async ask(prompt: string): Promise<void> {
    await this.editor.focus()
    await this.page.keyboard.press('Control+j')
    await this.panel.getByRole('textbox').fill(prompt)
    await this.page.keyboard.press('Enter')
  }

  /** Waits until an accept of part of a draft can be undone. Its text may arrive by sync before that. */
  acceptAnswered(): Promise<void> {
    return this.panel.getByRole('button', { name: /^Reject( all)?$/, disabled: false }).waitFor()
  }

  click(name: string | RegExp): Promise<void> {
    return this.panel.getByRole('button', { name, exact: true }).click()
  }
}
