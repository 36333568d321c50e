import type { Node } from 'prosemirror-model'
import { Decoration } from 'prosemirror-view'
import type * as Y from 'yjs'
import type { ItemId } from '../../../api/types.ts'
import { type Owner, ownerAttributes } from '../../shared/owner.ts'
import { isVisible } from '../../shared/spots.ts'
import type { Anchor, Removal } from './edits.ts'
import { Positions } from '../positions.ts'
import { type EditedRows, spansOf } from './stale-rows.ts'

/** One thing to draw, placed by Yjs ids so that it can be found again after any edit. */
export type Drawing =
  | (Removal & { current: boolean })
  | (Owner & { kind: 'widget'; anchor: Anchor; key: string; dom: HTMLElement; block: boolean })
  | (Owner & { kind: 'stale'; item: ItemId; rows: EditedRows; current: boolean })

/** Equal for two lists that the editor would draw alike. */
export const signature = (drawings: readonly Drawing[]): string =>
  drawings
    .map((drawing) => (drawing.kind === 'widget' ? drawing.key + anchorKey(drawing.anchor) : JSON.stringify(drawing)))
    .join()

export const anchorKey = (anchor: Anchor): string => JSON.stringify(anchor)

/** Equal for two lists that cover the same ranges. */
export const ranges = (decorations: readonly Decoration[]): string =>
  decorations
    .map(({ from, to }) => `${from}-${to}`)
    .sort()
    .join()

export function decorate(drawings: readonly Drawing[], fragment: Y.XmlFragment, doc: Node): Decoration[] {
  const positions = new Positions(fragment, doc)
  return drawings.flatMap((drawing) => {
    if (drawing.kind !== 'widget') return highlight(drawing, positions, doc)
    const { anchor, key, dom, block } = drawing
    const place = anchor.after ? positions.range(anchor.after)?.to : positions.inside(anchor.parent)
    if (place == null) return []
    // An unedited document shows a paragraph that Yjs lacks, and a widget before it would block all typing.
    const position = fragment.length === 0 && block ? doc.content.size : place
    const side = anchor.leads ? -2 : -1
    return Decoration.widget(position, () => dom, { key, side, marks: [], ignoreSelection: true })
  })
}

function highlight(drawing: Exclude<Drawing, { kind: 'widget' }>, positions: Positions, doc: Node): Decoration[] {
  const stale = drawing.kind === 'stale'
  const from = positions.range(stale ? drawing.item : drawing.first)?.from
  const to = positions.range(stale ? drawing.item : drawing.last)?.to
  if (from === undefined || to === undefined || from >= to) return []
  const block = stale || drawing.block
  const classes = [stale ? 'yfork-stale' : 'yfork-deleted', block ? 'yfork-block' : 'yfork-inline']
  if (drawing.current) classes.push('yfork-current')
  const attributes = { class: classes.join(' '), ...ownerAttributes(drawing) }
  if (stale) return spansOf(drawing.rows, { from, to }, doc).map((span) => Decoration.node(span.from, span.to, attributes))
  return [block ? Decoration.node(from, to, attributes) : Decoration.inline(from, to, { ...attributes, nodeName: 'del' })]
}

/**
 * The changes of which a person can see every part, given their elements in the editor. A node view may leave out
 * the decorations inside it, and a closed toggle hides them.
 */
export function visibleChanges(drawings: readonly Drawing[], elements: readonly HTMLElement[]): string[] {
  const missing = new Map<string, number>()
  for (const { kind, change } of drawings) if (kind !== 'stale') missing.set(change, (missing.get(change) ?? 0) + 1)
  for (const element of elements) {
    const change = element.dataset.change!
    if (missing.has(change) && element.matches('.yfork-inserted, .yfork-deleted'))
      missing.set(change, showsWhole(element) ? missing.get(change)! - 1 : Infinity)
  }
  return [...missing].flatMap(([change, parts]) => (parts > 0 ? [] : change))
}

const showsWhole = (element: HTMLElement): boolean =>
  element.classList.contains('yfork-untyped')
    ? isVisible(element.parentElement!)
    : [element, ...element.querySelectorAll('p')].every(isVisible)
