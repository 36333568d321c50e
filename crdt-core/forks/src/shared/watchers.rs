//! Which forks depend on which blocks, so that a write concerns only the forks whose blocks it touches.

use crate::items::ItemId;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Default)]
pub struct Watchers {
    /// Counts the writes since the document was loaded.
    writes: u64,
    /// The last write that added or removed a block.
    rearranged: u64,
    blocks: FxHashMap<ItemId, Watch>,
    /// By fork: the last write that touched one of its blocks.
    touched_forks: FxHashMap<Arc<str>, u64>,
    unannounced: BTreeSet<Arc<str>>,
    /// The rewritten blocks that were compared with others, to tell an edit from a swap.
    suspects: FxHashSet<ItemId>,
    /// The others whose old text one of those resembles.
    rivals: FxHashSet<ItemId>,
}

#[derive(Default)]
struct Watch {
    /// Each with the elements whose text concerns it, unless all text does.
    forks: FxHashMap<Arc<str>, Option<FxHashSet<ItemId>>>,
    /// The last write in or under the block.
    touched: u64,
}

impl Watchers {
    pub fn watch(&mut self, fork: &Arc<str>, block: ItemId) {
        self.watch_inside(fork, block, None);
    }

    /// With `elements`, typing in the rest of the block leaves the fork's marks and statuses as they are.
    pub fn watch_inside(&mut self, fork: &Arc<str>, block: ItemId, elements: Option<FxHashSet<ItemId>>) {
        self.blocks.entry(block).or_default().forks.insert(fork.clone(), elements);
    }

    pub fn remove_fork(&mut self, fork: &str) {
        self.unannounced.remove(fork);
        self.touched_forks.remove(fork);
        self.blocks.retain(|_, watch| {
            watch.forks.remove(fork);
            !watch.forks.is_empty()
        });
    }

    /// Notes that whether `block` was swapped depends on these others, and on any block that changes for the first time.
    pub fn suspect(&mut self, block: ItemId, rivals: impl IntoIterator<Item = ItemId>) {
        self.suspects.insert(block);
        self.rivals.extend(rivals);
    }

    /// The number of the latest write.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// The number of the last write in or under a watched block.
    pub fn last_write_to(&self, block: ItemId) -> u64 {
        self.blocks.get(&block).map_or(0, |watch| watch.touched)
    }

    /// The number of the last write that can have moved a fork's marks.
    pub fn last_write_for(&self, fork: &str) -> u64 {
        self.rearranged.max(self.touched_forks.get(fork).copied().unwrap_or(0))
    }

    pub fn begin_write(&mut self) {
        self.writes += 1;
    }

    pub fn note_rearranged(&mut self) {
        self.rearranged = self.writes;
    }

    /// The write is in or under this block. If it changes only one text, `holders` gives the elements around that.
    pub fn note_touched(&mut self, block: ItemId, holders: Option<&[ItemId]>) {
        if let Some(watch) = self.blocks.get_mut(&block) {
            watch.touched = self.writes;
            for (fork, elements) in &watch.forks {
                if elements.as_ref().zip(holders).is_none_or(|(own, holders)| holders.iter().any(|it| own.contains(it)))
                {
                    self.touched_forks.insert(fork.clone(), self.writes);
                    self.unannounced.insert(fork.clone());
                }
            }
        }
        if self.rivals.contains(&block) {
            self.touch_suspects(block);
        }
    }

    /// The write to this block may be the other half of a swap with another.
    pub fn touch_suspects(&mut self, written: ItemId) {
        let others = Vec::from_iter(self.suspects.extract_if(|block| *block != written));
        if self.suspects.is_empty() {
            self.rivals.clear();
        }
        others.into_iter().for_each(|block| self.note_touched(block, None));
    }

    /// The forks whose blocks were touched since the last call.
    pub fn take_unannounced(&mut self) -> Vec<String> {
        std::mem::take(&mut self.unannounced).iter().map(|fork| fork.to_string()).collect()
    }
}
