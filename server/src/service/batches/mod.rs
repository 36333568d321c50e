//! Batches: one review of forks in many documents. A batch lives in the store alone, and its forks stay ordinary forks.

mod accept;
mod applying;
mod handle;
mod view;

pub use self::accept::{BatchAcceptOutcome, BatchAcceptRequest, BatchAccepted, accept};
pub use self::applying::{finish_accepts, finish_accepts_naming};
pub use self::handle::{BatchHandle, create, list};
pub use self::view::{BatchEntry, BatchSummary, BatchView};
