//! Finds where text went in an edit that replaced it with a copy.
//!
//! Yjs cannot move an item. So editors write Enter, a join, a new block type and a drag by deleting text and inserting
//! it again, and some rewrite texts in place, keeping the items of whatever the old and the new text begin or end with.
//! An id that survives such an edit may stand for other words afterwards. Only the content says what happened.
//!
//! Text that could have gone to two places is left unpaired.

mod matcher;
mod outline;
mod reading;
mod seeds;
#[cfg(test)]
mod tests;
mod values;

use matcher::Matcher;
pub use outline::UpdateOutline;
use reading::IndexedText;
pub use values::{Copied, EditContext, IdPassage, IdStretch, Pairing, PassageGroup};

/// The copies that one edit made, down to the full stop at the end of one. Its time is in step with the text.
pub fn pair(before: &[IdPassage], after: &[IdPassage]) -> Vec<Copied> {
    Matcher::new(IndexedText::of(before, &[]), IndexedText::of(after, &[])).run().link_ends().pairing().copies
}

/// Like [`pair`], with the help of groups, and only where the text itself is evidence.
pub fn pair_excerpts(before: &EditContext, after: &EditContext) -> Pairing {
    let (old, new) =
        (IndexedText::of(&before.passages, &before.groups), IndexedText::of(&after.passages, &after.groups));
    Matcher::new(old, new).run().pairing()
}
