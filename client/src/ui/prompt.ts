import type { Preset } from '../api/types.ts'
import { fitToText, h, icon } from '../common/dom.ts'
import type { Request, WordedRequest } from '../review/request.ts'
import type { Strings } from '../review/strings.ts'
import { button } from './button.ts'
import { ICONS } from './icons.ts'
import { combination } from './keys.ts'

/** A request of the app's own, for the menu. `icon` is the path data of a 24-unit line icon. */
export type AppPreset = WordedRequest & { label: string; icon?: string }

/** What the user's words are sent as. */
export type Intent = 'prompt' | 'question'

/** What the text box offers. */
export interface Offer {
  isFollowUp: boolean
  presets: (Preset | AppPreset)[]
  /** What Enter sends, and then what the menu offers in its place. */
  intents: Intent[]
}

interface Choice {
  label: string
  icon: string
  pick(): void
}

let serial = 0

/** The text box and its menu. It serves the first request and the follow-ups. */
export class Prompt {
  readonly input = h('textarea', { rows: '1', class: 'yfork-input', enterkeyhint: 'send' })
  readonly row: HTMLElement
  readonly menu = h('div', { class: 'yfork-menu', role: 'listbox', id: `yfork-menu-${++serial}` })
  readonly #send: HTMLButtonElement
  readonly #strings: Strings
  readonly #request: (request: Request) => void
  #offer: Offer = { isFollowUp: false, presets: [], intents: ['prompt'] }
  /** What a choice from the menu has made the text box ask for. */
  #picked: Intent | 'language' | null = null
  #choices: Choice[] = []
  #active = -1

  constructor(strings: Strings, request: (request: Request) => void) {
    this.#strings = strings
    this.#request = request
    this.#send = button(strings.send, () => this.#submit(), { icon: ICONS.send, compact: true, primary: true })
    this.row = h('div', { class: 'yfork-row' }, icon(ICONS.sparkle), this.input, this.#send)
    this.input.addEventListener('input', () => this.#render())
    this.input.addEventListener('keydown', (event) => this.#onKey(event))
    this.menu.setAttribute('aria-label', strings.presetMenu)
    this.menu.addEventListener('mousedown', (event) => event.preventDefault())
    this.#render()
  }

  update(offer: Offer): void {
    if (JSON.stringify(offer) === JSON.stringify(this.#offer)) return
    if (offer.isFollowUp !== this.#offer.isFollowUp) this.#picked = null
    this.#offer = offer
    this.#render()
  }

  reset(text = ''): void {
    this.input.value = text
    this.#picked = null
    this.#render()
  }

  #submit(kind = this.#picked ?? this.#offer.intents[0]): void {
    const text = this.input.value.trim()
    if (!text) return
    this.#request(
      { prompt: text, question: { question: text }, language: { preset: 'translate' as const, language: text } }[kind],
    )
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

  #choicesFor(text: string): Choice[] {
    const { presets, intents } = this.#offer
    const matches = ({ label }: Choice): boolean => label.toLowerCase().includes(text)
    if (this.#picked === 'language') {
      const pick = (language: string) => (): void => this.#request({ preset: 'translate', language })
      return this.#strings.languages
        .map((label) => ({ label, icon: ICONS.translate, pick: pick(label) }))
        .filter(matches)
    }
    if (this.#picked) return []
    // In the bar, the menu stays shut until there are words to send.
    const others = text || presets.length > 0 ? intents.slice(1) : []
    return [
      ...presets.map((preset) => this.#presetChoice(preset)).filter(matches),
      ...others.map((intent) => ({
        label: intent === 'question' ? this.#strings.askQuestion : this.#strings.askForEdits,
        icon: intent === 'question' ? ICONS.question : ICONS.continue,
        pick: () => (text ? this.#submit(intent) : this.#askFor(intent)),
      })),
    ]
  }

  #presetChoice(preset: Preset | AppPreset): Choice {
    if (typeof preset !== 'string') {
      const { label, icon: path = ICONS.sparkle, ...request } = preset
      return { label, icon: path, pick: () => this.#request(request) }
    }
    return {
      label: this.#strings[preset] ?? preset,
      icon: ICONS[preset] ?? ICONS.sparkle,
      pick: () => (preset === 'translate' ? this.#askFor('language') : this.#request({ preset })),
    }
  }

  #askFor(kind: Intent | 'language'): void {
    this.#picked = kind
    this.input.value = ''
    this.#render()
  }

  #render(): void {
    const strings = this.#strings
    const text = this.input.value.trim().toLowerCase()
    const label = {
      prompt: this.#offer.isFollowUp ? strings.followUpPlaceholder : strings.promptPlaceholder,
      question: strings.questionPlaceholder,
      language: strings.languagePlaceholder,
    }[this.#picked ?? this.#offer.intents[0]]
    this.input.placeholder = `${label}…`
    this.input.setAttribute('aria-label', label)
    fitToText(this.input)
    this.#send.disabled = text === ''
    this.#choices = this.#choicesFor(text)
    this.menu.hidden = this.#choices.length === 0
    this.menu.replaceChildren(
      ...this.#choices.map((choice, index) => {
        // The second click of a double click would land on whatever the first one brought up.
        const onclick = ({ detail }: MouseEvent): void => void (detail < 2 && choice.pick())
        const events = { onclick, onpointermove: () => this.#highlight(index) }
        return h('div', { role: 'option', id: `${this.menu.id}-${index}`, ...events }, icon(choice.icon), choice.label)
      }),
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
