// The real server, a scripted model and Chromium, for one test file.
import type { Browser, BrowserContext, BrowserContextOptions } from 'playwright-core'
import { type MockModel, startModel } from '../../support/model.ts'
import { startServer, type TestServer } from '../../support/server.ts'
import { startHost } from './host.ts'
import { launchChromium, Tab } from './tab.ts'

export type EditorKind = 'tiptap' | 'blocknote'

export interface TabOptions extends BrowserContextOptions {
  user?: string
  claims?: Record<string, unknown>
  transport?: 'websocket' | 'hocuspocus'
  /** For the app: math and toggles; a title editor above the body; no editing; Tiptap with StarterKit alone. */
  extras?: ('nodeViews' | 'title' | 'readOnly' | 'starterKit')[]
  /** Runs in the app's page, and gives options for `createAssistant` and `mountPanel`. */
  sdk?: () => { assistantOptions?: object; panelOptions?: object }
}

export class Stage {
  model!: MockModel
  server!: TestServer
  private browser!: Browser
  private host?: Awaited<ReturnType<typeof startHost>>
  private readonly contexts: BrowserContext[] = []
  private readonly tabs: Tab[] = []
  private docs = 0

  async start({ model = true, args = [] as string[] } = {}): Promise<this> {
    this.model = await startModel()
    ;[this.server, this.browser] = await Promise.all([
      startServer({ args: [...(model ? this.model.args() : []), ...args] }),
      launchChromium(),
    ])
    return this
  }

  /** Closes the tabs, and gives the faults that they met. */
  async closeTabs(): Promise<string[]> {
    const faults = this.tabs.splice(0).flatMap((tab) => tab.faults)
    await Promise.all(this.contexts.splice(0).map((context) => context.close()))
    return faults
  }

  async stop(): Promise<void> {
    this.host?.close()
    await Promise.all([this.browser?.close(), this.server?.stop(), this.model?.close()])
  }

  async createDoc(html: string, kind: EditorKind = 'tiptap', name = `doc-${++this.docs}`): Promise<string> {
    const options = { body: html, headers: { 'content-type': 'text/html' } }
    const { status, body } = await this.server.request(
      'PUT',
      `/v1/docs/${encodeURIComponent(name)}?editor=${kind}&extensions=table,taskList,image,mention`,
      options,
    )
    if (status !== 201) throw new Error(`Creating ${name} gave ${status}: ${JSON.stringify(body)}`)
    return name
  }

  async read(doc: string, format = 'text'): Promise<string> {
    return (await this.server.fetch('GET', `/v1/docs/${encodeURIComponent(doc)}?format=${format}`)).text()
  }

  token({ user = 'alice', claims }: TabOptions = {}): string {
    return this.server.token(user, { name: user[0].toUpperCase() + user.slice(1), ...claims })
  }

  /** A tab in a browser profile of its own. */
  async open(url: string, options: TabOptions = {}): Promise<Tab> {
    const context = await this.browser.newContext({ viewport: { width: 1200, height: 800 }, ...options })
    this.contexts.push(context)
    if (options.sdk) await context.addInitScript(`window.sdkOptions = (${options.sdk})()`)
    const tab = new Tab(await context.newPage())
    this.tabs.push(tab)
    return tab.goto(url)
  }

  /** The bundled page, by a sign-in link. */
  async openPage(doc: string, options: TabOptions = {}): Promise<Tab> {
    const tab = await this.open(
      `${this.server.url}/#${new URLSearchParams({ doc, token: this.token(options) })}`,
      options,
    )
    await tab.editor.waitFor()
    return tab
  }

  /** A stock editor with the SDK. */
  async openApp(kind: EditorKind, doc: string, options: TabOptions = {}): Promise<Tab> {
    this.host ??= await startHost()
    const { user = 'alice', transport = 'websocket', extras = [] } = options
    const query = new URLSearchParams({ url: this.server.url, token: this.token(options), doc, kind, user, transport, extras: extras.join() })
    const tab = await this.open(`${this.host.url}/?${query}`, options)
    await tab.editor.waitFor()
    return tab
  }
}
