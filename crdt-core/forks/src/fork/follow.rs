//! How forks follow the shared document: a change concerns only the forks that depend on its blocks.

use super::blocks::{Block, ancestry, as_block};
use super::timeline::Version;
use super::{Common, Forks};
use crate::ydoc::ItemId;
use crate::ydoc::reader::{Reader, find};
use rustc_hash::FxHashSet;
use std::sync::Arc;
use yfork_content::GROUP;
use yrs::{BranchID, Doc, Transact, XmlOut};

/// The forks that depend on one block.
#[derive(Default)]
pub struct Interest {
    pub forks: FxHashSet<Arc<str>>,
    /// The tick of the last change in or under the block.
    pub touched: u64,
}

impl Common {
    pub fn follow(&mut self, fork: &Arc<str>, items: impl Iterator<Item = ItemId>) {
        for item in items {
            self.interest.entry(item).or_default().forks.insert(fork.clone());
        }
    }
}

impl Forks {
    /// Must be called before every write to the document, with the types that the write will change.
    ///
    /// Its cost does not depend on the number of forks whose blocks the write misses.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID]) {
        self.common.timeline.advance();
        self.common.catalogs.before_change(doc, touched, !self.forks.is_empty());
        if self.forks.is_empty() {
            return;
        }
        let uncopied = self.note_touched(doc, touched);
        if uncopied.is_empty() {
            return;
        }
        let mut reader = Reader::new(doc);
        for block in uncopied {
            // A block that cannot be read cannot be edited either.
            if self.common.timeline.needs_copy(ItemId::of(&block))
                && let Ok(version) = Version::of(&mut reader, &block)
            {
                self.common.timeline.keep(version, &mut self.common.outbox);
            }
        }
        if self.common.timeline.is_overgrown() {
            self.prune();
        }
    }

    /// Tells the forks that depend on the touched blocks, and gives the blocks that the timeline needs a copy of.
    fn note_touched(&mut self, doc: &Doc, touched: &[BranchID]) -> Vec<Block> {
        let txn = doc.transact();
        let tick = self.common.timeline.tick();
        let (mut uncopied, mut in_doubt) = (Vec::new(), false);
        for branch in touched {
            let node = match branch {
                BranchID::Nested(id) => find(&txn, (*id).into()),
                BranchID::Root(_) => None,
            };
            let is_group = matches!(&node, Some(XmlOut::Element(element)) if &**element.tag() == GROUP);
            if is_group || matches!(branch, BranchID::Root(_)) {
                self.common.rearranged = tick;
            }
            for (height, block) in node.into_iter().flat_map(ancestry).filter_map(as_block).enumerate() {
                self.note_touched_block(ItemId::of(&block), tick);
                in_doubt |= self.common.doubts.sources.contains(&ItemId::of(&block));
                if height == 0 && self.common.timeline.needs_copy(ItemId::of(&block)) {
                    uncopied.push(block);
                }
            }
        }
        // A block that changes for the first time, or again, may turn out to be one half of a swap.
        if in_doubt || !uncopied.is_empty() {
            for block in std::mem::take(&mut self.common.doubts).blocks {
                self.note_touched_block(block, tick);
            }
        }
        uncopied
    }

    fn note_touched_block(&mut self, block: ItemId, tick: u64) {
        let Some(interest) = self.common.interest.get_mut(&block).filter(|interest| interest.touched < tick) else {
            return;
        };
        interest.touched = tick;
        for id in &interest.forks {
            self.common.changed.insert(id.clone());
            self.forks.entry(id.clone()).and_modify(|state| state.ledger.undrawn = true);
        }
    }

    /// The forks whose suggestions may read differently since the last call, because the shared document changed.
    pub fn take_changed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.common.changed).iter().map(|id| id.to_string()).collect()
    }
}
