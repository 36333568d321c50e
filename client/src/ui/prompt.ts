import { h, icon } from '../common/dom.ts'
import type { Capabilities } from '../api/types.ts'
import type { Request } from '../review/request.ts'
import type { Strings } from '../review/strings.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'
import { combination } from './keys.ts'

/** `another` starts a new draft from the bar, where the presets have no room. */
type Mode = 'first' | 'another' | 'follow-up'

interface Choice {
  label: string
  icon: string
  pick(): void
}

let serial = 0

/** The text box and its presets. It serves the first request and the follow-ups. */
export class Prompt {
  readonly input = h('textarea', { rows: '1', class: 'yfork-input', enterkeyhint: 'send' })
  readonly row: HTMLElement
  readonly menu: HTMLElement
  readonly #send: HTMLButtonElement
  readonly #strings: Strings
  readonly #request: (request: Request) => void
  #capabilities: Capabilities | null = null
  #mode: Mode | 'language' = 'first'
  #choices: Choice[] = []
  #active = -1

  constructor(strings: Strings, request: (request: Request) => void) {
    this.#strings = strings
    this.menu = h('div', {
      class: 'yfork-menu',
      role: 'listbox',
      id: `yfork-menu-${++serial}`,
      'aria-label': strings.presetMenu,
    })
    this.#send = button(strings.send, () => this.#submit(), { icon: ICONS.send, compact: true, primary: true })
    this.#request = request
    this.row = h('div', { class: 'yfork-row' }, icon(ICONS.sparkle), this.input, this.#send)
    this.input.addEventListener('input', () => this.#render())
    this.input.addEventListener('keydown', (event) => this.#onKey(event))
    this.menu.addEventListener('mousedown', (event) => event.preventDefault())
  }

  update(mode: Mode, capabilities: Capabilities | null): void {
    const next = mode === 'first' && this.#mode === 'language' ? 'language' : mode
    if (next === this.#mode && capabilities === this.#capabilities) return
    this.#mode = next
    this.#capabilities = capabilities
    this.#render()
  }

  reset(text = ''): void {
    this.input.value = text
    if (this.#mode === 'language') this.#mode = 'first'
    this.#render()
  }

  #submit(): void {
    const text = this.input.value.trim()
    if (text) this.#request(this.#mode === 'language' ? { preset: 'translate', language: text } : text)
  }

  #onKey(event: KeyboardEvent): void {
    const key = event.isComposing ? '' : combination(event)
    const count = this.#choices.length
    if (key === 'arrowdown' && count > 0) this.#highlight((this.#active + 1) % count)
    else if (key === 'arrowup' && count > 0) this.#highlight((this.#active > 0 ? this.#active : count) - 1)
    else if (key !== 'enter') return
    else if (this.#active >= 0) this.#choices[this.#active].pick()
    else this.#submit()
    event.preventDefault()
  }

  #allChoices(): Choice[] {
    if (this.#mode === 'follow-up' || this.#mode === 'another') return []
    if (this.#mode === 'language') {
      return this.#strings.languages.map((language) => ({
        label: language,
        icon: ICONS.translate,
        pick: () => this.#request({ preset: 'translate', language }),
      }))
    }
    return (this.#capabilities?.presets ?? []).map((preset) => ({
      label: this.#strings[preset] ?? preset,
      icon: ICONS[preset] ?? ICONS.sparkle,
      pick: () => (preset === 'translate' ? this.#askForLanguage() : this.#request({ preset })),
    }))
  }

  #askForLanguage(): void {
    this.#mode = 'language'
    this.input.value = ''
    this.#render()
  }

  #render(): void {
    const text = this.input.value.trim().toLowerCase()
    const { promptPlaceholder, languagePlaceholder, followUpPlaceholder } = this.#strings
    const label =
      { language: languagePlaceholder, 'follow-up': followUpPlaceholder }[this.#mode as string] ?? promptPlaceholder
    this.input.placeholder = `${label}…`
    this.input.setAttribute('aria-label', label)
    this.#send.disabled = text === ''
    this.#choices = this.#allChoices().filter((choice) => choice.label.toLowerCase().includes(text))
    this.menu.hidden = this.#choices.length === 0
    this.menu.replaceChildren(
      ...this.#choices.map((choice, index) =>
        h(
          'div',
          {
            role: 'option',
            id: `${this.menu.id}-${index}`,
            onclick: choice.pick,
            onpointermove: () => this.#highlight(index),
          },
          icon(choice.icon),
          choice.label,
        ),
      ),
    )
    // Enter sends what the user typed, unless that is a preset's own name.
    this.#highlight(this.#choices.findIndex((choice) => text === '' || choice.label.toLowerCase() === text))
  }

  #highlight(index: number): void {
    this.#active = index
    for (const [at, option] of [...this.menu.children].entries())
      option.setAttribute('aria-selected', String(at === index))
    this.input.setAttribute('aria-controls', this.menu.id)
    this.input.setAttribute('aria-activedescendant', this.menu.children[index]?.id ?? '')
  }
}
