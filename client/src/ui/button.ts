import { h, icon } from '../common/dom.ts'

interface ButtonOptions {
  icon?: string
  /** Shows the icon alone, with the label as its name and tooltip. */
  compact?: boolean
  primary?: boolean
  shortcut?: string
}

/** Runs an assistant's call. Its failure needs no handling here, because it shows in the state. */
export const attempt = (call: () => unknown): void => void Promise.resolve(call()).catch(() => {})

export function button(label: string, action: () => unknown, options: ButtonOptions = {}): HTMLButtonElement {
  const attributes = {
    type: 'button',
    class: `yfork-button${options.primary ? ' yfork-primary' : ''}${options.compact ? ' yfork-compact' : ''}`,
    title: options.shortcut ? `${label} (${options.shortcut})` : options.compact && label,
    'aria-label': options.compact && label,
    onclick: (event: Event) =>
      (event.currentTarget as Element).getAttribute('aria-disabled') !== 'true' && attempt(action),
  }
  return h('button', attributes, options.icon && icon(options.icon), !options.compact && h('span', {}, label))
}
