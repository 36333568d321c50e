import type { Suggestion } from '../api/types.ts'
import { h } from '../common/dom.ts'
import { sharedEnds } from '../common/shared-ends.ts'
import type { ReviewChange } from '../review/state.ts'
import type { Strings } from '../review/strings.ts'
import { pathLabel, sidesOf } from './data-difference.ts'

const CONTEXT_CHARS = 60

type Html = string | null | undefined

/** A block's words, with a line for each paragraph, list item or table row. A detached document runs and loads nothing. */
export function plainLines(html: Html): string[] {
  // A lone row or cell would lose its tags outside a table.
  const source = /^\s*<t[rdh][\s>]/.test(html ?? '') ? `<table>${html}</table>` : (html ?? '')
  const { body } = new DOMParser().parseFromString(source, 'text/html')
  // An image, a formula or a mention may be nothing but its attributes.
  for (const leaf of body.querySelectorAll(':empty:not(p, br, li, td, th, col, input)')) {
    const values = [...leaf.attributes].flatMap(({ name, value }) => (/^(data-)?(type|id)$/.test(name) ? [] : value))
    leaf.replaceWith(`[${values.join(' ') || leaf.localName}]`)
  }
  for (const cell of body.querySelectorAll(':is(td, th):not(:last-child)')) cell.after(' | ')
  for (const block of body.querySelectorAll('p, li, tr, br, h1, h2, h3, h4, h5, h6, pre, summary, div')) {
    const separator = block.parentElement!.closest('tr') ? ' ' : '\n'
    block.before(separator)
    block.after(separator)
  }
  return body.textContent!.split('\n').flatMap((line) => line.replace(/\s+/g, ' ').trim() || [])
}

/** How one block differs from another: only the lines that do, and in each the words that do. */
export function difference(before: Html, after: Html, strings: Strings): HTMLElement {
  const [old, fresh] = [plainLines(before), plainLines(after)]
  const { removed, added } = trimShared(old, fresh)
  if (removed.length + added.length === 0)
    return h('dd', {}, shorten(old.join(' '), 'end'), before !== after && h('em', {}, ` ${strings.formatting}`))
  if (removed.length === added.length)
    return h('dd', {}, ...removed.map((line, index) => line !== added[index] && wordDifference(line, added[index])))
  const only = (lines: string[], others: string[]): string => {
    const shared = new Set(others)
    const own = lines.filter((line) => !shared.has(line))
    return (own.length > 0 || others.length >= lines.length ? own : lines).join('\n')
  }
  return h('dd', {}, wordDifference(only(removed, added), only(added, removed)))
}

/** What a change does. One of several in a block shows its own words; formatting has none, so it shows the block's. */
export function changeDifference({ before, after, suggestion, data }: ReviewChange, strings: Strings): HTMLElement {
  if (data) return h('dd', {}, pathLabel(data), wordDifference(...sidesOf(data, suggestion.before)))
  if (hasSiblings(suggestion) && before !== after) return h('dd', {}, wordDifference(before ?? '', after ?? ''))
  return difference(suggestion.before, suggestion.kind === 'move' ? suggestion.before : suggestion.after, strings)
}

export const hasSiblings = ({ changes }: Suggestion): boolean => changes.length > 1

/** The span in which two texts differ, as whole words, with a little of the text around it. */
export function wordDifference(before: string, after: string): HTMLElement {
  const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' })
  const [old, fresh] = [before, after].map((text) => Array.from(segmenter.segment(text), ({ segment }) => segment))
  const { head, removed, added, tail } = trimShared(old, fresh)
  return h(
    'p',
    {},
    shorten(head.join(''), 'start'),
    removed.length > 0 && h('del', {}, removed.join('')),
    added.length > 0 && h('ins', {}, added.join('')),
    shorten(tail.join(''), 'end'),
  )
}

function trimShared(old: string[], fresh: string[]): Record<'head' | 'removed' | 'added' | 'tail', string[]> {
  const [start, end] = sharedEnds(old, fresh)
  const [removed, added] = [old, fresh].map((parts) => parts.slice(start, parts.length - end))
  return { head: old.slice(0, start), removed, added, tail: old.slice(old.length - end) }
}

function shorten(text: string, at: 'start' | 'end'): string {
  const letters = [...text]
  if (letters.length <= CONTEXT_CHARS) return text
  return at === 'start' ? `…${letters.slice(-CONTEXT_CHARS).join('')}` : `${letters.slice(0, CONTEXT_CHARS).join('')}…`
}
