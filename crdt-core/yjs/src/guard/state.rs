//! All that the guard keeps about one document.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use yrs::{ClientID, Doc, StateVector};

use super::deleted::Deleted;
use super::held::Held;
use super::index::Index;
use super::log::UpdateLog;
use crate::codec::deletions::{self, Deletion};
use crate::history::fold_with;

/// What a document may grow to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UpdateLimits {
    /// Levels of shared types, and of arrays and objects in one value. yrs recurses over both.
    pub max_depth: usize,
    /// The size of the encoded document. Deletions always pass.
    pub max_document_bytes: usize,
    /// The memory for changes that came before what they build on.
    pub max_held_bytes: usize,
}

impl Default for UpdateLimits {
    fn default() -> Self {
        Self { max_depth: 256, max_document_bytes: 64 << 20, max_held_bytes: 8 << 20 }
    }
}

/// What a replica notes when a compaction begins.
pub(super) struct CompactionStart {
    /// The index's clocks, which will be those of the snapshot.
    pub clocks: Vec<u32>,
    /// The most that the encoded document has grown since.
    pub growth: usize,
}

/// The log, and all that a batch keeps in step with it.
pub(super) struct ReplicaState {
    pub client_id: ClientID,
    pub limits: UpdateLimits,
    pub log: UpdateLog,
    pub index: Index,
    pub deleted: Deleted,
    pub held: Held,
    pub forbidden: FxHashSet<ClientID>,
    /// In order: deleted text that has a copy. What is written directly before any of it counts as an orphan.
    pub moved: Option<Arc<[Deletion]>>,
    pub doc: OnceLock<Doc>,
    /// While the yrs document is being built elsewhere, the pieces that it will have missed.
    pub missed: Option<Vec<Vec<u8>>>,
    /// Set while the log is being compacted elsewhere.
    pub compaction: Option<CompactionStart>,
    /// The index's clocks after the log's first update, which is most of the log.
    first_clocks: Vec<u32>,
    /// The size of the encoded document, overestimated unless it has just been measured.
    size: usize,
    is_measured: bool,
}

impl ReplicaState {
    pub fn new(client_id: ClientID, limits: UpdateLimits) -> Self {
        Self {
            client_id,
            limits,
            log: UpdateLog::default(),
            index: Index::default(),
            deleted: Deleted::default(),
            held: Held::default(),
            forbidden: [client_id].into_iter().collect(),
            moved: None,
            doc: OnceLock::new(),
            missed: None,
            compaction: None,
            first_clocks: Vec::new(),
            size: 0,
            is_measured: true,
        }
    }

    /// Adds to the log an update that the index has.
    pub fn append(&mut self, update: &[u8]) {
        if self.log.bytes() == 0 {
            self.first_clocks = self.clocks();
        }
        self.log.push(update);
    }

    pub fn clocks(&self) -> Vec<u32> {
        self.index.clocks().map(|(_, clock)| clock).collect()
    }

    /// Takes a log with the same content, whose first update ends at these clocks. The document is at most `size`.
    pub fn shorten_log(&mut self, log: UpdateLog, first_clocks: Vec<u32>, size: usize) {
        (self.log, self.first_clocks, self.size) = (log, first_clocks, self.size.min(size));
    }

    pub fn diff(&self, known: &StateVector) -> Vec<u8> {
        let mut first = self.index.clocks().zip(&self.first_clocks);
        let has_first = !self.first_clocks.is_empty() && first.all(|((client, _), end)| known.get(&client) >= *end);
        let deleted = self.deleted.all();
        let updates = self.log.updates().skip(has_first.into());
        let folded = fold_with(updates, known, &deleted, |block| self.index.is_collected(block));
        folded.expect("the log holds whole updates that the guard has read").update
    }

    /// Puts the whole document as one update in place of the log, and returns that.
    pub fn compact(&mut self) -> Vec<u8> {
        let snapshot = self.diff(&StateVector::default());
        (self.log, self.size, self.is_measured) = (UpdateLog::default(), snapshot.len(), true);
        self.compaction = None;
        self.append(&snapshot);
        snapshot
    }

    /// Deletes the ranges and all that is in the types among them. Gives what was not deleted before, in order.
    pub fn delete(&mut self, mut ranges: Vec<Deletion>) -> Vec<Deletion> {
        let mut all = Vec::new();
        while !ranges.is_empty() {
            deletions::normalize(&mut ranges);
            let mut new = Vec::from_iter(ranges.into_iter().flat_map(|range| self.deleted.gaps_in(range)));
            self.deleted.insert(&new);
            ranges = self.index.delete(&new);
            all.append(&mut new);
        }
        deletions::normalize(&mut all);
        all
    }

    /// The size of the encoded document, or more.
    pub fn estimated_size(&self) -> usize {
        self.size
    }

    /// The size of the encoded document. After a change, this encodes it.
    pub fn exact_size(&mut self) -> usize {
        if !std::mem::replace(&mut self.is_measured, true) {
            self.size = self.diff(&StateVector::default()).len();
        }
        self.size
    }

    /// Notes a change that added at most so many bytes.
    pub fn grow(&mut self, bytes: usize) {
        (self.size, self.is_measured) = (self.size + bytes, false);
        self.compaction.iter_mut().for_each(|start| start.growth += bytes);
    }

    /// How many characters, values and elements these deletions would remove. Each takes a byte or more.
    pub fn removed_by(&self, ranges: impl Iterator<Item = Deletion>) -> usize {
        let existing = ranges.map(|range| Deletion { end: range.end.min(self.index.clock(range.client)), ..range });
        let mut ranges = Vec::from_iter(existing.filter(|range| range.start < range.end));
        deletions::normalize(&mut ranges);
        let content = ranges.into_iter().flat_map(|range| self.index.content_in(range));
        content.flat_map(|part| self.deleted.gaps_in(part)).map(|live| (live.end - live.start) as usize).sum()
    }
}
