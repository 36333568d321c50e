import type { YforkError } from '../api/error.ts'
import { type AssistantState, currentSuggestion, isBusy } from '../review/state.ts'
import type { Run } from '../api/types.ts'

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`

export function errorTitle({ kind, code }: YforkError): string {
  if (code === 'unreachable') return 'No connection to the server'
  if (code === 'interrupted') return 'The run was interrupted'
  if (code === 'no_model') return 'No model is connected'
  if (code === 'budget_exceeded') return 'Your AI budget is used up'
  return {
    network: code === 'no_token' ? 'You are signed out' : 'The model could not be reached',
    provider: 'Provider error',
    parse: 'The model’s answer could not be read',
    request: 'The request was refused',
  }[kind]
}

const OUTCOMES: Partial<Record<NonNullable<Run['outcome']>, string>> = {
  stopped: 'Stopped. Whatever was finished is kept.',
  refused: 'The model declined this request. Try other words.',
  truncated: 'The model ran out of room, so this may be incomplete. Ask it to continue, or select less text.',
  step_limit: 'The model did not finish within its step limit. Ask it to continue, or ask for less at once.',
}

/** How a finished run ended, when that is worth saying. */
function outcomeNote(state: AssistantState): string {
  const { fork, suggestions, reply, error } = state
  if (!fork || error || isBusy(state)) return ''
  return (
    (fork.run?.outcome && OUTCOMES[fork.run.outcome]) ||
    (suggestions.length === 0 && !reply ? 'No changes to suggest.' : '')
  )
}

export const note = (state: AssistantState): string =>
  state.online || state.error ? outcomeNote(state) : 'Reconnecting to the server… Your draft is kept.'

/** What the run is doing. */
export function activity({ status, suggestions }: AssistantState): string {
  const finished = suggestions.filter((suggestion) => suggestion.status !== 'writing').length
  if (status === 'thinking') return 'Thinking…'
  return finished > 0 ? `Writing… ${count(finished, 'suggestion')} so far` : 'Writing…'
}

export function position({ suggestions, current }: AssistantState): string {
  return `${suggestions.findIndex(({ id }) => id === current) + 1} of ${suggestions.length}`
}

/** A block's words. Parsing it into a detached document runs and loads nothing. */
export function plainText(html: string | null | undefined): string {
  const { body } = new DOMParser().parseFromString(html ?? '', 'text/html')
  for (const element of body.querySelectorAll('p, li, td, th, br, h1, h2, h3, h4, h5, h6, pre')) element.after(' ')
  for (const image of body.querySelectorAll('img')) image.replaceWith(`[image ${image.getAttribute('src')}]`)
  return body.textContent!.replace(/\s+/g, ' ').trim()
}

/** What a screen reader hears. */
export function announcement(state: AssistantState): string {
  const { status, error } = state
  if (error) return `${errorTitle(error)}. ${error.message}`
  if (!state.online && status !== 'closed') return 'Reconnecting to the server.'
  if (status === 'thinking') return 'AI is thinking.'
  if (status === 'ai-writing') return 'AI is writing.'
  if (status !== 'user-reviewing') return ''
  const suggestion = currentSuggestion(state)
  if (!suggestion) return outcomeNote(state) || state.reply
  const verb = { update: 'Change to', add: 'Add', delete: 'Delete', move: 'Move' }[suggestion.kind]
  const text = plainText(suggestion.after ?? suggestion.before).slice(0, 300)
  const staleness = suggestion.status === 'stale' ? ', out of date' : ''
  return `${outcomeNote(state)} Suggestion ${position(state)}${staleness}. ${verb}: ${text}`.trim()
}
