/** The name of the platform's command key. */
export const modKey = (): string => (/Mac|iP/.test(navigator.platform) ? '⌘' : 'Ctrl')

/** A key press as a name such as `Mod+Shift+z`. Autofill sends presses with no key. */
export const combination = ({ ctrlKey, metaKey, altKey, shiftKey, key = '' }: KeyboardEvent): string =>
  (ctrlKey || metaKey ? 'Mod+' : '') + (altKey ? 'Alt+' : '') + (shiftKey ? 'Shift+' : '') + key.toLowerCase()
