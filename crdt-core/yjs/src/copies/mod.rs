//! Finds where text went in an edit that replaced it with a copy.
//!
//! Yjs cannot move an item. So editors write Enter, a join, a new block type and a drag by deleting text and inserting
//! it again, and some rewrite texts in place, keeping the items of whatever the old and the new text begin or end with.
//! An id that survives such an edit may stand for other words afterwards. Only the content says what happened.
//!
//! Text that could have gone to two places is left unpaired.

mod matcher;
mod reading;
mod seeds;
#[cfg(test)]
mod tests;

use std::ops::Range;

use yrs::ID;

use matcher::Matcher;
use reading::Reading;

/// Characters with consecutive ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub id: ID,
    pub text: String,
}

/// One text, or a part of one, in reading order.
pub type Passage = Vec<Stretch>;

/// Passages that belong together, as the cells of a row do. Two groups are nested or apart.
#[derive(Clone, Debug)]
pub struct PassageGroup {
    pub passages: Range<usize>,
    /// The editor's own id for it, which tells groups with the same text apart.
    pub name: Option<String>,
}

/// The passages around an edit, before it or after it, in reading order.
#[derive(Clone, Debug, Default)]
pub struct Excerpt {
    pub passages: Vec<Passage>,
    pub groups: Vec<PassageGroup>,
}

/// So many clocks from `to` on now stand for those from `from` on. Either may be an item that the edit kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copied {
    pub from: ID,
    pub to: ID,
    pub len: u32,
}

#[derive(Debug, Default)]
pub struct Pairing {
    /// In the reading order of the originals.
    pub copies: Vec<Copied>,
    /// The first id and the length of text that went nowhere certain, although its items are still there.
    pub displaced: Vec<(ID, u32)>,
}

/// The copies that one edit made. Its time is in step with the text.
pub fn pair(before: &[Passage], after: &[Passage]) -> Vec<Copied> {
    Matcher::new(Reading::of(before, &[]), Reading::of(after, &[])).run().copies
}

/// Like [`pair`], with the help of groups.
pub fn pair_excerpts(before: &Excerpt, after: &Excerpt) -> Pairing {
    Matcher::new(Reading::of(&before.passages, &before.groups), Reading::of(&after.passages, &after.groups)).run()
}
