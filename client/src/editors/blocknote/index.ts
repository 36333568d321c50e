import {
  type Block,
  type BlockNoteEditor,
  createExtension,
  type ExtensionFactoryInstance,
  nodeToBlock,
} from '@blocknote/core'
import type { Node } from 'prosemirror-model'
import type { Assistant } from '../../review/assistant.ts'
import { adoptStyles, h } from '../../common/dom.ts'
import { type Authors, authorsPlugin, yforkPlugin } from '../prosemirror/index.ts'

export { type Authors, watchAuthors } from '../prosemirror/index.ts'

// BlockNote numbers list items by their place in its document, which lacks the suggested ones.
// So while there are any, CSS counts instead, and skips what is struck.
const NUMBERED = '[data-content-type=numberedListItem]'
const CSS = `
.yfork-counting, .yfork-counting .bn-block > .bn-block-group:not(.bn-block-group + *) { counter-reset: yfork }
.yfork-counting .bn-block-content:not(.yfork-deleted, .yfork-deleted *) {
  &:not(${NUMBERED}) { counter-set: yfork 0 }
  &${NUMBERED} { counter-increment: yfork; --index: counter(yfork) }
  &${NUMBERED}[data-start] { counter-set: yfork attr(data-start type(<integer>)) }
}
.bn-editor .yfork-inserted .bn-block-content { white-space: break-spaces }
`

/** BlockNote itself converts what its earlier versions wrote: colours on a container, and styles in code. */
const MIGRATED =
  /^blockContainer\.(text|background)Color$|^codeBlock > (bold|italic|underline|strike|code|link|\w+Color)$/

/** The BlockNote extension that shows an assistant's drafts. Add it to an editor with Yjs 13 collaboration. */
export function yforkExtension(assistant: Assistant): ExtensionFactoryInstance {
  return createExtension(({ editor }) => ({
    key: 'yfork',
    prosemirrorPlugins: [
      yforkPlugin(assistant, {
        editor: 'blocknote',
        migrates: MIGRATED,
        renderBlock: (node) => renderBlock(editor, node),
        editorClass: (blocks) => (blocks.some((block) => block.querySelector(NUMBERED)) ? 'yfork-counting' : ''),
      }),
    ],
    mount: ({ dom }: { dom: HTMLElement }) => adoptStyles(dom, CSS),
  }))()
}

/** The BlockNote extension that tints text by author. */
export const authorsExtension = (authors: Authors): ExtensionFactoryInstance =>
  createExtension(() => ({ key: 'yforkAuthors', prosemirrorPlugins: [authorsPlugin(authors)] }))()

/** BlockNote draws blocks outside its schema. Table rows and cells are left to the schema. */
function renderBlock(editor: BlockNoteEditor, node: Node): HTMLElement | null {
  const isGroup = node.type.name === 'blockGroup'
  if (!isGroup && !node.type.isInGroup('bnBlock')) return null
  const { schema } = node.type
  const group = isGroup ? node : schema.nodes.blockGroup.create(null, node)
  const doc = schema.topNodeType.create(null, group)
  const template = h('template')
  template.innerHTML = editor.blocksToFullHTML(group.children.map((block) => nodeToBlock(block, doc) as Block))
  // Its menus look blocks up by these attributes, and these blocks are not in the document.
  for (const element of template.content.querySelectorAll('[data-node-type]')) {
    element.removeAttribute('data-node-type')
    element.removeAttribute('data-id')
  }
  const drawn = template.content.firstElementChild!
  return (isGroup ? drawn : drawn.firstElementChild) as HTMLElement
}
