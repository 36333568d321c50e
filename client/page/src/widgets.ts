import { h, icon } from '../../src/common/dom.ts'
import { ICONS } from './icons.ts'

export { h, icon }

export const iconButton = (label: string, path: string, onclick?: () => void): HTMLButtonElement =>
  h('button', { type: 'button', class: 'icon-button', title: label, 'aria-label': label, onclick }, icon(path))

export const logo = (): HTMLElement => h('img', { src: 'assets/icon.svg', alt: '', class: 'logo' })

export const messageOf = (error: unknown): string => {
  const message = error instanceof Error ? error.message : String(error)
  return message.charAt(0).toUpperCase() + message.slice(1)
}

/** Other people's presence is theirs to write, so only a plain colour is used. */
export const safeColor = (color: unknown): string =>
  typeof color === 'string' && /^#[0-9a-f]{6}$/i.test(color) ? color : '#52525b'

export function avatar({ name, color }: { name?: unknown; color?: unknown }): HTMLElement {
  const label = String(name || 'Someone')
  const element = h(
    'span',
    { class: 'avatar', role: 'img', title: label, 'aria-label': label },
    [...label][0].toUpperCase(),
  )
  element.style.backgroundColor = safeColor(color)
  return element
}

/** A page with nothing to edit: what happened, and what to do. */
export const emptyState = (title: string, text: string, ...actions: (HTMLElement | false)[]): HTMLElement =>
  h(
    'div',
    { class: 'empty' },
    icon(ICONS.file),
    h('h2', {}, title),
    h('p', {}, text),
    h('div', { class: 'actions' }, ...actions),
  )

export const toasts = h('div', { class: 'toasts', 'aria-live': 'polite' })

const TOAST_MS = 9000

export function toast(text: string): void {
  const element = h(
    'div',
    { class: 'toast' },
    h('span', {}, text),
    iconButton('Dismiss', ICONS.close, () => element.remove()),
  )
  toasts.replaceChildren(element)
  setTimeout(() => element.remove(), TOAST_MS)
}

interface DialogOptions {
  title: string
  text?: string
  field?: { label: string; value: string; optional?: boolean }
  confirm: string
  danger?: boolean
  error?: string
  /** If it fails, the dialog stays open and says why. */
  submit(value: string): unknown
}

export function showDialog({ title, text, field, confirm, danger, error, submit }: DialogOptions): void {
  const input =
    field && h('input', { value: field.value, required: !field.optional, autocomplete: 'off', spellcheck: 'false' })
  const problem = h('p', { class: 'problem', role: 'alert' }, error)
  const button = h('button', { class: danger ? 'button danger' : 'button primary' }, confirm)
  const close = (): void => dialog.close()
  const onsubmit = async (event: Event): Promise<void> => {
    event.preventDefault()
    button.disabled = true
    try {
      await submit(input?.value.trim() ?? '')
      close()
    } catch (failure) {
      problem.textContent = messageOf(failure)
      button.disabled = false
    }
  }
  const dialog = h(
    'dialog',
    { 'aria-label': title, onclose: () => dialog.remove() },
    h(
      'form',
      { onsubmit },
      h('h2', {}, title),
      text && h('p', {}, text),
      field && h('label', {}, field.label, input),
      problem,
      h(
        'div',
        { class: 'actions' },
        h('button', { type: 'button', class: 'button', onclick: close }, 'Cancel'),
        button,
      ),
    ),
  )
  document.body.append(dialog)
  dialog.showModal()
  input?.setSelectionRange(input.value.length, input.value.length)
}
