//! Reads a stored log of updates without building a Y.Doc, which takes several times as long.

mod copied;
mod fold;
mod item_copy;
mod past;
mod remnants;
mod rewind;
#[cfg(test)]
mod tests;

pub use copied::copies_in;
pub(crate) use fold::fold_with;
pub use fold::{Folded, fold, state_of};
pub use item_copy::{ItemCopy, ReturnedText};
pub use past::{ItemPiece, Owner, Past};
pub use rewind::{Rewound, rewind};

/// About the most memory that a log's index, its items in order and a result take together, for each of its bytes.
pub const MEMORY_PER_LOG_BYTE: usize = 25;
