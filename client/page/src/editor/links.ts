import { type Editor, Extension } from '@tiptap/core'
import { isChangeOrigin } from '@tiptap/extension-collaboration'
import { Plugin } from '@tiptap/pm/state'
import { showDialog, textInput } from '../ui/dialog.ts'
import { Problem } from '../ui/wording.ts'

const MAIL_ADDRESS = /^[^\s@/:]+@[^\s@/:]+\.[^\s@/:]+$/
const PHONE_NUMBER = /^(?:tel:|(?=\+))([+\d][\d\s().-]+)$/i
/** A name and a colon, unless only a port follows, as in `example.com:8080`. */
const SCHEME = /^(sms:|[a-z][a-z\d+.-]*:(?!\d+([/?#]|$)))/i
/** These seldom have a certificate. */
const LOCAL_HOST = /^(localhost|[\d.]+|\[.*\])$/

/** What someone means by an address that they typed, or null if it is none. */
export function toHref(address: string): string | null {
  if (MAIL_ADDRESS.test(address)) return `mailto:${address}`
  const phone = PHONE_NUMBER.exec(address)
  if (phone) return `tel:${phone[1].replace(/[^+\d]/g, '')}`
  if (SCHEME.test(address)) return URL.canParse(address) ? address : null
  if (/^(#|\.{0,2}\/)/.test(address)) return address
  if (/^[^/?#]*\s/.test(address) || !URL.canParse(`https://${address}`)) return null
  return `${LOCAL_HOST.test(new URL(`https://${address}`).hostname) ? 'http' : 'https'}://${address}`
}

export function editLink(editor: Editor): void {
  const input = textInput(editor.getAttributes('link').href ?? '', { required: false })
  const submit = (): void => {
    const address = input.value.trim()
    const href = toHref(address)
    if (address && !(href && editor.can().setLink({ href })))
      throw new Problem('This cannot be linked here. Enter a web address or an email address.')
    const chain = editor.chain().focus().extendMarkRange('link')
    if (!href) chain.unsetLink().run()
    else if (editor.state.selection.empty && !editor.isActive('link'))
      chain.insertContent({ type: 'text', text: address, marks: [{ type: 'link', attrs: { href } }] }).run()
    else chain.setLink({ href }).run()
  }
  showDialog({
    title: 'Link',
    fields: { 'Address (leave it empty to remove the link)': input },
    confirm: 'Save',
    submit,
  })
}

/** Opens the link that is drawn at this place. The editor has left the address off any that is unsafe. */
function openLinkAt(node: Node): void {
  const link = (node instanceof Element ? node : node.parentElement)?.closest('a')
  if (link?.getAttribute('href')) window.open(link.href, '_blank', 'noopener')
}

export function openLinkAtCaret({ view, state }: Editor): void {
  const { $from } = state.selection
  const isBefore = $from.nodeBefore?.marks.some(({ type }) => type.name === 'link')
  openLinkAt(view.domAtPos($from.pos, isBefore ? -1 : 1).node)
}

/** A tap or Ctrl+click opens a link, and a plain click places the caret. */
export const LinkHandling = Extension.create({
  name: 'linkHandling',
  addProseMirrorPlugins() {
    let isTap = false
    const plugin = new Plugin({
      // Tiptap would link the bare addresses in teammates' text too, and looking at a document must not write to it.
      filterTransaction(transaction) {
        if (isChangeOrigin(transaction)) transaction.setMeta('preventAutolink', true)
        return true
      },
      props: {
        handleDOMEvents: {
          pointerdown: (_view, { pointerType }) => void (isTap = pointerType !== 'mouse'),
          click(view, event) {
            const target = event.target as Element
            // The browser follows a link by itself where the text is not editable.
            if (!view.editable || target.closest('[contenteditable=false]')) return
            if ((isTap || event.ctrlKey || event.metaKey) && event.detail < 2) openLinkAt(target)
          },
        },
      },
    })
    return [plugin]
  },
})
