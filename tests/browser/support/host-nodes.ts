// Content that only a node view draws, as with the math and details extensions. It runs in the browser.
import { createBlockSpec } from '@blocknote/core'
import { Node } from '@tiptap/core'

const element = (tag: string, text = '') => Object.assign(document.createElement(tag), { textContent: text })

export const InlineMath = Node.create({
  name: 'inlineMath',
  group: 'inline',
  inline: true,
  atom: true,
  addAttributes: () => ({ latex: { default: '' } }),
  renderHTML: ({ node }) => ['span', { 'data-type': 'inline-math', 'data-latex': node.attrs.latex }],
  addNodeView:
    () =>
    ({ node }) => ({ dom: element('var', node.attrs.latex) }),
})

export const Details = Node.create({
  name: 'details',
  group: 'block',
  content: 'paragraph+',
  renderHTML: () => ['details', 0],
  addNodeView: () => () => {
    const [dom, toggle, contentDOM] = [element('div'), element('button', 'More'), element('div')]
    toggle.className = 'toggle'
    toggle.contentEditable = 'false'
    toggle.onclick = () => contentDOM.toggleAttribute('hidden')
    contentDOM.hidden = true
    dom.append(toggle, contentDOM)
    return { dom, contentDOM, ignoreMutation: ({ type }) => type === 'attributes' }
  },
})

export const blockNoteMath = createBlockSpec(
  { type: 'math', content: 'none', propSchema: { latex: { default: '' } } },
  { render: ({ props }) => ({ dom: element('var', props.latex) }) },
)
