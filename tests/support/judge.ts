// Holds each state of a Y.Doc to a real editor's standard: it fits the schema, and a viewer writes nothing back.
import { type EditorOptions, type Kind, type LiveEditor, openEditor } from './editors'
import type { Node, Schema } from '@tiptap/pm/model'
import { Selection } from '@tiptap/pm/state'
import * as Y from 'yjs'

export class Judge {
  /** What was wrong, state by state. */
  readonly faults: string[] = []
  /** How many states were judged. */
  states = 0

  private constructor(readonly editor: LiveEditor) {
    editor.ydoc.on('update', (_update, origin) => {
      if (origin !== this) this.faults.push(`the viewer wrote a repair to ${this.shown}, making it ${editor.fragment}`)
    })
  }

  /** Kept apart from the editor's document, since the binding deletes what it refuses on receipt. */
  private readonly untouched = new Y.Doc()

  static async open(kind: Kind, options: EditorOptions = {}): Promise<Judge> {
    return new Judge(await openEditor(kind, new Y.Doc(), options))
  }

  /** Judges `ydoc` as it is now and after each of its updates. */
  follow(ydoc: Y.Doc): this {
    this.see(Y.encodeStateAsUpdate(ydoc))
    ydoc.on('update', (update) => this.see(update))
    return this
  }

  see(update: Uint8Array): void {
    const { ydoc, view, kind } = this.editor
    Y.applyUpdate(this.untouched, update)
    if (this.fragment.length === 0) return void Y.applyUpdate(ydoc, update, this)
    this.states++
    try {
      checkIds(readStrictly(this.fragment, view.state.schema), kind)
    } catch (error) {
      this.faults.push(`${(error as Error).message} in ${this.shown}`)
    }
    Y.applyUpdate(ydoc, update, this)
    // Editors write their repairs with the next local transaction, even a click.
    view.dispatch(view.state.tr.setSelection(Selection.atStart(view.state.doc)))
  }

  destroy(): void {
    this.editor.destroy()
  }

  private get fragment(): Y.XmlFragment {
    return this.untouched.getXmlFragment(Y.findRootTypeKey(this.editor.fragment))
  }

  private get shown(): string {
    return this.fragment.toString()
  }
}

/** The fragment as a ProseMirror document. Throws on whatever the schema does not declare or allow. */
function readStrictly(fragment: Y.XmlFragment, schema: Schema): Node {
  const doc = schema.topNodeType.create(null, readChildren(fragment, schema))
  doc.check()
  return doc
}

function readChildren(parent: Y.XmlFragment, schema: Schema): Node[] {
  return parent.toArray().flatMap((child) => {
    if (child instanceof Y.XmlText) return child.toDelta().map((run: any) => readRun(run, schema))
    const element = child as Y.XmlElement
    const type = schema.nodes[element.nodeName]
    if (!type) throw new Error(`unknown node ${element.nodeName}`)
    return type.create(declared(element.getAttributes(), type), readChildren(element, schema))
  })
}

function readRun({ insert, attributes = {} }: { insert: unknown; attributes?: object }, schema: Schema): Node {
  if (typeof insert !== 'string') throw new Error('an embed in a text')
  const marks = Object.entries(attributes).map(([key, attrs]) => {
    const type = schema.marks[key.replace(/--[A-Za-z0-9+/=]{8}$/, '')]
    if (!type) throw new Error(`unknown mark ${key}`)
    return type.create(declared(attrs, type))
  })
  return schema.text(insert, marks)
}

function declared(attrs: Record<string, unknown>, type: { name: string; spec: { attrs?: object } }) {
  const unknown = Object.keys(attrs).find((name) => !(name in (type.spec.attrs ?? {})))
  if (unknown) throw new Error(`unknown attribute ${unknown} on ${type.name}`)
  return attrs
}

function checkIds(doc: Node, kind: Kind): void {
  const seen = new Set<unknown>()
  doc.descendants((node) => {
    if (kind === 'tiptap' || node.isInline || !('id' in node.attrs)) return
    if (!node.attrs.id) throw new Error(`${node.type.name} without an id`)
    if (seen.has(node.attrs.id)) throw new Error(`duplicate id ${node.attrs.id}`)
    seen.add(node.attrs.id)
  })
}
