/** The name of the platform's command key. */
export const modKey = (): string => (/Mac|iP/.test(navigator.platform) ? '⌘' : 'Ctrl')

/** A key press as a name such as `Mod+Shift+z`. Autofill sends presses with no key. */
export function combination({ ctrlKey, metaKey, altKey, shiftKey, key = '', code = '' }: KeyboardEvent): string {
  // On a layout with no Latin letters, such as the Russian one, a letter goes by its place on the keyboard.
  const name = key > '~' ? code.replace('Key', '') : key
  return (ctrlKey || metaKey ? 'Mod+' : '') + (altKey ? 'Alt+' : '') + (shiftKey ? 'Shift+' : '') + name.toLowerCase()
}
