//! Ids for the parts of a lifted block that no Yjs item stands for.

use crate::items::ItemId;

/// A derived id is a real one with a tag in these bits of its clock, which no client's clock comes near.
const TAG_SHIFT: u32 = 29;

/// How a part relates to the item that its id is derived from.
#[derive(Clone, Copy, PartialEq)]
pub enum Derived {
    /// The text at the start of that element.
    TextIn = 1,
    /// The text that follows that item.
    TextAfter,
    /// The paragraph around the bare text at the start of that element.
    ParagraphIn,
    /// The paragraph around the bare text that follows that element.
    ParagraphAfter,
    /// The line break that ends that line of code.
    LineEnd,
}

impl Derived {
    pub fn of(self, item: ItemId) -> ItemId {
        ItemId { clock: item.clock | (self as u32) << TAG_SHIFT, ..item }
    }

    pub fn is_derived(id: ItemId) -> bool {
        id.clock >> TAG_SHIFT != 0
    }

    /// The item that an id is, or is derived from.
    pub fn source(id: ItemId) -> ItemId {
        ItemId { clock: id.clock & ((1 << TAG_SHIFT) - 1), ..id }
    }
}
