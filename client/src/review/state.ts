import type { YforkError } from '../api/error.ts'
import type { Fork, Suggestion } from '../api/types.ts'

export type Status = 'closed' | 'user-input' | 'thinking' | 'ai-writing' | 'user-reviewing' | 'error'

/** A snapshot: each change makes a new one. */
export interface AssistantState {
  readonly status: Status
  /** The draft on show. */
  readonly fork: Fork | null
  /** Its suggestions that are being written, pending or stale. */
  readonly suggestions: readonly Suggestion[]
  /** The id of the suggestion that the review points at. */
  readonly current: string | null
  /** The ids whose accept is on its way to the server. */
  readonly accepting: readonly string[]
  /** What the model said besides its edits. */
  readonly reply: string
  readonly error: YforkError | null
  /** Whether there is a request to run again. An agent's draft has none. */
  readonly canRetry: boolean
  /** All the user's open drafts of this document. */
  readonly drafts: readonly Fork[]
  /** False while the server is out of reach. */
  readonly online: boolean
}

export const CLOSED: AssistantState = {
  status: 'closed',
  fork: null,
  suggestions: [],
  current: null,
  accepting: [],
  reply: '',
  error: null,
  canRetry: false,
  drafts: [],
  online: true,
}

export const STATUS_OF_FORK: Record<Fork['status'], Status> = {
  open: 'user-reviewing',
  thinking: 'thinking',
  writing: 'ai-writing',
  reviewing: 'user-reviewing',
  error: 'error',
  closed: 'closed',
}

/** Whether a run is going, or about to. */
export const isBusy = ({ status }: AssistantState): boolean => status === 'thinking' || status === 'ai-writing'

/** The suggestion that the review points at. */
export const currentSuggestion = ({ suggestions, current }: AssistantState): Suggestion | undefined =>
  suggestions.find(({ id }) => id === current)

/** Keeps the review on its suggestion, or moves it to the next one that is left. */
export function nextCurrent(previous: AssistantState, suggestions: readonly Suggestion[]): string | null {
  const left = new Set(suggestions.map(({ id }) => id))
  const from = Math.max(
    0,
    previous.suggestions.findIndex(({ id }) => id === previous.current),
  )
  return (previous.suggestions.slice(from).find(({ id }) => left.has(id)) ?? suggestions[0])?.id ?? null
}
