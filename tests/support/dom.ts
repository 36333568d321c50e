// Gives the editors a DOM, and leaves Node's own fetch, streams and typed arrays in place for the rest of a test.
import { JSDOM } from 'jsdom'

const { window } = new JSDOM('<!doctype html><body></body>', { url: 'http://localhost/', pretendToBeVisual: true })

// jsdom does no layout, and ProseMirror measures the caret whenever it scrolls to it.
const nowhere = { top: 0, bottom: 0, left: 0, right: 0, width: 0, height: 0 }
Object.assign(window.Range.prototype, { getClientRects: () => [], getBoundingClientRect: () => nowhere })
Object.assign(window, { scrollBy() {} })

const names = [
  'window', 'document', 'navigator', 'Node', 'Text', 'Element', 'HTMLElement', 'Document', 'DocumentFragment',
  'ShadowRoot', 'DOMParser', 'MutationObserver', 'KeyboardEvent', 'getComputedStyle', 'requestAnimationFrame',
  'cancelAnimationFrame', 'innerHeight', 'innerWidth',
]
for (const name of names) Object.defineProperty(globalThis, name, { value: window[name], configurable: true })
