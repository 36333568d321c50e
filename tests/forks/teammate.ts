// A person at a live editor who does random things.
import type { LiveEditor } from '../support/editors'
import { TextSelection } from '@tiptap/pm/state'
import * as prng from 'lib0/prng'

/** The seeds from 1 to `count`, unless YFORK_SEEDS names one or a range. */
export function seeds(count: number): number[] {
  const [first, last = first] = (process.env.YFORK_SEEDS ?? `1-${count}`).split('-').map(Number)
  return Array.from({ length: last - first + 1 }, (_, index) => first + index)
}

export class Teammate {
  private typed = 0

  constructor(
    private readonly editor: LiveEditor,
    private readonly random: prng.PRNG,
    /** The first letter of each word that they type. */
    private readonly letter = 'p',
  ) {}

  /** Does one thing, and gives its name. */
  act(): string {
    const actions = ['type', 'type', 'type', 'enter', 'join', 'retype', 'indent', 'drag', 'erase', 'remove', 'undo'] as const
    const action = prng.oneOf(this.random, [...actions])
    this[action]()
    const { state } = this.editor.view
    // Each action is its own undo step, however quickly they follow each other.
    for (const plugin of state.plugins) plugin.getState(state)?.undoManager?.stopCapturing()
    return action
  }

  type(): void {
    const { view } = this.editor
    this.select()
    view.dispatch(view.state.tr.insertText(` ${this.letter}${++this.typed}x `))
  }

  enter(): void {
    this.select()
    this.press('Enter')
  }

  join(): void {
    this.select(() => [0, 0])
    this.press('Backspace')
  }

  indent(): void {
    this.select()
    this.press('Tab')
  }

  erase(): void {
    const { view } = this.editor
    this.select((size) => [prng.uint32(this.random, 0, size), prng.uint32(this.random, 0, size)])
    view.dispatch(view.state.tr.deleteSelection())
  }

  retype(): void {
    const { blocknote, tiptap } = this.editor
    this.select()
    if (blocknote) {
      const type = prng.oneOf(this.random, ['paragraph', 'heading', 'bulletListItem', 'quote'])
      const { block } = blocknote.getTextCursorPosition()
      if (block.type !== 'table') blocknote.updateBlock(block, { type })
    } else {
      const { commands } = tiptap
      prng.oneOf(this.random, [() => commands.toggleHeading({ level: 2 }), commands.toggleBulletList, commands.toggleBlockquote])()
    }
  }

  drag(): void {
    const { blocknote, view } = this.editor
    const { from, to, node } = this.selectBlock()
    if (blocknote) return prng.bool(this.random) ? blocknote.moveBlocksUp() : blocknote.moveBlocksDown()
    if (view.state.doc.childCount < 2) return
    const tr = view.state.tr.delete(from, to)
    view.dispatch(tr.insert(tr.doc.resolve(0).posAtIndex(prng.uint32(this.random, 0, tr.doc.childCount)), node))
  }

  remove(): void {
    const { blocknote, view } = this.editor
    const { from, to } = this.selectBlock()
    if (!blocknote) view.dispatch(view.state.tr.delete(from, to))
    else if (blocknote.document.length > 1) blocknote.removeBlocks([blocknote.getTextCursorPosition().block])
  }

  undo(): void {
    this.editor.undo()
  }

  /** Selects within a random text block: by default, a random caret. */
  private select(range?: (size: number) => number[]): void {
    const { view } = this.editor
    const blocks: { start: number; size: number }[] = []
    view.state.doc.descendants((node, pos) => void (node.isTextblock && blocks.push({ start: pos + 1, size: node.content.size })))
    const { start, size } = prng.oneOf(this.random, blocks)
    const [anchor, head = anchor] = range?.(size) ?? [prng.oneOf(this.random, [0, size, prng.uint32(this.random, 0, size), prng.uint32(this.random, 0, size)])]
    view.dispatch(view.state.tr.setSelection(TextSelection.create(view.state.doc, start + anchor, start + head)))
  }

  private selectBlock() {
    this.select()
    const { $from } = this.editor.view.state.selection
    return { from: $from.before(1), to: $from.after(1), node: $from.node(1) }
  }

  private press(key: string): void {
    const { view } = this.editor
    view.someProp('handleKeyDown', (handle) => handle(view, new KeyboardEvent('keydown', { key })))
  }
}
