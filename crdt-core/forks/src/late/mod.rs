//! Keeps the typing that was on its way, or offline, when the server deleted the block that it is in.
//!
//! Yjs drops whatever arrives in a deleted type. So each accept and restore leaves a [`Removal`], which says what it
//! deleted and where it copied the text. When an update's items hang in one, the server writes their text again: beside
//! the copies of its neighbours, or else as a block of its own. What an update deletes there is deleted in the copy.

mod elements;
mod erasure;
mod gather;
mod removal;
mod rewrite;
mod rewritten;
mod stretches;

pub use elements::rewrite_elements;
pub use erasure::{erase, erased_copies};
pub use gather::{LateText, gather};
pub use removal::Removal;
pub use rewrite::{rewrite, strike_original};
pub use rewritten::Rewritten;
