//! What the document's latest accepts and restores deleted, kept for the typing that has yet to arrive there.

use std::collections::VecDeque;

use yfork_forks::Removal;

use crate::common::DocName;
use crate::store::{ForkWrite, Write};

/// Past this many bytes of records the oldest go, though never the latest few.
const MAX_BYTES: usize = 512 << 10;
const ALWAYS_KEPT: usize = 4;

/// Oldest first, each with its number and its stored size.
#[derive(Default)]
pub struct Removals(VecDeque<(i64, usize, Removal)>);

impl Removals {
    /// One that cannot be read counts as empty, until it goes.
    pub fn load(records: Vec<(i64, Vec<u8>)>) -> Self {
        let read = |(number, record): (i64, Vec<u8>)| {
            (number, record.len(), serde_json::from_slice(&record).unwrap_or_default())
        };
        Self(records.into_iter().map(read).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Removal> + Clone {
        self.0.iter().map(|(_, _, removal)| removal)
    }

    pub fn add(&mut self, doc: &DocName, removal: Option<Removal>, writes: &mut Vec<Write>) {
        let Some(removal) = removal else { return };
        let record = serde_json::to_vec(&removal).expect("a removal is plain JSON");
        let number = self.0.back().map_or(0, |(last, ..)| last + 1);
        self.0.push_back((number, record.len(), removal));
        let mut bytes: usize = self.0.iter().map(|(_, size, _)| size).sum();
        while bytes > MAX_BYTES && self.0.len() > ALWAYS_KEPT {
            bytes -= self.0.pop_front().map_or(0, |(_, size, _)| size);
        }
        let oldest = self.0.front().map_or(number, |(oldest, ..)| *oldest);
        writes.push(Write::Fork(ForkWrite::Removal { doc: doc.clone(), number, record, oldest }));
    }
}
