//! A shared document behind the update guard. Nothing else may feed bytes to yrs.
//!
//! An update is scanned into blocks, which are checked against a small shadow of the document (`index`) and join a
//! `batch`, or are `held` until what they build on arrives. The batch is then written as one update, with all that it
//! has `deleted`. That goes into the `log`, and is all that other clients ever see. While someone needs the content,
//! a yrs document is made from the log (`build`) and gets each batch too (`feed`).

mod batch;
mod build;
mod compaction;
mod deleted;
#[cfg(test)]
mod differential;
mod feed;
mod held;
mod index;
mod log;
mod refusal;
mod replica;
mod state;
#[cfg(test)]
mod tests;

pub use batch::{Incoming, NewContent, Orphan, RepeatedDeletions};
pub use build::{BuiltDoc, DocBuild};
pub use compaction::{Compacted, Compaction};
pub use index::{Holder, KeyPlace, RemovedType};
pub use log::UpdateLog;
pub use refusal::Refusal;
pub use replica::{BatchOutcome, Replica, Verdict, each_block};
pub use state::UpdateLimits;
