// What the top bar says about an open document: whether it is saved, and who is in it.
import type { Connection, SaveState } from '../saving/connection.ts'
import { avatar, h } from '../ui/widgets.ts'

const MAX_AVATARS = 4
const SAVE_LABELS: Record<SaveState, string> = {
  connecting: 'Connecting…',
  saving: 'Saving…',
  saved: 'Saved',
  offline: 'Offline',
}

export function saveIndicator(connection: Connection, canWrite: boolean): HTMLElement {
  const label = h('span')
  // Only going offline and coming back is worth a screen reader's interruption.
  const live = h('span', { class: 'visually-hidden', role: 'status' })
  const element = h('span', { class: 'save-state' }, label)
  const render = (): void => {
    const { state, hasUnsaved } = connection
    const text =
      state === 'saved' && !canWrite
        ? 'Read only'
        : SAVE_LABELS[state] + (state === 'offline' && hasUnsaved ? ', not saved' : '')
    element.dataset.state = state
    if (label.textContent !== text) label.textContent = text
    const news = state === 'offline' ? 'Connection lost.' : live.textContent && 'Connection restored.'
    if (live.textContent !== news) live.textContent = news
  }
  connection.subscribe(render)
  render()
  return h('span', {}, element, live)
}

/** Everyone in the document, once each however many tabs they have. */
export function people({ provider: { awareness } }: Connection): HTMLElement {
  const element = h('div', { class: 'people', role: 'group', 'aria-label': 'People here' })
  let shown = ''
  const render = (): void => {
    const users = [
      ...new Map([...awareness.getStates().values()].flatMap(({ user }) => (user ? [[user.name, user]] : []))).values(),
    ]
    if (JSON.stringify(users) === shown) return
    shown = JSON.stringify(users)
    element.replaceChildren(...users.slice(0, MAX_AVATARS).map(avatar))
    if (users.length > MAX_AVATARS)
      element.append(h('span', { class: 'avatar others' }, `+${users.length - MAX_AVATARS}`))
  }
  awareness.on('change', render)
  render()
  return element
}
