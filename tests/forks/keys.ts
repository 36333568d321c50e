// A person at a live editor, whose edits go through its own key handlers and commands.
import { TextSelection } from '@tiptap/pm/state'
import { onTestFinished } from 'vitest'
import type { Client } from '../support/client'
import { type Kind, type LiveEditor, openEditor } from '../support/editors'
import type { TestServer } from '../support/server'

export class Person {
  constructor(
    readonly client: Client,
    readonly editor: LiveEditor,
  ) {}

  static async open(server: TestServer, kind: Kind, doc: string, user = 'bob'): Promise<Person> {
    const client = await server.connect(doc, { user })
    const editor = await openEditor(kind, client.ydoc, { rich: true })
    onTestFinished(() => (editor.destroy(), client.close()))
    return new Person(client, editor)
  }

  get state() {
    return this.editor.view.state
  }

  /** Its text, with `|` between blocks and for a line break. Empty blocks are left out. */
  text = (): string => {
    const { doc } = this.state
    return doc.textBetween(0, doc.content.size, '|', '|').replace(/\|+/g, '|').replace(/^\||\|$/g, '')
  }

  /** The position just before this text. */
  find(text: string): number {
    let at = -1
    this.state.doc.descendants((node, position) => {
      if (at < 0 && node.text?.includes(text)) at = position + node.text.indexOf(text)
    })
    if (at < 0) throw new Error(`"${text}" is not in "${this.text()}"`)
    return at
  }

  select(from: number, to = from): this {
    this.editor.view.dispatch(this.state.tr.setSelection(TextSelection.create(this.state.doc, from, to)))
    return this
  }

  /** Puts the caret just before this text. */
  before(text: string): this {
    return this.select(this.find(text))
  }

  type(text: string): this {
    return this.change((tr) => tr.insertText(text))
  }

  press(key: string, shiftKey = false): this {
    const { view } = this.editor
    view.someProp('handleKeyDown', (handle) => handle(view, new KeyboardEvent('keydown', { key, shiftKey })))
    return this.endStep()
  }

  change(edit: (tr: LiveEditor['view']['state']['tr']) => unknown): this {
    const { tr } = this.state
    edit(tr)
    this.editor.view.dispatch(tr)
    return this.endStep()
  }

  /** Gives the caret's block another type, or wraps it. */
  turnInto(type: 'heading' | 'bulletListItem' | 'quote'): this {
    const { blocknote, tiptap } = this.editor
    if (blocknote) blocknote.updateBlock(blocknote.getTextCursorPosition().block, { type })
    else if (type === 'heading') tiptap.commands.toggleHeading({ level: 2 })
    else if (type === 'quote') tiptap.commands.toggleBlockquote()
    else tiptap.commands.toggleBulletList()
    return this.endStep()
  }

  /** Drags the caret's top-level block down past so many others. */
  drag(distance: number): this {
    const { $from } = this.state.selection
    const depth = this.editor.blocknote ? 2 : 1
    const target = $from.posAtIndex($from.index(depth - 1) + distance + 1, depth - 1)
    return this.change((tr) => tr.insert(target, $from.node(depth)).delete($from.before(depth), $from.after(depth)))
  }

  undo(): this {
    this.editor.undo()
    return this
  }

  /** Each edit is its own undo step, however quickly they follow each other. */
  private endStep(): this {
    for (const plugin of this.state.plugins) plugin.getState(this.state)?.undoManager?.stopCapturing()
    return this
  }
}
