import { type AssistantState, currentChange, isBusy } from '../review/state.ts'
import type { Strings } from '../review/strings.ts'
import { plainLines } from './difference.ts'

const ANNOUNCED_CHARS = 300

/** How a finished run ended, when that is worth saying. */
function outcomeNote(state: AssistantState, strings: Strings): string {
  const { fork, changes, reply, error } = state
  if (!fork || error || isBusy(state)) return ''
  const { stopped, refused, truncated, stepLimit } = strings
  const notes: Record<string, string> = { stopped, refused, truncated, step_limit: stepLimit }
  return notes[fork.run?.outcome ?? ''] ?? (changes.length === 0 && !reply ? strings.noChanges : '')
}

export const note = (state: AssistantState, strings: Strings): string =>
  state.online || state.error ? outcomeNote(state, strings) : strings.reconnecting

/** What the run is doing. */
export function activity({ status, changes }: AssistantState, strings: Strings): string {
  if (status === 'thinking') return strings.thinking
  return strings.writing(changes.filter(({ suggestion }) => suggestion.status !== 'writing').length)
}

export const position = ({ changes, currentChange }: AssistantState, strings: Strings): string =>
  strings.position(changes.findIndex(({ id }) => id === currentChange) + 1, changes.length)

/** What a screen reader hears. */
export function announcement(state: AssistantState, strings: Strings): string {
  const { status, error } = state
  if (error) return `${strings.errorTitle(error)}. ${strings.errorMessage(error)}`
  if (!state.online && status !== 'closed') return strings.reconnecting
  if (status === 'thinking') return strings.announceThinking
  if (status === 'ai-writing') return strings.announceWriting
  if (status !== 'user-reviewing') return ''
  const change = currentChange(state)
  const outcome = outcomeNote(state, strings)
  if (!change) return outcome || state.reply
  const { kind, before, after, changes } = change.suggestion
  // One of several changes in a block is told by its own words.
  const words = (changes?.length ?? 0) > 1 && (change.after || change.before)
  const text = (words || plainLines(after ?? before).join(' ')).slice(0, ANNOUNCED_CHARS)
  const verb = strings.kind(words && !change.after ? 'delete' : kind)
  return `${outcome} ${strings.announceChange(position(state, strings), change.status === 'stale', verb, text)}`.trim()
}
