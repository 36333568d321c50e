// The bar during long runs, questions and tool calls, and with the app's own presets, context, backend and language.
import { pipeOperations } from '@yfork/client/server'
import { afterAll, describe, expect, test } from 'vitest'
import { TestFork } from '../forks/support.ts'
import { call, edit, gate, type ModelRequest, say } from '../support/model.ts'
import { startToolServer } from '../support/tool-server.ts'
import { screenshot, seriousViolations } from './support/looks.ts'
import type { Tab } from './support/tab.ts'
import { useStage } from './support/use-stage.ts'

let search = gate()
const tools = await startToolServer([
  {
    name: 'find_ticket',
    title: 'Search tickets',
    annotations: { readOnlyHint: true },
    run: () => search.opened.then(() => '42'),
  },
  { name: 'close_ticket', title: 'Close a ticket', run: () => 'Closed' },
])
const toolsCalled = () => tools.calls.map(({ name }) => name)
afterAll(tools.close)
const stage = useStage({ args: ['--tool-server', tools.url, '--context-tokens', '3000', '--parallel-parts', '1'] })

const NOTES = '<p>The key is in the shed.</p><p>Lunch is late.</p>'

const replace = (find: string, to: string) => (request: ModelRequest) =>
  edit([{ type: 'replace', id: request.idOf(find), find, with: to }])
const lines = (count: number) =>
  Array.from({ length: count }, (_, index) => `<p>Line ${index} of the log.</p>`).join('')

async function look(tab: Tab, name: string) {
  await screenshot(tab, name)
  expect(await seriousViolations(tab, '.yfork-panel')).toEqual([])
}

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  test('a long run shows its progress, its finished parts can be accepted, and it resumes after a stop', async () => {
    const doc = await stage.createDoc(lines(250), kind)
    const alice = await stage.openApp(kind, doc)
    const editMiddle = ({ blocks }: ModelRequest) =>
      edit([{ type: 'replace', id: blocks[blocks.length >> 1].id, find: 'log', with: 'Buch' }])
    stage.model.script(editMiddle, editMiddle, [{ wait: gate().opened }])
    stage.model.always(editMiddle)
    await alice.editor.press('Control+j')
    await alice.panel.getByRole('option', { name: 'Translate' }).click()
    await alice.panel.getByRole('option', { name: 'German' }).click()
    const total = Number(/\d+(?= parts)/.exec(await alice.panel.getByText(/^2 of \d+ parts done/).innerText())![0])
    expect(await alice.panel.getByRole('progressbar').getAttribute('value')).toBe(String(2 / total))
    await expect.poll(alice.inserted).toEqual(['Buch', 'Buch'])
    await look(alice, `progress-${kind}`)

    await alice.click('Accept all')
    await expect.poll(async () => (await stage.read(doc)).match(/Buch/g)).toHaveLength(2)
    await alice.click('Stop')
    await alice.panel.getByRole('button', { name: 'Resume' }).waitFor()
    await look(alice, `resume-${kind}`)
    await alice.click('Resume')
    await expect.poll(alice.inserted).toHaveLength(total - 2)
    await expect.poll(alice.status).toBe('user-reviewing')
    expect(await alice.panel.getByRole('button', { name: 'Resume' }).count()).toBe(0)
  })

  test('an answer streams as Markdown that loads and runs nothing, and its references scroll to their blocks', async () => {
    const alice = await stage.openApp(kind, await stage.createDoc(`${lines(50)}<p>The key is in the shed.</p>`, kind))
    const hold = gate()
    const bait = `${stage.server.url}/assets/icon.svg?secret`
    stage.model.script(({ idOf }) => [
      ...say(`It is in **the shed** [${idOf('shed')}], not [r999$].\n\n`),
      { wait: hold.opened },
      ...say(`- Take \`key\` ![a map](${bait})\n- <img src="${bait}">\n\n| Who | When |\n|---|---|\n| Bob | *noon* |`),
    ])
    await alice.editor.press('Control+j')
    await alice.page.keyboard.type('Where is the key?')
    await alice.panel.getByRole('option', { name: 'Ask as a question' }).waitFor()
    await look(alice, `question-prompt-${kind}`)
    for (const key of ['ArrowDown', 'Enter']) await alice.page.keyboard.press(key)
    const answer = alice.panel.locator('.yfork-reply')
    await answer.locator('strong', { hasText: 'the shed' }).waitFor()
    hold.open()
    await answer.getByRole('cell', { name: 'noon' }).waitFor()
    await expect.poll(alice.status).toBe('user-reviewing')
    expect(await answer.innerText()).toMatch(/the shed 1, not \[r999\$\][^]*a map\s+<img src/)
    expect(alice.requests).not.toContain(bait)

    const top = () => alice.editor.getByText('shed').evaluate((dom) => dom.getBoundingClientRect().top)
    expect(await top()).toBeGreaterThan(800)
    await alice.click('Go to source 1')
    expect(await top()).toBeLessThan((await alice.panel.boundingBox())!.y)
    await look(alice, `answer-${kind}`)

    stage.model.script(say('At noon.'), replace('shed', 'loft'))
    await alice.panel.getByRole('textbox', { name: 'Ask about this document' }).fill('Since when?')
    await alice.page.keyboard.press('Enter')
    await answer.getByText('At noon.').waitFor()
    await alice.panel.getByRole('textbox').fill('Move it')
    await alice.panel.getByRole('option', { name: 'Ask for edits' }).click()
    await expect.poll(alice.inserted).toEqual(['loft'])
  })
})

test('on the page, a reader whose token names ai can only ask questions', async () => {
  const alice = await stage.openPage(await stage.createDoc(NOTES), {
    claims: { docs: { '*': 'read' }, ai: true },
    viewport: { width: 375, height: 700 },
    isMobile: true,
    hasTouch: true,
  })
  stage.model.script(({ idOf }) => say(`It is in the **shed** [${idOf('shed')}].`))
  await alice.editor.press('Control+j')
  await alice.page.keyboard.type('Where is the key?\n')
  await alice.click('Go to source 1')
  await look(alice, 'reader-answer')
  await alice.click('Close')
  await expect.poll(alice.status).toBe('closed')
})

test.each([
  ['Allow', ['find_ticket', 'close_ticket'], 'Close a ticket'],
  ['Decline', ['find_ticket'], 'Close a ticket: declined'],
])("the app's tools show as they run, and one that acts waits for %s", async (choice, called, line) => {
  const alice = await stage.openPage(await stage.createDoc(NOTES), { colorScheme: 'dark' })
  search = gate()
  tools.calls.length = 0
  const input = { ticket: 42, note: 'Found it in the <b>loft</b>' }
  stage.model.script(call('find_ticket', { query: 'key' }), call('close_ticket', input), replace('shed', 'loft'))
  await alice.ask('Update this from the tickets')
  await alice.panel.getByText('Search tickets…').waitFor()
  search.open()
  await alice.panel.getByText(input.note).waitFor()
  await look(alice, 'tool-approval')
  expect(toolsCalled()).toEqual(['find_ticket'])
  await alice.click(choice)
  await expect.poll(alice.inserted).toEqual(['loft'])
  await expect.poll(() => alice.panel.locator('.yfork-tools p').allInnerTexts()).toEqual(['Search tickets', line])
  await look(alice, `tool-${choice}`)
  expect(toolsCalled()).toEqual(called)
})

test("the app's own preset is sent with its instructions and the app's context", async () => {
  const alice = await stage.openApp('tiptap', await stage.createDoc(NOTES), {
    sdk: () => ({
      assistantOptions: {
        context: async ({ prompt }: any) => [{ title: 'Style guide', text: `Rules for: ${prompt}` }],
      },
      panelOptions: {
        presets: (offered: string[]) => [
          { label: 'House style', prompt: 'Apply the style', instructions: 'Be terse.' },
          offered[0],
        ],
      },
    }),
  })
  stage.model.script(replace('shed', 'loft'))
  await alice.editor.press('Control+j')
  const options = () => alice.panel.getByRole('option').allInnerTexts()
  await expect.poll(options).toEqual(['House style', 'Fix spelling', 'Ask as a question'])
  await alice.page.keyboard.press('Enter')
  await expect.poll(alice.inserted).toEqual(['loft'])
  for (const words of ['Be terse.', 'Rules for: Apply the style']) expect(stage.model.requests[0].text).toContain(words)
})

test("the panel's prompt and selection go to the app's own backend, which can fail, be retried and be stopped", async () => {
  const doc = await stage.createDoc(NOTES)
  const alice = await stage.openApp('tiptap', doc, {
    sdk: () => ({
      assistantOptions: {
        async backend({ signal, ...request }: any) {
          const response = await fetch('/api/ai', { method: 'POST', body: JSON.stringify(request), signal })
          if (!response.ok) throw new Error('Our model is resting.')
          return response.text()
        },
      },
    }),
  })
  const received: any[] = []
  const hold = gate()
  await alice.page.route('**/api/ai', async (route) => {
    const request = route.request().postDataJSON()
    received.push(request)
    if (received.length === 1) return route.fulfill({ status: 503 })
    if (received.length === 3) return
    await hold.opened
    const { blocks, base } = await new TestFork(stage.server, doc, request.fork).blocks()
    const input = [JSON.stringify({ operations: [{ type: 'replace', id: blocks[0].id, find: 'shed', with: 'loft' }] })]
    await pipeOperations({ url: stage.server.url, token: stage.token(), fork: request.fork, base, input })
    await route.fulfill({ body: 'Moved it.' })
  })
  stage.model.script()
  await alice.caretAfter('the shed', true)
  await alice.ask('Move the key')
  await alice.panel.getByText('Our model is resting.').waitFor()
  await look(alice, 'backend-error')
  await alice.click('Retry')
  await alice.panel.getByText('Thinking…').waitFor()
  hold.open()
  await alice.panel.getByText('Moved it.').waitFor()
  await expect.poll(alice.inserted).toEqual(['loft'])

  await alice.panel.getByRole('textbox').fill('Further')
  await alice.page.keyboard.press('Enter')
  await expect.poll(() => received).toHaveLength(3)
  const aborted = alice.page.waitForEvent('requestfailed', (request) => request.url().endsWith('/api/ai'))
  await alice.click('Stop')
  await Promise.all([aborted, alice.panel.getByText('Stopped.').waitFor()])
  const shared = { doc, fork: received[0].fork, selection: 'the shed' }
  expect(received).toEqual(['Move the key', 'Move the key', 'Further'].map((prompt) => ({ ...shared, prompt })))
  await alice.click('Accept')
  await expect.poll(() => stage.read(doc)).toContain('loft')
  expect(stage.model.requests).toEqual([])
})

test('a selection of table cells tells the server its rows and columns', async () => {
  const row = (name: string) => `<tr><td>${name}1</td><td>${name}2</td><td>${name}3</td></tr>`
  const alice = await stage.openApp('tiptap', await stage.createDoc(`<table>${row('a')}${row('b')}${row('c')}</table>`))
  await alice.editor.getByText('b2').click()
  await alice.editor.getByText('c3').click({ modifiers: ['Shift'] })
  await expect.poll(() => alice.editor.locator('.selectedCell').count()).toBe(4)
  const fields = await alice.page.evaluate(() => (window as any).app.assistant.editor.forkFields())
  const fork = await TestFork.open(stage.server, new URL(alice.page.url()).searchParams.get('doc')!, fields)
  expect(await fork.blocks()).toMatchObject({
    selection: {
      place: {
        cells: [
          [2, 2],
          [3, 3],
        ],
      },
    },
  })
})
