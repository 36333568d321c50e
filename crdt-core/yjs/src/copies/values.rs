//! What a pairing is given, and what it gives.

use std::ops::Range;

use yrs::ID;

/// Characters with consecutive ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdStretch<'a> {
    pub id: ID,
    pub text: &'a str,
}

/// One text, or a part of one, in reading order.
pub type IdPassage<'a> = Vec<IdStretch<'a>>;

/// Passages that belong together, as the cells of a row do. Two groups are nested or apart.
#[derive(Clone, Debug)]
pub struct PassageGroup {
    pub passages: Range<usize>,
    /// The editor's own id for it, which tells groups with the same text apart.
    pub name: Option<String>,
}

/// The passages around an edit, before it or after it, in reading order.
#[derive(Clone, Debug, Default)]
pub struct EditContext<'a> {
    pub passages: Vec<IdPassage<'a>>,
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
