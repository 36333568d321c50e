import type { Node } from '@tiptap/pm/model'
import { StepMap } from '@tiptap/pm/transform'
import { diff } from 'lib0/diff/patience'

/** The text of a block, or a block without text such as an image. */
interface Line {
  from: number
  to: number
  key: string
}

/**
 * The stretches in which two documents may differ, as steps from the first to the second. A diff of characters gives up
 * on a long stretch, so they are cut apart at the lines that both documents have.
 */
export function differingStretches(before: Node, after: Node): StepMap[] {
  const [old, fresh] = [linesOf(before), linesOf(after)]
  const steps: StepMap[] = []
  let [lastA, lastB] = [0, 0]
  for (const [a, b] of pairUp(old, fresh)) {
    const [gapA, gapB] = [old[a].from - old[lastA].to, fresh[b].from - fresh[lastB].to]
    const skipsLines = a > lastA + 1 || b > lastB + 1
    if (skipsLines || gapA !== gapB) steps.push(new StepMap([fresh[lastB].to, gapA, gapB]))
    if (old[a].key !== fresh[b].key) steps.push(new StepMap([fresh[b].from, old[a].to - old[a].from, fresh[b].to - fresh[b].from]))
    ;[lastA, lastB] = [a, b]
  }
  return steps
}

/** The first and the last are the document's edges. */
function linesOf(doc: Node): Line[] {
  const lines: Line[] = [{ from: 0, to: 0, key: 'start' }]
  doc.descendants((node, at) => {
    const { isTextblock, isLeaf, content } = node
    if (isTextblock) lines.push({ from: at + 1, to: at + 1 + content.size, key: `${content.size} ${node.textContent}` })
    else if (isLeaf) lines.push({ from: at, to: at + 1, key: node.type.name })
    return !isTextblock
  })
  return [...lines, { from: doc.content.size, to: doc.content.size, key: 'end' }]
}

/** The places of lines that stand for each other: equal ones, and those that replace as many others. */
function* pairUp(old: Line[], fresh: Line[]): Generator<[number, number]> {
  const keysOf = (lines: Line[]): string[] => lines.map(({ key }) => key)
  let [a, b] = [1, 1]
  for (const { index, remove, insert } of diff(keysOf(old), keysOf(fresh))) {
    if (remove.length === insert.length) continue
    while (a < index) yield [a++, b++]
    a += remove.length
    b += insert.length
  }
  while (a < old.length) yield [a++, b++]
}
