import { h } from '../../common/dom.ts'
import { highlight } from '../../common/highlight.ts'
import type { Assistant } from '../../review/assistant.ts'
import { currentChange } from '../../review/state.ts'
import type { CommentTopic } from '../../review/team.ts'
import { place } from '../placement.ts'
import type { Composition } from './options.ts'
import { textForm } from './text-form.ts'

/** The box in which a person writes a comment, or the text that they suggest in place of their selection. */
export class Composer {
  readonly #element: HTMLElement
  readonly #assistant: Assistant
  /** The draft that it comments on. Undefined for a selection, which needs no draft. */
  readonly #forkId: string | undefined
  readonly #untint: () => void

  /** A comment on a `change` is about the one that the review points at, or else about the whole draft. */
  constructor(assistant: Assistant, kind: Composition | 'change', panel: HTMLElement) {
    const container = panel.parentElement!
    const { strings, state, editors } = assistant
    const editor = editors.target
    const isSelected = kind !== 'change'
    const change = currentChange(state)
    this.#assistant = assistant
    this.#forkId = isSelected ? undefined : state.fork?.id
    // The selection may move while they write.
    const selection = isSelected ? assistant.textSelection() : undefined
    const quote = isSelected ? (editor?.selectedText() ?? '') : change?.after || change?.before || ''
    const topic: CommentTopic = isSelected ? { selection } : { change: change?.id }
    const returnTo = container.ownerDocument.activeElement as HTMLElement | null
    const close = (): void => {
      this.destroy()
      if (isSelected) editor?.focus()
      else returnTo?.focus()
    }
    // A read-only editor would bring back its bar for a selection that no longer shows.
    const finish = (): void => {
      close()
      if (isSelected && !editor?.dom.isContentEditable) panel.focus({ preventScroll: true })
    }
    const isProposal = kind === 'proposal'
    const submit = (text: string): Promise<unknown> =>
      isProposal ? assistant.propose(text, selection) : assistant.comment(text, topic)
    const form = textForm(strings, {
      label: isProposal ? strings.proposalPlaceholder : strings.commentPlaceholder,
      action: isProposal ? strings.suggest : strings.comment,
      initial: isProposal ? quote : '',
      mayBeEmpty: isProposal,
      submit: (text) => submit(text).then(finish),
      cancel: close,
    })
    const attributes = { class: 'yfork-composer', role: 'dialog', 'aria-label': isProposal ? strings.suggestEdit : strings.comment }
    this.#element = h('div', attributes, quote && h('blockquote', {}, isProposal ? h('del', {}, quote) : quote), form)
    container.append(this.#element)
    place(this.#element, editor, isSelected)
    const selected = getSelection()
    this.#untint = highlight('yfork-comment-active', isSelected && selected?.rangeCount ? [selected.getRangeAt(0).cloneRange()] : [])
    const input = form.querySelector('textarea')!
    input.focus({ preventScroll: true })
    input.select()
  }

  /** A comment on one draft must not go into the next, which other people may see. */
  update(): void {
    if (this.#forkId && this.#forkId !== this.#assistant.state.fork?.id) this.destroy()
  }

  destroy(): void {
    this.#untint()
    this.#element.remove()
  }
}
