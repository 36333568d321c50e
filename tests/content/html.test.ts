// HTML as Word, Google Docs, Notion and other programs save it.
import { spawnSync } from 'node:child_process'
import { describe, expect, onTestFinished, test } from 'vitest'
import { BINARY, cleanEnv } from '../support/binary'
import { fixture, fixturePath } from '../support/files'
import { Judge } from '../support/judge'
import { ON_POSTGRES } from '../support/modes'
import { unstartedServer } from '../support/server'
import { useDocuments } from './support'

const { server, put, create, get, getUpdate } = useDocuments()

const file = (name: string) => fixture(`html/${name}.html`)
const kinds = (dropped: { what: string }[] = []) => dropped.map(({ what }) => what)

/** Each sample, the Markdown that it stands for, and what an import lists. */
const SAMPLES: [string, string, string[]][] = [
  ['word-list', '1. Launch the boat\n   - Check the bung\n\nEnd.\n', []],
  [
    'google-download',
    '**Never** moor at the ~~north~~ *south* quay, all 102 metres of it.\n\n- Boats\n  - Dinghy\n\nEnd.\n',
    ['superscript formatting (kept as text)'],
  ],
  ['notion-todo', '- [x] Paint the hull\n- [ ] Mend the sail\n\nEnd.\n', []],
  ['math-katex', 'The area is $r^2$ in all.\n', ['formula (kept as TeX)']],
  ['end-br', 'Low\\\ntide\n', []],
  ['unbold', '<strong>Warning: </strong>the slip is wet.\n', []],
  ['rtl', 'القارب في الميناء.\n', ['right-to-left direction']],
  ['word-1252', 'The café’s “boat” costs €5…\n', []],
  ['word-utf16', 'The café’s boat\n', []],
]

describe.each(['tiptap', 'blocknote'] as const)('%s', (editor) => {
  const query = `editor=${editor}&extensions=table,taskList`

  test.each(SAMPLES)('%s.html imports whole, and the editor repairs nothing', async (sample, markdown, dropped) => {
    const { name, status, body } = await put('text/html', file(sample), query)
    expect([status, kinds(body.dropped)]).toEqual([201, dropped])
    expect(await get(name, 'markdown')).toBe(markdown)
    const judge = await Judge.open(editor, { rich: true })
    onTestFinished(() => judge.destroy())
    judge.see(await getUpdate(name))
    expect(judge.faults).toEqual([])
  })

  test('columns keep their widths', async () => {
    const json = JSON.stringify(await get(await create('text/html', file('col-widths'), query), 'json'))
    expect(json.match(/"colwidth":\[\d+\]/g)).toEqual(['"colwidth":[120]', '"colwidth":[300]'])
  })

  test.each([String(file('two-lists')), String(file('two-lists')).replace(' start="1"', '')])(
    'two numbered lists stay two, through Markdown too',
    async (html) => {
      const markdown = await get(await create('text/html', html, query), 'markdown')
      const again = await get(await create('text/markdown', markdown, query), 'markdown')
      expect(again.match(/^\d/gm)).toEqual(['1', '2', '1', '2'])
    },
  )

  test('an operation reads the same HTML', async () => {
    const name = await create('text/html', '<p>Start.</p>', query)
    const { body: fork } = await server.request('POST', `/v1/docs/${name}/forks`)
    const { body: read } = await server.request('GET', `/v1/forks/${fork.id}/blocks`)
    const blocks = [`<style>.old{text-decoration:line-through}</style><p class="old">$100</p>`, String(file('word-list'))]
    const operations = [{ type: 'add', referenceId: read.blocks[0].id, position: 'after', blocks }]
    expect((await server.request('POST', `/v1/forks/${fork.id}/operations`, { json: { operations } })).status).toBe(200)
    expect((await server.request('POST', `/v1/forks/${fork.id}/accept`)).status).toBe(200)
    expect(await get(name, 'html')).toMatch(/^<p>Start.<\/p><p><s>\$100<\/s><\/p><ol><li><p>Launch the boat<\/p><ul><li>(<p>)?Check the bung/)
  })
})

describe('encodings', () => {
  const cafe = Uint8Array.of(0x63, 0x61, 0x66, 0xe9)

  test.each(['text/html; charset=windows-1252', 'text/markdown;CHARSET="ISO-8859-1"', 'text/plain; format=flowed; charset=latin1'])(
    '%s is honoured',
    async (type) => expect(await get(await create(type, cafe), 'text')).toBe('café'),
  )

  test('none is guessed', async () => {
    const refusal = async (type: string) => {
      const { status, body } = await put(type, cafe)
      return `${status} ${body.error.message}`
    }
    expect(await refusal('text/html')).toMatch(/^400 .*not UTF-8 text \(byte 3\)/)
    expect(await refusal('text/html; charset=klingon')).toMatch(/^400 .*"klingon" is unknown/)
    expect(await refusal('text/html; charset=shift_jis')).toMatch(/^400 .*not the Shift_JIS text/)
  })

  test.skipIf(ON_POSTGRES)('the import command honours what a file declares', async () => {
    const own = unstartedServer()
    const run = spawnSync(BINARY, ['import', fixturePath('html'), '--data', own.data], { env: cleanEnv({}), encoding: 'utf8' })
    expect(run).toMatchObject({ status: 0 })
    await own.start()
    const text = async (doc: string) => (await own.request('GET', `/v1/docs/${doc}?format=text`)).body
    expect([await text('word-1252'), await text('word-utf16')]).toEqual(['The café’s “boat” costs €5…', 'The café’s boat'])
  })
})

describe('limits', () => {
  const tooMany = '<br>'.repeat(1_000_001)

  test('an import of too many nodes is refused', async () => {
    const { status, body } = await put('text/html', tooMany)
    expect([status, body.error.message]).toEqual([413, expect.stringContaining('more than 1000000 nodes')])
  })

  test('a style sheet whose rules all have to be tried on every element is refused', async () => {
    const rules = Array.from({ length: 3000 }, (_, n) => `:nth-child(${n}){color:red}`).join('')
    const { status, body } = await put('text/html', `<style>${rules}</style>${'<p>x'.repeat(3000)}`)
    expect([status, body.error.message]).toEqual([413, expect.stringContaining('too many styles')])
  })
})
