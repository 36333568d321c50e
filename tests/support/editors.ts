// Real Tiptap and BlockNote editors, headless and bound to a Y.Doc.
import './dom'
import {
  BlockNoteEditor,
  BlockNoteSchema,
  createBlockSpec,
  createInlineContentSpec,
  createStyleSpec,
  defaultBlockSpecs,
  defaultInlineContentSpecs,
  defaultStyleSpecs,
} from '@blocknote/core'
import { withCollaboration } from '@blocknote/core/yjs'
import { type AnyExtension, Editor, Extension, Mark, Node } from '@tiptap/core'
import { Code } from '@tiptap/extension-code'
import { CodeBlock } from '@tiptap/extension-code-block'
import { Collaboration } from '@tiptap/extension-collaboration'
import { Image } from '@tiptap/extension-image'
import { TaskItem, TaskList } from '@tiptap/extension-list'
import { Mention } from '@tiptap/extension-mention'
import { TableKit } from '@tiptap/extension-table'
import { UniqueID } from '@tiptap/extension-unique-id'
import type { EditorView } from '@tiptap/pm/view'
import { StarterKit } from '@tiptap/starter-kit'
import type * as Y from 'yjs'

/** `tiptap-ids` is Tiptap with the UniqueID extension. */
export const KINDS = ['tiptap', 'tiptap-ids', 'blocknote'] as const
export type Kind = (typeof KINDS)[number]

export interface EditorOptions {
  /** Adds what the `rich` fixtures hold: tables, tasks, images, mentions, a callout, and glossary and comment marks. */
  rich?: boolean
  /** Declares the suggestion marks and attribute, as an editor bound to a fork must. */
  review?: boolean
  /** More extensions, of the editor's own kind. */
  more?: any[]
}

export interface LiveEditor {
  kind: Kind
  ydoc: Y.Doc
  fragment: Y.XmlFragment
  /** The Tiptap editor; BlockNote is built on one. */
  tiptap: Editor
  blocknote?: BlockNoteEditor<any, any, any>
  view: EditorView
  undo(): void
  destroy(): void
}

const TIPTAP_BLOCKS = [
  'paragraph', 'heading', 'blockquote', 'codeBlock', 'horizontalRule', 'bulletList', 'orderedList', 'listItem',
  'taskList', 'taskItem', 'image', 'table', 'tableRow', 'tableCell', 'tableHeader', 'callout',
]

export const fragmentName = (kind: Kind): string => (kind === 'blocknote' ? 'prosemirror' : 'default')

/** Opens an editor on `ydoc`, and waits until it has mounted. */
export async function openEditor(kind: Kind, ydoc: Y.Doc, options: EditorOptions = {}): Promise<LiveEditor> {
  const element = document.body.appendChild(document.createElement('div'))
  const fragment = ydoc.getXmlFragment(fragmentName(kind))
  const blocknote = kind === 'blocknote' ? mountBlockNote(element, fragment, options) : undefined
  const tiptap = blocknote?._tiptapEditor ?? mountTiptap(element, fragment, kind, options)
  if (!tiptap.isInitialized) await new Promise((created) => tiptap.on('create', created))
  return {
    kind,
    ydoc,
    fragment,
    tiptap,
    blocknote,
    view: tiptap.view,
    undo: () => void (blocknote ? blocknote.undo() : tiptap.commands.undo()),
    destroy() {
      tiptap.destroy()
      element.remove()
    },
  }
}

/** The editor's schema in the form that the server takes. */
export function schemaOf({ kind, tiptap: { schema } }: LiveEditor) {
  const attrs = (specs: Record<string, { default?: unknown }> = {}) =>
    Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, { default: spec.default }]))
  const nodes = Object.values(schema.nodes).map(({ name, spec }) => {
    const { content, group, inline, atom, code, marks } = spec
    return [name, { content, group, inline, atom, code, marks, attrs: attrs(spec.attrs) }]
  })
  const marks = Object.values(schema.marks).map(({ name, spec }) => [
    name,
    { excludes: spec.excludes, group: spec.group, attrs: attrs(spec.attrs) },
  ])
  return {
    topNode: 'doc',
    nodes: Object.fromEntries(nodes),
    marks: Object.fromEntries(marks),
    trailingParagraph: kind !== 'blocknote',
    uniqueIds: kind === 'tiptap-ids' ? TIPTAP_BLOCKS.filter((name) => name in schema.nodes) : undefined,
  }
}

function mountTiptap(element: HTMLElement, fragment: Y.XmlFragment, kind: Kind, { rich, review, more = [] }: EditorOptions) {
  const extensions: AnyExtension[] = [
    StarterKit.configure(review ? { undoRedo: false, code: false, codeBlock: false } : { undoRedo: false }),
    Collaboration.configure({ fragment }),
  ]
  if (rich) extensions.push(TableKit, TaskList, TaskItem.configure({ nested: true }), Image, Mention)
  if (rich) extensions.push(callout, customMark('glossary', 'term'), customMark('comment', 'threadId', ''))
  if (kind === 'tiptap-ids') extensions.push(UniqueID.configure({ types: TIPTAP_BLOCKS }))
  if (review) {
    const excludes = `code bold italic strike underline link${rich ? ' glossary comment' : ''}`
    extensions.push(Code.extend({ excludes }), CodeBlock.extend({ marks: 'insertion deletion' }), ...suggestions())
  }
  return new Editor({ element, extensions: [...extensions, ...more] })
}

function mountBlockNote(element: HTMLElement, fragment: Y.XmlFragment, { rich, review, more = [] }: EditorOptions) {
  const extensions = [...(rich ? [customMark('comment', 'threadId', '')] : []), ...(review ? suggestions() : [])]
  const editor = BlockNoteEditor.create(
    withCollaboration({
      schema: rich ? richBlockNoteSchema() : BlockNoteSchema.create(),
      collaboration: { fragment, user: { name: 'alice', color: '#336699' } },
      extensions: more,
      _tiptapOptions: { extensions },
    }),
  )
  editor.mount(element)
  return editor
}

function richBlockNoteSchema() {
  const render = (tag: string) => () => {
    const dom = document.createElement(tag)
    return { dom, contentDOM: dom }
  }
  const calloutBlock = createBlockSpec(
    { type: 'callout', content: 'inline', propSchema: { tone: { default: 'info' } } },
    { render: render('aside') },
  )
  const mention = createInlineContentSpec(
    { type: 'mention', content: 'none', propSchema: { user: { default: '' } } },
    { render: () => ({ dom: document.createElement('span') }) },
  )
  const glossary = createStyleSpec({ type: 'glossary', propSchema: 'string' }, { render: render('dfn') })
  return BlockNoteSchema.create({
    blockSpecs: { ...defaultBlockSpecs, callout: calloutBlock() },
    inlineContentSpecs: { ...defaultInlineContentSpecs, mention },
    styleSpecs: { ...defaultStyleSpecs, glossary },
  })
}

const callout = Node.create({
  name: 'callout',
  group: 'block',
  content: 'block+',
  addAttributes: () => ({ tone: { default: 'info' } }),
  renderHTML: () => ['aside', 0],
})

// BlockNote admits marks of the group `annotation` in code blocks, and leaves `blocknoteIgnore` ones out of its JSON.
function customMark(name: string, attributes: string, excludes?: string) {
  return Mark.create({
    name,
    excludes,
    group: 'annotation',
    inclusive: false,
    addAttributes: () => Object.fromEntries(attributes.split(' ').map((attribute) => [attribute, { default: null }])),
    extendMarkSchema: (extension) => (extension.name === name ? { blocknoteIgnore: true } : {}),
    renderHTML: () => ['span', 0],
  })
}

function suggestions(): AnyExtension[] {
  const flag = Extension.create({
    name: 'suggestionFlag',
    addGlobalAttributes: () => [{ types: 'nodes', attributes: { suggestion: { default: null, rendered: false } } }],
  })
  const both = 'insertion deletion'
  return [customMark('insertion', 'id change', both), customMark('deletion', 'id change', both), flag]
}
