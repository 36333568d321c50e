// Teammates' carets in CodeMirror. The binding's own have inline styles, which the page's content policy forbids.
import { type Extension, StateEffect, StateField } from '@codemirror/state'
import { Decoration, type DecorationSet, EditorView, ViewPlugin, WidgetType } from '@codemirror/view'
import type { Awareness } from 'y-protocols/awareness'
import * as Y from 'yjs'
import { caret } from '../editor/editor.ts'

class CaretWidget extends WidgetType {
  readonly #user: Record<string, unknown>

  constructor(user: Record<string, unknown>) {
    super()
    this.#user = user
  }

  eq(other: CaretWidget): boolean {
    return other.#user.name === this.#user.name && other.#user.color === this.#user.color
  }

  toDOM(): HTMLElement {
    return caret(this.#user)
  }
}

const showCarets = StateEffect.define<DecorationSet>()

const shownCarets = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (carets, { effects, changes }) => effects.find((effect) => effect.is(showCarets))?.value ?? carets.map(changes),
  provide: (field) => EditorView.decorations.from(field),
})

/** It shares the caret in the binding's own form, so stock CodeMirror apps show it too. */
export function textCarets(ytext: Y.Text, awareness: Awareness): Extension {
  const offsetOf = (json: unknown): number | undefined => {
    try {
      const found = Y.createAbsolutePositionFromRelativePosition(Y.createRelativePositionFromJSON(json), awareness.doc)
      return found?.type === ytext ? found.index : undefined
    } catch {
      // Any client can put anything in its presence.
      return undefined
    }
  }
  const carets = (length: number): DecorationSet => {
    const ranges = [...awareness.getStates()].flatMap(([client, { user, cursor }]) => {
      const at = client !== awareness.clientID && cursor?.head ? offsetOf(cursor.head) : undefined
      return at === undefined ? [] : Decoration.widget({ widget: new CaretWidget(user ?? {}), side: 1 }).range(Math.min(at, length))
    })
    return Decoration.set(ranges, true)
  }
  const follower = ViewPlugin.define((view) => {
    const draw = (): void => queueMicrotask(() => view.dispatch({ effects: showCarets.of(carets(view.state.doc.length)) }))
    awareness.on('change', draw)
    draw()
    return { destroy: () => awareness.off('change', draw) }
  })
  const sharer = EditorView.updateListener.of(({ selectionSet, docChanged, focusChanged, view, state }) => {
    if (!view.hasFocus || !(selectionSet || docChanged || focusChanged)) return
    const { main } = state.selection
    const [anchor, head] = [main.anchor, main.head].map((at) => Y.createRelativePositionFromTypeIndex(ytext, at))
    const cursor = { anchor, head }
    if (JSON.stringify(cursor) !== JSON.stringify(awareness.getLocalState()?.cursor)) awareness.setLocalStateField('cursor', cursor)
  })
  return [shownCarets, follower, sharer]
}
