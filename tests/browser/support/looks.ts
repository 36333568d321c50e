import { createRequire } from 'node:module'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Tab } from './tab.ts'

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8')

/** Saves a picture to look at, if YFORK_SCREENSHOTS names a folder. */
export async function screenshot({ page }: Tab, name: string): Promise<void> {
  const folder = process.env.YFORK_SCREENSHOTS
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), caret: 'initial', animations: 'disabled' })
}

/** What axe finds serious or critical in the page as it stands, or in one part of it. */
export async function seriousViolations({ page }: Tab, within = 'html'): Promise<string[]> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE)
  return page.evaluate(async (within) => {
    const { violations } = await (window as any).axe.run(within, { resultTypes: ['violations'], preload: false })
    return violations
      .filter(({ impact }: any) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }: any) =>
        nodes.map(({ target, failureSummary }: any) => `${id} at ${target}: ${failureSummary}`),
      )
  }, within)
}

/** The list numbers that the page draws, in order. CSS counters show only in the layout. */
export async function listNumbers({ page }: Tab): Promise<string[]> {
  const devtools = await page.context().newCDPSession(page)
  const { documents, strings } = await devtools.send('DOMSnapshot.captureSnapshot', { computedStyles: [] })
  const { nodes, layout } = documents[0]
  const generated = layout.text.filter((_, box) => strings[nodes.nodeName![layout.nodeIndex[box]]] === '::before')
  return generated.map((text) => strings[text] ?? '').join('').match(/\d+/g) ?? []
}
