// Imports and exports, judged by the real editors.
import { describe, expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { type Kind, openEditor, schemaOf } from '../support/editors'
import { fixture } from '../support/files'
import { Judge } from '../support/judge'
import { useDocuments } from './support'

const { server, put, create, get, getUpdate } = useDocuments()

const EXTENSIONS = 'extensions=table,taskList,image,mention'

async function open(kind: Kind, update?: Uint8Array) {
  const ydoc = new Y.Doc()
  if (update) Y.applyUpdate(ydoc, update)
  const editor = await openEditor(kind, ydoc, { rich: true })
  onTestFinished(() => editor.destroy())
  return editor
}

/** The document as the editor shows it, once the editor has found nothing to delete or repair. */
async function shown(kind: Kind, name: string) {
  const judge = await Judge.open(kind, { rich: true })
  onTestFinished(() => judge.destroy())
  judge.see(await getUpdate(name))
  expect(judge.faults).toEqual([])
  expect(judge.states).toBe(1)
  return judge.editor.tiptap.getJSON()
}

/** JSON without block ids, and with an unset column width spelled one way. */
function plain(json: unknown) {
  const isUnset = (value: any) => value === null || (Array.isArray(value) && value.every((width) => !width))
  return JSON.parse(JSON.stringify(json, (key, value) => (key === 'id' || isUnset(value) ? undefined : value)))
}

/** An editor that holds the `rich` fixture, less the blocks with custom types, which only their own app can parse. */
async function stockRich(editor: 'tiptap' | 'blocknote') {
  const live = await open(editor, fixture(`documents/${editor}-rich.ydoc`))
  const blocks = editor === 'tiptap' ? live.fragment : (live.fragment.get(0) as Y.XmlElement)
  const custom = editor === 'tiptap' ? /<(callout|comment)/ : /<(callout|comment|mention)/
  for (let at = blocks.length - 1; at >= 0; at--) if (custom.test(String(blocks.get(at)))) blocks.delete(at)
  return live
}

const MARKDOWN = `# Tides

A **bold** and *slanted* ~~old~~ \`code\` [link](https://example.com/?a=1&b=2)\\
on two lines.

- one
  1. nested
- [x] done

> quoted

\`\`\`js
a < b
\`\`\`

| Day | High |
| --- | --- |
| Monday | 06:10 |

![The tower](https://example.com/tower.png)

---

The end.
`

describe.each([
  ['tiptap', 'tiptap-ids'],
  ['blocknote', 'blocknote'],
] as const)('%s', (editor, kind) => {
  test.each(['basic', 'rich'])('the %s fixture reads as the JSON that the editor gave', async (size) => {
    const name = await create('application/octet-stream', fixture(`documents/${editor}-${size}.ydoc`))
    expect(await get(name, 'json')).toEqual(JSON.parse(String(fixture(`documents/${editor}-${size}.json`))))
  })

  test('its JSON imports whole, with ids and custom types', async () => {
    const json = fixture(`documents/${editor}-rich.json`)
    const { name, body } = await put('application/json', json)
    expect(body.dropped).toEqual([])
    expect(await get(name, 'json')).toEqual(JSON.parse(String(json)))
    const original = await open(kind, fixture(`documents/${editor}-rich.ydoc`))
    const unordered = (doc: unknown) => JSON.stringify(doc).replace(/"t[12]"/g, '"t"')
    expect(unordered(await shown(kind, name))).toEqual(unordered(original.tiptap.getJSON()))
  })

  test('its own HTML imports as the document that it came from', async () => {
    const { tiptap, blocknote } = await stockRich(editor)
    const exports = blocknote ? [blocknote.blocksToHTMLLossy(), blocknote.blocksToFullHTML(blocknote.document)] : [tiptap.getHTML()]
    for (const html of exports) {
      const { name, body } = await put('text/html', html, `editor=${editor}&${EXTENSIONS}`)
      expect(body.dropped).toEqual([])
      expect(plain(await shown(editor, name))).toEqual(plain(tiptap.getJSON()))
    }
  })

  test('exported HTML imports as the same document', async () => {
    const { tiptap, ydoc } = await stockRich(editor)
    const html = await get(await create('application/octet-stream', Y.encodeStateAsUpdate(ydoc)), 'html')
    const name = await create('text/html', html, `editor=${editor}&${EXTENSIONS}`)
    expect(plain(await shown(editor, name))).toEqual(plain(tiptap.getJSON()))
  })

  test('Markdown imports as a valid document, and exports as it was', async () => {
    const name = await create('text/markdown', MARKDOWN, `editor=${editor}&${EXTENSIONS}`)
    expect(JSON.stringify(await shown(editor, name))).toMatch(/"checked":true.*"language":"js".*"tableHeader".*tower\.png/)
    expect(await get(name, 'markdown')).toBe(MARKDOWN.replace('- [x]', '\n* [x]'))
  })

  test('untidy HTML imports as a document that needs no repair', async () => {
    const html = `<ul><ul><li><img src=a.png></ul><li><h2>b<pre>c</pre></ul><b><code>d</code></b><blockquote></blockquote>
      <table><tr><td rowspan=7 colwidth=80><table><td>e</table><td colspan=0><hr><tr><tr><th colspan=3>f</table><ol></ol>g`
    const name = await create('text/html', html, `editor=${editor}&${EXTENSIONS}`)
    const text = [...JSON.stringify(await shown(editor, name)).matchAll(/"text":"(.)"/g)].map(([, letter]) => letter)
    expect(text.join('')).toBe('bcdefg')
  })

  test('an empty import is one empty paragraph', async () => {
    const name = await create('text/html', '', `editor=${editor}&${EXTENSIONS}`)
    expect(plain(await shown(editor, name))).toEqual(plain((await open(editor)).tiptap.getJSON()))
  })

  test("the editor's stored schema decides what is a default", async () => {
    const name = await create('application/octet-stream', fixture(`documents/${editor}-rich.ydoc`))
    const schema = schemaOf(await open(kind))
    schema.nodes.callout.attrs.tone.default = 'warning'
    expect(await get(name, 'html')).toContain('<div data-type="callout" data-tone="warning">')
    expect((await server.request('PUT', `/v1/docs/${name}/schema`, { json: schema })).status).toBe(204)
    await server.restart()
    expect(await get(name, 'html')).toContain('<div data-type="callout">')
  })
})

test('Tiptap parses exported HTML as the same document', async () => {
  const { tiptap, ydoc } = await stockRich('tiptap')
  const html = await get(await create('application/octet-stream', Y.encodeStateAsUpdate(ydoc)), 'html')
  const fresh = await open('tiptap')
  fresh.tiptap.commands.setContent(html)
  expect(fresh.tiptap.getJSON()).toEqual(tiptap.getJSON())
})

test('BlockNote parses exported HTML as the same blocks', async () => {
  const { blocknote, ydoc } = await stockRich('blocknote')
  // Its parser skips an empty paragraph, and reads even its own export of a file as a link.
  blocknote!.removeBlocks(['b4', 'b31'])
  const html = await get(await create('application/octet-stream', Y.encodeStateAsUpdate(ydoc)), 'html')
  expect(plain(blocknote!.tryParseHTMLToBlocks(html))).toEqual(plain(blocknote!.document))
})
