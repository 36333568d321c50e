type Child = Node | string | null | undefined | false
type Attributes = Record<string, string | boolean | undefined | ((event: never) => void)>

/** Builds an element. An `on…` function is a listener; strings become text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value as EventListener)
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value)
  }
  element.append(...children.filter((child): child is Node | string => Boolean(child)))
  return element
}

/** Listens before any element can, until the returned function is called. */
export function capture<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (event: WindowEventMap[Type]) => void,
  passive = true,
): () => void {
  window.addEventListener(type, listener, { capture: true, passive })
  return () => window.removeEventListener(type, listener, true)
}

/** Makes a text box as tall as its text, in browsers that lack `field-sizing`. */
export function fitToText(box: HTMLTextAreaElement): void {
  if (globalThis.CSS?.supports?.('field-sizing', 'content')) return
  box.style.height = ''
  const overflow = box.scrollHeight - box.clientHeight
  if (overflow > 0) box.style.height = `${box.offsetHeight + overflow}px`
}

/** A 24-unit line icon from its path data. */
export function icon(path: string): SVGElement {
  const namespace = 'http://www.w3.org/2000/svg'
  const svg = document.createElementNS(namespace, 'svg')
  svg.setAttribute('viewBox', '0 0 24 24')
  svg.setAttribute('class', 'yfork-icon')
  svg.setAttribute('aria-hidden', 'true')
  svg.appendChild(document.createElementNS(namespace, 'path')).setAttribute('d', path)
  return svg
}

const sheets = new Map<string, CSSStyleSheet>()

/** Adds styles beside `element`. A constructed sheet needs no import, and passes a strict Content-Security-Policy. */
export function adoptStyles(element: Element, css: string): void {
  const root = element.isConnected ? (element.getRootNode() as Document | ShadowRoot) : element.ownerDocument
  // Test DOMs have no constructed sheets, and no need of styles.
  if (!root.adoptedStyleSheets) return
  let sheet = sheets.get(css)
  if (!sheet) {
    sheets.set(css, (sheet = new CSSStyleSheet()))
    sheet.replaceSync(css)
  }
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet]
}

export const prefersReducedMotion = (): boolean =>
  globalThis.matchMedia?.('(prefers-reduced-motion: reduce)').matches ?? true
