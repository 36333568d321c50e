import { h, icon } from '../common/dom.ts'

interface ButtonOptions {
  icon?: string
  /** Shows the icon alone, with the label as its name and tooltip. */
  compact?: boolean
  primary?: boolean
  tooltip?: string
  /** Acts on each click of a double click. Any other button might act on what the first click brought up. */
  repeats?: boolean
}

/** Runs an assistant's call. Its failure needs no handling here, because it shows in the state. */
export const attempt = (call: () => unknown): void => void Promise.resolve(call()).catch(() => {})

export function button(label: string, action: () => unknown, options: ButtonOptions = {}): HTMLButtonElement {
  const attributes = {
    type: 'button',
    class: `yfork-button${options.primary ? ' yfork-primary' : ''}${options.compact ? ' yfork-compact' : ''}`,
    title: options.tooltip ?? (options.compact && label),
    'aria-label': options.compact && label,
    onclick({ currentTarget, detail }: MouseEvent) {
      const isEnabled = (currentTarget as Element).getAttribute('aria-disabled') !== 'true'
      if (isEnabled && (detail < 2 || options.repeats)) attempt(action)
    },
  }
  return h('button', attributes, options.icon && icon(options.icon), !options.compact && h('span', {}, label))
}

/** A `disabled` button would drop the focus. */
export const setEnabled = (control: HTMLElement, enabled: boolean): void =>
  control.setAttribute('aria-disabled', String(!enabled))

export const setLabel = (control: HTMLElement, label: string): void => setText(control.lastChild as HTMLElement, label)

/** Sets an element's text, and hides it while it has none. */
export function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text
  element.hidden = text.trim() === ''
}
