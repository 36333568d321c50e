//! The write that puts late text back, and where that leaves it.

use crate::items::ItemId;
use crate::layout::{Gap, Script};
use crate::shared::Blocks;
use std::iter::successors;

pub struct Rewritten {
    pub script: Script,
    /// Where its blocks go and how many they are, if it gets some of its own.
    pub(super) own: Option<(Gap, usize)>,
    /// The element that takes its inline children, and the index of the first.
    pub(super) siblings: Option<(ItemId, usize)>,
}

impl Rewritten {
    /// After the write: the blocks that the text was given, if any.
    pub fn own_blocks(&self, blocks: &Blocks) -> Vec<ItemId> {
        let Some((gap, count)) = self.own else { return Vec::new() };
        successors(blocks.following(gap.parent, gap.left), |block| blocks.next(*block)).take(count).collect()
    }
}
