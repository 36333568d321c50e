// For editors that cannot give a stretch of text a style of its own, but only a name.
import { adoptStyles } from '../../common/dom.ts'
import type { ShownAuthor } from './authors.ts'

const styles = new Map<string, { name: string; css: string }>()

/** Gives a name that tints text in an author's colour inside `dom`, as a class or as a CSS highlight. */
export function authorStyle(dom: HTMLElement, { color, isAi }: ShownAuthor): string {
  const key = `${isAi} ${color}`
  let style = styles.get(key)
  if (!style) {
    const name = `yfork-author-${styles.size}`
    // An app may take the colour from a teammate's presence, which can hold anything.
    const tone = CSS.supports('color', color) ? color : 'gray'
    const underline = `text-decoration: underline; text-decoration-style: dotted; text-decoration-thickness: 2px; text-decoration-color: ${tone}`
    const rules = `{ background-color: color-mix(in srgb, ${tone} 20%, transparent); ${isAi ? underline : ''} }`
    styles.set(key, (style = { name, css: `.${name} ${rules} ::highlight(${name}) ${rules}` }))
  }
  adoptStyles(dom, style.css)
  return style.name
}
