import { Extension } from '@tiptap/core'
import { DOMParser, type ParseOptions, type Slice } from '@tiptap/pm/model'
import { Plugin } from '@tiptap/pm/state'

/**
 * The page's policy makes the browser ignore `style` attributes, so a struck price from Google Docs would paste as a
 * live one. Styles that a script sets are allowed, and these elements are never shown, so they load nothing.
 */
class StyleReadingParser extends DOMParser {
  override parseSlice(dom: Element, options?: ParseOptions): Slice {
    for (const element of dom.querySelectorAll<HTMLElement>('[style]'))
      if (element.style) element.style.cssText = element.getAttribute('style')!
    return super.parseSlice(dom, options)
  }
}

export const PastedStyles = Extension.create({
  name: 'pastedStyles',
  addProseMirrorPlugins() {
    const { schema } = this.editor
    const clipboardParser = new StyleReadingParser(schema, DOMParser.fromSchema(schema).rules)
    return [new Plugin({ props: { clipboardParser } })]
  },
})
