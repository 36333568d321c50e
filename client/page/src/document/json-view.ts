import { attachJson, type JsonDraft, markChanges } from '@yfork/client/json'
import { DRAFT_CSS } from '../../../src/editors/shared/style.ts'
import { adoptStyles } from '../../../src/common/dom.ts'
import { combination } from '../../../src/ui/keys.ts'
import { h } from '../ui/widgets.ts'
import { JsonTree } from './json-tree.ts'
import type { Surface, SurfaceSetup } from './surface.ts'

/** A JSON document as a read-only outline, with the draft's changes in their places. */
export class JsonView implements Surface {
  readonly #setup: SurfaceSetup
  readonly #dom = h('div', { class: 'json', tabindex: '0', role: 'group', 'aria-label': 'Document' })
  readonly #tree = new JsonTree(() => this.#draw())
  readonly #draft: JsonDraft
  readonly #unsubscribe: () => void
  #frame = 0

  constructor(setup: SurfaceSetup) {
    const { team, banner, scroller, canWrite } = setup
    this.#setup = setup
    banner.textContent = 'This document holds an app’s JSON data, so it is read-only here. You can still review its AI drafts.'
    scroller.replaceChildren(h('div', { class: 'sheet' }, this.#dom))
    adoptStyles(this.#dom, DRAFT_CSS)
    this.#draft = attachJson(team.assistant, { dom: this.#dom })
    const drawSoon = (): void => void (this.#frame ||= requestAnimationFrame(() => this.#draw()))
    this.#unsubscribe = this.#draft.subscribe(drawSoon)
    this.#dom.addEventListener('keydown', (event) => {
      const history = canWrite ? this.#draft.undoManager : undefined
      if (combination(event) === 'Mod+z') history?.undo()
      if (combination(event) === 'Mod+Shift+z') history?.redo()
    })
    this.#dom.addEventListener('click', ({ target }) => {
      const change = (target as HTMLElement).closest<HTMLElement>('[data-change]')?.dataset.change
      if (change) team.assistant.select(change)
    })
    this.#draw()
  }

  focus(): void {
    this.#dom.focus()
  }

  destroy(): void {
    cancelAnimationFrame(this.#frame)
    this.#unsubscribe()
    this.#draft.destroy()
  }

  #draw(): void {
    this.#frame = 0
    const { value, changes } = this.#draft.getState()
    const hadFocus = this.#dom.matches(':focus-within')
    const focused = (document.activeElement as HTMLElement | null)?.dataset.path
    this.#dom.replaceChildren(...this.#tree.draw(markChanges(value, changes), changes, this.#setup.team.assistant.state.currentChange))
    const again = focused && this.#dom.querySelector<HTMLElement>(`[data-path="${CSS.escape(focused)}"]`)
    if (hadFocus) (again || this.#dom).focus({ preventScroll: true })
  }
}
