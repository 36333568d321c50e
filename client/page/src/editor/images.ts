// The ways to add an image: a dialog, a paste and a drop.
import type { Editor } from '@tiptap/core'
import type { Attrs } from '@tiptap/pm/model'
import { Selection } from '@tiptap/pm/state'
import { showDialog, textInput } from '../ui/dialog.ts'
import { notify } from '../ui/notices.ts'
import { h } from '../ui/widgets.ts'
import { messageOf, Problem } from '../ui/wording.ts'
import type { WithExtra } from './extras.ts'
import { embeddedImage } from './image-file.ts'
import { insertImage } from './image-node.ts'
import { toHref } from './links.ts'

function add(editor: Editor, attrs: Attrs): void {
  if (editor.isDestroyed) throw new Problem('The document was closed before the image was ready.')
  if (!('image' in editor.schema.nodes)) throw new Problem('This document cannot hold images.')
  const { tr } = editor.state
  if (!insertImage(tr, attrs)) throw new Problem('An image cannot go in this part of the document.')
  editor.view.dispatch(tr)
  editor.commands.focus()
}

async function addFile(editor: Editor, file: File, description = ''): Promise<void> {
  add(editor, { src: await embeddedImage(file), alt: description || file.name.replace(/\.\w+$/, '') })
}

async function addFiles(editor: Editor, files: File[]): Promise<void> {
  for (const file of files)
    await addFile(editor, file).catch((error: unknown) =>
      notify({ title: 'No image was added', text: messageOf(error) }),
    )
}

export function askForImage(editor: Editor): void {
  const file = h('input', { type: 'file', accept: 'image/*' })
  const [address, description] = [textInput('', { required: false }), textInput('', { required: false })]
  const submit = async (): Promise<void> => {
    const [typed, alt] = [address.value.trim(), description.value.trim()]
    if (file.files?.[0]) return addFile(editor, file.files[0], alt)
    const src = typed.startsWith('data:image/') ? typed : toHref(typed)
    if (!src || !/^(https?:|data:image\/|\/)/i.test(src)) throw new Problem('Choose a file, or enter a web address.')
    add(editor, { src, alt: alt || null })
  }
  showDialog({
    title: 'Image',
    text: 'A file is stored in the document. An image on another site shows here as a link.',
    fields: { File: file, 'Or an address': address, 'Description (optional)': description },
    confirm: 'Add',
    submit,
  })
  // On a phone that would raise the keyboard over the dialog.
  if (matchMedia('(pointer: fine)').matches) address.focus()
}

/** Takes files that are pasted into the editor, or dropped anywhere on its sheet. */
export function acceptImageFiles(editor: Editor, sheet: HTMLElement, withExtra?: WithExtra): void {
  const take = (event: Event, files: File[]): void => {
    event.preventDefault()
    event.stopPropagation()
    const mustAsk = !('image' in editor.schema.nodes) && files.some(({ type }) => type.startsWith('image/'))
    if (withExtra && mustAsk) withExtra('image', (extended) => void addFiles(extended, files))
    else void addFiles(editor, files)
  }
  const onPaste = (event: ClipboardEvent): void => {
    const { clipboardData: data } = event
    if (data?.files.length && !hasWords(data.getData('text/html'))) take(event, [...data.files])
  }
  const onDrop = (event: DragEvent): void => {
    // An image that is dragged within the document brings its file along.
    if (!event.dataTransfer?.files.length || editor.view.dragging) return
    const { doc, tr } = editor.state
    const position = editor.view.posAtCoords({ left: event.clientX, top: event.clientY })?.pos ?? doc.content.size
    editor.view.dispatch(tr.setSelection(Selection.near(doc.resolve(position))))
    take(event, [...event.dataTransfer.files])
  }
  sheet.addEventListener('paste', onPaste, { capture: true })
  sheet.addEventListener('drop', onDrop, { capture: true })
}

/** Office programs copy a picture of the selection beside its text, and it is the text that people mean. */
const hasWords = (html: string): boolean =>
  Boolean(new DOMParser().parseFromString(html, 'text/html').body.textContent?.trim())
