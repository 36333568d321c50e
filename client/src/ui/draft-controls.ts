import { adoptStyles, capture } from '../common/dom.ts'
import type { Assistant } from '../review/assistant.ts'
import { currentChange } from '../review/state.ts'
import { AcceptWait } from './accept-wait.ts'
import { AmendBox } from './amend-box.ts'
import { Collision } from './collision.ts'
import { DRAFT_CONTROLS_CSS } from './draft-style.ts'
import { MarginButtons } from './margin.ts'
import { Reply } from './reply.ts'
import type { ReviewBar } from './review-bar.ts'
import { Tools } from './tools.ts'

/** What the controls need of their panel. */
export interface ControlsHost {
  panel: HTMLElement
  /** The tool calls and the reply go after it. */
  head: HTMLElement
  /** A collision and the note on a slow accept go after it. */
  notices: HTMLElement
  review: ReviewBar
  focus(): void
}

/** The parts of the panel that only a draft needs, which is why they load on demand. */
export class DraftControls {
  readonly #assistant: Assistant
  readonly #margin: MarginButtons
  readonly #amend: AmendBox
  readonly #tools: Tools
  readonly #reply: Reply
  readonly #collision: Collision
  readonly #acceptWait: AcceptWait
  readonly #release: () => void

  constructor(assistant: Assistant, { panel, head, notices, review, focus }: ControlsHost) {
    this.#assistant = assistant
    this.#margin = new MarginButtons(assistant, review)
    this.#amend = new AmendBox(assistant, focus, () => review.acceptOne.click())
    this.#tools = new Tools(assistant)
    this.#reply = new Reply(assistant)
    this.#collision = new Collision(assistant)
    this.#acceptWait = new AcceptWait(assistant.strings)
    this.#release = capture('mousedown', this.#amend.onPress, false)
    head.after(this.#tools.element, this.#reply.element)
    notices.after(this.#collision.element, this.#acceptWait.element)
    panel.before(this.#margin.element, this.#amend.element)
    adoptStyles(panel, DRAFT_CONTROLS_CSS)
    this.update()
  }

  /** Opens the box on the change that the review points at. */
  amend(): void {
    this.#amend.open(currentChange(this.#assistant.state))
  }

  update(): void {
    this.#tools.update(this.#assistant.state)
    this.#reply.update(this.#assistant.state)
    this.#collision.update(this.#assistant.state)
    this.#acceptWait.update(this.#assistant.state)
    this.#margin.update()
    this.#amend.update()
  }

  place(): void {
    this.#margin.place()
    this.#amend.place()
  }

  destroy(): void {
    this.#release()
    this.#acceptWait.clear()
    this.#margin.destroy()
    this.#amend.element.remove()
  }
}
