import type { Editor } from '@tiptap/core'
import { ChangeSet, simplifyChanges } from '@tiptap/pm/changeset'
import type { Node } from '@tiptap/pm/model'
import { StepMap } from '@tiptap/pm/transform'
import { Decoration, DecorationSet } from '@tiptap/pm/view'
import { h } from '../ui/widgets.ts'

/** Marks in a viewer how its content differs from `before`, or nothing for null. */
export function markChanges(viewer: Editor, before: Node | null): void {
  const { doc } = viewer.state
  const changes = before ? changesBetween(before, doc) : []
  const marks = changes.flatMap(({ fromA, toA, fromB, toB }) => {
    const removed = before!.textBetween(fromA, toA, '\n', (leaf) => (leaf.type.name === 'hardBreak' ? '\n' : `[${leaf.type.name}]`))
    return [
      ...(removed.trim() ? [Decoration.widget(fromB, () => h('del', {}, removed.replace(/^\n+|\n+$/g, '')), { side: -1 })] : []),
      ...(toB > fromB ? [Decoration.inline(fromB, toB, { nodeName: 'ins' })] : []),
    ]
  })
  const set = DecorationSet.create(doc, marks)
  viewer.view.setProps({ decorations: (state) => (state.doc === doc ? set : null) })
}

function changesBetween(before: Node, after: Node): ReturnType<typeof simplifyChanges> {
  const everything = new StepMap([0, before.content.size, after.content.size])
  return simplifyChanges(ChangeSet.create(before).addSteps(after, [everything], null).changes, after)
}
