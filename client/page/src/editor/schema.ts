import {
  type AnyExtension,
  type Attribute,
  type Attributes,
  Extension,
  type Extensions,
  getExtensionField,
  getSchema,
  Mark,
  Node,
} from '@tiptap/core'
import { TaskItem, TaskList } from '@tiptap/extension-list'
import { TableKit } from '@tiptap/extension-table'
import { StarterKit } from '@tiptap/starter-kit'
import { describeSchema } from '@yfork/client/prosemirror'
import { type Extra, EXTRAS } from './extras.ts'
import { PageImage } from './image-node.ts'

interface TypeSpec {
  content?: string
  group?: string
  inline?: boolean
  marks?: string
  excludes?: string
  attrs?: Record<string, { default?: unknown }>
}

/** A document's schema, as the server keeps it. */
export interface StoredSchema {
  editor?: string
  nodes: Record<string, TypeSpec>
  marks?: Record<string, TypeSpec>
}

const partsOf = (kit: AnyExtension): Extensions =>
  getExtensionField<() => Extensions>(kit, 'addExtensions', { name: kit.name, options: kit.options, storage: {} })()

const PARTS: Extensions = [
  // Without a trailing node, looking at a document never writes to it.
  ...partsOf(StarterKit.configure({ undoRedo: false, trailingNode: false, link: { openOnClick: false } })),
  ...partsOf(TableKit),
  TaskList,
  TaskItem.configure({ nested: true }),
  PageImage,
]

/** An attribute of another editor's, which typing would strip if the schema lacked it. */
function keptAttribute(name: string): Attribute {
  // No two blocks may share an id, so neither Enter nor a copy passes it on.
  if (name === 'id') return { default: null, rendered: false, keepOnSplit: false, parseHTML: () => null }
  const key = `data-kept-${name.replace(/\W/g, '')}`
  return {
    default: null,
    renderHTML: (attributes) => ({ [key]: JSON.stringify(attributes[name]) }),
    parseHTML(element) {
      try {
        return JSON.parse(element.getAttribute(key) ?? 'null')
      } catch {
        return null
      }
    },
  }
}

const KeepIds = Extension.create({
  name: 'keepIds',
  addGlobalAttributes: () => [{ types: 'nodes', attributes: { id: keptAttribute('id') } }],
})

/** All that the page's editor can hold. */
export const ALL_CONTENT: Extensions = [...PARTS, KeepIds]

/** What the page stores on the documents that it creates. */
export const ownSchema = (): object =>
  describeSchema(getSchema(ALL_CONTENT), { trailingParagraph: false, uniqueIds: [] })

/** The page's extensions for a document with no schema: the stock editor's, and these extras. */
export function stockContent(extras: ReadonlySet<Extra>): Extensions {
  const lacking = Object.entries(EXTRAS).flatMap(([extra, { nodes }]) => (extras.has(extra as Extra) ? [] : nodes))
  return ALL_CONTENT.filter(({ name }) => !lacking.includes(name))
}

/** The page's extensions, cut down to what a document's schema allows. */
export function contentFor(stored: StoredSchema): Extensions {
  const specs = { node: stored.nodes, mark: stored.marks ?? {} }
  const allowed = PARTS.flatMap((part) => {
    if (part.type !== 'node' && part.type !== 'mark') return [part]
    const spec = specs[part.type as 'node' | 'mark'][part.name]
    return spec ? [conformed(part as Node, spec)] : []
  })
  const lacking = (type: 'node' | 'mark'): [string, TypeSpec][] =>
    Object.entries(specs[type]).filter(([name]) => !PARTS.some((part) => part.type === type && part.name === name))
  // The schema's rules may name types that the page lacks, so each gets a placeholder with no content or attributes.
  // Their low priority keeps the editor from choosing one as its default block.
  return [
    ...allowed,
    ...lacking('node').map(([name, { group, inline }]) =>
      Node.create({ name, group, inline, priority: 1, renderHTML: () => ['span', { class: 'none' }, `[${name}]`] }),
    ),
    ...lacking('mark').map(([name, { group, excludes }]) =>
      Mark.create({ name, group, excludes, priority: 1, renderHTML: () => ['span', 0] }),
    ),
  ]
}

/** Whether the page has an extension for this node or mark, and not just a placeholder. */
export const isImplemented = (name: string): boolean => PARTS.some((part) => part.name === name)

/** A node or mark with the stored schema's rules and attributes in place of its own. */
function conformed(part: Node, spec: TypeSpec): AnyExtension {
  // As functions, so that a rule which the schema leaves out does not fall back to the extension's.
  const rules = (['content', 'group', 'inline', 'marks', 'excludes'] as const).map((rule) => [rule, () => spec[rule]])
  return part.extend({
    ...Object.fromEntries(rules),
    addAttributes(this: { parent?: () => Attributes }) {
      const own = this.parent?.() ?? {}
      const attributes = Object.entries(spec.attrs ?? {}).map(([name, stored]) => [
        name,
        { ...(own[name] ?? keptAttribute(name)), ...('default' in stored && { default: stored.default }) },
      ])
      return Object.fromEntries(attributes)
    },
  })
}
