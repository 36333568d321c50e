//! Markdown, in and out, as GitHub, Obsidian and Notion write it.
//!
//! What they add to CommonMark, such as math and wiki links, becomes the editor's own node if it has one. Otherwise its
//! source stays as text, which the writer recognises and gives back as it was.

mod alert;
mod events;
mod front_matter;
mod inline;
mod masked;
mod partial;
mod prose;
mod read;
mod size;
mod syntax;
mod write;

pub(super) use inline::writes_mark;
pub(super) use read::parse;
pub(super) use size::check as check_size;
pub(super) use write::{has_form, write};
