//! ProseMirror's JSON, as `editor.getJSON()` gives it.

mod read;
mod size;
mod write;

pub(super) use read::{read_blocks, read_document};
pub(super) use write::write;
