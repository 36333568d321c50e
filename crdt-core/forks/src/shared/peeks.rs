//! What was read without a fork, so that a fork which the same reader opens afterwards can start from that.
//!
//! It is kept in memory only. A fork that needs a read which is gone asks for a new one.

use super::snapshots::Moment;
use crate::items::ItemId;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Past either limit, the reader who has not read for longest is forgotten.
const MAX_READERS: usize = 64;
const MAX_BLOCKS: usize = 200_000;

/// For each reader, the latest last: when they last saw each block.
#[derive(Default)]
pub struct Peeks(VecDeque<(String, FxHashMap<ItemId, Moment>)>);

impl Peeks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn note(&mut self, reader: &str, seen: impl Iterator<Item = (ItemId, Moment)>) {
        let earlier = self.0.iter().position(|(name, _)| name == reader).and_then(|at| self.0.remove(at));
        let (name, mut blocks) = earlier.unwrap_or_else(|| (reader.to_owned(), FxHashMap::default()));
        blocks.extend(seen);
        self.0.push_back((name, blocks));
        while self.0.len() > MAX_READERS || self.0.iter().map(|(_, blocks)| blocks.len()).sum::<usize>() > MAX_BLOCKS {
            self.0.pop_front();
        }
    }

    pub fn last_seen(&self, reader: &str, block: ItemId) -> Option<Moment> {
        self.0.iter().find(|(name, _)| name == reader)?.1.get(&block).copied()
    }

    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.0.iter().flat_map(|(_, blocks)| blocks.values().copied())
    }
}
