import type { Editor } from '@tiptap/core'
import { type Change, ChangeSet, simplifyChanges } from '@tiptap/pm/changeset'
import type { Node } from '@tiptap/pm/model'
import { Decoration, DecorationSet } from '@tiptap/pm/view'
import { h } from '../ui/widgets.ts'
import { differingStretches } from './alignment.ts'

/** Marks in a viewer how its content differs from `before`, or nothing for null. */
export function markChanges(viewer: Editor, before: Node | null): void {
  const { doc } = viewer.state
  const marks = DecorationSet.create(doc, before ? decorate(before, doc) : [])
  viewer.view.setProps({ decorations: (state) => (state.doc === doc ? marks : null) })
}

function decorate(before: Node, after: Node): Decoration[] {
  const steps = differingStretches(before, after)
  const changes = simplifyChanges(ChangeSet.create(before).addSteps(after, steps, null).changes, after)
  return changes.flatMap((change) => {
    const shift = toBlockEnd(change, before, after)
    const [fromA, toA, fromB, toB] = [change.fromA, change.toA, change.fromB, change.toB].map((at) => at + shift)
    const removed = before.textBetween(fromA, toA, '\n', leafText).replace(/^\n+|\n+$/g, '')
    // A block that is gone shows on a line of its own.
    const isBlock = !before.resolve(fromA).sameParent(before.resolve(toA)) && fromB === toB
    const struck = (): HTMLElement => h('del', { class: isBlock && 'whole' }, removed)
    return [
      ...(removed.trim() ? [Decoration.widget(fromB, struck, { side: -1 })] : []),
      ...(toB > fromB ? [Decoration.inline(fromB, toB, { nodeName: 'ins' })] : []),
    ]
  })
}

const leafText = ({ type }: Node): string => (type.name === 'hardBreak' ? '\n' : `[${type.name}]`)

/** A block that ends as the one before it does, say with a full stop, is found that much too early. */
function toBlockEnd({ fromA, toA, fromB, toB }: Change, before: Node, after: Node): number {
  if (fromA < toA && fromB < toB) return 0
  const [start, end] = fromA < toA ? [before.resolve(fromA), before.resolve(toA)] : [after.resolve(fromB), after.resolve(toB)]
  const [first, last] = [start, end].map(({ parent, parentOffset }) => parent.content.cut(parentOffset))
  return start.parent.isTextblock && !start.sameParent(end) && first.eq(last) ? first.size : 0
}
