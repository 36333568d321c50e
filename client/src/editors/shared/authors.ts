import * as Y from 'yjs'
import { Api, docPath } from '../../api/client.ts'
import { PATIENCE_MS } from '../../api/retry.ts'
import type { Connection } from '../../api/types.ts'
import type { Author, ItemAuthors } from '../../api/wire.ts'
import { Listeners } from '../../common/listeners.ts'

/** How long after an edit the authors are read again, if it may have changed them and if it probably has not. */
const SOON_MS = 500
const LATER_MS = 15_000
/** The tint of new text is drawn this long after the key, so that it holds no key up. */
const REDRAW_MS = 120
/** The server takes pasted text of this length for a copy of what was cut. */
const PASTE_LENGTH = 24

/** They are far apart in hue. Violet is left to the AI. */
const COLORS = ['#0e7490', '#c2410c', '#047857', '#be185d', '#a16207', '#1d4ed8', '#65a30d', '#78716c']
const AI_COLOR = 'var(--yfork-accent, #6d4aec)'

export const AUTHORS_CSS = `
.yfork-author { background: color-mix(in srgb, var(--yfork-author) 20%, transparent) }
.yfork-ai-written { text-decoration: underline; text-decoration-style: dotted; text-decoration-thickness: 2px; text-decoration-color: var(--yfork-author); text-underline-offset: 3px }
`

export interface AuthorsOptions extends Connection {
  /** The document's name. */
  doc: string
  ydoc: Y.Doc
  /** Whether the tint starts out shown. The default is true. */
  visible?: boolean
  /** A user's CSS colour, such as that of their cursor. If another author has it already, they get a different one. */
  color?: (user: string) => string
  /** The tooltip of an author's text. */
  label?: (author: NamedAuthor) => string
}

/** An author, with the names from their tokens, or else their ids. */
export interface NamedAuthor extends Author {
  name: string | null
  acceptedByName: string | null
  isAi: boolean
}

/** An author as an editor shows them. */
export interface ShownAuthor extends NamedAuthor {
  color: string
  label: string
}

/** Offsets in one text, in Yjs's units. */
export interface AuthorSpan {
  from: number
  to: number
  author: ShownAuthor
}

/** Who wrote each character of a Y.Doc. It follows the server's record while it is visible, and costs nothing otherwise. */
export class Authors {
  readonly ydoc: Y.Doc
  visible = false
  readonly #options: AuthorsOptions
  readonly #api: Api
  readonly #listeners = new Listeners()
  readonly subscribe = this.#listeners.subscribe
  readonly #colors = new Map<string, string>()
  /** For each client id, the author of its items from each clock on. */
  #clients = new Map<number, [number, ShownAuthor | null][]>()
  #timer: ReturnType<typeof setTimeout> | undefined
  #dueIn = Infinity
  #isLoading = false

  constructor(options: AuthorsOptions) {
    this.ydoc = options.ydoc
    this.#options = options
    this.#api = new Api(options, PATIENCE_MS)
    options.ydoc.on('afterTransaction', this.#onTransaction)
    this.show(options.visible ?? true)
  }

  show(visible: boolean): void {
    if (visible === this.visible) return
    this.visible = visible
    clearTimeout(this.#timer)
    this.#dueIn = Infinity
    this.#schedule(0)
    this.#listeners.notify()
  }

  /** The stretches of a text whose authors are known, in order. None while it is hidden. */
  spans(text: Y.Text): AuthorSpan[] {
    const spans: AuthorSpan[] = []
    let offset = 0
    for (let item = this.visible ? text._start : null; item; item = item.right) {
      if (item.deleted || !item.countable) continue
      // An embed, such as a child element in Lexical or Slate, takes an offset but is no text.
      const parts = item.content instanceof Y.ContentString ? this.#parts(item) : [[item.length, null] as const]
      for (const [length, author] of parts) {
        const last = spans.at(-1)
        if (last?.author === author && last.to === offset) last.to += length
        else if (author) spans.push({ from: offset, to: offset + length, author })
        offset += length
      }
    }
    return spans
  }

  /** The authors of the text that the document holds now, with the one who wrote most first. */
  present(): ShownAuthor[] {
    const written = new Map<ShownAuthor, number>()
    for (const items of this.ydoc.store.clients.values())
      for (const item of items)
        if (item instanceof Y.Item && !item.deleted && item.content instanceof Y.ContentString)
          for (const [length, author] of this.#parts(item))
            if (author) written.set(author, (written.get(author) ?? 0) + length)
    return [...written].sort((a, b) => b[1] - a[1]).map(([author]) => author)
  }

  destroy(): void {
    this.ydoc.off('afterTransaction', this.#onTransaction)
    this.show(false)
  }

  /** Cuts an item where its author changes. */
  *#parts({ id, length }: Y.Item): Generator<[number, ShownAuthor | null]> {
    const entries = this.#clients.get(id.client) ?? []
    const end = id.clock + length
    let [next, above] = [0, entries.length]
    while (next < above) {
      const middle = (next + above) >> 1
      if (entries[middle][0] <= id.clock) next = middle + 1
      else above = middle
    }
    for (let from = id.clock; from < end; next++) {
      const to = Math.min(entries[next]?.[0] ?? end, end)
      yield [to - from, entries[next - 1]?.[1] ?? null]
      from = to
    }
  }

  /** Plain typing by a known person is theirs. Anything else may be a copy, an accept or a newcomer's, so the server is asked soon. */
  readonly #onTransaction = ({ beforeState, afterState, deleteSet }: Y.Transaction): void => {
    if (!this.visible) return
    for (const [client, clock] of afterState) {
      const added = clock - (beforeState.get(client) ?? 0)
      if (added === 0) continue
      const author = this.#clients.get(client)?.at(-1)?.[1]
      const isTyping = author && !author.acceptedBy && added < PASTE_LENGTH && deleteSet.clients.size === 0
      this.#schedule(isTyping ? LATER_MS : SOON_MS)
    }
  }

  #schedule(delay: number): void {
    if (!this.visible || delay >= this.#dueIn) return
    this.#dueIn = delay
    clearTimeout(this.#timer)
    if (!this.#isLoading) this.#timer = setTimeout(() => void this.#load(), delay)
  }

  async #load(): Promise<void> {
    // The edit that called for this read may not have reached the server yet, so another read follows.
    this.#dueIn = this.#dueIn === SOON_MS ? LATER_MS : Infinity
    this.#isLoading = true
    const record = await this.#api.get<ItemAuthors>(`${docPath(this.#options.doc)}/authors/items`).catch(() => null)
    this.#isLoading = false
    const delay = Math.min(this.#dueIn, record ? Infinity : LATER_MS)
    this.#dueIn = Infinity
    this.#schedule(delay)
    if (!record) return
    const names = new Map(Object.entries(record.names))
    const authors = record.authors.map((author) => this.#shown(author, names))
    const entriesOf = (pairs: number[][]): [number, ShownAuthor | null][] =>
      pairs.map(([clock, place]) => [clock, authors[place]])
    this.#clients = new Map(Object.entries(record.clients).map(([client, pairs]) => [Number(client), entriesOf(pairs)]))
    this.#listeners.notify()
  }

  #shown(author: Author, names: Map<string, string>): ShownAuthor | null {
    const isAi = Boolean(author.agent || author.model)
    if (!isAi && !author.user) return null
    const nameOf = (user?: string | null): string | null => (user ? (names.get(user) ?? user) : null)
    const named = { ...author, isAi, name: nameOf(author.user), acceptedByName: nameOf(author.acceptedBy) }
    const color = isAi ? AI_COLOR : this.#colorOf(author.user!)
    return { ...named, color, label: (this.#options.label ?? describe)(named) }
  }

  #colorOf(user: string): string {
    if (!this.#colors.has(user)) {
      const taken = new Set(this.#colors.values())
      const free = [this.#options.color?.(user), ...COLORS].find((color) => color && !taken.has(color))
      this.#colors.set(user, free ?? COLORS[this.#colors.size % COLORS.length])
    }
    return this.#colors.get(user)!
  }
}

function describe({ isAi, agent, model, user, name, acceptedBy, acceptedByName }: NamedAuthor): string {
  const isOwn = user === acceptedBy
  const accepted = acceptedByName && (isAi || !isOwn) ? `, accepted by ${acceptedByName}` : ''
  if (!isAi) return name + accepted
  return `AI (${[agent, model].filter(Boolean).join(', ')})${name && !isOwn ? ` for ${name}` : ''}${accepted}`
}

/** The attributes of the element that tints an author's text. */
export const authorAttributes = ({ isAi, color, label }: ShownAuthor): Record<'class' | 'style' | 'title', string> => ({
  class: isAi ? 'yfork-author yfork-ai-written' : 'yfork-author',
  style: `--yfork-author: ${color}`,
  title: label,
})

/**
 * Calls `draw` a moment after the authors change, or after the editor has called `changed`. It waits for an input method,
 * whose word would end if its text were redrawn.
 */
export function redrawOnChange(
  authors: Authors,
  draw: () => void,
  isComposing: () => boolean,
): { changed(): void; destroy(): void } {
  let timer: ReturnType<typeof setTimeout> | undefined
  const drawSoon = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined
      if (isComposing()) drawSoon()
      else draw()
    }, REDRAW_MS)
  }
  const unsubscribe = authors.subscribe(drawSoon)
  const changed = (): void => void (authors.visible && drawSoon())
  changed()
  return {
    changed,
    destroy() {
      clearTimeout(timer)
      unsubscribe()
    },
  }
}

/** Follows who wrote a document. Give the result to your editor's authors extension. */
export const watchAuthors = (options: AuthorsOptions): Authors => new Authors(options)
