// What the overlay costs the owner's browser, in a long document with many suggestions: `npm run bench:overlay`.
// It counts the main thread's CPU time, so it includes all that an event causes: sockets, scripts, layout and paint.
// A streamed update is set against the same word written straight into the DOM.
// With `-- --first`, it times only how soon a draft's first suggestion shows in a very long document.
import { setTimeout as sleep } from 'node:timers/promises'
import { pipeOperations } from '../../client/src/server.ts'
import { type EditorKind, Stage } from '../../tests/browser/support/stage.ts'
import type { Tab } from '../../tests/browser/support/tab.ts'
import { sdkSize } from './size.ts'

const BLOCKS = 2000
const LONG_BLOCKS = 20_000
const SUGGESTIONS = 50
const EVENTS = 40
const ROUNDS = 5
/** Long enough for each event to be handled and painted on its own. */
const PAUSE_MS = 70

interface Cost {
  script: number
  total: number
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]

const repeat = (event: () => unknown) => async (): Promise<void> => {
  for (let count = 0; count < EVENTS; count++) {
    await event()
    await sleep(PAUSE_MS)
  }
}

/** The mean milliseconds that the tab spends on each of the events that `cause` makes. */
async function measure(tab: Tab, cause: () => Promise<void>, events = EVENTS): Promise<Cost> {
  const session = await tab.page.context().newCDPSession(tab.page)
  await session.send('Performance.enable', { timeDomain: 'threadTicks' })
  const read = async (): Promise<Record<string, number>> =>
    Object.fromEntries(
      (await session.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value * 1000]),
    )
  const before = await read()
  await cause()
  const after = await read()
  await session.detach()
  return {
    script: (after.ScriptDuration - before.ScriptDuration) / events,
    total: (after.TaskDuration - before.TaskDuration) / events,
  }
}

/** A fork with rewrites, additions and deletions spread over the document. */
async function draft(stage: Stage, doc: string): Promise<{ fork: string; ids: string[] }> {
  const fork: string = (await stage.server.request('POST', `/v1/docs/${doc}/forks`, { json: {} })).body.id
  const ids: string[] = []
  for (let after: string | null = ''; after !== null;) {
    const { body } = await stage.server.request(
      'GET',
      `/v1/forks/${fork}/blocks${after && `?after=${encodeURIComponent(after)}`}`,
    )
    ids.push(...body.blocks.map(({ id }: { id: string }) => id))
    after = body.next
  }
  const operations = Array.from({ length: SUGGESTIONS }, (_, index) => {
    const id = ids[index * (BLOCKS / SUGGESTIONS) + 7]
    if (index % 5 === 0) return { type: 'add', referenceId: id, position: 'after', blocks: ['<p>A new paragraph.</p>'] }
    return index % 5 === 1 ? { type: 'delete', id } : { type: 'replace', id, find: 'ordinary', with: 'remarkable' }
  })
  await stage.server.request('POST', `/v1/forks/${fork}/operations`, { json: { operations } })
  return { fork, ids }
}

/** The cost of each word that a model adds to a new paragraph. */
async function measureStream(stage: Stage, tab: Tab, fork: string, referenceId: string): Promise<Cost> {
  const { readable, writable } = new TransformStream<string, string>()
  const writer = writable.getWriter()
  const piped = pipeOperations({ url: stage.server.url, token: stage.token(), fork, input: readable })
  await writer.write(
    `{"operations": [{"type": "add", "referenceId": "${referenceId}", "position": "after", "blocks": ["<p>Streamed `,
  )
  await tab.editor.getByText('Streamed').waitFor()
  const cost = await measure(
    tab,
    repeat(() => writer.write('on ')),
  )
  await writer.write('</p>"]}]}')
  await writer.close()
  await piped
  return cost
}

/** What the browser itself spends on showing one more word in this page, with no editor or SDK at work. */
async function measureBareText(tab: Tab): Promise<Cost> {
  const paragraph = await tab.editor.getByText('Paragraph 1001,').evaluateHandle((element) => {
    // The editor would otherwise read the change back into its document.
    ;(window as any).app.editor.view.domObserver.stop()
    return element.appendChild(document.createTextNode(''))
  })
  const cost = await measure(tab, () =>
    paragraph.evaluate(
      async (text, [events, pause]) => {
        for (let count = 0; count < events; count++) {
          text.appendData('on ')
          await new Promise((resolve) => setTimeout(resolve, pause))
        }
      },
      [EVENTS, PAUSE_MS],
    ),
  )
  await paragraph.evaluate((text) => {
    text.remove()
    ;(window as any).app.editor.view.domObserver.start()
  })
  return cost
}

const paragraphs = (count: number): string =>
  Array.from(
    { length: count },
    (_, index) => `<p>Paragraph ${index}, with an ordinary sentence or two to fill its line.</p>`,
  ).join('')

/** For each round, the milliseconds from opening a draft until its suggestion is in the page, and the tab's work. */
async function firstSuggestion(stage: Stage, kind: EditorKind): Promise<[number[], Cost[]]> {
  const doc = await stage.createDoc(paragraphs(LONG_BLOCKS), kind)
  const tab = await stage.openApp(kind, doc, { reducedMotion: 'reduce' })
  const fork: string = (await stage.server.request('POST', `/v1/docs/${doc}/forks`, { json: {} })).body.id
  const [{ id }] = (await stage.server.request('GET', `/v1/forks/${fork}/blocks`)).body.blocks
  const operations = [{ type: 'replace', id, find: 'ordinary', with: 'remarkable' }]
  await stage.server.request('POST', `/v1/forks/${fork}/operations`, { json: { operations } })
  await tab.page.waitForFunction(() => document.querySelector('.yfork-inserted'))
  const [waits, costs]: [number[], Cost[]] = [[], []]
  for (let round = 0; round < ROUNDS; round++) {
    await tab.page.evaluate(() => (window as any).app.assistant.hide())
    await tab.page.waitForFunction(() => !document.querySelector('.yfork-inserted'))
    await sleep(1000)
    const open = async (): Promise<void> => void waits.push(await tab.page.evaluate(openAndWait, fork))
    costs.push(await measure(tab, open, 1))
  }
  await stage.closeTabs()
  return [waits, costs]
}

/** Runs in the tab. */
function openAndWait(fork: string): Promise<number> {
  const { assistant, editor } = (window as any).app
  const start = performance.now()
  return new Promise((resolve) => {
    const observer = new MutationObserver((records) => {
      const added = records.flatMap((record) => [...record.addedNodes])
      if (!added.some((node) => node.textContent?.includes('remarkable'))) return
      observer.disconnect()
      resolve(performance.now() - start)
    })
    observer.observe(editor.view.dom, { childList: true, subtree: true })
    void assistant.openFork(fork)
  })
}

async function printFirstSuggestion(stage: Stage): Promise<void> {
  console.log(`A draft's first suggestion at ${LONG_BLOCKS} blocks, in ms; medians of ${ROUNDS} rounds.\n`)
  console.log('| Editor | In the page after | Main thread | In scripts |\n|---|---|---|---|')
  for (const kind of ['tiptap', 'blocknote'] as const) {
    const [waits, costs] = await firstSuggestion(stage, kind)
    const figures = [waits, costs.map(({ total }) => total), costs.map(({ script }) => script)].map(median)
    console.log(`| ${[kind, ...figures.map((figure) => figure.toFixed(1))].join(' | ')} |`)
  }
}

async function run(stage: Stage, kind: EditorKind): Promise<[string, Cost[], Cost[]][]> {
  const doc = await stage.createDoc(paragraphs(BLOCKS), kind)
  // Without smoothing, each update is exactly one repaint.
  const tab = await stage.openApp(kind, doc, { reducedMotion: 'reduce' })
  const teammate = await stage.server.connect(doc, { user: 'bob' })
  const texts = [
    ...teammate.ydoc
      .getXmlFragment(kind === 'tiptap' ? 'default' : 'prosemirror')
      .createTreeWalker((type) => 'toDelta' in type),
  ]
  const events = {
    keystroke: (): Promise<void> => tab.page.keyboard.press('x'),
    "teammate's keystroke": (): void => texts[1003].insert(0, 'y' as never),
  }
  const rows: [string, Cost[], Cost[]][] = [...Object.keys(events), 'streamed update'].map((name) => [name, [], []])
  // The rounds alternate, so that drift affects both sides alike.
  for (let round = 0; round < ROUNDS; round++) {
    await tab.typeAfter('Paragraph 1000,', ' ')
    for (const [index, event] of Object.values(events).entries()) rows[index][1].push(await measure(tab, repeat(event)))
    rows[2][1].push(await measureBareText(tab))
    const { fork, ids } = await draft(stage, doc)
    await tab.panel.getByText(`1 of ${SUGGESTIONS}`).waitFor()
    await tab.editor
      .getByText('remarkable')
      .nth((SUGGESTIONS * 3) / 5 - 1)
      .waitFor()
    for (const [index, event] of Object.values(events).entries()) rows[index][2].push(await measure(tab, repeat(event)))
    rows[2][2].push(await measureStream(stage, tab, fork, ids[1001]))
    await stage.server.request('POST', `/v1/forks/${fork}/reject`)
    await tab.panel.waitFor({ state: 'hidden' })
  }
  await stage.closeTabs()
  return rows
}

async function printEvents(stage: Stage): Promise<void> {
  console.log(
    `${BLOCKS} blocks, ${SUGGESTIONS} suggestions. Main-thread ms for one event; medians of ${ROUNDS} rounds of ${EVENTS}.\n`,
  )
  console.log('| Editor | Event | Without | With the overlay | Added | Added in scripts |\n|---|---|---|---|---|---|')
  for (const kind of ['tiptap', 'blocknote'] as const) {
    for (const [event, without, withDraft] of await run(stage, kind)) {
      const added = (part: keyof Cost): number =>
        median(withDraft.map((cost, round) => cost[part] - without[round][part]))
      const figures = [
        ...[without, withDraft].map((costs) => median(costs.map(({ total }) => total))),
        added('total'),
        added('script'),
      ]
      console.log(`| ${[kind, event, ...figures.map((figure) => figure.toFixed(1))].join(' | ')} |`)
    }
  }
}

const stage = await new Stage().start()
try {
  if (!process.argv.includes('--first')) await printEvents(stage)
  console.log()
  await printFirstSuggestion(stage)
  console.log('\nThe SDK for a BlockNote app, without its peers, in gzipped bytes:', await sdkSize('blocknote'))
} finally {
  await stage.stop()
}
