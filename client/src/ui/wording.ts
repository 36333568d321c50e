import type { AppToolCall } from '../api/wire.ts'
import { type AssistantState, currentChange, isBusy } from '../review/state.ts'
import type { Strings } from '../review/strings.ts'
import { pathInWords, valueInWords } from './data-difference.ts'
import { hasSiblings, plainLines } from './difference.ts'

const ANNOUNCED_CHARS = 300

const waitingTool = ({ fork }: AssistantState): AppToolCall | undefined =>
  fork?.run?.tools?.find(({ state }) => state === 'waiting')

function progress({ fork }: AssistantState, strings: Strings): string {
  const parts = fork?.run?.progress
  return parts ? strings.progress(parts.done, parts.total) : ''
}

/** How a finished run ended, when that is worth saying. */
function outcomeNote(state: AssistantState, strings: Strings): string {
  const { fork, changes, reply, error } = state
  if (!fork || error || isBusy(state)) return ''
  const { stopped, refused, truncated, stepLimit } = strings
  const notes: Record<string, string> = { stopped, refused, truncated, step_limit: stepLimit }
  return notes[fork.run?.outcome ?? ''] ?? (changes.length + fork.comments.length === 0 && !reply ? strings.noChanges : '')
}

export function note(state: AssistantState, strings: Strings): string {
  if (!state.online && !state.error) return strings.reconnecting
  return `${outcomeNote(state, strings)} ${state.canResume ? progress(state, strings) : ''}`.trim()
}

/** What the run is doing. */
export function activity(state: AssistantState, strings: Strings): string {
  const { status, changes, fork } = state
  if (waitingTool(state)) return strings.awaitingApproval
  if (fork?.run?.progress) return progress(state, strings)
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
  const tool = waitingTool(state)
  if (tool) return strings.tool(tool.title, tool.state)
  if (status === 'thinking') return strings.announceThinking
  if (status === 'ai-writing') return strings.announceWriting
  if (status !== 'user-reviewing') return ''
  const change = currentChange(state)
  const outcome = outcomeNote(state, strings)
  if (!change) return outcome || state.reply || strings.comments(state.fork?.comments.length ?? 0)
  const { kind, before, after } = change.suggestion
  const { data } = change
  // One of several changes in a block is told by its own words.
  const words = hasSiblings(change.suggestion) && (change.after || change.before)
  const inData = data && `${pathInWords(data)} ${valueInWords(data.value)}`
  const text = (inData || words || plainLines(after ?? before).join(' ')).slice(0, ANNOUNCED_CHARS)
  const verb = data ? strings.dataKind(data.type, !('from' in data)) : strings.kind(words && !change.after ? 'delete' : kind)
  return `${outcome} ${strings.announceChange(position(state, strings), change.status === 'stale', verb, text)}`.trim()
}
