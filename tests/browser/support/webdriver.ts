// Stock Firefox and WebKit, which Playwright cannot drive, through WebDriver. Every key and click is a real one.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Builder, Key, type WebDriver } from 'selenium-webdriver'
import { expect, vi } from 'vitest'
import { freePort } from '../../support/network.ts'
import { end, supervise } from '../../support/processes.ts'

export const ENGINES = ['Firefox', 'WebKit'] as const
export type Engine = (typeof ENGINES)[number]

/** Where tests/run puts geckodriver. */
const INSTALLED = fileURLToPath(new URL('../../../target/geckodriver/bin', import.meta.url))
const PATIENCE = { timeout: 30_000, interval: 25 }

/** Automation already turns off Firefox's updates and telemetry. With no name look-ups, nothing else leaves the machine. */
const FIREFOX_PREFERENCES = {
  'network.dns.disabled': true,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.ipc.processPrelaunch.enabled': false,
}

/** Runs in the page: the middle of the first enabled button with this name, or the end of these words in the editor. */
function pointAt(target: { button?: string; words?: string }) {
  let box: DOMRect | undefined
  if (target.button) {
    box = [...document.querySelectorAll<HTMLElement>('button:not([aria-disabled=true]), [role=option]')]
      .find((button) => button.checkVisibility() && (button.ariaLabel ?? button.innerText).trim() === target.button)
      ?.getBoundingClientRect()
  } else {
    const texts = document.createTreeWalker(document.querySelector('[contenteditable=true]')!, NodeFilter.SHOW_TEXT)
    while (!box && texts.nextNode()) {
      const from = texts.currentNode.nodeValue!.indexOf(target.words!)
      if (from < 0) continue
      const range = new Range()
      range.setStart(texts.currentNode, from)
      range.setEnd(texts.currentNode, from + target.words!.length)
      box = range.getBoundingClientRect()
    }
  }
  if (!box) return null
  return { x: Math.floor(target.words ? box.right - 1 : box.x + box.width / 2), y: Math.floor(box.y + box.height / 2) }
}

/** One window of Firefox or WebKit. */
export class DrivenBrowser {
  private driver!: WebDriver
  private readonly processes: ChildProcess[] = []
  private readonly engine: Engine
  private log = ''

  constructor(engine: Engine) {
    this.engine = engine
  }

  async start(): Promise<void> {
    const port = await freePort()
    const capabilities = this.engine === 'Firefox' ? await this.startGeckodriver(port) : await this.startWebKitDriver(port)
    const url = `http://127.0.0.1:${port}`
    await vi.waitFor(() => fetch(`${url}/status`), PATIENCE)
    const builder = new Builder().disableEnvironmentOverrides().usingServer(url).withCapabilities(capabilities)
    this.driver = await builder.build().catch((cause: Error) => {
      throw new Error(`${this.engine} did not start:\n${this.log}`, { cause })
    })
    await this.driver.manage().window().setRect({ width: 1200, height: 900 })
  }

  async stop(): Promise<void> {
    try {
      await this.driver?.quit()
    } finally {
      for (const child of this.processes.reverse()) await end(child, 'SIGTERM')
    }
  }

  private async startGeckodriver(port: number): Promise<object> {
    await this.spawn('geckodriver', [`--port=${port}`, '--websocket-port=0'], { PATH: process.env.PATH + delimiter + INSTALLED })
    return { browserName: 'firefox', 'moz:firefoxOptions': { args: ['--headless'], prefs: FIREFOX_PREFERENCES } }
  }

  /** WebKit has no headless mode, so it gets a display of its own. */
  private async startWebKitDriver(port: number): Promise<object> {
    const xvfb = await this.spawn('Xvfb', ['-displayfd', '1', '-screen', '0', '1280x1024x24', '-nolisten', 'tcp'])
    const [display] = await once(xvfb.stdout!, 'data')
    const env = { DISPLAY: `:${parseInt(display)}`, GDK_BACKEND: 'x11', WEBKIT_DISABLE_COMPOSITING_MODE: '1' }
    await this.spawn('WebKitWebDriver', [`--port=${port}`], env)
    return { browserName: 'MiniBrowser' }
  }

  private async spawn(program: string, args: string[], env: object = {}): Promise<ChildProcess> {
    const child = spawn(program, args, { env: { ...process.env, ...env } })
    supervise(child, 'SIGTERM', (text) => (this.log += text))
    await once(child, 'spawn').catch((cause) => {
      throw new Error(`The tests in ${this.engine} need ${program}, which tests/run installs.`, { cause })
    })
    this.processes.push(child)
    return child
  }

  /** Loads a page afresh, even if only the address's fragment differs. */
  async goto(url: string): Promise<void> {
    await this.driver.get('about:blank')
    await this.driver.get(url)
    await this.recordFaults()
  }

  async reload(): Promise<void> {
    expect(await this.faults()).toEqual([])
    await this.driver.navigate().refresh()
    await this.recordFaults()
  }

  private recordFaults(): Promise<void> {
    return this.evaluate(() => {
      const faults: string[] = ((window as any).faults = [])
      addEventListener('error', ({ message }) => faults.push(message))
      addEventListener('unhandledrejection', ({ reason }) => faults.push(String(reason)))
      addEventListener('securitypolicyviolation', ({ violatedDirective }) => faults.push(violatedDirective))
    })
  }

  /** Uncaught errors, and breaches of the page's policy, since it loaded. */
  faults = (): Promise<string[]> => this.evaluate(() => (window as any).faults ?? [])

  evaluate<Args extends unknown[], Result>(script: (...args: Args) => Result, ...args: Args): Promise<Result> {
    return this.driver.executeScript(script, ...args)
  }

  /** The text of each element that matches. */
  texts = (selector: string): Promise<string[]> =>
    this.evaluate((selector) => [...document.querySelectorAll(selector)].map((dom) => dom.textContent), selector)

  inserted = (): Promise<string[]> => this.texts('.yfork-inserted:not(.yfork-untyped)')
  status = (): Promise<string | undefined> =>
    this.evaluate(() => document.querySelector<HTMLElement>('.yfork-panel')?.dataset.status)

  /** Waits until the page shows these words. */
  async shows(words: string): Promise<void> {
    await expect.poll(() => this.evaluate(() => document.body.innerText)).toContain(words)
  }

  async waitForFocus(selector: string): Promise<void> {
    await expect.poll(() => this.texts(`${selector}:focus`), { message: `focus in ${selector}` }).toHaveLength(1)
  }

  /** A line break presses Enter. */
  type(text: string): Promise<void> {
    return this.driver.actions().sendKeys(text.replaceAll('\n', Key.RETURN)).perform()
  }

  press(modifier: string, key: string): Promise<void> {
    return this.driver.actions().keyDown(modifier).sendKeys(key).keyUp(modifier).perform()
  }

  click = (button: string): Promise<void> => this.clickAt({ button })

  /** Clicks at the end of these words in the editor. */
  clickAfter = (words: string): Promise<void> => this.clickAt({ words })

  private async clickAt(target: Parameters<typeof pointAt>[0]): Promise<void> {
    let point: ReturnType<typeof pointAt> = null
    await vi.waitFor(async () => {
      const earlier = point
      point = await this.evaluate(pointAt, target)
      expect(point, `${JSON.stringify(target)} is there`).not.toBeNull()
      expect(point, `${JSON.stringify(target)} is at rest`).toEqual(earlier)
    }, PATIENCE)
    await this.driver.actions().move({ ...point!, duration: 0 }).click().perform()
  }

  /** Saves a picture to look at, if YFORK_SCREENSHOTS names a folder. */
  async screenshot(name: string): Promise<void> {
    const folder = process.env.YFORK_SCREENSHOTS
    if (folder) writeFileSync(join(folder, `${this.engine}-${name}.png`), await this.driver.takeScreenshot(), 'base64')
  }
}
