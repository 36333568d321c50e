//! All that the guard keeps about one document.

use rustc_hash::FxHashSet;
use yrs::{ClientID, Doc, OffsetKind, Options, ReadTxn, StateVector, Transact};

use super::deleted::Deleted;
use super::held::Held;
use super::index::Index;
use super::verbatim::Verbatim;
use crate::codec::deletions::{self, Deletion};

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

/// The yrs document, and the tables that a batch keeps in step with it.
pub(super) struct ReplicaState {
    pub doc: Doc,
    pub limits: UpdateLimits,
    pub index: Index,
    pub deleted: Deleted,
    pub held: Held,
    pub verbatim: Verbatim,
    pub forbidden: FxHashSet<ClientID>,
    /// The size of the encoded document, overestimated unless it has just been measured.
    size: usize,
    is_measured: bool,
}

impl ReplicaState {
    pub fn new(client_id: u64, limits: UpdateLimits) -> Self {
        let client_id = ClientID::new(client_id);
        let doc = Doc::with_options(Options {
            offset_kind: OffsetKind::Utf16,
            skip_gc: false,
            cleanup_formatting: false,
            ..Options::with_guid_and_client_id("".into(), client_id)
        });
        Self {
            doc,
            limits,
            index: Index::default(),
            deleted: Deleted::default(),
            held: Held::default(),
            verbatim: Verbatim::default(),
            forbidden: [client_id].into_iter().collect(),
            size: 0,
            is_measured: true,
        }
    }

    pub fn diff(&self, known: &StateVector) -> Vec<u8> {
        self.verbatim.restore(self.doc.transact().encode_diff_v1(known))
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
    }

    /// How many characters, values and elements these deletions would remove. Each takes a byte or more.
    pub fn removed_by(&self, ranges: impl Iterator<Item = Deletion>) -> usize {
        let existing = ranges.map(|range| Deletion { end: range.end.min(self.index.clock(range.client)), ..range });
        let mut ranges = Vec::from_iter(existing.filter(|range| range.start < range.end));
        deletions::normalize(&mut ranges);
        let content = ranges.into_iter().flat_map(|range| self.index.content_in(range));
        content.map(|part| (part.end - part.start - self.deleted.overlap(&part)) as usize).sum()
    }
}
