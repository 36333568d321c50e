//! Building the yrs document from the log, on any thread.

use yrs::{ClientID, Doc, Transact};

use super::batch::{Incoming, UpdateBatch, UpdateSource};
use super::feed::{empty_doc, feed};
use super::log::UpdateLog;
use super::state::{ReplicaState, UpdateLimits};

/// What yrs and the build take for an item, and for a byte of content, as measured on tables and on text.
const MEMORY_PER_ITEM: usize = 550;
const MEMORY_PER_BYTE: usize = 3;

/// All that it takes to build a replica's yrs document as it was at one moment.
pub struct DocBuild {
    client_id: ClientID,
    log: UpdateLog,
    items: usize,
}

/// The result of a [`DocBuild`], for [`Replica::finish_build`](super::Replica::finish_build).
pub struct BuiltDoc(pub(super) Doc);

impl DocBuild {
    pub(super) fn of(replica: &ReplicaState) -> Self {
        Self { client_id: replica.client_id, log: replica.log.clone(), items: replica.index.item_count() }
    }

    /// About the most bytes that it will take.
    pub fn memory(&self) -> usize {
        self.items * MEMORY_PER_ITEM + self.log.bytes() * MEMORY_PER_BYTE
    }

    /// Builds it, unless `may_go_on` says no first. It is asked after every few hundred items.
    pub fn run(self, mut may_go_on: impl FnMut() -> bool) -> Option<BuiltDoc> {
        let doc = empty_doc(self.client_id);
        let mut txn = doc.transact_mut();
        for piece in self.pieces() {
            may_go_on().then(|| feed(&mut txn, &piece))?;
        }
        drop(txn);
        Some(BuiltDoc(doc))
    }

    /// An index of its own puts the blocks in causal order.
    fn pieces(&self) -> Vec<Vec<u8>> {
        let mut scratch = ReplicaState::new(self.client_id, UpdateLimits::default());
        let mut batch = UpdateBatch::new(&mut scratch, UpdateSource::Server);
        for update in self.log.updates() {
            batch.add(Incoming { sender: 0, update }).expect("the guard has taken the log once");
        }
        batch.into_pieces()
    }
}
