//! The write that puts late text back, and where that leaves it.

use crate::items::{ItemId, YElement};
use crate::layout::{Gap, Script};
use crate::shared::Blocks;
use std::iter::successors;
use yrs::BranchID;

#[derive(Default)]
pub struct Rewritten {
    pub script: Script,
    /// Where its blocks go and how many they are, if it gets some of its own.
    pub(super) own: Option<(Gap, usize)>,
    /// The element that takes its inline children, and whether each text among those becomes a Yjs type.
    pub(super) parent: Option<ItemId>,
    pub(super) stores_texts: bool,
    /// Whether the text was typed in a type that stays, from which the script deletes it.
    pub(super) strikes_original: bool,
}

impl Rewritten {
    /// After the write, which changed these types: the last of the text's own blocks, and all the blocks that hold it.
    pub fn written_blocks(&self, touched: Vec<BranchID>, blocks: &Blocks) -> (Option<ItemId>, Vec<YElement>) {
        let Some((gap, count)) = self.own else { return (None, blocks.read_touched(touched)) };
        let own = successors(blocks.following(gap.parent, gap.left), |block| blocks.next(*block)).take(count);
        let own = Vec::from_iter(own.filter_map(|block| blocks.read_items(block).ok()));
        (own.last().map(|block| block.id), own)
    }
}
