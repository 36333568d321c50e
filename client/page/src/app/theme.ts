import { browserStorage } from '../session/storage.ts'

const THEME_KEY = 'yfork-theme'

const systemTheme = (): string => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')

export function applyTheme(theme = browserStorage.get(THEME_KEY)): void {
  document.documentElement.style.colorScheme = theme ?? ''
}

/** Switching back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const theme = (document.documentElement.style.colorScheme || systemTheme()) === 'dark' ? 'light' : 'dark'
  const chosen = theme === systemTheme() ? null : theme
  browserStorage.set(THEME_KEY, chosen)
  applyTheme(chosen)
}
