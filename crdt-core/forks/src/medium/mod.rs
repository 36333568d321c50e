//! What a fork's root holds. Every fork has the same life cycle, and its *medium* does the steps that depend on the
//! kind of change.

mod blocks;
mod comments;
mod contract;
mod data;
mod text;

pub use contract::{Medium, Preparation};

use crate::layout::Root;
use crate::shared::{Blocks, Common, SharedData};
use yfork_content::Editor;
use yrs::Doc;

/// A root as it is now. It holds a transaction, so drop it before any write.
pub fn open<'a>(doc: &'a Doc, root: &Root, common: &'a Common) -> Box<dyn Medium + 'a> {
    match root.editor {
        Editor::Json => Box::new(SharedData::new(doc, root, common)),
        Editor::Text => Box::new(text::PlainText::new(doc, root, common)),
        _ => Box::new(Blocks::new(doc, root, common)),
    }
}
