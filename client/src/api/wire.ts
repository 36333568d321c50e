// Generated from the server's OpenAPI file by `npm run wire-types`. Do not edit.

export type Body = Accepted | Applied | Capabilities | Failure | ForkList | RunRequest | BlockPage

/**
 * The answer to an accept.
 */
export interface Accepted {
  accepted: string[]
  skipped: string[]
  /**
   * The Yjs update of the accept's own transaction, in base64.
   */
  update: string
  fork: Fork
}
export interface Fork {
  id: string
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  doc: string
  owner: string
  /**
   * The owner's name, once they have shared it.
   */
  ownerName?: string | null
  /**
   * The agent that opened it for its owner.
   */
  agent?: string | null
  /**
   * Null for a reviewer.
   */
  title?: string | null
  /**
   * The name of the root in the Y.Doc that it changes.
   */
  fragment?: string | null
  status: 'open' | 'thinking' | 'writing' | 'reviewing' | 'error' | 'closed'
  createdAt: string
  run?: Run | null
  suggestions: Suggestion[]
  reviewers: Reviewers
  /**
   * The reviewers who have accepted or rejected some of it.
   */
  reviewedBy: Person[]
}
export interface Run {
  /**
   * Counts the fork's runs, from 1.
   */
  number: number
  outcome?: ('done' | 'stopped' | 'refused' | 'truncated' | 'step_limit' | 'failed') | null
  prompt?: string | null
  model?: string | null
  reply: string
  usage: {}
  error?: RunError | null
  /**
   * Whether `prompt` is a question, which `reply` answers in Markdown.
   */
  question?: boolean
  /**
   * Whether work is left that `/resume` can carry on once the run has ended.
   */
  resumable?: boolean
  progress?: Progress | null
  /**
   * The blocks that the answer to a question cites.
   */
  references?: BlockReference[]
  /**
   * The calls of the app's tools.
   */
  tools?: AppToolCall[]
}
/**
 * What went wrong with a run, a tool call or one operation.
 */
export interface RunError {
  code: string
  message: string
}
/**
 * How many parts of a long job are finished.
 */
export interface Progress {
  done: number
  total: number
}
export interface BlockReference {
  /**
   * What stands for the block in the reply, between square brackets.
   */
  label: string
  /**
   * The block's id.
   */
  block: string
}
/**
 * One call of a tool that `--tool-server` offers.
 */
export interface AppToolCall {
  id: string
  name: string
  /**
   * The tool's name for people.
   */
  title: string
  input: {}
  state: 'waiting' | 'running' | 'done' | 'failed' | 'declined'
}
/**
 * A suggestion as its reviewer sees it. Content is HTML, and is gone once the suggestion is settled.
 */
export interface Suggestion {
  /**
   * Names exactly this proposal: a later operation on the block makes a new id.
   */
  id: string
  /**
   * What a suggestion does.
   */
  kind: 'update' | 'add' | 'delete' | 'move'
  /**
   * The id of the block that it changes or adds.
   */
  block: string
  /**
   * The block without it; null for an added block.
   */
  before?: string | null
  /**
   * The block with it; null for a deleted block.
   */
  after?: string | null
  /**
   * Where a suggestion's review stands.
   */
  status: 'writing' | 'pending' | 'stale' | 'accepted' | 'rejected'
  item?: ItemId | null
  /**
   * Why it is stale.
   */
  reason?: string | null
  /**
   * For a stale suggestion, what the block holds now; empty if it is gone.
   */
  current?: string | null
  /**
   * What it consists of, in the order of the document. Each can be accepted or rejected by its own id.
   */
  changes: Change[]
}
/**
 * The id of a Yjs item, or of one UTF-16 unit in a text item.
 */
export interface ItemId {
  /**
   * The Yjs client that wrote it.
   */
  client: number
  /**
   * How many units that client had written before it.
   */
  clock: number
}
/**
 * One change of a suggestion. Its text is plain, and is gone once it is settled.
 */
export interface Change {
  /**
   * It lasts while the other changes of the suggestion are settled.
   */
  id: string
  /**
   * Where a suggestion's review stands.
   */
  status: 'writing' | 'pending' | 'stale' | 'accepted' | 'rejected'
  /**
   * The text that it strikes.
   */
  before?: string | null
  /**
   * The text that it inserts.
   */
  after?: string | null
  /**
   * Why it is stale.
   */
  reason?: string | null
}
/**
 * Whom a fork is shared with.
 */
export interface Reviewers {
  /**
   * The ids of users, sorted.
   */
  users: string[]
  /**
   * Whether all who have `write` in the document review it too.
   */
  writers: boolean
}
export interface Person {
  user: string
  /**
   * From their token.
   */
  name?: string | null
}
export interface Applied {
  results: OperationResult[]
  fork: Fork
}
export interface OperationResult {
  ok: boolean
  /**
   * What the operation made; empty if it changed nothing.
   */
  suggestions?: string[] | null
  /**
   * What the operation left out or simplified, if anything.
   */
  dropped?: Dropped[]
  error?: RunError | null
}
/**
 * A kind of content that was left out or simplified.
 */
export interface Dropped {
  /**
   * What it was and what became of it, such as `video (kept as a link)`.
   */
  what: string
  /**
   * How often it occurred.
   */
  count: number
}
export interface Capabilities {
  /**
   * The model for a run that names none. Null if the token may use none.
   */
  model?: string | null
  /**
   * Those that a run may name.
   */
  models?: string[]
  /**
   * Whether a run may be a `question`.
   */
  questions?: boolean
  presets: string[]
}
/**
 * The body of a refusal or a failure.
 */
export interface Failure {
  error: Cause
}
export interface Cause {
  /**
   * A stable name for the cause, in snake case.
   */
  code: string
  /**
   * What happened and what to do.
   */
  message: string
}
export interface ForkList {
  forks: Fork[]
}
/**
 * What to run: exactly one of `prompt`, `question`, `preset` and `builtin`.
 */
export interface RunRequest {
  prompt?: string | null
  /**
   * Answered in words, with no suggestions.
   */
  question?: string | null
  /**
   * One of those that `/v1/assistant` lists.
   */
  preset?: string | null
  /**
   * For the preset `translate`.
   */
  language?: string | null
  /**
   * `spelling`, which needs no model.
   */
  builtin?: string | null
  /**
   * Texts and other documents for the model to read.
   */
  context?: ContextEntry[] | null
  /**
   * Added to the system prompt, in this run and the fork's later ones.
   */
  instructions?: string | null
  /**
   * One of those that `/v1/assistant` lists.
   */
  model?: string | null
  thinking?: ('none' | 'low' | 'medium' | 'high') | null
}
/**
 * A `text`, or a `doc` that the caller may read.
 */
export interface ContextEntry {
  title?: string | null
  text?: string | null
  doc?: string | null
}
/**
 * A page of the document as it would read with every pending suggestion accepted.
 */
export interface BlockPage {
  /**
   * In reading order.
   */
  blocks: Block[]
  /**
   * Names this read, for the operations that are made from it.
   */
  base: string
  /**
   * What to pass as `after` for the next page.
   */
  next?: string | null
  selection?: SelectionView | null
  cursor?: CursorView | null
}
/**
 * One block of a read.
 */
export interface Block {
  /**
   * What operations call it.
   */
  id: string
  /**
   * A string, or an object in the JSON format.
   */
  block: {
    [k: string]: unknown
  }
  /**
   * Whether operations may change it.
   */
  editable: boolean
  /**
   * Why the block cannot be edited.
   */
  reason?: string | null
  /**
   * How deeply a BlockNote block is nested; left out at the top level.
   */
  depth?: number
}
/**
 * What was selected when the fork opened.
 */
export interface SelectionView {
  /**
   * The ids of the blocks that operations may change.
   */
  blocks: string[]
  /**
   * The selected text as it was when the fork opened, for a selection given as a range.
   */
  text?: string | null
  place?: SelectionPlace | null
}
/**
 * Tells selected words from others that read the same.
 */
export interface SelectionPlace {
  /**
   * The end of the first block's text before the selection.
   */
  textBefore: string
  /**
   * Which occurrence of the selected text in that block it is, counted from 1.
   */
  occurrence: number
  /**
   * For a selection within one table, the row and column of the cell at each end, counted from 1.
   */
  cells?: number[][] | null
}
/**
 * Where the cursor was when the fork opened.
 */
export interface CursorView {
  /**
   * The id of the block that holds it.
   */
  block: string
  /**
   * The end of the block's text before the cursor, for a cursor given as a position.
   */
  textBefore?: string | null
}
