// Documents as people write them, the same on every run.

const WORDS = (
  'the ferry leaves north pier at seven and returns before dark with mail fuel water for each island on its route crew keeps a log of ' +
  'wind tide cargo so that harbour office can plan next week when weather turns we wait in port until morning café naïve'
).split(' ')

/** A seeded generator of whole numbers below a bound. */
export function dice(seed: number): (bound: number) => number {
  return (bound) => ((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 8) % bound
}

export const times = <T>(count: number, make: (n: number) => T): T[] => Array.from({ length: count }, (_, n) => make(n))

export function words(seed: number, count: number): string {
  const roll = dice(seed)
  return times(count, () => WORDS[roll(WORDS.length)]).join(' ')
}

export const paragraph = (n: number): string =>
  `<p>Entry ${n}: ${words(n, 8)} <strong>${words(n + 1, 2)}</strong> ${words(n + 2, 6 + (n % 20))}` +
  `${n % 3 ? '' : ` <a href="https://example.com/log/${n}">${words(n + 3, 2)}</a>`}.</p>`

export const item = (n: number, inside = ''): string => `<li><p>Item ${n}: ${words(n, 7)}</p>${inside}</li>`

export const tableRow = (n: number, columns: number, tag = 'td'): string =>
  `<tr>${times(columns, (x) => `<${tag}>${words(n * columns + x, 2)}</${tag}>`).join('')}</tr>`

/** How many blocks follow each other under one heading. */
export const SECTION = 20

/** Twenty blocks. A list is one block in Tiptap and each item is one in BlockNote, so Tiptap gets more paragraphs. */
function section(n: number, editor: string): string {
  const first = n * SECTION
  const extra = [
    `<table>${tableRow(n, 3, 'th')}${tableRow(n + 1, 3)}${tableRow(n + 2, 3)}</table>`,
    `<pre><code class="language-js">const tide = read(${n})\nconsole.log(tide)</code></pre>`,
    `<img src="https://example.com/chart-${n}.png" alt="Chart ${n}">`,
  ][n % 3]
  const paragraphs = times(editor === 'tiptap' ? 16 : 13, (at) => paragraph(first + at))
  const list = `<ul>${item(first)}${item(first + 1, `<ul>${item(first + 2)}</ul>`)}${item(first + 3)}</ul>`
  return `<h2>Section ${n}:</h2>${paragraphs.slice(0, 5).join('')}${list}<blockquote><p>${words(n, 12)}</p></blockquote>${extra}${paragraphs.slice(5).join('')}`
}

/** Headings, marked paragraphs, nested lists, quotes, tables, code and images, as HTML. */
export const mixed = (blocks: number, editor: string): string => times(blocks / SECTION, (n) => section(n, editor)).join('')
