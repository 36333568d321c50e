//! A change of plain text: one hunk of lines. It has the same verbs as any change, over lines in place of blocks.

mod hunks;
mod plot;
mod splice;

pub use hunks::{LineHunk, all_edits, growing_edits, hunks, word_edits};
pub use plot::{Plot, edits_in_bytes, overwriting, standing_for, witnesses};
pub use splice::{LineDrop, LineEdit, Splice, with_edits, with_line_feeds};
