import { YforkError } from '../../api/error.ts'
import { fitToText, h } from '../../common/dom.ts'
import type { Strings } from '../../review/strings.ts'
import { button, setEnabled, setText } from '../button.ts'
import { combination } from '../keys.ts'

/** Sends one request at a time, and says why it failed. */
export class Sender {
  readonly problem = h('p', { class: 'yfork-problem', role: 'alert', hidden: true })
  readonly #strings: Strings
  #isSending = false

  constructor(strings: Strings) {
    this.#strings = strings
  }

  async send(request: () => Promise<unknown>): Promise<void> {
    if (this.#isSending) return
    this.#isSending = true
    setText(this.problem, '')
    try {
      await request()
    } catch (error) {
      if (!(error instanceof YforkError)) throw error
      setText(this.problem, this.#strings.errorMessage(error))
    } finally {
      this.#isSending = false
    }
  }
}

interface TextFormOptions {
  label: string
  action: string
  initial?: string
  mayBeEmpty?: boolean
  /** If it fails, the words stay. */
  submit(text: string): Promise<unknown>
  cancel(): void
}

/** A text box and its button. Enter sends, Shift+Enter breaks the line, and Escape leaves. */
export function textForm(strings: Strings, options: TextFormOptions): HTMLElement {
  const { label, action, initial = '', mayBeEmpty, submit, cancel } = options
  const sender = new Sender(strings)
  const input = h('textarea', { rows: '1', class: 'yfork-field', placeholder: `${label}…`, 'aria-label': label })
  const send = async (): Promise<void> => {
    await submit(input.value)
    input.value = ''
    fitToText(input)
    check()
  }
  const confirm = button(action, () => sender.send(send), { primary: true })
  const check = (): void => setEnabled(confirm, input.value !== initial && (mayBeEmpty || input.value.trim() !== ''))
  input.value = initial
  input.addEventListener('input', check)
  for (const type of ['input', 'focus', 'blur']) input.addEventListener(type, () => fitToText(input))
  check()
  const onkeydown = (event: KeyboardEvent): void => {
    const key = event.isComposing ? '' : combination(event)
    if (key === 'escape') cancel()
    else if (key === 'enter' && event.target === input) confirm.click()
    else return
    event.preventDefault()
  }
  const buttons = h('div', { class: 'yfork-buttons' }, button(strings.cancel, cancel), confirm)
  return h('div', { class: 'yfork-form', onkeydown }, input, sender.problem, buttons)
}
