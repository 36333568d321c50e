//! The operations of a tool input, and why one cannot be read.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yfork_content::MAX_BLOCK_NODES;

/// The largest tool input.
pub const MAX_BYTES: usize = 16 << 20;
/// The most operations in one tool input, and the most blocks in one operation.
pub const MAX_OPERATIONS: usize = 100_000;
/// The deepest nesting of JSON objects and arrays.
pub const MAX_DEPTH: usize = 64;

/// One edit. Ids are as the writer gave them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Operation {
    /// Rewrites a block's own content.
    Update {
        /// The block.
        id: String,
        /// All of its new content, in the call's format.
        block: String,
    },
    /// Adds blocks beside another.
    Add {
        /// The block that they go beside.
        reference_id: String,
        /// On which side.
        position: Position,
        /// Their content, in the call's format. Never empty.
        blocks: Vec<String>,
    },
    /// Deletes a block with those nested in it.
    Delete {
        /// The block.
        id: String,
    },
    /// Changes a phrase in a block.
    Replace {
        /// The block. If empty, the phrase is looked for in the whole document, or in the selection.
        id: String,
        /// The phrase, as plain text. Never empty.
        find: String,
        /// What takes its place.
        with: String,
        /// Whether every occurrence is meant.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        all: bool,
    },
    /// Remarks on something, and changes nothing.
    Comment {
        /// A block, a change, or the comment that it answers.
        id: String,
        /// The phrase in the block that it is about. Never empty.
        find: Option<String>,
        /// Plain text.
        text: String,
    },
    /// Moves a block with those nested in it.
    Move {
        /// The block.
        id: String,
        /// The block that it goes beside.
        reference_id: String,
        /// On which side.
        position: Position,
    },
    /// In JSON: adds a field, or gives a place another value.
    Set {
        /// A JSON Pointer that starts with a root's name.
        path: String,
        /// All of the new value.
        value: Value,
    },
    /// In JSON: adds an entry to an array.
    Insert {
        /// The entry that it goes before, or `-` in an array for the end.
        path: String,
        /// The new entry.
        value: Value,
    },
    /// In JSON: removes a field or an entry.
    Remove {
        /// Which one.
        path: String,
    },
}

/// A side of the reference block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    /// Above it.
    Before,
    /// Below it, and below the blocks nested in it.
    After,
}

/// An unfinished operation whose target is known. Its last string may be unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending<'a> {
    /// An [`Operation::Update`] so far.
    Update {
        /// The block.
        id: &'a str,
        /// The start of its new content.
        block: &'a str,
    },
    /// An [`Operation::Add`] so far.
    Add {
        /// The block that they go beside.
        reference_id: &'a str,
        /// On which side.
        position: Position,
        /// Those that have begun.
        blocks: &'a [String],
    },
}

/// Why one operation is skipped. Those after it are still read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidOperation {
    /// The array holds something other than an object.
    #[error("an operation must be an object")]
    NotAnObject,
    /// `type` names no operation.
    #[error(
        "\"type\" must be update, add, delete, replace, move or comment; in a JSON document, set, insert or remove"
    )]
    UnknownType,
    /// `position` names no side.
    #[error("\"position\" must be before or after")]
    UnknownPosition,
    /// A field that this type needs is absent or null.
    #[error("the operation lacks \"{0}\"")]
    Missing(&'static str),
    /// A field is there twice, so it is unclear which is meant.
    #[error("the operation has \"{0}\" twice")]
    Repeated(&'static str),
    /// A field that needs content has none.
    #[error("\"{0}\" must not be empty")]
    Empty(&'static str),
    /// A field holds another JSON type.
    #[error("\"{0}\" must be a string")]
    NotAString(&'static str),
    /// A field is neither true nor false.
    #[error("\"{0}\" must be true or false")]
    NotAFlag(&'static str),
    /// `blocks` holds another JSON type.
    #[error("\"blocks\" must be an array of strings")]
    NotBlocks,
}

/// Why the input cannot be read any further. The operations before this point stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// The input ended inside the JSON.
    #[error("the input ended before its JSON did")]
    Truncated,
    /// The input is not JSON.
    #[error("the input is not valid JSON: expected {expected} at byte {offset}")]
    InvalidJson {
        /// The first byte that does not fit.
        offset: usize,
        /// What could have stood there.
        expected: &'static str,
    },
    /// The JSON is whole, but has no list of operations.
    #[error("the input must be an object with an \"operations\" array")]
    NoOperations,
    /// The input has a field for one of the call's options. Ignoring it would misread the operations.
    #[error("\"{0}\" is a query parameter, and must not be a field of the input")]
    MisplacedOption(&'static str),
    /// The input is longer than [`MAX_BYTES`].
    #[error("the input is larger than {} MiB; send it in several calls", MAX_BYTES >> 20)]
    TooLarge,
    /// There are more than [`MAX_OPERATIONS`] operations or blocks in one, or more than [`MAX_BLOCK_NODES`] nodes in a block.
    #[error(
        "the input has more than {MAX_OPERATIONS} operations or blocks, or a block of more than {MAX_BLOCK_NODES} nodes; send less at once"
    )]
    TooMany,
    /// The JSON nests deeper than [`MAX_DEPTH`].
    #[error("the input nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}
