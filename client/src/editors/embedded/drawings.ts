import type { ItemId } from '../../api/types.ts'
import type { Owner } from '../shared/owner.ts'
import { typedText } from '../shared/typist.ts'

/** Suggested content, under the names that the server reads every editor's in. */
export type DraftNode = DraftText | { name: string; attrs: Record<string, any>; children: DraftNode[] }

export interface DraftText {
  text: string
  marks: Record<string, any>
}

/** A stretch of a line as it would become. One with no owner is unchanged. */
export interface LinePart {
  owner?: Owner
  nodes: DraftNode[]
}

/** Neither Lexical nor Slate lets anything stand inside a text, so new words are shown in a copy of their line, below it. */
export type TreeDrawing = Owner & { current?: boolean } & (
    | { kind: 'struckText'; first: ItemId; last: ItemId }
    | { kind: 'struckElement' | 'stale'; item: ItemId }
    | { kind: 'line'; item: ItemId; parts: LinePart[]; currentChange?: string; caret?: string }
    | { kind: 'block'; item: ItemId | null; side: 'before' | 'after' | 'inside'; node: DraftNode; caret?: string }
  )

/** How many steps typing out some content takes. */
export const lengthOf = (nodes: readonly DraftNode[]): number =>
  nodes.reduce((sum, node) => sum + ('text' in node ? node.text.length : 1 + lengthOf(node.children)), 0)

/** What shows of some content after a number of steps. */
export function typedOut(nodes: readonly DraftNode[], steps: number): DraftNode[] {
  return nodes.flatMap((node): DraftNode[] => {
    const budget = steps
    steps -= lengthOf([node])
    if (steps >= 0) return [node]
    if (budget <= 0) return []
    if (!('text' in node)) return [{ ...node, children: typedOut(node.children, budget - 1) }]
    return [{ ...node, text: typedText(node.text, budget) }]
  })
}
