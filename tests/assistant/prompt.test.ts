// What the model is told of the selection, the editor and the conversation.
import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { newDoc, readDoc, TestFork, texts } from '../forks/support'
import { fixture } from '../support/files'
import { edit, type ModelRequest, say } from '../support/model'
import { newFork, newTableDoc, promptOf, proposed, run, useAssistant } from './support'

const { server, model } = await useAssistant(undefined, { args: ['--context-tokens', '3000'] })
const systemOf = ({ body }: ModelRequest): string => body.messages[0].content
const position = (type: Y.AbstractType<any>, index: number) => Y.relativePositionToJSON(Y.createRelativePositionFromTypeIndex(type, index))

async function firstRequest(doc: string, options: object = {}): Promise<ModelRequest> {
  model.script(say('No.'))
  await run(await TestFork.open(server, doc, options))
  return model.requests[0]
}

describe('the selection', () => {
  test('names its occurrence', async () => {
    const doc = await newDoc(server, '<p>The boat left, the boat came, the boat sank.</p>')
    const [text] = texts((await server.connect(doc)).ydoc)
    const request = await firstRequest(doc, { selection: { anchor: position(text, 19), head: position(text, 23) } })
    expect(promptOf(request)).toContain('"boat". It is occurrence 2 of that text in its block, after "The boat left, the ".')
  })

  test('names its cells', async () => {
    const doc = await newTableDoc(server, `<table>${'<tr><td>a</td><td>b</td><td>c</td></tr>'.repeat(3)}</table>`)
    const cells = texts((await server.connect(doc)).ydoc)
    const request = await firstRequest(doc, { selection: { anchor: position(cells[7], 1), head: position(cells[4], 0) } })
    expect(promptOf(request)).toContain('rows 2 to 3 and columns 2 to 2')
  })
})

describe('the system prompt', () => {
  test('gives each custom node and mark in a form that an edit can use', async () => {
    const schema = JSON.parse(fixture('schemas/tiptap-starter.json').toString())
    Object.assign(schema.nodes, {
      callout: { group: 'block', content: 'paragraph+', attrs: { tone: { default: 'info' } } },
      inlineMath: { group: 'inline', inline: true, attrs: { latex: { default: '' } } },
    })
    schema.marks.comment = { excludes: '', attrs: { threadId: { default: null } } }
    const formOf = (request: ModelRequest, name: string) => new RegExp(`^- ${name}: (<.*>)`, 'm').exec(systemOf(request))![1]
    model.script((request) => {
      const blocks = [formOf(request, 'callout'), `<p>${formOf(request, 'inlineMath')}${formOf(request, 'comment')}</p>`]
      return edit([{ type: 'add', referenceId: request.idOf('oars'), position: 'after', blocks }])
    })
    const added = proposed(await run(await TestFork.open(server, await newDoc(server), { schema }))).join('')
    for (const part of ['data-type="callout" data-tone="..."', 'data-latex="..."', 'data-mark="comment" data-thread-id="..."']) expect(added).toContain(part)
    expect(systemOf(model.requests[0])).toContain('(it holds: paragraph+)')
  })

  test('has an example of each operation', async () => {
    const examples = systemOf(await firstRequest(await newDoc(server))).split('\n').filter((line) => line.startsWith('{'))
    expect(examples.map((line) => JSON.parse(line).type)).toEqual(['update', 'add', 'delete', 'replace', 'move', 'comment'])
  })

  test('and the document show a comment under its plain name', async () => {
    const request = await firstRequest(await newDoc(server, fixture('documents/tiptap-rich.ydoc')))
    expect(promptOf(request)).toContain('data-mark=\\"comment\\"')
    expect(request.text).not.toMatch(/comment--/)
  })

  test('says how to clear formatting, and a model that only leaves it out is told again', async () => {
    const doc = await newDoc(server, '<p data-text-color="red" style="text-align:right">Oars</p>', 'blocknote')
    const write = (tag: (request: ModelRequest) => string) => (request: ModelRequest) => edit([{ type: 'update', id: request.idOf('Oars'), block: `${tag(request)}Oars</p>` }])
    model.script(write(() => '<p>'), write((request) => /To clear them, write (<p.*>)/.exec(systemOf(request))![1]))
    const fork = await TestFork.open(server, doc)
    expect(proposed(await run(fork))).toEqual(['<p>Oars</p>'])
    expect(model.requests[1].body.messages.at(-1).content).toContain('write its default')
    await fork.post('accept')
    expect(await readDoc(server, doc, 'html')).not.toMatch(/red|right/)
  })
})

test('a long conversation is trimmed now and then, keeps its first request, and says what is left out', async () => {
  const fork = await newFork(server)
  model.script()
  model.always(say(`Noted. ${'word '.repeat(30)}`))
  for (let n = 1; n <= 30; n++) await run(fork, { prompt: `Rule ${n}: ${'be brief '.repeat(15)}` })
  const histories = model.requests.map(({ body }) => JSON.stringify(body.messages.slice(0, -1)).slice(0, -1))
  const rewrites = histories.slice(1).filter((history, n) => !history.startsWith(histories[n]))
  expect(rewrites.length).toBeOneOf([1, 2, 3, 4])
  expect(histories.at(-1)).toMatch(/Rule 1:.*\(\d+ requests are left out here\.\).*Rule 29:/)
  expect(histories.at(-1)!.length - histories[0].length).toBeLessThan(6000)
})

test('an instruction that is over the whole budget is cut short, not dropped', async () => {
  const fork = await newFork(server)
  model.script(say('Yes.'), say('Yes.'))
  await run(fork, { prompt: `Use this glossary. ${'term '.repeat(5000)}` })
  await run(fork)
  expect(model.requests[1].body.messages[1].content).toMatch(/^Use this glossary\..*\(cut\)$/)
})
