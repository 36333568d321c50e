import type { YforkError } from '../api/error.ts'
import { type Change, type Fork, isUnsettled, type Suggestion } from '../api/types.ts'

export type Status = 'closed' | 'user-input' | 'thinking' | 'ai-writing' | 'user-reviewing' | 'error'

/** The unit of review: one change, which is accepted or rejected by itself, with the suggestion that it is part of. */
export interface ReviewChange extends Change {
  readonly suggestion: Suggestion
}

/** A snapshot, which is replaced whenever anything in it changes. */
export interface AssistantState {
  readonly status: Status
  /** The draft on show. */
  readonly fork: Fork | null
  /** Its suggestions that are being written, pending or stale. */
  readonly suggestions: readonly Suggestion[]
  /** Their changes, from top to bottom. */
  readonly changes: readonly ReviewChange[]
  /** The id of the suggestion that the review points at. */
  readonly current: string | null
  /** The id of the change in it that the review points at. */
  readonly currentChange: string | null
  /** The ids of the changes that can be seen in an editor, or null while that editor loads the draft. */
  readonly drawn: ReadonlySet<string> | null
  /** The ids whose accept is on its way to the server. */
  readonly accepting: readonly string[]
  /** What the model said besides its edits. */
  readonly reply: string
  readonly error: YforkError | null
  /** Whether there is a request to send again. An agent's draft has none. */
  readonly canRetry: boolean
  /** Whether `error` is an accept's, so that `retry` accepts again and runs no model. */
  readonly acceptFailed: boolean
  /** Whether the last run ended with parts left, which `resume` does. */
  readonly canResume: boolean
  /** All the open drafts of this document that the user owns or reviews. */
  readonly drafts: readonly Fork[]
  /** False while the server is out of reach. */
  readonly online: boolean
  /** What the document holds and an editor's schema lacks. While there is any, that editor is read-only. */
  readonly unsupported: readonly string[]
}

export const CLOSED: AssistantState = {
  status: 'closed',
  fork: null,
  suggestions: [],
  changes: [],
  current: null,
  currentChange: null,
  drawn: null,
  accepting: [],
  reply: '',
  error: null,
  canRetry: false,
  acceptFailed: false,
  canResume: false,
  drafts: [],
  online: true,
  unsupported: [],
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

/** Whether there are changes to step through. A long run's finished parts can be reviewed while it goes on. */
export const isReviewable = (state: AssistantState): boolean =>
  isBusy(state)
    ? Boolean(state.fork?.run?.progress) && state.changes.some(({ suggestion }) => suggestion.status !== 'writing')
    : state.changes.length > 0

export const currentChange = (state: AssistantState): ReviewChange | undefined =>
  state.changes.find(({ id }) => id === state.currentChange)

/** The id of the change that an editor highlights. There is none while the AI writes, or when there is only one. */
export const highlightedChange = (state: AssistantState): string | null =>
  isReviewable(state) && state.changes.length > 1 ? state.currentChange : null

/** Whether an id names this change, or its whole suggestion. */
export const isNamedBy = (change: ReviewChange, id: string): boolean => change.id === id || change.suggestion.id === id

/** A suggestion's unsettled changes. One that lists none counts as a single change. */
export function changesOf(suggestion: Suggestion): ReviewChange[] {
  const { id, status, changes } = suggestion
  const listed = changes.length > 0 ? changes : [{ id, status }]
  return listed.filter(isUnsettled).map((change) => ({ ...change, suggestion }))
}

/** Keeps the review on its change, or moves it to the next one that is left. */
export function nextCurrent(previous: AssistantState, changes: readonly ReviewChange[]): ReviewChange | undefined {
  const left = new Map(changes.map((change) => [change.id, change]))
  const from = previous.changes.findIndex(({ id }) => id === previous.currentChange)
  // A change that is amended or rebased stays in its place under a new id.
  const successor = changes[from]
  const isNew = successor && !previous.changes.some(({ id }) => id === successor.id)
  if (isNew && successor.suggestion.id === previous.current && !left.has(previous.currentChange!)) return successor
  const next = previous.changes.slice(Math.max(0, from)).find(({ id }) => left.has(id))
  return next ? left.get(next.id) : changes[0]
}
