const THEME_KEY = 'yfork-theme'

const systemTheme = (): string => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? ''
}

/** Switching back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const theme = (localStorage.getItem(THEME_KEY) ?? systemTheme()) === 'dark' ? 'light' : 'dark'
  if (theme === systemTheme()) localStorage.removeItem(THEME_KEY)
  else localStorage.setItem(THEME_KEY, theme)
  applyTheme()
}
