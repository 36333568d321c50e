import { equalityDeep } from 'lib0/function'
import { namesOf } from '../../api/pointer.ts'
import type { DataChange } from '../../api/wire.ts'
import type { ReviewChange } from '../../review/state.ts'
import type { Roots } from './roots.ts'

/** One change of a JSON draft. `names` are the parts of its `path`. */
export type JsonChange = ReviewChange &
  Omit<DataChange, 'from' | 'value'> & { readonly names: readonly string[]; readonly from?: unknown; readonly value?: unknown }

/** Stands, in the result of `markChanges`, where a change is. `before` or `after` is undefined if there is none. */
export class Marked {
  readonly change: JsonChange
  readonly before: unknown
  readonly after: unknown

  constructor(change: JsonChange, before: unknown, after: unknown) {
    this.change = change
    this.before = before
    this.after = after
  }
}

/** Stands for a Y.Text that changes edit in place. */
export class MarkedText {
  readonly parts: readonly (string | Marked)[]

  constructor(parts: readonly (string | Marked)[]) {
    this.parts = parts
  }
}

/** What takes the place of a change, and of a text with changes in it. Undefined is no value. */
interface Outcome {
  of(change: JsonChange, before: unknown, after: unknown): unknown
  text(parts: unknown[]): unknown
}

const APPLIED: Outcome = { of: (_change, _before, after) => after, text: (parts) => parts.join('') }
const MARKED: Outcome = {
  of: (change, before, after) => new Marked(change, before, after),
  text: (parts) => new MarkedText(parts as (string | Marked)[]),
}

export function jsonChanges(changes: readonly ReviewChange[]): JsonChange[] {
  return changes.flatMap((change) =>
    change.data ? { ...change, ...change.data, names: namesOf(change.data.path) } : [],
  )
}

const withOutcome =
  (outcome: Outcome) =>
  (roots: Roots, changes: readonly JsonChange[]): Roots =>
    visit(roots, changes.filter(({ status }) => status === 'pending'), 0, outcome) as Roots

/** The document with the pending changes applied. It shares with `roots` all that they leave alone. */
export const applyChanges = withOutcome(APPLIED)

/** The document with a `Marked` or a `MarkedText` in the place of each pending change, for a view that shows both sides. */
export const markChanges = withOutcome(MARKED)

/** The document and the draft arrive apart, so a change that does not fit the value is left out until they agree. */
function visit(value: unknown, changes: readonly JsonChange[], depth: number, outcome: Outcome): unknown {
  const here = changes.filter(({ names }) => names.length === depth)
  const below = changes.filter(({ names }) => names.length > depth)
  const put = here.find(({ type }) => type === 'set' || type === 'remove')
  if (put) return fits(put.from, value) ? outcome.of(put, value, put.value) : value
  const splices = here.filter(({ type }) => type === 'splice')
  // Yjs has nothing of a root until it is written.
  const isNewRoot = value === undefined && depth === 1
  if (splices.length > 0) return typeof value === 'string' || isNewRoot ? spliced((value as string) ?? '', splices, outcome) : value
  if (below.length === 0) return value
  const parent = isNewRoot ? (below[0].type === 'insert' ? [] : {}) : value
  if (Array.isArray(parent)) return visitArray(parent, below, depth, outcome)
  if (typeof parent !== 'object' || parent === null) return value
  const fields = new Map(Object.entries(parent))
  for (const [name, own] of byName(below, depth)) {
    const field = visit(fields.get(name), own, depth + 1, outcome)
    if (field === undefined) fields.delete(name)
    else fields.set(name, field)
  }
  return Object.fromEntries(fields)
}

/** What JSON has no form for, such as `undefined` in an object, counts as it does on the server. */
const fits = (expected: unknown, value: unknown): boolean =>
  equalityDeep(expected, value) || (value !== undefined && equalityDeep(expected, JSON.parse(JSON.stringify(value))))

function byName(changes: readonly JsonChange[], depth: number): Map<string, JsonChange[]> {
  const groups = new Map<string, JsonChange[]>()
  for (const change of changes) {
    const name = change.names[depth]
    if (!groups.get(name)?.push(change)) groups.set(name, [change])
  }
  return groups
}

function spliced(text: string, splices: JsonChange[], outcome: Outcome): unknown {
  const parts: unknown[] = []
  let done = 0
  const endOf = ({ place, from }: JsonChange): number => place![0] + (from as string).length
  for (const change of splices.sort((a, b) => a.place![0] - b.place![0] || endOf(a) - endOf(b))) {
    const start = change.place![0]
    if (start < done || !text.startsWith(change.from as string, start)) continue
    parts.push(text.slice(done, start), outcome.of(change, change.from, change.value))
    done = endOf(change)
  }
  return outcome.text([...parts, text.slice(done)])
}

/** What a path calls each entry: its id, if no other has that, or else its index. */
function entryNames(entries: readonly unknown[]): string[] {
  const ids = entries.map((entry) => {
    const id = (entry as { id?: unknown } | null)?.id
    return typeof id === 'number' || (typeof id === 'string' && id !== '' && id !== '-') ? String(id) : undefined
  })
  const counts = new Map<string | undefined, number>()
  for (const id of ids) counts.set(id, (counts.get(id) ?? 0) + 1)
  const unique = ids.map((id) => (counts.get(id) === 1 ? id : undefined))
  // Beside an entry that goes by its index, a number would be ambiguous.
  const isMixed = unique.includes(undefined)
  return unique.map((id, index) => (id === undefined || (isMixed && /^\+?\d+$/.test(id)) ? String(index) : id))
}

function visitArray(entries: unknown[], changes: JsonChange[], depth: number, outcome: Outcome): unknown[] {
  const isHere = ({ names }: JsonChange): boolean => names.length === depth + 1
  const isNew = (change: JsonChange): boolean => change.type === 'insert' && isHere(change)
  const [names, groups] = [entryNames(entries), byName(changes.filter((change) => !isNew(change)), depth)]
  const placed: [place: number[], entry: unknown][] = entries.map((entry, index) => {
    const own = groups.get(names[index]) ?? []
    const shown = own.length > 0 ? visit(entry, own, depth + 1, outcome) : entry
    const move = own.find((change) => change.type === 'move' && isHere(change))
    return move ? [move.place!, outcome.of(move, shown, shown)] : [[index, Infinity], shown]
  })
  const ids = new Set(entries.map((entry) => (entry as { id?: unknown } | null)?.id))
  for (const change of changes.filter(isNew)) {
    const id = (change.value as { id?: unknown } | null)?.id
    if (id === undefined || !ids.has(id)) placed.push([change.place!, outcome.of(change, undefined, change.value)])
  }
  return placed.sort(([a], [b]) => compare(a, b)).flatMap(([, entry]) => (entry === undefined ? [] : [entry]))
}

function compare(a: number[], b: number[]): number {
  const at = a.findIndex((number, index) => number !== b[index])
  return at < 0 || at >= b.length ? a.length - b.length : a[at] - b[at]
}
