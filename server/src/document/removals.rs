//! What the document's latest accepts and restores deleted, kept for the typing that has yet to arrive there.

use std::collections::VecDeque;
use std::sync::Arc;

use yfork_forks::Removal;
use yfork_yjs::codec::deletions::Deletion;

use crate::common::DocName;
use crate::store::{ForkWrite, Write};

/// Past this many bytes of records the oldest go, though never the latest few.
const MAX_BYTES: usize = 512 << 10;
const ALWAYS_KEPT: usize = 4;

#[derive(Default)]
pub struct Removals {
    /// Oldest first, each with its number and its stored size.
    kept: VecDeque<(i64, usize, Removal)>,
    moved_text: Option<Arc<[Deletion]>>,
}

impl Removals {
    /// One that cannot be read counts as empty, until it goes.
    pub fn load(records: Vec<(i64, Vec<u8>)>) -> Self {
        let read = |(number, record): (i64, Vec<u8>)| {
            (number, record.len(), serde_json::from_slice(&record).unwrap_or_default())
        };
        let mut removals = Self { kept: records.into_iter().map(read).collect(), moved_text: None };
        removals.list_moved_text();
        removals
    }

    /// What the replica should watch, if anything.
    pub fn moved_text(&self) -> Option<Arc<[Deletion]>> {
        self.moved_text.clone()
    }

    fn list_moved_text(&mut self) {
        let mut ranges = Vec::from_iter(self.iter().flat_map(Removal::moved_text));
        ranges.sort_unstable();
        self.moved_text = (!ranges.is_empty()).then(|| ranges.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = &Removal> + Clone {
        self.kept.iter().map(|(_, _, removal)| removal)
    }

    /// Stores them again without the deleted content that they hold.
    pub fn forget_values(&mut self, doc: &DocName, writes: &mut Vec<Write>) {
        for (number, size, removal) in &mut self.kept {
            if removal.forget_values() {
                let record = encode(removal);
                *size = record.len();
                writes.push(Write::Fork(ForkWrite::Removal { doc: doc.clone(), number: *number, record, oldest: 0 }));
            }
        }
    }

    pub fn add(&mut self, doc: &DocName, removal: Option<Removal>, writes: &mut Vec<Write>) {
        let Some(removal) = removal else { return };
        let record = encode(&removal);
        let number = self.kept.back().map_or(0, |(last, ..)| last + 1);
        self.kept.push_back((number, record.len(), removal));
        let mut bytes: usize = self.kept.iter().map(|(_, size, _)| size).sum();
        while bytes > MAX_BYTES && self.kept.len() > ALWAYS_KEPT {
            bytes -= self.kept.pop_front().map_or(0, |(_, size, _)| size);
        }
        self.list_moved_text();
        let oldest = self.kept.front().map_or(number, |(oldest, ..)| *oldest);
        writes.push(Write::Fork(ForkWrite::Removal { doc: doc.clone(), number, record, oldest }));
    }
}

fn encode(removal: &Removal) -> Vec<u8> {
    serde_json::to_vec(removal).expect("a removal is plain JSON")
}
