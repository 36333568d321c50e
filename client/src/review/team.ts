/** Selected text, between two Yjs relative positions in JSON. */
export interface TextSelection {
  anchor: unknown
  head: unknown
}

/** What a comment is about. With none of these, it is about the whole draft. */
export interface CommentTopic {
  replyTo?: string
  /** The id of a change or a suggestion. */
  change?: string
  /** From `textSelection`. */
  selection?: TextSelection
}
