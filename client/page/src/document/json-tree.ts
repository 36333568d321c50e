import { type JsonChange, Marked, MarkedText, type Roots } from '@yfork/client/json'
import { valueInWords } from '../../../src/ui/data-difference.ts'
import { h } from '../ui/widgets.ts'

/** How many children are drawn at a time, apart from those that the draft changes. */
const PAGE = 100
/** An object of a few short values goes on one line. */
const LINE_CHARS = 60
const OPEN_DEPTH = 3

type Child = [label: string, value: unknown]

const isParent = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !(value instanceof MarkedText) && !ArrayBuffer.isView(value)

const isMark = (value: unknown): boolean => value instanceof Marked || value instanceof MarkedText

function childrenOf(value: object): Child[] {
  if (!Array.isArray(value)) return Object.entries(value).filter(([, field]) => field !== undefined)
  return value.map((entry, index) => {
    const id = (entry instanceof Marked ? (entry.after ?? entry.before) : entry)?.id
    return [typeof id === 'string' ? id : String(index), entry]
  })
}

/** Draws JSON as an outline, and remembers what the user has opened and closed. */
export class JsonTree {
  readonly #toggled = new Map<string, boolean>()
  readonly #pages = new Map<string, number>()
  readonly #redraw: () => void
  readonly #changed = new WeakMap<object, boolean>()
  #hasChanges = false
  #current: string | null | undefined

  constructor(redraw: () => void) {
    this.#redraw = redraw
  }

  draw(roots: Roots, changes: readonly JsonChange[], current: string | null | undefined): HTMLElement[] {
    this.#hasChanges = changes.length > 0
    this.#current = current
    const rows = this.#rows(roots, '', 0)
    return rows.length > 0 ? rows : [h('p', { class: 'json-count' }, 'It holds no data yet.')]
  }

  #holdsChange(value: unknown): boolean {
    if (isMark(value)) return true
    if (!this.#hasChanges || !isParent(value)) return false
    if (!this.#changed.has(value)) this.#changed.set(value, Object.values(value).some((it) => this.#holdsChange(it)))
    return this.#changed.get(value)!
  }

  #rows(parent: object, path: string, depth: number): HTMLElement[] {
    const [children, limit] = [childrenOf(parent), this.#pages.get(path) ?? PAGE]
    const shown = children.filter(([, value], index) => index < limit || this.#holdsChange(value))
    const rows = shown.map(([label, value]) => this.#row(label, value, `${path}/${label}`, depth + 1))
    const showMore = (): void => {
      this.#pages.set(path, limit * 2)
      this.#redraw()
    }
    const left = children.length - shown.length
    return left > 0 ? [...rows, h('button', { class: 'json-more', onclick: showMore }, `Show more of ${left} others`)] : rows
  }

  #row(label: string, value: unknown, path: string, depth: number): HTMLElement {
    const key = h('span', { class: 'json-key' }, label)
    if (value instanceof Marked) {
      const { change, before, after } = value
      // All of a suggested value is unfolded.
      const row = (side: unknown): HTMLElement => this.#row(label, side, path, -Infinity)
      if (change.type === 'move') return this.#mark(change, 'inserted', 'block', h('em', { class: 'json-count' }, 'Moved here'), row(after))
      if (before !== undefined && after !== undefined && !isParent(before) && !isParent(after))
        return h('div', { class: 'json-row' }, key, h('span', {}, ...this.#sides(value, typeof before !== typeof after)))
      const struck = before !== undefined && this.#mark(change, 'deleted', 'block', row(before))
      return h('div', {}, struck, after !== undefined && this.#mark(change, 'inserted', 'block', row(after)))
    }
    const line = (...content: (Node | string)[]): HTMLElement => h('div', { class: 'json-row' }, key, h('span', {}, ...content))
    if (value instanceof MarkedText) return line(...value.parts.flatMap<Node | string>((it) => (typeof it === 'string' ? it : this.#sides(it))))
    if (!isParent(value)) return line(ArrayBuffer.isView(value) ? `${value.byteLength} bytes` : valueInWords(value))
    const [values, isChanged] = [Object.values(value), this.#holdsChange(value)]
    const words = !isChanged && values.length <= 8 && !values.some(isParent) && valueInWords(value)
    if (words && words.length <= LINE_CHARS && (depth !== 1 || values.length === 0)) return line(words)
    // What the draft changes cannot be folded away.
    const isOpen = isChanged || (this.#toggled.get(path) ?? depth < OPEN_DEPTH)
    const toggle = (event: Event): void => {
      event.preventDefault()
      this.#toggled.set(path, !isOpen)
      this.#redraw()
    }
    const count = h('span', { class: 'json-count' }, `${values.length} ${Array.isArray(value) ? 'in a list' : values.length === 1 ? 'field' : 'fields'}`)
    const summary = h('summary', { onclick: toggle, 'data-path': path }, key, count)
    return h('details', { open: isOpen }, summary, ...(isOpen ? this.#rows(value, path, depth) : []))
  }

  #sides({ change, before, after }: Marked, quotes = false): HTMLElement[] {
    const side = (kind: 'deleted' | 'inserted', value: unknown): HTMLElement[] =>
      change.type === 'splice' && value === '' ? [] : [this.#mark(change, kind, 'inline', valueInWords(value, quotes))]
    return [...side('deleted', before), ...side('inserted', after)]
  }

  #mark(change: JsonChange, kind: 'deleted' | 'inserted', display: 'inline' | 'block', ...content: (Node | string)[]): HTMLElement {
    const attributes = {
      class: `yfork-${kind} yfork-${display}${change.id === this.#current ? ' yfork-current' : ''}`,
      'data-change': change.id,
      'data-suggestion': change.suggestion.id,
    }
    return h(kind === 'deleted' ? 'del' : 'ins', attributes, ...content)
  }
}
