import type { DataChange } from '../api/wire.ts'
import { namesOf } from '../api/pointer.ts'
import { h } from '../common/dom.ts'

/** A path as people read it. */
export const pathInWords = ({ path }: DataChange): string => namesOf(path).join(' › ')

/** JSON without the quotes and the outer braces, which say little to someone who reviews a diagram or a form. */
export function valueInWords(value: unknown, isNested = false): string {
  if (value === undefined) return ''
  if (typeof value === 'string') return isNested || value === '' ? `“${value}”` : value
  if (typeof value !== 'object' || value === null) return String(value)
  if (Array.isArray(value)) return `[${value.map((entry) => valueInWords(entry, true)).join(', ')}]`
  const fields = Object.entries(value).map(([key, field]) => `${key}: ${valueInWords(field, true)}`)
  return isNested || fields.length === 0 ? `{${fields.join(', ')}}` : fields.join(', ')
}

/** The two sides of a change as text. A part of a Y.Text comes with the rest of its line, where `whole` is that text. */
export function sidesOf({ type, from, value, place }: DataChange, whole: string | null | undefined): [string, string] {
  // A string that only changes its type has to keep its quotes.
  const isRetyped = from !== undefined && value !== undefined && typeof from !== typeof value
  if (type !== 'splice') return [valueInWords(from, isRetyped), valueInWords(value, isRetyped)]
  const [text, start] = [whole?.startsWith('"') && place ? (JSON.parse(whole) as string) : '', place?.[0] ?? 0]
  const [head, tail] = [text.slice(0, start), text.slice(start + String(from).length)]
  const inLine = (part: unknown): string => `${head.slice(head.lastIndexOf('\n') + 1)}${part}${tail.split('\n', 1)[0]}`
  return [inLine(from), inLine(value)]
}

export const pathLabel = (change: DataChange): HTMLElement => h('small', {}, pathInWords(change))
