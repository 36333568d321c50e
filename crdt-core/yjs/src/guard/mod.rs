//! A shared document behind the update guard. Nothing else may feed bytes to yrs.
//!
//! An update is scanned into blocks, which are checked against a small shadow of the document (`index`) and join a
//! `batch`, or are `held` until what they build on arrives. The batch is then written as one update, and that is all
//! that yrs and the other clients ever see. Content that yrs would alter is kept `verbatim`.

mod batch;
mod deleted;
mod held;
mod index;
mod refusal;
mod replica;
mod state;
#[cfg(test)]
mod tests;
mod verbatim;

pub use batch::Incoming;
pub use refusal::Refusal;
pub use replica::{Outcome, Replica, Verdict};
pub use state::UpdateLimits;
