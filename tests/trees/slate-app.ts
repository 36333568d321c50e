// A Slate editor in React with the SDK, for a browser. Its address says what to open, as that of the examples does.
import { createAssistant } from '@yfork/client'
import { registerAuthors, registerYfork, watchAuthors } from '@yfork/client/slate'
import { mountPanel } from '@yfork/client/ui'
import { createElement as h, Fragment, useEffect } from 'react'
import { createRoot } from 'react-dom/client'
import { createEditor } from 'slate'
import { Editable, type RenderElementProps, type RenderLeafProps, Slate, withReact } from 'slate-react'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'
import { bindSlate } from '../support/slate'

const TAGS: Record<string, string> = {
  paragraph: 'p', 'heading-one': 'h1', 'heading-two': 'h2', 'block-quote': 'blockquote', 'bulleted-list': 'ul', 'list-item': 'li',
  table: 'table', 'table-row': 'tr', 'table-cell': 'td', link: 'a', image: 'div',
}
const elements = Object.fromEntries(Object.keys(TAGS).map((type) => [type, {}]))

const { url, doc, token } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))
const ydoc = new Y.Doc()
const assistant = createAssistant({ url, doc, ydoc, token })
const authors = watchAuthors({ url, doc, ydoc, token, visible: false })
const provider = new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token } })
await new Promise((resolve) => provider.once('sync', resolve))
const editor = bindSlate(ydoc, withReact(createEditor()))

const renderElement = ({ element: { type, url }, attributes, children }: RenderElementProps & { element: any }) =>
  h(TAGS[type], { ...attributes, href: type === 'link' ? url : undefined }, type === 'table' ? h('tbody', {}, children) : children)
const renderLeaf = ({ leaf, attributes, children }: RenderLeafProps & { leaf: any }) =>
  h(leaf.bold ? 'strong' : leaf.italic ? 'em' : leaf.code ? 'code' : 'span', attributes, children)

function App() {
  useEffect(() => registerYfork(editor, assistant, { elements }), [])
  useEffect(() => registerAuthors(editor, authors), [])
  useEffect(() => mountPanel(assistant).destroy, [])
  const toggle = h('button', { onClick: () => authors.show(!authors.visible) }, 'Authors')
  const editable = h(Editable, { renderElement, renderLeaf, 'aria-label': 'Document' })
  return h(Slate, { editor, initialValue: editor.children, children: h(Fragment, {}, toggle, editable) })
}

createRoot(document.querySelector('#root')!).render(h(App))
