import { h } from '../common/dom.ts'

// The Markdown that models answer in. It is built as elements and text, so no HTML in it is ever parsed, and it has no
// images, whose addresses could carry text out. A library would be half the size of the whole SDK.

/** Gives the element for a citation such as `[r7$]`, or null to leave it as text. */
export type Cite = (label: string) => HTMLElement | null

const MAX_NESTING = 8
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/
const FENCE = /^ *(`{3,}|~{3,})/
const HEADING = /^#{1,6} +/
const QUOTE = /^ *> ?/
const RULE = /^ *([-*_])( *\1){2,} *$/
const TABLE_DIVIDER = /^(?=.*\|)(?=.*-)[ |:-]+$/

/** Each span is bounded, so that unclosed marks cost no more than the text's length. */
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,500}?)\k<ticks>/,
    /\[(?<labels>\w+\$(?:[,;] *\w+\$){0,30})\]/,
    /(?<image>!?)\[(?<text>[^[\]]{0,500})\]\((?<href>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/,
    /(?<double>\*\*|~~|\b__)(?<heavy>\S.{0,500}?)\k<double>(?!\*)/,
    /(?<single>\*|\b_)(?<light>[^\s*_].{0,500}?)(?<![\s*])\k<single>(?![\w*])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
)

export const renderMarkdown = (text: string, cite: Cite): HTMLElement[] => blocks(text.split(/\r?\n/), cite, 0)

function blocks(lines: string[], cite: Cite, depth: number): HTMLElement[] {
  const made: HTMLElement[] = []
  let at = 0
  /** This line, and those after it that pass a test. */
  const take = (continues: (line: string) => unknown): string[] => {
    const start = at++
    while (at < lines.length && continues(lines[at])) at++
    return lines.slice(start, at)
  }
  const startsTable = (): boolean => lines[at].includes('|') && TABLE_DIVIDER.test(lines[at + 1] ?? '')
  const mayNest = depth < MAX_NESTING

  while (at < lines.length) {
    const line = lines[at]
    const fence = FENCE.exec(line)?.[1]
    const item = mayNest && ITEM.exec(line)
    if (!line.trim()) {
      at++
    } else if (fence) {
      const code = take((next) => !next.trim().startsWith(fence)).slice(1)
      made.push(h('pre', { tabindex: '0' }, code.join('\n')))
      at++
    } else if (RULE.test(line)) {
      made.push(h('hr'))
      at++
    } else if (HEADING.test(line)) {
      made.push(h('h3', {}, ...inline(lines[at++].replace(HEADING, ''), cite)))
    } else if (mayNest && QUOTE.test(line)) {
      const quoted = take((next) => QUOTE.test(next)).map((next) => next.replace(QUOTE, ''))
      made.push(h('blockquote', {}, ...blocks(quoted, cite, depth + 1)))
    } else if (item) {
      const [marker, indent, bullet] = item
      const [first, ...rest] = take((next) => !next.trim() || next.search(/\S/) > indent.length)
      const content = [
        first.slice(marker.length),
        ...rest.map((next) => next.slice(Math.min(marker.length, next.search(/\S|$/)))),
      ]
      const tag = /\d/.test(bullet) ? 'ol' : 'ul'
      if (made.at(-1)?.localName !== tag) made.push(h(tag, { start: tag === 'ol' && bullet.slice(0, -1) }))
      made.at(-1)!.append(h('li', {}, ...blocks(content, cite, depth + 1)))
    } else if (startsTable()) {
      const [head, , ...rows] = take((next) => next.includes('|'))
      made.push(h('table', {}, row('th', head, cite), ...rows.map((cells) => row('td', cells, cite))))
    } else {
      const text = take(
        (next) => next.trim() && ![ITEM, FENCE, HEADING, QUOTE].some((start) => start.test(next)) && !startsTable(),
      )
      made.push(h('p', {}, ...inline(text.join('\n'), cite)))
    }
  }
  return made
}

function row(tag: 'th' | 'td', line: string, cite: Cite): HTMLElement {
  const cells = line
    .trim()
    .replace(/^\||\|$/g, '')
    .split(/(?<!\\)\|/)
  return h('tr', {}, ...cells.map((cell) => h(tag, {}, ...inline(cell.trim(), cite))))
}

function inline(source: string, cite: Cite): (Node | string)[] {
  const parts: (Node | string)[] = []
  let end = 0
  for (const match of source.matchAll(INLINE)) {
    const { escaped, code, labels, image, text, href, double, heavy, light } = match.groups!
    parts.push(source.slice(end, match.index))
    end = match.index + match[0].length
    if (escaped) parts.push(escaped)
    else if (code) parts.push(h('code', {}, code))
    else if (labels) parts.push(...labels.split(/[,;] */).map((label) => cite(label) ?? `[${label}]`))
    else if (!href) parts.push(h(light ? 'em' : double === '~~' ? 's' : 'strong', {}, ...inline(heavy ?? light, cite)))
    else if (image || !/^https?:\/\//i.test(href)) parts.push(text)
    else parts.push(h('a', { href, title: href, target: '_blank', rel: 'noopener noreferrer' }, ...inline(text, cite)))
  }
  return [...parts, source.slice(end)]
}
