import { adoptStyles, h } from '../../common/dom.ts'
import { highlight } from '../../common/highlight.ts'
import type { Frame } from '../shared/overlay.ts'
import { type Owner, ownerAttributes } from '../shared/owner.ts'
import { isVisible, scrollTo, type Spot } from '../shared/spots.ts'
import { DRAFT_CSS } from '../shared/style.ts'
import type { TreeDrawing } from './drawings.ts'
import { elementAt, rangeBetween, rangeOver } from './ranges.ts'
import { type Look, render } from './render.ts'

const TREE_CSS = `${DRAFT_CSS}
::highlight(yfork-deleted), ::highlight(yfork-current) { text-decoration: line-through; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-deleted, #ef4444) }
::highlight(yfork-deleted) { background: color-mix(in srgb, var(--yfork-deleted, #ef4444) 16%, transparent) }
::highlight(yfork-current) { background: color-mix(in srgb, var(--yfork-deleted, #ef4444) 30%, transparent) }
::highlight(yfork-target) { background: color-mix(in srgb, var(--yfork-accent, #6d4aec) 22%, transparent) }
.yfork-widget { cursor: default; -webkit-user-select: none; user-select: none; white-space: pre-wrap }
.yfork-block.yfork-block { background-image: linear-gradient(var(--yfork-tint), var(--yfork-tint)); box-shadow: -6px 0 var(--yfork-tint) }
:is(tr, td, th, span).yfork-block.yfork-block { box-shadow: none }
.yfork-deleted.yfork-block { text-decoration: line-through; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone) }
.yfork-deleted :is(img, video, hr) { opacity: .45 }
hr.yfork-block { outline: 4px solid var(--yfork-tint) }
.yfork-line.yfork-line { display: block; position: relative; counter-increment: none }
.yfork-line::before { content: ''; position: absolute; inset: 0 auto 0 -8px; width: 2px; border: 0; background: var(--yfork-inserted, #16a34a) }
.yfork-line > :not(ins) { opacity: .6 }
.yfork-line ins { padding: 1px 0; border-radius: 3px; background: color-mix(in srgb, var(--yfork-tint), var(--yfork-tone) 8%); text-decoration: underline; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone); text-underline-offset: .22em }
.yfork-widget a { color: var(--yfork-link, LinkText); text-decoration: underline }
.yfork-media { display: inline-block; margin: 4px 0; padding: 14px 16px; border: 1px dashed var(--yfork-tone); border-radius: 6px; font-size: 14px }
`

type Widget = TreeDrawing & { kind: 'line' | 'block' }
type Painted = Owner & { target: Range | HTMLElement }

const elementOf = (target: Range | HTMLElement): HTMLElement => ('tagName' in target ? target : target.startContainer.parentElement!)
const isCell = (element: Element): boolean => /^T[DH]$/.test(element.tagName)

/**
 * Puts drawings into the DOM of an editor that has no decorations. Struck text is a CSS highlight, which changes no
 * node, and new content stands between the editor's blocks.
 */
export class Painter {
  readonly #look: Look
  readonly #observer: MutationObserver
  #frame: Frame<TreeDrawing> = { drawings: [], prompting: false }
  #widgets = new Map<string, HTMLElement>()
  #painted: Painted[] = []
  /** The changes of which some part has no place in the DOM. */
  #unplaced = new Set<string>()
  #cleanups: (() => void)[] = []

  /** `rendered` is called when the editor has changed its DOM under a draft. */
  constructor(look: Look, rendered: () => void) {
    this.#look = look
    this.#observer = new MutationObserver(() => {
      this.draw(this.#frame)
      rendered()
    })
  }

  draw(frame: Frame<TreeDrawing>): void {
    const { editor } = this.#look
    const [old, lastAfter] = [this.#widgets, new Map<Element, Element>()]
    this.#observer.disconnect()
    for (const cleanup of this.#cleanups.splice(0)) cleanup()
    ;[this.#frame, this.#widgets, this.#painted, this.#unplaced] = [frame, new Map(), [], new Set()]
    adoptStyles(editor.dom, TREE_CSS)
    // A line's copy directly follows the line, before any new block.
    for (const drawing of frame.drawings.toSorted((a, b) => Number(b.kind === 'line') - Number(a.kind === 'line'))) {
      const isPlaced = drawing.kind === 'line' || drawing.kind === 'block' ? this.#place(drawing, old, lastAfter) : this.#mark(drawing)
      const owners = drawing.kind === 'line' ? drawing.parts.flatMap(({ owner }) => owner ?? []) : [drawing]
      if (!isPlaced) for (const { change } of owners) this.#unplaced.add(change)
    }
    for (const widget of old.values()) widget.remove()
    const selection = frame.prompting && editor.selection()
    if (selection) this.#highlight('yfork-target', rangeBetween(editor, ...selection))
    this.#painted.sort((a, b) => (isBefore(a.target, b.target) ? -1 : 1))
    editor.ignoreMutations?.()
    if (frame.drawings.length > 0) this.#observer.observe(editor.dom, { subtree: true, childList: true, characterData: true })
  }

  spots(id?: string): Spot[] {
    return this.#painted
      .filter(({ suggestion, change }) => !id || id === suggestion || id === change)
      .map(({ target, ...owner }) => ({
        ...owner,
        box: () => (isVisible(elementOf(target)) ? target.getBoundingClientRect() : null),
        scrollIntoView: () => void scrollTo(elementOf(target), 'center'),
      }))
  }

  /** The changes of which every part shows. */
  visibleChanges(): string[] {
    const stale = this.#frame.drawings.filter(({ kind }) => kind === 'stale')
    const hidden = this.#painted.filter(({ target }) => !isVisible(elementOf(target)))
    const unseen = new Set([...this.#unplaced, ...[...stale, ...hidden].map(({ change }) => change)])
    return [...new Set(this.#painted.map(({ change }) => change))].filter((change) => !unseen.has(change))
  }

  #highlight(name: string, range: Range | null): boolean {
    if (!range || !globalThis.Highlight) return false
    this.#cleanups.push(highlight(name, [range]))
    return true
  }

  #mark(drawing: Exclude<TreeDrawing, Widget>): boolean {
    const { editor } = this.#look
    const { suggestion, change, current } = drawing
    const target = drawing.kind === 'struckText' ? rangeOver(editor, drawing.first, drawing.last) : elementAt(editor, drawing.item)
    if (!target) return false
    this.#painted.push({ suggestion, change, target })
    if (!('tagName' in target)) return this.#highlight(current ? 'yfork-current' : 'yfork-deleted', target)
    const classes = ['yfork-block', drawing.kind === 'stale' ? 'yfork-stale' : 'yfork-deleted', ...(current ? ['yfork-current'] : [])]
    target.classList.add(...classes)
    this.#cleanups.push(() => target.classList.remove(...classes))
    return true
  }

  /** Takes a widget out of `old` if it is there. `lastAfter` has the last widget that follows each element. */
  #place(drawing: Widget, old: Map<string, HTMLElement>, lastAfter: Map<Element, Element>): boolean {
    const { editor } = this.#look
    const anchor = drawing.item ? elementAt(editor, drawing.item) : editor.dom
    if (!anchor) return false
    const isInside = drawing.kind === 'block' && drawing.side === 'inside'
    const isCellContent = isCell(anchor) && !(drawing.kind === 'block' && 'name' in drawing.node && /^table(Cell|Header)$/.test(drawing.node.name))
    let key = JSON.stringify(drawing)
    while (this.#widgets.has(key)) key += '+'
    const widget = old.get(key) ?? this.#widget(drawing, anchor, isInside || isCellContent)
    old.delete(key)
    this.#widgets.set(key, widget)

    const previous = lastAfter.get(anchor)
    if (drawing.kind === 'block' && drawing.side === 'before') anchor.before(widget)
    else if (!previous && (isInside || isCellContent)) anchor.append(widget)
    else if ((previous ?? anchor).nextSibling !== widget) (previous ?? anchor).after(widget)
    if (drawing.kind === 'line' || drawing.side !== 'before') lastAfter.set(anchor, widget)
    for (const target of [widget, ...widget.querySelectorAll<HTMLElement>('[data-change]')]) {
      const { suggestion, change } = target.dataset
      if (suggestion && change) this.#painted.push({ suggestion, change, target })
    }
    return true
  }

  #widget(drawing: Widget, anchor: HTMLElement, isInside: boolean): HTMLElement {
    let widget: HTMLElement
    if (drawing.kind === 'line') {
      // With the line's own tag and classes, its copy has the same look.
      widget = isInside ? h('div') : h(anchor.localName as 'div', { class: anchor.className.replace(/\byfork-\S+/g, '') })
      if (!isInside) widget.style.cssText = anchor.style.cssText
      widget.classList.add('yfork-line')
      for (const { owner, nodes } of drawing.parts) {
        const content = nodes.map((node) => render(node, this.#look))
        const classes = `yfork-inserted yfork-inline${owner?.change === drawing.currentChange ? ' yfork-current' : ''}`
        widget.append(owner ? h('ins', { class: classes, ...ownerAttributes(owner) }, ...content) : h('span', {}, ...content))
      }
    } else {
      widget = render(drawing.node, this.#look) as HTMLElement
      // Whatever follows an item is inside its list.
      if (!isInside && anchor.localName === 'li' && widget.localName !== 'li') (widget = h('li', {}, widget)).style.display = 'block'
      widget.classList.add('yfork-inserted', 'yfork-block', ...(drawing.current ? ['yfork-current'] : []))
      for (const [name, value] of Object.entries(ownerAttributes(drawing))) widget.setAttribute(name, value)
    }
    const written = drawing.kind === 'line' ? [...widget.querySelectorAll('ins:not(:empty)')].at(-1) : widget
    const lastText = drawing.caret && written && (document.createTreeWalker(written, NodeFilter.SHOW_TEXT).lastChild() as Text | null)
    if (lastText) lastText.after(h('span', { class: 'yfork-caret', 'aria-hidden': 'true', 'data-name': drawing.caret }))
    widget.classList.add('yfork-widget')
    widget.contentEditable = 'false'
    this.#look.editor.adopt?.(widget)
    return widget
  }
}

function isBefore(a: Range | HTMLElement, b: Range | HTMLElement): boolean {
  const [first, second] = [a, b].map((target): [Node, number] => ('tagName' in target ? [target, 0] : [target.startContainer, target.startOffset]))
  return first[0] === second[0] ? first[1] < second[1] : Boolean(first[0].compareDocumentPosition(second[0]) & Node.DOCUMENT_POSITION_FOLLOWING)
}
