//! Where items went.

use crate::items::{ItemId, YElement};
use crate::shared::Moment;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A block's own content as it was at a moment.
#[derive(Debug, PartialEq)]
pub struct SeenBlock {
    pub block: YElement,
    pub at: Moment,
}

/// Says which items stand for others, because they are copies of them, and how the blocks that hold them now read.
/// What it does not name stays where it is, so the default is the identity.
#[derive(Default)]
pub struct Mapping {
    copies: FxHashMap<ItemId, ItemId>,
    blocks: FxHashMap<ItemId, Arc<SeenBlock>>,
}

impl Mapping {
    pub fn add_copy(&mut self, original: ItemId, copy: ItemId) {
        self.copies.insert(original, copy);
    }

    /// Notes that a block now reads like this, perhaps in another element.
    pub fn add_block(&mut self, original: ItemId, now: Arc<SeenBlock>) {
        self.add_copy(original, now.block.id);
        self.blocks.insert(original, now);
    }

    pub fn item(&self, original: ItemId) -> ItemId {
        self.copies.get(&original).copied().unwrap_or(original)
    }

    pub fn block(&self, original: ItemId) -> Option<&Arc<SeenBlock>> {
        self.blocks.get(&original)
    }
}
