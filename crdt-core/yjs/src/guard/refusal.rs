//! Why an update is refused.

use crate::codec::DecodeError;

/// Why an update is refused. No Yjs client causes one, except by passing a limit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The bytes are not a Yjs update in the v1 encoding.
    #[error("not a Yjs v1 update: {0}")]
    Malformed(DecodeError),
    /// An item's neighbours are not in one list.
    #[error("an item's neighbours belong to different parents")]
    SeparateOrigins,
    /// An item's right neighbour comes before its left one.
    #[error("an item's neighbours are in the wrong order")]
    ReversedOrigins,
    /// An item's parent is not a shared type.
    #[error("an item's parent is not a shared type")]
    InvalidParent,
    /// The update brings new items under the server's own client id, or a forbidden one.
    #[error("client id {0} may not write to this document")]
    ForbiddenClient(u64),
    /// Types or values are nested too deeply.
    #[error("the content is over the nesting limit of {limit} levels")]
    TooDeep {
        /// In levels.
        limit: usize,
    },
    /// The document would grow too large.
    #[error("the document would be over the size limit of {limit} bytes")]
    DocumentTooLarge {
        /// In bytes.
        limit: usize,
    },
    /// The document would take too much memory, although it may be small when encoded.
    #[error("the document would be over the limit of {limit} Yjs items")]
    TooManyItems {
        /// In items, where several values in one item count as more.
        limit: usize,
    },
    /// The sender has too much waiting for changes that never came. What was ready of its update is applied.
    #[error("out-of-order changes are over the pending limit of {limit} bytes")]
    TooMuchHeld {
        /// In bytes.
        limit: usize,
    },
}

impl From<DecodeError> for Refusal {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::TooDeep { limit } => Self::TooDeep { limit },
            error => Self::Malformed(error),
        }
    }
}
