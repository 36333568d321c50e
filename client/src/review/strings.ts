import type { YforkError } from '../api/error.ts'
import type { AppToolCall, DataChange, Reviewers, Suggestion } from '../api/wire.ts'

const ERROR_TITLES: Record<string, string> = {
  // By code.
  unreachable: 'No connection to the server',
  no_token: 'You are signed out',
  interrupted: 'The run was interrupted',
  no_model: 'No model is connected',
  budget_exceeded: 'Your AI budget is used up',
  unsupported: 'This editor does not support that content',
  app_error: 'The request failed',
  closed: 'This draft has been reviewed',
  not_found: 'This draft cannot be opened',
  // By kind.
  network: 'The model could not be reached',
  provider: 'Provider error',
  parse: 'The model’s answer could not be read',
  request: 'The request was refused',
}

/** Every text that the SDK shows. `createAssistant({strings})` replaces any of them. */
export const STRINGS = {
  panel: 'AI assistant',
  /** A preset's request is worded by the server, as in "Fix spelling". */
  title: (agent: string, request: string): string => [agent, request].filter(Boolean).join(': ') || 'Draft',
  private: 'Only you can see this',
  shared: ({ users, writers }: Reviewers): string =>
    writers ? 'Shared with all editors' : `Shared with ${users.length === 1 ? users[0] : `${users.length} people`}`,
  reviewTitle: (owner: string): string => `${owner} asks for your review`,
  hide: 'Hide for later',
  close: 'Close',

  promptPlaceholder: 'Ask AI to write or edit',
  followUpPlaceholder: 'Tell AI what to change',
  languagePlaceholder: 'Translate into which language',
  questionPlaceholder: 'Ask about this document',
  askQuestion: 'Ask as a question',
  askForEdits: 'Ask for edits',
  send: 'Send',
  presetMenu: 'Suggested requests',
  spelling: 'Fix spelling',
  improve: 'Improve writing',
  shorten: 'Make shorter',
  lengthen: 'Make longer',
  translate: 'Translate…',
  summarise: 'Summarise',
  continue: 'Continue writing',
  review: 'Review',
  languages: ['English', 'Spanish', 'French', 'German', 'Portuguese', 'Chinese', 'Japanese'],
  noModel: 'No model is connected, so only spelling is on offer. To add one, start yfork with --provider and --model.',
  selectionGone:
    'The selected text was deleted. Select other text, or send this again to ask about the whole document.',

  thinking: 'Thinking…',
  writing: (finished: number): string =>
    finished > 0 ? `Writing… ${finished} change${finished === 1 ? '' : 's'} so far` : 'Writing…',
  progress: (done: number, total: number): string => `${done} of ${total} parts done`,
  tool: (title: string, state: AppToolCall['state']): string =>
    ({
      waiting: `Allow “${title}”?`,
      running: `${title}…`,
      done: title,
      failed: `${title}: failed`,
      declined: `${title}: declined`,
    })[state],
  awaitingApproval: 'Waiting for you…',
  allow: 'Allow',
  decline: 'Decline',
  reference: (number: number): string => `Go to source ${number}`,
  stop: 'Stop',
  resume: 'Resume',
  stopped: 'Stopped. Whatever was finished is kept.',
  refused: 'The model declined this request. Try other words.',
  truncated: 'The model ran out of room, so this may be incomplete. Ask it to continue, or select less text.',
  stepLimit: 'The model did not finish within its step limit. Ask it to continue, or ask for less at once.',
  noChanges: 'No changes to suggest.',
  reconnecting: 'Reconnecting to the server… Your draft is kept.',
  errorTitle: ({ code, kind }: YforkError): string => ERROR_TITLES[code] ?? ERROR_TITLES[kind],
  errorMessage: (error: YforkError): string => error.message,
  retry: 'Retry',

  position: (number: number, total: number): string => `${number} of ${total}`,
  previous: 'Previous change',
  next: 'Next change',
  accept: 'Accept',
  acceptOne: 'Accept this one',
  acceptChange: 'Accept change',
  acceptAll: 'Accept all',
  acceptSome: (count: number): string => `Accept ${count}`,
  acceptAgain: 'Accept again',
  accepting: 'Accepting…',
  notAnswering: 'The server is not answering. Still waiting to accept…',
  cannotAccept: 'Accepting needs write access to this document',
  reject: 'Reject',
  rejectOne: 'Reject this one',
  rejectChange: 'Reject change',
  rejectAll: 'Reject all',
  amend: 'Edit the suggested text',
  /** Shown with a key's name, such as `Alt+Enter`. */
  withShortcut: (label: string, keys: string): string => `${label} (${keys})`,

  requestReview: 'Request review',
  reviewers: 'Reviewers',
  whoReviews: 'Who should review this draft?',
  allWriters: 'Everyone who can edit',
  otherPeople: 'Other user ids, separated by commas',
  whatReviewersSee: 'They see the suggestions and comments, but not what you asked the AI.',
  sendRequest: 'Send request',
  withdraw: 'Make private',
  save: 'Save',
  cancel: 'Cancel',
  comment: 'Comment',
  commentPlaceholder: 'Write a comment',
  commentsLabel: 'Comments',
  comments: (count: number): string => `${count} comment${count === 1 ? '' : 's'}`,
  commenter: (name: string, agent?: string | null, model?: string | null): string =>
    agent || model ? `${agent ?? (model === 'builtin:spelling' ? 'Proofreader' : 'AI')}, for ${name}` : name,
  reply: 'Reply',
  resolve: 'Resolve',
  address: 'Address with AI',
  discardComments: 'Discard comments',
  suggestEdit: 'Suggest edit',
  proposalPlaceholder: 'Replace with',
  suggest: 'Suggest',

  stale: (reason: string): string => `Out of date: ${reason}`,
  theirEdit: 'Their edit',
  aiEdit: 'AI’s edit',
  neighbourGone: 'The block next to it is gone',
  deleteBlock: 'Delete this block',
  moveBlock: 'Move this block',
  formatting: '(formatting)',
  rebase: 'Show over their text',
  discard: 'Discard',
  valueGone: 'It is gone',
  dataChanges: 'Changes',
  dataKind: (type: DataChange['type'], isNew: boolean): string =>
    ({ set: isNew ? 'Add' : 'Change', splice: 'Change', insert: 'Add', remove: 'Remove', move: 'Move' })[type],
  undrawn: 'Not visible in the editor',
  kind: (kind: Suggestion['kind']): string =>
    ({ update: 'Change to', add: 'Add', delete: 'Delete', move: 'Move' })[kind],

  /** What a screen reader hears of the change that the review points at. */
  announceChange: (position: string, isStale: boolean, kind: string, text: string): string =>
    `Change ${position}${isStale ? ', out of date' : ''}. ${kind}: ${text}`,
  announceThinking: 'AI is thinking.',
  announceWriting: 'AI is writing.',

  /** The label of the AI's cursor. */
  writer: (name: string): string => name,
  media: (host: string | undefined): string => `Media from ${host || 'this site'}, not loaded until you accept`,
  unsupported: (names: readonly string[]): string =>
    `This document is read-only here, because editing it would delete content that this editor does not support: ${names.join(', ')}.`,
}

export type Strings = typeof STRINGS
