//! Keeps the typing that was on its way, or offline, when the server deleted the block that it is in.
//!
//! Yjs drops whatever arrives in a deleted type. So each accept and restore leaves a [`Removal`], which says what it
//! deleted and where it copied the text. When an update's items hang in one, the server writes their text again: beside
//! the copies of its neighbours, or else as a block of its own. What an update deletes or formats there is deleted or
//! formatted in the copy.

mod attributes;
mod content;
mod contested;
mod elements;
mod ends;
mod erasure;
mod formatting;
mod gather;
mod mark_spans;
mod plain_values;
mod removal;
mod rewrite;
mod rewritten;
mod second_copy;
mod second_group;
mod stretches;
mod unsetting;

pub use attributes::{LateAttribute, late_attributes, set_attributes};
pub use contested::{contested, doubled, may_contest, renew};
pub use elements::{lifted, rewrite_elements};
pub use ends::CopiedTails;
pub use erasure::{Erasure, erase, erasures};
pub use formatting::restyle;
pub use gather::{LateText, gather};
pub use mark_spans::{note_late_marks, note_marks};
pub use plain_values::PlainValues;
pub use removal::Removal;
pub use rewrite::rewrite;
pub use rewritten::Rewritten;
pub use second_copy::drop_second_copy;
pub use second_group::{Crowded, crowded};
pub use unsetting::{LostFormats, unsettings};
