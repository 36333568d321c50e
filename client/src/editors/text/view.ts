import { h } from '../../common/dom.ts'
import { ownerAttributes } from '../shared/owner.ts'
import { DRAFT_CSS } from '../shared/style.ts'
import type { Part, TextDrawing } from './drawings.ts'

/** The classes of a drawing's element. */
export function classesOf({ kind, current }: TextDrawing): string {
  const tone = kind === 'stale' ? 'stale' : kind === 'struck' || kind === 'old' ? 'deleted' : 'inserted'
  const level = kind === 'struck' || kind === 'words' ? 'yfork-inline yfork-words' : 'yfork-block yfork-lines'
  return `yfork-${tone} ${level}${current ? ' yfork-current' : ''}`
}

/** The element that shows a drawing's new text. Words are highlighted only in lines that keep some of their text. */
export function newText(drawing: TextDrawing & { parts: Part[] }): HTMLElement {
  const { kind, parts, caret } = drawing
  const attributes = { class: classesOf(drawing), ...ownerAttributes(drawing) }
  const isMixed = parts.some(({ isNew }) => !isNew)
  const content = parts.map(({ text, isNew }) => (isNew && isMixed ? h('ins', { class: 'yfork-new' }, text) : text))
  const cursor = caret !== undefined && h('span', { class: 'yfork-caret', 'aria-hidden': 'true', 'data-name': caret })
  return kind === 'words' ? h('ins', attributes, ...content, cursor) : h('div', attributes, ...content, cursor, h('br'))
}

export const TEXT_CSS = `${DRAFT_CSS}
.yfork-words { border-radius: 2px; background: color-mix(in srgb, var(--yfork-tint), var(--yfork-tone) 10%) }
.yfork-words.yfork-deleted { text-decoration: line-through; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone) }
.yfork-words.yfork-inserted, .yfork-new { text-decoration: underline; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone); text-underline-offset: .22em; text-decoration-skip-ink: none }
.yfork-typing { box-shadow: 2px 0 var(--yfork-accent, #6d4aec) }
.yfork-new { border-radius: 2px; background: var(--yfork-tint) }
.yfork-lines.yfork-lines.yfork-lines { background: var(--yfork-tint); box-shadow: inset 2px 0 var(--yfork-tone) }
.yfork-inserted:is(.yfork-words, .yfork-lines) { cursor: default; -webkit-user-select: none; user-select: none }
`
