// Generated from the server's OpenAPI file by `npm run wire-types`. Do not edit.

export type Described = Routes | Failure

export interface Routes {
  /**
   * See what the caller may run
   */
  describeAssistant: {
    input: {}
    output: Capabilities
  }
  /**
   * List the caller's open batches
   */
  listBatches: {
    input: {
      /**
       * What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
       */
      role?: 'owner' | 'reviewer'
    }
    output: BatchList
  }
  /**
   * Open a batch
   */
  openBatch: {
    input: {
      body?: NewBatch
    }
    output: BatchSummary & {
      status: 'open' | 'reviewing' | 'accepting' | 'closed'
      /**
       * Those that the caller may see, open and closed, oldest first.
       */
      forks: Fork[]
    }
  }
  /**
   * Read a batch and its forks
   */
  readBatch: {
    input: {
      id: string
    }
    output: BatchSummary & {
      status: 'open' | 'reviewing' | 'accepting' | 'closed'
      /**
       * Those that the caller may see, open and closed, oldest first.
       */
      forks: Fork[]
    }
  }
  /**
   * Accept a batch
   */
  acceptBatch: {
    input: {
      id: string
      body?: BatchAcceptRequest
    }
    output: BatchAccepted
  }
  /**
   * Reject all of a batch, and close it
   */
  rejectBatch: {
    input: {
      id: string
      body?: BatchRejectRequest
    }
    output: BatchRejected
  }
  /**
   * Set who reviews a batch and its forks
   */
  shareBatch: {
    input: {
      id: string
      body?: ShareRequest
    }
    output: BatchSummary & {
      status: 'open' | 'reviewing' | 'accepting' | 'closed'
      /**
       * Those that the caller may see, open and closed, oldest first.
       */
      forks: Fork[]
    }
  }
  /**
   * List the open documents, and who is connected to each
   */
  listConnections: {
    input: {
      doc?: string
      user?: string
      after?: string
      limit?: number
    }
    output: OpenDocumentPage
  }
  /**
   * List the documents that the caller may read
   */
  listDocuments: {
    input: {
      prefix?: string
      changedSince?: string
      includeDeleted?: boolean
      after?: string
      limit?: number
    }
    output: DocumentPage
  }
  /**
   * Read a document, or one of its versions
   */
  readDocument: {
    input: {
      doc: string
      /**
       * What a whole document travels as.
       */
      format?: 'html' | 'markdown' | 'text' | 'json' | 'xml' | 'yjs'
      version?: string
      /**
       * A way of keeping a document in Yjs.
       */
      editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
      fragment?: string
    }
    output: Response
  }
  /**
   * Create a document, or replace its content
   */
  createDocument: {
    input: {
      doc: string
      /**
       * A way of keeping a document in Yjs.
       */
      editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
      fragment?: string
      extensions?: string
      replace?: boolean
      body?: BodyInit | object
      contentType?: 'application/json' | 'application/octet-stream' | 'text/html' | 'text/markdown' | 'text/plain'
    }
    output: CreatedDocument
  }
  /**
   * Delete a document, with its forks and versions
   */
  deleteDocument: {
    input: {
      doc: string
    }
    output: void
  }
  /**
   * Change a document's title
   */
  renameDocument: {
    input: {
      doc: string
      body?: Renaming
    }
    output: TitledDocument
  }
  /**
   * Read each block's text with its authors
   */
  readAuthors: {
    input: {
      doc: string
      /**
       * A way of keeping a document in Yjs.
       */
      editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
      fragment?: string
      after?: string
      limit?: number
    }
    output: AuthoredPage
  }
  /**
   * Read the author of every Yjs item
   */
  readItemAuthors: {
    input: {
      doc: string
    }
    output: ItemAuthors
  }
  /**
   * Copy a document
   */
  copyDocument: {
    input: {
      doc: string
      body?: Copying
    }
    output: TitledDocument
  }
  /**
   * List what a format cannot hold of a document
   */
  listDropped: {
    input: {
      doc: string
      /**
       * What a whole document travels as.
       */
      format?: 'html' | 'markdown' | 'text' | 'json' | 'xml' | 'yjs'
      version?: string
      /**
       * A way of keeping a document in Yjs.
       */
      editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
      fragment?: string
    }
    output: ExportLosses
  }
  /**
   * List the caller's open forks of a document
   */
  listDocumentForks: {
    input: {
      doc: string
      /**
       * What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
       */
      role?: 'owner' | 'reviewer'
      reviewed?: boolean
    }
    output: ForkList
  }
  /**
   * Open a private draft
   */
  openFork: {
    input: {
      doc: string
      /**
       * A new fork, and perhaps a run to start in it.
       */
      body?: ForkOptions &
        RunRequest & {
          title?: string | null
          /**
           * The id of the batch that it is to belong to.
           */
          batch?: string | null
        }
    }
    output: Fork
  }
  /**
   * Erase all text that the document no longer shows
   */
  eraseHistory: {
    input: {
      doc: string
    }
    output: void
  }
  /**
   * Read a document's title, schema and its latest restore
   */
  readDocumentInfo: {
    input: {
      doc: string
    }
    output: DocumentInfo
  }
  /**
   * List a document's accepted changes
   */
  listMerges: {
    input: {
      doc: string
      after?: string
      limit?: number
    }
    output: MergePage
  }
  /**
   * Open a fork that proposes the inverse of a merge
   */
  revertMerge: {
    input: {
      doc: string
      id: string
      body?: ForkOptions & {
        title?: string | null
      }
    }
    output: Fork
  }
  /**
   * Send a stateless message to a document's Hocuspocus clients
   */
  sendMessage: {
    input: {
      doc: string
      body?: StatelessMessage
    }
    output: void
  }
  /**
   * Store the editor's schema
   */
  setSchema: {
    input: {
      doc: string
      body?:
        | {
            editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
            topNode?: string
            /**
             * Left out where `elements` is given.
             */
            nodes?: {
              [k: string]: NodeType
            }
            /**
             * For Lexical and Slate: the app's types of element, under its own names. The nodes follow from them.
             */
            elements?: {
              [k: string]: ElementType
            }
            /**
             * A list item is a paragraph with `listStyleType` and `indent`, as in Plate.
             */
            indentedLists?: boolean
            /**
             * In the editor's order, which is the order of marks in its JSON.
             */
            marks?: {
              [k: string]: MarkType
            }
            trailingParagraph?: boolean | null
            uniqueIds?: string[] | null
            /**
             * Types were taken out, so a content expression may name some that are missing.
             */
            narrowed?: boolean
          }
        | {
            [k: string]: unknown
          }
    }
    output: void
  }
  /**
   * Apply a Yjs update
   */
  updateDocument: {
    input: {
      doc: string
      body?: BodyInit
      contentType?: 'application/octet-stream'
    }
    output: void
  }
  /**
   * List a document's versions
   */
  listVersions: {
    input: {
      doc: string
      after?: string
      limit?: number
    }
    output: VersionPage
  }
  /**
   * Keep the present state as a named version
   */
  nameVersion: {
    input: {
      doc: string
      body?: Naming
    }
    output: Version
  }
  /**
   * Delete a version
   */
  deleteVersion: {
    input: {
      doc: string
      id: string
    }
    output: void
  }
  /**
   * Restore a version
   */
  restoreVersion: {
    input: {
      doc: string
      id: string
    }
    output: Restored
  }
  /**
   * Follow the forks that the caller owns or reviews
   */
  followForks: {
    input: {
      doc?: string
      /**
       * What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
       */
      role?: 'owner' | 'reviewer'
    }
    output: Response
  }
  /**
   * List the caller's open forks
   */
  listForks: {
    input: {
      /**
       * What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
       */
      role?: 'owner' | 'reviewer'
      reviewed?: boolean
    }
    output: ForkList
  }
  /**
   * Read a fork and its suggestions
   */
  readFork: {
    input: {
      id: string
    }
    output: Fork
  }
  /**
   * Forget a closed fork, with the outcome of its review
   */
  forgetFork: {
    input: {
      id: string
    }
    output: void
  }
  /**
   * Accept suggestions into the shared document
   */
  acceptSuggestions: {
    input: {
      id: string
      body?: AcceptRequest
    }
    output: Accepted
  }
  /**
   * Replace the text that a change inserts
   */
  amendChange: {
    input: {
      id: string
      body?: AmendRequest
    }
    output: Amended
  }
  /**
   * Read the blocks, with the pending suggestions applied
   */
  readBlocks: {
    input: {
      id: string
      /**
       * A textual form of content.
       */
      format?: 'html' | 'markdown' | 'text' | 'json' | 'xml'
      find?: string
      kind?: string
      after?: string
      limit?: number
      shortIds?: boolean
      nested?: boolean
    }
    output: BlockPage
  }
  /**
   * Comment on a fork, or answer a comment
   */
  addComment: {
    input: {
      id: string
      body?: CommentRequest
    }
    output: Commented
  }
  /**
   * Remove a comment
   */
  removeComment: {
    input: {
      id: string
      comment: string
    }
    output: Fork
  }
  /**
   * Apply a tool call from your own model
   */
  applyOperations: {
    input: {
      id: string
      /**
       * A textual form of content.
       */
      format?: 'html' | 'markdown' | 'text' | 'json' | 'xml'
      base?: string
      model?: string
      body?: Operations
    }
    output: Applied
  }
  /**
   * Suggest text in place of selected words, with no model
   */
  proposeText: {
    input: {
      id: string
      body?: ProposalRequest
    }
    output: Proposed
  }
  /**
   * Propose stale suggestions again, over today's text
   */
  rebaseSuggestions: {
    input: {
      id: string
      body?: RebaseRequest
    }
    output: Rebased
  }
  /**
   * Reject suggestions
   */
  rejectSuggestions: {
    input: {
      id: string
      body?: RejectRequest
    }
    output: Rejected
  }
  /**
   * Carry on with what the last run left undone
   */
  resumeRun: {
    input: {
      id: string
    }
    output: Fork
  }
  /**
   * Run the last request again, on today's content
   */
  retryRun: {
    input: {
      id: string
    }
    output: Fork
  }
  /**
   * Start the server's assistant, or follow up
   */
  startRun: {
    input: {
      id: string
      body?: RunRequest
    }
    output: Fork
  }
  /**
   * Set who reviews a fork
   */
  shareFork: {
    input: {
      id: string
      body?: ShareRequest
    }
    output: Fork
  }
  /**
   * Stop the run, and keep what it has finished
   */
  stopRun: {
    input: {
      id: string
    }
    output: Fork
  }
  /**
   * Approve or decline a call of the app's tools
   */
  decideToolCall: {
    input: {
      id: string
      call: string
      body?: ToolDecision
    }
    output: Fork
  }
  /**
   * Have `--authorize-url` asked again at once
   */
  recheckAccess: {
    input: {
      body?: RecheckRequest
    }
    output: void
  }
  /**
   * End tokens
   */
  revokeTokens: {
    input: {
      body?: Revocation
    }
    output: Revocation
  }
  /**
   * Get tool definitions for a loop of your own
   */
  listTools: {
    input: {
      format?: 'openai' | 'openai-chat' | 'anthropic' | 'json-schema'
      /**
       * The formats that a model can both read and write blocks in.
       */
      blocks?: 'html' | 'markdown'
      /**
       * A way of keeping a document in Yjs.
       */
      editor?: 'tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate'
    }
    output: ToolDefinitions
  }
  /**
   * List the use of models by day, tenant, user and model
   */
  listUsage: {
    input: {
      from?: string
      to?: string
      after?: string
      limit?: number
    }
    output: UsagePage
  }
  /**
   * Erase a user's forks, prompts and comments, and their name from history
   */
  eraseUser: {
    input: {
      sub: string
    }
    output: void
  }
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
export interface BatchList {
  batches: BatchSummary[]
}
export interface BatchSummary {
  id: string
  /**
   * Reviewers see it too. Null once the batch is accepted or rejected.
   */
  title?: string | null
  owner: string
  /**
   * The agent that opened it for its owner.
   */
  agent?: string | null
  createdAt: string
  reviewers: Reviewers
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
export interface NewBatch {
  /**
   * What the batch is for. Its reviewers see this.
   */
  title?: string | null
}
export interface Fork {
  id: string
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  doc: string
  owner: string
  /**
   * What a visitor is to a fork. An agent counts as the owner of the forks that it opened, and is never a reviewer.
   */
  role: 'owner' | 'reviewer'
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
   * The id of the batch that it belongs to.
   */
  batch?: string | null
  /**
   * The name of the root in the Y.Doc that it changes.
   */
  fragment?: string | null
  editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
  status: 'open' | 'thinking' | 'writing' | 'reviewing' | 'error' | 'closed'
  createdAt: string
  run?: Run | null
  suggestions: Suggestion[]
  /**
   * Oldest first. A closed fork keeps only those of a reviewer who rejected it.
   *
   * Items: A remark in a fork. It never enters the shared document.
   */
  comments: (Signature & {
    /**
     * Unique in its fork.
     */
    id: string
    /**
     * The id of the block that holds its words now. Null for a comment on the whole fork.
     */
    block?: string | null
    /**
     * The words that it is about, as they read when it was written. Null for a comment on a whole block.
     */
    quote?: string | null
    /**
     * Plain text.
     */
    text: string
    /**
     * The comment that it answers. A reply has the `block`, `quote` and `change` of its thread.
     */
    replyTo?: string | null
    /**
     * The change or suggestion that it is about.
     */
    change?: string | null
    range?: ItemRange | null
    /**
     * Whether any of its words have been deleted or replaced since.
     */
    outdated: boolean
  })[]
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
 * A suggestion as its reviewer sees it. Content is HTML, or JSON in a JSON document, and is gone once the suggestion is settled.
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
  data?: DataChange | null
}
/**
 * One change of JSON data.
 */
export interface DataChange {
  /**
   * What a change does to JSON data.
   */
  type: 'set' | 'insert' | 'remove' | 'move' | 'splice'
  /**
   * The JSON Pointer of the value in the shared document.
   */
  path: string
  /**
   * The value, or the part of a Y.Text, that it replaces. Left out if there is none.
   */
  from?: {
    [k: string]: unknown
  }
  /**
   * What it puts there. Left out if that is nothing.
   */
  value?: {
    [k: string]: unknown
  }
  /**
   * For a pending splice, its offset in UTF-16 units. For a pending insert or move, the index of the entry that it
   * goes before, and then numbers that order those which go to the same place.
   */
  place?: number[] | null
}
/**
 * Who wrote a comment, and when.
 */
export interface Signature {
  /**
   * The person who wrote it, or for whom an agent or a model did.
   */
  user: string
  /**
   * From their token.
   */
  name?: string | null
  /**
   * The agent that wrote it.
   */
  agent?: string | null
  /**
   * The model that wrote it.
   */
  model?: string | null
  /**
   * In RFC 3339.
   */
  createdAt: string
}
/**
 * A stretch of the shared document.
 */
export interface ItemRange {
  first: ItemId
  last: ItemId
}
export interface Person {
  user: string
  /**
   * From their token.
   */
  name?: string | null
}
export interface BatchAcceptRequest {
  /**
   * For each fork's id, the ids of the suggestions or changes to accept. Without it, all of every fork.
   */
  forks?: {
    [k: string]: string[]
  } | null
  /**
   * What an accept does about stale suggestions.
   */
  onConflict?: 'fail' | 'skip'
}
export interface BatchAccepted {
  accepted: BatchEntry[]
  /**
   * What was stale, or was settled or replaced before its document's turn came.
   */
  skipped: BatchEntry[]
  batch: BatchSummary & {
    status: 'open' | 'reviewing' | 'accepting' | 'closed'
    /**
     * Those that the caller may see, open and closed, oldest first.
     */
    forks: Fork[]
  }
}
/**
 * One suggestion or change in a batch.
 */
export interface BatchEntry {
  fork: string
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  doc: string
  /**
   * Its id in that fork.
   */
  id: string
}
/**
 * It has no fields, so that a request for part of a batch cannot reject all of it.
 */
export interface BatchRejectRequest {}
export interface BatchRejected {
  rejected: BatchEntry[]
  batch: BatchSummary & {
    status: 'open' | 'reviewing' | 'accepting' | 'closed'
    /**
     * Those that the caller may see, open and closed, oldest first.
     */
    forks: Fork[]
  }
}
/**
 * It replaces the reviewers. An empty `users` withdraws the share.
 */
export interface ShareRequest {
  /**
   * The ids of users, as in their tokens' `sub`. Each also needs `read` in the document.
   */
  users?: string[] | null
  /**
   * Everyone who has `write` in the document.
   */
  writers?: boolean | null
}
export interface OpenDocumentPage {
  docs: OpenDocument[]
  next?: string | null
}
export interface OpenDocument {
  name: string
  /**
   * Oldest first. A document stays open for a while with none.
   */
  connections: DocumentConnection[]
}
/**
 * One client in one document.
 */
export interface DocumentConnection {
  user: string
  /**
   * The name that the token gives.
   */
  name?: string | null
  agent?: string | null
  /**
   * What a token may do with a document. Each level includes those before it.
   */
  access: 'none' | 'read' | 'suggest' | 'write'
  protocol: 'y-websocket' | 'hocuspocus'
  /**
   * What the socket's URL says.
   */
  editorVersion?: string | null
  connectedAt: string
}
export interface DocumentPage {
  docs: DocumentEntry[]
  next?: string | null
}
export interface DocumentEntry {
  name: string
  title?: string | null
  updatedAt: string
  /**
   * Who edited it last. Null if that is not known, or they have been erased.
   */
  updatedBy?: string | null
  deleted?: boolean
}
export interface CreatedDocument {
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  name: string
  /**
   * What the editor has no place for.
   */
  dropped: Dropped[]
  /**
   * The types in it that need an extension. An editor that lacks one deletes that content for everyone.
   */
  needs?: string[]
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
export interface Renaming {
  /**
   * Up to 1,000 characters on one line. Null or a blank one removes it.
   */
  title: string | null
}
export interface TitledDocument {
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  name: string
  title: string | null
}
export interface AuthoredPage {
  blocks: AuthoredBlock[]
  /**
   * The names of these users, where a token gave one.
   */
  names: {
    [k: string]: string
  }
  next?: string | null
}
export interface AuthoredBlock {
  id: string
  /**
   * Together they are the block's plain text.
   */
  spans: (Author & {
    text: string
  })[]
}
/**
 * Who wrote some text. All is null for what was stored before authors were recorded.
 */
export interface Author {
  /**
   * Who delivered it, or whose draft it came from. Null once they have been erased.
   */
  user?: string | null
  agent?: string | null
  model?: string | null
  /**
   * Null unless it came from a draft.
   */
  acceptedBy?: string | null
}
/**
 * The author of every Yjs item, for a client that has the document.
 */
export interface ItemAuthors {
  authors: Author[]
  /**
   * For each client id, pairs of a clock and a place in `authors`, in order. An item's author is that of the last
   * pair whose clock is not above its own. If there is none, it has no author.
   */
  clients: {
    [k: string]: number[][]
  }
  /**
   * The names of these users, where a token gave one.
   */
  names: {
    [k: string]: string
  }
}
export interface Copying {
  /**
   * A document's name: 1 to 512 bytes, with no control characters.
   */
  to: string
  /**
   * The copy's title, in place of the original's.
   */
  title?: string | null
}
export interface ExportLosses {
  dropped: Dropped[]
}
export interface ForkList {
  forks: Fork[]
}
/**
 * How to open a fork. What is left out follows the document.
 */
export interface ForkOptions {
  /**
   * The name of the Y.XmlFragment that the editor is bound to.
   */
  fragment?: string | null
  editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
  schema?:
    | (
        | {
            editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
            topNode?: string
            /**
             * Left out where `elements` is given.
             */
            nodes?: {
              [k: string]: NodeType
            }
            /**
             * For Lexical and Slate: the app's types of element, under its own names. The nodes follow from them.
             */
            elements?: {
              [k: string]: ElementType
            }
            /**
             * A list item is a paragraph with `listStyleType` and `indent`, as in Plate.
             */
            indentedLists?: boolean
            /**
             * In the editor's order, which is the order of marks in its JSON.
             */
            marks?: {
              [k: string]: MarkType
            }
            trailingParagraph?: boolean | null
            uniqueIds?: string[] | null
            /**
             * Types were taken out, so a content expression may name some that are missing.
             */
            narrowed?: boolean
          }
        | {
            [k: string]: unknown
          }
      )
    | null
  selection?:
    | (
        | {
            /**
             * Their ids.
             */
            blocks: string[]
          }
        | {
            /**
             * One end, as a Yjs relative position in JSON.
             */
            anchor: {
              [k: string]: unknown
            }
            /**
             * The other end.
             */
            head: {
              [k: string]: unknown
            }
          }
      )
    | null
  /**
   * A Yjs relative position in JSON, a block id, or `{"block": id}`.
   */
  cursor?: {
    [k: string]: unknown
  }
}
export interface NodeType {
  content?: string
  group?: string
  inline?: boolean
  code?: boolean
  marks?: string | null
  attrs?: {
    [k: string]: AttrType
  }
  tableRole?: ('table' | 'row' | 'cell' | 'header_cell') | null
  /**
   * The type is known only from examples, so further examples widen it.
   */
  learned?: boolean
}
export interface AttrType {
  /**
   * Absent for JavaScript's `undefined`, which JSON leaves out.
   */
  default?: {
    [k: string]: unknown
  }
  /**
   * The allowed JavaScript types, as in `number|null`.
   */
  validate?: string | null
}
/**
 * One type of element in a Lexical or Slate app. A type that yfork knows by its name needs none of the flags.
 */
export interface ElementType {
  /**
   * It stands among text.
   */
  inline?: boolean
  /**
   * It holds nothing.
   */
  void?: boolean
  /**
   * It holds blocks, and not text.
   */
  container?: boolean
  /**
   * The properties that a model may read and set.
   */
  attrs?: {
    [k: string]: AttrType
  }
}
export interface MarkType {
  group?: string
  excludes?: string | null
  attrs?: {
    [k: string]: AttrType
  }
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
   * One of those that `/v1/assistant` lists, or `address`, which deals with the fork's comments.
   */
  preset?: string | null
  /**
   * For the preset `translate`.
   */
  language?: string | null
  /**
   * `spelling` corrects misspellings and `review` comments on them. Neither needs a model.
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
export interface DocumentInfo {
  title?: string | null
  schema?:
    | (
        | {
            editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
            topNode?: string
            /**
             * Left out where `elements` is given.
             */
            nodes?: {
              [k: string]: NodeType
            }
            /**
             * For Lexical and Slate: the app's types of element, under its own names. The nodes follow from them.
             */
            elements?: {
              [k: string]: ElementType
            }
            /**
             * A list item is a paragraph with `listStyleType` and `indent`, as in Plate.
             */
            indentedLists?: boolean
            /**
             * In the editor's order, which is the order of marks in its JSON.
             */
            marks?: {
              [k: string]: MarkType
            }
            trailingParagraph?: boolean | null
            uniqueIds?: string[] | null
            /**
             * Types were taken out, so a content expression may name some that are missing.
             */
            narrowed?: boolean
          }
        | {
            [k: string]: unknown
          }
      )
    | null
  /**
   * The id of the version that was made just before the latest restore.
   */
  lastRestore?: string | null
}
export interface MergePage {
  merges: Merge[]
  next?: string | null
}
/**
 * One accept in a document's history. All its readers see it, so it tells nothing of the fork.
 */
export interface Merge {
  id: string
  /**
   * The fork's owner. Null once they have been erased.
   */
  user?: string | null
  name?: string | null
  /**
   * The owner or a reviewer. Null once they have been erased.
   */
  acceptedBy?: string | null
  acceptedByName?: string | null
  agent?: string | null
  model?: string | null
  acceptedAt: string
  blocks: string[]
  /**
   * Whether a reviewer reworded any of what the model wrote. Left out if not.
   */
  amended?: boolean
  /**
   * The merge that this one takes back.
   */
  reverts?: string | null
}
export interface StatelessMessage {
  /**
   * Clients get a string as it is, and any other value as JSON text.
   */
  payload: {
    [k: string]: unknown
  }
}
export interface VersionPage {
  /**
   * Newest first.
   */
  versions: Version[]
  /**
   * Who has edited since the newest version.
   */
  recentUsers: string[]
  /**
   * The names of these users, where a token gave one.
   */
  names: {
    [k: string]: string
  }
  next?: string | null
}
export interface Version {
  id: string
  createdAt: string
  /**
   * Why a version was made. All but `named` hold the state just before a change.
   */
  kind: 'automatic' | 'accept' | 'restore' | 'named' | 'replace'
  name?: string | null
  /**
   * Who edited the document between the version before and this one.
   */
  users: string[]
}
export interface Naming {
  name?: string | null
}
export interface Restored {
  /**
   * The version of the state that the restore replaced.
   */
  before: string
}
export interface AcceptRequest {
  /**
   * Without ids it accepts all, and closes the fork unless some were skipped.
   */
  suggestions?: string[] | null
  /**
   * What an accept does about stale suggestions.
   */
  onConflict?: 'fail' | 'skip'
  schema?:
    | (
        | {
            editor?: ('tiptap' | 'blocknote' | 'text' | 'json' | 'lexical' | 'slate') | null
            topNode?: string
            /**
             * Left out where `elements` is given.
             */
            nodes?: {
              [k: string]: NodeType
            }
            /**
             * For Lexical and Slate: the app's types of element, under its own names. The nodes follow from them.
             */
            elements?: {
              [k: string]: ElementType
            }
            /**
             * A list item is a paragraph with `listStyleType` and `indent`, as in Plate.
             */
            indentedLists?: boolean
            /**
             * In the editor's order, which is the order of marks in its JSON.
             */
            marks?: {
              [k: string]: MarkType
            }
            trailingParagraph?: boolean | null
            uniqueIds?: string[] | null
            /**
             * Types were taken out, so a content expression may name some that are missing.
             */
            narrowed?: boolean
          }
        | {
            [k: string]: unknown
          }
      )
    | null
}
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
export interface AmendRequest {
  /**
   * The id of a change, or of a suggestion that has only one.
   */
  change: string
  /**
   * The plain text that it is to insert.
   */
  after: string
}
export interface Amended {
  /**
   * Its new id. Null if it was left with nothing to do, and so is rejected.
   */
  change?: string | null
  fork: Fork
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
   * In a JSON document, the pointer to its value.
   */
  path?: string | null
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
   * In a nested read, the id of the block that holds it.
   */
  parent?: string | null
  /**
   * How deeply it is nested; left out at the top level.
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
   * The selected text as it was when the fork opened, for a range, or for items and rows.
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
/**
 * With none of `replyTo`, `change`, `block` and `selection`, it is about the whole fork.
 */
export interface CommentRequest {
  /**
   * Plain text, of up to 16 KiB.
   */
  text: string
  /**
   * The id of the comment that it answers.
   */
  replyTo?: string | null
  /**
   * The id of a change or a suggestion.
   */
  change?: string | null
  /**
   * The id of a block.
   */
  block?: string | null
  /**
   * A phrase that occurs once in `block`.
   */
  find?: string | null
  selection?: TextSelection | null
}
/**
 * Selected text, between two Yjs relative positions in JSON.
 */
export interface TextSelection {
  /**
   * One end.
   */
  anchor: {
    [k: string]: unknown
  }
  /**
   * The other end.
   */
  head: {
    [k: string]: unknown
  }
}
export interface Commented {
  /**
   * The new comment's id.
   */
  comment: string
  fork: Fork
}
export interface Operations {
  operations: (
    | {
        /**
         * Rewrite a block.
         */
        type: 'update'
        /**
         * A block id, with its final $.
         */
        id: string
        /**
         * A whole block, as HTML.
         */
        block: string
      }
    | {
        /**
         * Insert new blocks beside a block.
         */
        type: 'add'
        /**
         * A block id, with its final $.
         */
        referenceId: string
        position: 'before' | 'after'
        /**
         * Items: A whole block, as HTML.
         */
        blocks: string[]
      }
    | {
        /**
         * Remove a block.
         */
        type: 'delete'
        /**
         * A block id, with its final $.
         */
        id: string
      }
    | {
        /**
         * Change a few words inside a block.
         */
        type: 'replace'
        /**
         * A block id, with its final $.
         */
        id: string
        /**
         * Plain text that occurs once in the block.
         */
        find: string
        /**
         * Plain text.
         */
        with: string
      }
    | {
        /**
         * Change every occurrence of a phrase.
         */
        type: 'replace'
        /**
         * A block id, or an empty string for the whole document or selection.
         */
        id: string
        /**
         * Plain text.
         */
        find: string
        /**
         * Plain text.
         */
        with: string
        all: boolean
      }
    | {
        /**
         * Put a block beside another.
         */
        type: 'move'
        /**
         * A block id, with its final $.
         */
        id: string
        /**
         * A block id, with its final $.
         */
        referenceId: string
        position: 'before' | 'after'
      }
    | {
        /**
         * Remark on words without changing them, or answer a comment.
         */
        type: 'comment'
        /**
         * A block id, or the id of the comment to answer.
         */
        id: string
        /**
         * Plain text that occurs once in the block, or an empty string for all of it.
         */
        find: string
        /**
         * Plain text.
         */
        text: string
      }
    | {
        /**
         * In a JSON document: change a value, or add a field.
         */
        type: 'set'
        /**
         * A JSON Pointer that starts with a root's name.
         */
        path: string
        /**
         * Any JSON value.
         */
        value: {
          [k: string]: unknown
        }
      }
    | {
        /**
         * In a JSON document: add an entry to an array.
         */
        type: 'insert'
        /**
         * A JSON Pointer that starts with a root's name.
         */
        path: string
        /**
         * Any JSON value.
         */
        value: {
          [k: string]: unknown
        }
      }
    | {
        /**
         * In a JSON document: remove a field or an entry.
         */
        type: 'remove'
        /**
         * A JSON Pointer that starts with a root's name.
         */
        path: string
      }
  )[]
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
   * The id of the comment that it made.
   */
  comment?: string | null
  /**
   * What the operation left out or simplified, if anything.
   */
  dropped?: Dropped[]
  error?: RunError | null
}
export interface ProposalRequest {
  selection: TextSelection
  /**
   * The plain text that is to take its place. An empty one deletes it.
   */
  text: string
}
export interface Proposed {
  /**
   * Empty if the text is the same.
   */
  suggestions: string[]
  fork: Fork
}
export interface RebaseRequest {
  suggestions: string[]
}
export interface Rebased {
  /**
   * The new ids.
   */
  rebased: string[]
  fork: Fork
}
export interface RejectRequest {
  /**
   * Without ids it stops the run, rejects all and closes the fork.
   */
  suggestions?: string[] | null
}
export interface Rejected {
  rejected: string[]
  fork: Fork
}
export interface ToolDecision {
  approve: boolean
}
export interface RecheckRequest {
  /**
   * Only this user's access.
   */
  user?: string | null
  doc?: string | null
}
export interface Revocation {
  /**
   * The tokens' `sub`. With `doc` it may be left out, to end everyone's.
   */
  user?: string | null
  doc?: string | null
}
export interface ToolDefinitions {
  /**
   * In the shape that the provider takes.
   */
  tools: unknown[]
  /**
   * For the system prompt.
   */
  guidance: string
}
export interface UsagePage {
  usage: UsageEntry[]
  /**
   * What to pass as `after` for the next page.
   */
  next?: string | null
}
export interface UsageEntry {
  /**
   * A UTC day, such as 2027-01-01.
   */
  day: string
  tenant?: string | null
  /**
   * Null for users who have been erased.
   */
  user?: string | null
  model: string
  runs: number
  inputTokens: number
  /**
   * A part of the input tokens.
   */
  cachedInputTokens: number
  outputTokens: number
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
