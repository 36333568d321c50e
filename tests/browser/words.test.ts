// The words in the panel, in jsdom: Markdown, translation and cards.
import '../support/dom.ts'
import { createAssistant, STRINGS } from '@yfork/client'
import { mountPanel } from '@yfork/client/ui'
import { expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { renderMarkdown } from '../../client/src/ui/markdown.ts'
import { newDoc, retype, TestFork, update } from '../forks/support.ts'
import { useServer } from '../support/server.ts'

const server = useServer()

const cite = (label: string) => (label === 'r1$' ? document.createElement('cite') : null)
const html = (markdown: string) =>
  renderMarkdown(markdown, cite)
    .map(({ outerHTML }) => outerHTML)
    .join('')

test.each([
  ['a **b *c* d** ~~e~~ `*f*`', '<p>a <strong>b <em>c</em> d</strong> <s>e</s> <code>*f*</code></p>'],
  ['***both*** *a* and _b_', '<p><strong><em>both</em></strong> <em>a</em> and <em>b</em></p>'],
  ['snake_case_name, 2 * 3 * 4, \\*x\\*, **open', '<p>snake_case_name, 2 * 3 * 4, *x*, **open</p>'],
  ['[r1$][r2$] [r1$, r1$]', '<p><cite></cite>[r2$] <cite></cite><cite></cite></p>'],
  ['## Head\r\n> quote\r\n\r\n---', '<h3>Head</h3><blockquote><p>quote</p></blockquote><hr>'],
  [
    'To do:\n3. one\n   - two\n\n4. three',
    '<p>To do:</p><ol start="3"><li><p>one</p><ul><li><p>two</p></li></ul></li><li><p>three</p></li></ol>',
  ],
  ['```js\n<b>**x**\n\ny', '<pre tabindex="0">&lt;b&gt;**x**\n\ny</pre>'],
  ['a | b\n--|:-:\n1 | x \\| y', '<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>x | y</td></tr></table>'],
  ['<script>alert(1)</script>', '<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>'],
  ['![alt](https://example.com/a.png) [x](javascript:alert(1)) [y](//example.com)', '<p>alt x y</p>'],
  [
    '[a](https://example.com/)',
    '<p><a href="https://example.com/" title="https://example.com/" target="_blank" rel="noopener noreferrer">a</a></p>',
  ],
])('%j', (markdown, expected) => expect(html(markdown)).toBe(expected))

test.each(['> ', '- ', '*a ', '[', '`a ', '**_', '[a]('])('a long run of %j keeps its last word', (unit) => {
  expect(html(`${unit.repeat(20_000)} end`)).toContain('end')
})

test('with every string replaced, the panel shows no English of its own', async () => {
  const replace = (value: unknown) => (typeof value === 'function' ? () => '§' : Array.isArray(value) ? ['§'] : '§')
  const strings = Object.fromEntries(Object.entries(STRINGS).map(([name, value]) => [name, replace(value)]))
  const doc = await newDoc(server, '<p>teh</p><p>recieve</p>')
  const assistant = createAssistant({ url: server.url, doc, ydoc: new Y.Doc(), token: server.token(), strings })
  const container = document.body.appendChild(document.createElement('div'))
  const panel = mountPanel(assistant, { container })
  onTestFinished(() => [panel, assistant].forEach((part) => part.destroy()))
  const words = new Set<string>()
  assistant.subscribe(() => {
    for (const element of container.querySelectorAll('*:not(dd *, .yfork-reply)')) {
      const labels = ['title', 'aria-label', 'placeholder'].map((name) => element.getAttribute(name))
      const text = element.children.length === 0 ? element.textContent : ''
      for (const word of [...labels, text].join(' ').match(/[a-z]+/gi) ?? []) words.add(word)
    }
  })

  panel.open()
  await expect.poll(() => container.querySelector('[role=option]')).not.toBeNull()
  await assistant.ask('No model').catch(() => {})
  await assistant.ask({ builtin: 'spelling' })
  await expect.poll(() => container.querySelectorAll('.yfork-cards ins')).toHaveLength(2)
  await retype(await server.connect(doc), 'teh', 'tea')
  await expect.poll(() => container.querySelector('.yfork-conflict')).not.toBeNull()
  expect([...words]).toEqual([])
})

test("the next draft's card shows its own words, although its ids are the same", async () => {
  const doc = await newDoc(server, '<p>One</p>')
  for (const word of ['Two', 'Three']) {
    const fork = await TestFork.open(server, doc)
    await fork.suggest([update((await fork.ids())[0], `<p>${word}</p>`)])
  }
  const assistant = createAssistant({ url: server.url, doc, ydoc: new Y.Doc(), token: server.token() })
  const panel = mountPanel(assistant)
  onTestFinished(() => [panel, assistant].forEach((part) => part.destroy()))
  await expect.poll(() => assistant.state.drafts).toHaveLength(2)
  for (const draft of [...assistant.state.drafts, ...assistant.state.drafts]) {
    await assistant.openFork(draft.id)
    expect(`<p>${panel.element.querySelector('.yfork-cards ins')!.textContent}</p>`).toBe(draft.suggestions[0].after)
  }
})
