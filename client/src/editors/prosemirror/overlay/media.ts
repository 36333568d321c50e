import { Fragment, type Node } from 'prosemirror-model'
import { h } from '../../../common/dom.ts'
import type { Strings } from '../../../review/strings.ts'

// A model that read injected instructions could send text out in a URL, so a preview loads only what the document does.

const STAND_IN = 'data:,yfork-media:'
const URL_NAME = /src|url|poster|href/i
const URL_VALUE = /^[\s\p{Cc}]*(https?:|[/\\]{2})/iu
const CSS_FETCH = /url\(|image-set\(|\\/i

const urlsOf = (node: Node): [string, string][] =>
  Object.entries(node.attrs).filter(
    ([name, value]) =>
      typeof value === 'string' &&
      value !== '' &&
      !value.startsWith('data:') &&
      (URL_NAME.test(name) || URL_VALUE.test(value)),
  )

const urlsByDoc = new WeakMap<Node, Set<string>>()

function isLoaded(url: string, doc: Node): boolean {
  if (!urlsByDoc.has(doc)) {
    const urls = new Set<string>()
    doc.descendants((node) => urlsOf(node).forEach(([, value]) => urls.add(value)))
    urlsByDoc.set(doc, urls)
  }
  return urlsByDoc.get(doc)!.has(url)
}

/** `node` with a harmless stand-in for each URL that `doc` lacks. It has to go before any element is made. */
export function withoutNewMedia(node: Node, doc: Node): Node {
  if (node.isText) return node
  const standIns = urlsOf(node).flatMap(([name, url]) =>
    isLoaded(url, doc) ? [] : [[name, STAND_IN + encodeURIComponent(url.toWellFormed())]],
  )
  const content = Fragment.fromArray(node.children.map((child) => withoutNewMedia(child, doc)))
  return node.type.create({ ...node.attrs, ...Object.fromEntries(standIns) }, content, node.marks)
}

/** Makes a rendered preview inert, and puts a placeholder where a stand-in was drawn. */
export function defuse(preview: ParentNode, strings: Strings): void {
  for (const element of preview.querySelectorAll<HTMLElement>('*')) {
    if (CSS_FETCH.test(element.getAttribute('style') ?? '')) element.removeAttribute('style')
    if (element.matches('input, select, button, textarea')) element.setAttribute('disabled', '')
    const standIn = [...element.attributes].find(({ value }) => value.startsWith(STAND_IN))
    if (standIn) {
      const label = placeholder(decodeURIComponent(standIn.value.slice(STAND_IN.length)), strings)
      if (element.matches('img, video, audio, iframe, embed, object, a')) element.replaceWith(h('span', {}, label))
      else element.replaceChildren(label)
    } else if (element.matches('a[href]')) {
      element.title = element.getAttribute('href')!
      element.removeAttribute('href')
    }
  }
}

function placeholder(url: string, strings: Strings): HTMLElement {
  const host = URL.canParse(url) ? new URL(url).host : /^\s*[/\\]{2}([^/\\]+)/.exec(url)?.[1]
  return h('span', { class: 'yfork-media', title: url }, strings.media(host))
}
