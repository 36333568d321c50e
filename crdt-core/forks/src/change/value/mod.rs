//! The change of a JSON document: a path, the value that it expects there, and the new one.
//!
//! Apps replace a whole object to change one field, so Yjs items say little about who changed what, and a change is judged
//! by value. A [`ValueEdit`] belongs to one state of the document, and counts its arrays' entries. A [`ValueChange`] is
//! the same edit in a form that holds in later states. `diff` makes edits, and `edits` carries them out.

mod anchored;
mod diff;
mod edits;
mod path;
mod text;

pub use anchored::{Beside, Misfit, ValueChange, group_by_block};
pub use diff::{diff_values, in_line_endings_of};
pub use edits::{Deed, Edits, ListGap, ListSlot, ValueEdit, apply_edits, rearranged_lists, replaced};
pub use path::{
    EntryLikeness, EntryMark, Hop, PathStep, is_within, named_children, pointer_of, pointer_to, segments, value_at,
    value_named,
};
pub use text::TextComparer;
