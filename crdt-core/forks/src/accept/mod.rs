//! Settling suggestions: accepting, rejecting, amending and rebasing them, and proposing the inverse of an accept.
//!
//! An accept has three steps. `prepare` plans the chosen changes over the document and checks them, the layout writes
//! the resulting script in one transaction, and `settle` maps what stays in the fork and inverts what went.

mod amend;
mod choice;
mod copying;
pub mod data;
mod erase;
mod prepare;
mod rebase;
mod revert;
mod script;
mod settle;
mod sites;

pub use amend::amend;
pub use choice::Choice;
pub use copying::copying_types;
pub use erase::forget_removed_text;
pub use prepare::{PreparedAccept, prepare};
pub use rebase::rebase;
pub use revert::{find_again, propose_inverse};
pub use script::add_edits;
pub use settle::{Inverse, settle};
