//! What can go wrong with a fork, and with one operation on it.

use crate::layout::LayoutError;
use yfork_content::{ContentError, SchemaError};
use yfork_yjs::guard::Refusal;

const FULL: &str = "the forks of this document hold as much as they may; accept or reject some suggestions";

/// Why a request on a fork was refused. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForkError {
    /// No open fork has this id.
    #[error("the fork is not open")]
    UnknownFork,
    /// The document is not editor content that a fork can hold.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// The selection names something that is not in the document.
    #[error("the selection is not in this document: {0}")]
    InvalidSelection(String),
    /// A read was to start at a block that is not in the document.
    #[error("the block `{0}` is not in the document; read again from the start")]
    UnknownBlock(String),
    /// `base` does not name one of this fork's reads.
    #[error("`{0}` is not the base of a read of this fork; read the blocks again and pass that `base`")]
    UnknownBase(String),
    /// The fork never had this suggestion.
    #[error("the fork has no suggestion `{0}`")]
    UnknownSuggestion(String),
    /// The fork does not have this comment.
    #[error("the fork has no comment `{0}`")]
    UnknownComment(String),
    /// The comment is empty, too long, or one too many.
    #[error("{0}")]
    InvalidComment(String),
    /// A request failed as the operation that does the same would have.
    #[error(transparent)]
    Operation(#[from] OperationError),
    /// A later operation replaced the suggestion.
    #[error("the suggestion `{0}` was replaced by a later one; review the fork again")]
    Superseded(String),
    /// The suggestion was already settled the other way.
    #[error("the suggestion `{0}` has already been accepted or rejected")]
    Settled(String),
    /// A tool call is still writing what the request needs.
    #[error("the fork is still being written; wait or stop the run, or name finished suggestions by id")]
    Busy,
    /// These suggestions collide with someone's edit.
    #[error("someone changed what {} would change; rebase, reject or skip the stale suggestions", .0.join(", "))]
    Stale(Vec<String>),
    /// The change cannot take the new text, for this reason.
    #[error("`{0}` cannot be amended: {1}")]
    CannotAmend(String, String),
    /// An editor would delete what the accept was to write.
    #[error("nothing was accepted, because your editor could not show the suggestion `{0}`: {1}")]
    DoesNotFit(String, SchemaError),
    /// These changes of JSON data are valid only with others, or no longer.
    #[error("nothing was accepted, because the result would break the document's JSON Schema: {0}")]
    BreaksSchema(String),
    /// The accept would take the document past its size limit.
    #[error(transparent)]
    TooLarge(Refusal),
    /// The fork would pass its budget.
    #[error("{FULL}")]
    Full,
    /// A stored record cannot be read.
    #[error("the stored fork record `{key}` is damaged at byte {offset}")]
    Damaged {
        /// The record's key.
        key: String,
        /// Where in its value reading failed.
        offset: usize,
    },
}

impl ForkError {
    /// The name that the HTTP API gives this error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::UnknownFork => "not_found",
            Self::Layout(LayoutError::AmbiguousFragment(_) | LayoutError::AmbiguousEditor) => "ambiguous",
            Self::Layout(LayoutError::LongFragment) | Self::CannotAmend(..) => "invalid_request",
            Self::Layout(_) | Self::DoesNotFit(..) | Self::BreaksSchema(_) => "unsupported",
            Self::InvalidSelection(_) => "invalid_selection",
            Self::UnknownBlock(_) => "unknown_block",
            Self::UnknownBase(_) => "unknown_base",
            Self::UnknownSuggestion(_) => "unknown_suggestion",
            Self::UnknownComment(_) => "unknown_comment",
            Self::InvalidComment(_) => "invalid_request",
            Self::Operation(error) => error.code(),
            Self::Superseded(_) => "superseded",
            Self::Settled(_) => "settled",
            Self::Busy => "busy",
            Self::Stale(_) => "stale",
            Self::TooLarge(_) | Self::Full => "too_large",
            Self::Damaged { .. } => "damaged",
        }
    }
}

/// Why one operation was skipped. The message is written for the model that sent it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OperationError {
    /// The id names no block.
    #[error("there is no block `{0}`; copy an id exactly as it was read, with its trailing $")]
    UnknownBlock(String),
    /// The path names no value in a JSON document.
    #[error("there is no value at `{0}`; a path starts with a root's name, and names an entry by its id if it has one")]
    UnknownPath(String),
    /// The block lies outside the fork's frozen selection.
    #[error("the block `{0}` is outside the selection; edit only the selected blocks")]
    OutOfScope(String),
    /// The operation is malformed, or cannot be done to this block.
    #[error("{0}")]
    Invalid(String),
    /// The editor's schema has no place for the result.
    #[error("{0}")]
    Unsupported(String),
    /// The fork's reads showed the block in different states, and the call does not say which it saw.
    #[error("the block `{0}` was read in different states; pass the `base` of the read that this edit is made from")]
    BaseRequired(String),
    /// What the writer saw of the block is not known, so its edit cannot be told from other people's.
    #[error(
        "the block `{0}` may have changed since it was read; read it again through this fork, and pass that `base`"
    )]
    ReadAgain(String),
    /// The fork would pass its budget.
    #[error("{FULL}")]
    Full,
    /// The operation holds more nodes than one may, which ends its call.
    #[error("{0}")]
    TooLarge(String),
    /// The fork has had as many suggestions as one may.
    #[error("the fork has had {0} suggestions, the limit; review it and open another")]
    TooMany(usize),
}

impl OperationError {
    /// A comment's phrase is in its block this many times, and not once.
    pub(crate) fn not_found_once(block: &str, count: usize) -> Self {
        Self::Invalid(match count {
            0 => format!("\"find\" is not in the block `{block}`; copy it exactly"),
            _ => format!("\"find\" is in the block {count} times; add the words around it"),
        })
    }

    pub(crate) fn already_changed() -> Self {
        Self::Invalid("the draft already changes these words; reject that first".into())
    }

    pub(crate) fn only_for_data() -> Self {
        Self::Invalid("set, insert and remove are for JSON documents; use update, add or delete".into())
    }

    /// The name that the HTTP API gives this error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::UnknownBlock(_) | Self::UnknownPath(_) => "unknown_block",
            Self::OutOfScope(_) => "out_of_scope",
            Self::Invalid(_) => "invalid_operation",
            Self::Unsupported(_) => "unsupported",
            Self::BaseRequired(_) | Self::ReadAgain(_) => "base_required",
            Self::Full | Self::TooLarge(_) | Self::TooMany(_) => "too_large",
        }
    }
}

impl From<ContentError> for OperationError {
    fn from(error: ContentError) -> Self {
        match error {
            ContentError::TooManyNodes(_) => Self::TooLarge(error.to_string()),
            _ => Self::Unsupported(error.to_string()),
        }
    }
}

impl From<ForkError> for OperationError {
    fn from(error: ForkError) -> Self {
        match error {
            ForkError::Operation(error) => error,
            ForkError::Full => Self::Full,
            error => Self::Invalid(error.to_string()),
        }
    }
}

impl From<LayoutError> for OperationError {
    fn from(error: LayoutError) -> Self {
        Self::Unsupported(error.to_string())
    }
}
