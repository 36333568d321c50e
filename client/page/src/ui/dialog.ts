import { notify } from './notices.ts'
import { button, h } from './widgets.ts'
import { messageOf } from './wording.ts'

/** Shows a dialog until it closes. The focus then returns to where it was, or to the main area if that is gone. */
export function openModal(dialog: HTMLDialogElement): void {
  dialog.addEventListener('close', () => {
    dialog.remove()
    if (document.activeElement === document.body) document.querySelector('main')?.focus()
  })
  document.body.append(dialog)
  dialog.showModal()
}

export function closeModals(): void {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close()
}

export const textInput = (value = '', { required = true } = {}): HTMLInputElement =>
  h('input', { value, required, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' })

/** What was typed, as the server takes a label. Pasted text may hold tabs. */
export const lineIn = (input: HTMLInputElement): string => input.value.replace(/\p{Cc}/gu, ' ').trim()

export interface DialogOptions {
  title: string
  text?: string
  /** Inputs by their labels. */
  fields?: Record<string, HTMLInputElement>
  confirm: string
  danger?: boolean
  error?: string
  /** If it fails, the dialog stays open and says why. */
  submit(): unknown
}

export function showDialog({ title, text, fields = {}, confirm, danger, error, submit }: DialogOptions): void {
  const problem = h('p', { class: 'problem', role: 'alert' }, error)
  const confirmButton = h('button', { class: danger ? 'button danger' : 'button primary' }, confirm)
  const close = (): void => dialog.close()
  const onsubmit = async (event: Event): Promise<void> => {
    event.preventDefault()
    // A button that is really disabled would lose the focus.
    if (confirmButton.ariaDisabled) return
    confirmButton.ariaDisabled = 'true'
    problem.textContent = ''
    try {
      await submit()
      close()
    } catch (failure) {
      if (dialog.open) problem.textContent = messageOf(failure)
      else notify({ title, text: messageOf(failure) })
      confirmButton.ariaDisabled = null
    }
  }
  const form = h(
    'form',
    { onsubmit },
    h('h2', {}, title),
    text && h('p', {}, text),
    ...Object.entries(fields).map(([label, input]) => h('label', {}, label, input)),
    problem,
    h('div', { class: 'actions' }, button('Cancel', close), confirmButton),
  )
  const dialog = h('dialog', { 'aria-label': title }, form)
  openModal(dialog)
  const [first] = Object.values(fields)
  if (first?.type === 'text') first.setSelectionRange(first.value.length, first.value.length)
}
