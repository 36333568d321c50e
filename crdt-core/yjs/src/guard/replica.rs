//! The document as the rest of the server uses it.

use yrs::updates::encoder::Encode;
use yrs::{BranchID, ClientID, Doc, ReadTxn, StateVector, Transact, TransactionMut};

use super::batch::{Incoming, UpdateBatch};
use super::refusal::Refusal;
use super::state::{ReplicaState, UpdateLimits};
use crate::codec::DecodeError;

/// The most that the bytes of an update, times the items that each may have to pass, can come to in a quick update.
/// The worst such update takes some tens of milliseconds.
const MAX_QUICK_STEPS: usize = 1 << 21;
/// Copying so many bytes of text costs about as much as passing one item.
const BYTES_PER_STEP: usize = 256;
/// The fewest bytes that an item takes in an update, and how many times its bytes it may add to the estimated size.
const MIN_ITEM_BYTES: usize = 5;
const MAX_GROWTH: usize = 8;

/// What became of one update.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The document has all of it now, or had it already.
    Applied,
    /// Part of it builds on changes that have not arrived: ask the sender with step 1. The rest is applied.
    /// The held part is in memory only and may be forgotten, so it must not be acknowledged as saved.
    Held,
    /// None of it is applied, except as [`Refusal::TooMuchHeld`] says.
    Refused(Refusal),
}

/// The result of [`Replica::apply`].
#[derive(Debug)]
pub struct Outcome {
    /// All that changed, as one update to store and relay. `None` if nothing did.
    pub update: Option<Vec<u8>>,
    /// One for each input, in order.
    pub verdicts: Vec<Verdict>,
}

/// A Yjs document that is safe to feed with anyone's bytes.
pub struct Replica(ReplicaState);

impl Replica {
    /// An empty document with the default limits. [`Self::edit`] writes under `client_id` (53 bits), and nobody else may.
    pub fn new(client_id: u64) -> Self {
        Self::with_limits(client_id, UpdateLimits::default())
    }

    /// Like [`Self::new`], with other limits.
    pub fn with_limits(client_id: u64, limits: UpdateLimits) -> Self {
        Self(ReplicaState::new(client_id, limits))
    }

    /// Restores a document from a snapshot and the updates after it. `limits` bind only what comes later.
    pub fn load<'a>(
        client_id: u64,
        limits: UpdateLimits,
        updates: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Refusal> {
        let mut replica = Self::with_limits(client_id, limits);
        let mut batch = UpdateBatch::trusted(&mut replica.0);
        for update in updates {
            batch.add(Incoming { sender: 0, update })?;
        }
        batch.restore();
        if replica.is_waiting() { Err(DecodeError::Incomplete.into()) } else { Ok(replica) }
    }

    /// The document, for reading. Write only through [`Self::edit`], and encode only through [`Self::diff`].
    pub fn doc(&self) -> &Doc {
        &self.0.doc
    }

    /// Checks each update, and applies all that is valid and ready in one transaction.
    ///
    /// If there is any, `before_change` runs first, with no transaction open. It gets the existing types that are about
    /// to gain or lose a child or an attribute, or to be deleted. Some may turn out unchanged, or be gone already.
    pub fn apply<'a>(
        &mut self,
        updates: impl IntoIterator<Item = Incoming<'a>>,
        before_change: impl FnOnce(&Doc, &[BranchID]),
    ) -> Outcome {
        let times_forgotten = self.times_forgotten();
        let mut batch = UpdateBatch::new(&mut self.0);
        let added: Vec<_> = updates.into_iter().map(|incoming| batch.add(incoming)).collect();
        let update = batch.commit(before_change);
        // An update that had to wait may have been completed by a later one.
        let completed = |id| self.times_forgotten() == times_forgotten && self.0.index.contains(id);
        let verdicts = added.iter().map(|added| match added {
            Ok(held) if held.iter().all(completed) => Verdict::Applied,
            Ok(_) => Verdict::Held,
            Err(refusal) => Verdict::Refused(refusal.clone()),
        });
        Outcome { update, verdicts: verdicts.collect() }
    }

    /// [`Self::apply`] for a single update.
    pub fn apply_one(
        &mut self,
        update: &[u8],
        before_change: impl FnOnce(&Doc, &[BranchID]),
    ) -> (Verdict, Option<Vec<u8>>) {
        let mut outcome = self.apply([Incoming { sender: 0, update }], before_change);
        (outcome.verdicts.remove(0), outcome.update)
    }

    /// Whether applying any updates of so many bytes is sure to be quick.
    ///
    /// Size alone does not tell: to place one item, yrs may pass every other, and copy the longest text.
    pub fn applies_quickly(&self, bytes: usize) -> bool {
        let ReplicaState { index, deleted, held, limits, .. } = &self.0;
        let (bytes, size) = (bytes + held.count() * MIN_ITEM_BYTES, self.0.estimated_size());
        let steps = bytes.saturating_mul(bytes + index.item_count() + deleted.range_count() + size / BYTES_PER_STEP);
        // Near the limit, the whole document is measured.
        steps <= MAX_QUICK_STEPS && size + held.weight() + bytes * MAX_GROWTH <= limits.max_document_bytes
    }

    /// Refuses a change of the server's own that would add so many bytes past the size limit.
    pub fn require_room(&mut self, bytes: usize) -> Result<(), Refusal> {
        let limit = self.0.limits.max_document_bytes;
        let fits = bytes == 0 || self.0.estimated_size() + bytes <= limit || self.0.exact_size() + bytes <= limit;
        if fits { Ok(()) } else { Err(Refusal::DocumentTooLarge { limit }) }
    }

    /// Makes the server's own change in one transaction, and returns that transaction's update.
    /// It cannot be taken back, so ask [`Self::require_room`] first.
    pub fn edit<T>(&mut self, write: impl FnOnce(&mut TransactionMut) -> T) -> (T, Vec<u8>) {
        let doc = self.0.doc.clone();
        let mut txn = doc.transact_mut();
        let result = write(&mut txn);
        txn.commit();
        let update = txn.encode_update_v1();
        let mut batch = UpdateBatch::trusted(&mut self.0);
        batch.add(Incoming { sender: 0, update: &update }).expect("yrs writes valid updates");
        batch.record(txn.delete_set());
        (result, update)
    }

    /// Refuses from now on every update that brings new items of these clients.
    pub fn forbid_clients(&mut self, clients: impl IntoIterator<Item = u64>) {
        self.0.forbidden.extend(clients.into_iter().map(ClientID::new));
    }

    /// Whether any change is held until what it builds on arrives.
    pub fn is_waiting(&self) -> bool {
        !self.0.held.is_empty()
    }

    /// How often the hold has overflowed. Each time, all held changes were forgotten, and must be sent again.
    pub fn times_forgotten(&self) -> u64 {
        self.0.held.times_forgotten
    }

    /// Whether nothing was ever written.
    pub fn is_empty(&self) -> bool {
        self.0.index.is_empty()
    }

    /// How much of each client's work it has. Held changes do not count.
    pub fn state_vector(&self) -> StateVector {
        self.0.doc.transact().state_vector()
    }

    /// The payload of sync step 1.
    pub fn encode_state_vector(&self) -> Vec<u8> {
        self.state_vector().encode_v1()
    }

    /// The update that brings a client with this state up to date. It holds every deletion, however old.
    pub fn diff(&self, known: &StateVector) -> Vec<u8> {
        self.0.diff(known)
    }

    /// The whole document as one update.
    pub fn snapshot(&self) -> Vec<u8> {
        self.diff(&StateVector::default())
    }
}
