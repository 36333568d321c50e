// Markdown as GitHub, Obsidian and Notion save it, and what the real editors do with a fresh import.
import { describe, expect, onTestFinished, test } from 'vitest'
import type { Kind } from '../support/editors'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { useDocuments } from './support'

const { server, put, create, get, getUpdate } = useDocuments()

const file = (name: string) => String(fixture(`markdown/${name}.md`))

/** The stock editor, once it has opened the document and written nothing to it. */
async function view(kind: Kind, name: string) {
  const judge = await Judge.open(kind)
  onTestFinished(() => judge.destroy())
  judge.see(await getUpdate(name))
  expect([judge.faults, judge.states]).toEqual([[], 1])
  return judge.editor
}

describe.each(['tiptap', 'blocknote'] as const)('%s', (editor) => {
  const upload = (source: string, type = 'text/markdown') => create(type, source, `editor=${editor}`)

  test.each(['math', 'footnotes', 'alert-wikilink', 'bare-url', 'ends-in-list'])('%s.md comes back as it was written', async (sample) => {
    const source = file(sample)
    for (const saved of [source, `\ufeff${source.replaceAll('\n', '\r\n')}`]) {
      const { name, body } = await put('text/markdown', saved, `editor=${editor}`)
      expect([await get(name, 'markdown'), body.dropped]).toEqual([source.replace('\n[^2]:', '\n\n[^2]:'), []])
      await view(editor, name)
    }
  })

  test('formulas and notes are in the text', async () => {
    expect(await get(await upload(file('math')), 'text')).toBe(file('math').trimEnd())
    expect(await get(await upload(file('footnotes')), 'text')).toContain('[^1]: Almanac\n\n[^2]: Harbourmaster (retired)')
  })

  test('bold holds next to CJK punctuation', async () => {
    expect(await get(await upload(file('cjk-bold')), 'html')).toBe('<p><strong>注意：</strong>船は港にあります。鍵は<strong>「青い箱」</strong>の中です。</p>')
  })

  test('a bare address is a link', async () => {
    expect(await get(await upload(file('bare-url')), 'html')).toContain('<a href="https://example.com/tides">https://example.com/tides</a>')
  })

  test('an operation reads the same Markdown', async () => {
    const name = await upload('Start')
    const fork = `/v1/forks/${(await server.request('POST', `/v1/docs/${name}/forks`)).body.id}`
    const [{ id }] = (await server.request('GET', `${fork}/blocks`)).body.blocks
    const blocks = ['math', 'alert-wikilink', 'footnotes'].map(file)
    const operations = [{ type: 'add', referenceId: id, position: 'after', blocks }]
    await server.request('POST', `${fork}/operations?format=markdown`, { json: { operations } })
    expect((await server.request('POST', `${fork}/accept`)).status).toBe(200)
    expect(await get(name, 'markdown')).toBe(['Start\n', ...blocks].join('\n').replace('\n[^2]:', '\n\n[^2]:'))
  })

  test.each([
    ['text/markdown', '# README.md\n\nText'],
    ['text/markdown', '- Write to ann@example.com\n- or (www.example.com)\n\n---'],
    ['text/markdown', 'See **example**.org/a?b=1\n\n> quoted'],
    ['text/html', '<p>See (https://example.com/a) <br></p><h2>https://example.com/b</h2>'],
    ['text/html', '<blockquote><p>mailto:ann@example.com</p></blockquote><pre>example.com</pre>'],
    ['text/html', '<p>example.com&nbsp;</p>'],
    ['text/plain', 'At http://localhost:3000\n\nor https://example.com'],
  ])('a viewer writes nothing to %s %j', async (type, source) => {
    const name = await upload(source, type)
    await view(editor, name)
    await view(editor, await create('application/json', JSON.stringify(await get(name, 'json'), (key, value) => (key === 'marks' ? undefined : value))))
  })
})

test('two numbered lists that touch each count from one in BlockNote, also after a trip through Markdown', async () => {
  const first = await create('text/html', '<ol><li>Rig</li><li>Launch</li></ol><ol start="1"><li>Land</li><li>Stow</li></ol><p>End.</p>', 'editor=blocknote')
  const second = await create('text/markdown', await get(first, 'markdown'), 'editor=blocknote')
  for (const name of [first, second]) {
    const items = (await view('blocknote', name)).view.dom.querySelectorAll('[data-index]')
    expect([...items].map((item) => item.getAttribute('data-index'))).toEqual(['1', '2', '1', '2'])
  }
})
