/** Web storage that a browser may block or find full. It then holds nothing, and the page works without it. */
class OptionalStorage {
  readonly #name: 'localStorage' | 'sessionStorage'

  constructor(name: 'localStorage' | 'sessionStorage') {
    this.#name = name
  }

  get(key: string): string | null {
    return this.#use((storage) => storage.getItem(key))
  }

  /** Null removes the key. */
  set(key: string, value: string | null): void {
    this.#use((storage) => (value === null ? storage.removeItem(key) : storage.setItem(key, value)))
  }

  #use<T>(action: (storage: Storage) => T): T | null {
    try {
      return action(window[this.#name])
    } catch {
      return null
    }
  }
}

export const browserStorage = new OptionalStorage('localStorage')
export const tabStorage = new OptionalStorage('sessionStorage')
