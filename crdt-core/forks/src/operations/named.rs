//! What the id of a block stands for.

use crate::error::OperationError;
use crate::fork::public_id;
use crate::items::ItemId;
use crate::shared::Moment;

/// What a block id names.
#[derive(Clone)]
pub enum NamedTarget {
    Shared(SharedBlock),
    /// The block that the suggestion with this id adds or moves.
    Placed(String),
    /// The trailing paragraph, under this id.
    Trailing(String),
}

/// A block of the shared document, which may have changed or gone since its writer saw it.
#[derive(Clone)]
pub struct SharedBlock {
    pub id: String,
    pub block: ItemId,
    pub seen_at: Moment,
    /// The fork does not know what the writer saw, and `seen_at` only stands in for that.
    pub is_unsure: bool,
}

impl NamedTarget {
    /// See [`SharedBlock::require_read`].
    pub fn require_read(&self) -> Result<(), OperationError> {
        if let Self::Shared(shared) = self { shared.require_read() } else { Ok(()) }
    }
}

impl SharedBlock {
    /// Refuses an operation that would remove text which its writer may never have seen.
    pub fn require_read(&self) -> Result<(), OperationError> {
        if self.is_unsure { Err(OperationError::ReadAgain(public_id(&self.id))) } else { Ok(()) }
    }
}
