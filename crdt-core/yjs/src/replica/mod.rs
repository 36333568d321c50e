//! A shared document behind the update guard. Nothing else may feed bytes to yrs.
//!
//! An update is scanned into blocks (`scan`), which are checked against a small shadow of the document (`index`) and
//! join a `batch`, or are `held` until what they build on arrives. The batch is then written as one update (`encode`),
//! and that is all that yrs and the other clients ever see. Content that yrs would alter is kept `verbatim`.

mod batch;
pub mod block;
pub mod deletions;
pub mod encode;
mod fold;
mod held;
mod index;
pub mod past;
mod refusal;
mod scan;
mod value;
mod verbatim;

use rustc_hash::FxHashSet;
use yrs::updates::encoder::Encode;
use yrs::{BranchID, ClientID, Doc, OffsetKind, Options, ReadTxn, StateVector, Transact, TransactionMut};

use batch::Batch;
use deletions::Deleted;
pub use encode::split_update;
pub use fold::{Folded, fold};
use held::Held;
use index::Index;
pub use past::{Past, rewind};
pub use refusal::Refusal;
use verbatim::Verbatim;

/// The nesting limit for bytes that passed the guard before, perhaps under another limit.
const ANY_DEPTH: usize = usize::MAX;

/// What a document may grow to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Levels of shared types, and of arrays and objects in one value. yrs recurses over both.
    pub max_depth: usize,
    /// The size of the encoded document. Deletions always pass.
    pub max_document_bytes: usize,
    /// The memory for changes that came before what they build on.
    pub max_held_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_depth: 256, max_document_bytes: 64 << 20, max_held_bytes: 8 << 20 }
    }
}

/// An update from outside.
#[derive(Debug, Clone, Copy)]
pub struct Incoming<'a> {
    /// Any number that tells connections apart, so that the one that overfills the hold is the one refused.
    pub sender: u64,
    /// In the v1 encoding, and unchecked.
    pub update: &'a [u8],
}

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
pub struct Replica {
    doc: Doc,
    limits: Limits,
    index: Index,
    deleted: Deleted,
    held: Held,
    verbatim: Verbatim,
    forbidden: FxHashSet<ClientID>,
    size: Size,
}

/// The size of the encoded document: measured, or else overestimated.
#[derive(Clone, Copy)]
struct Size {
    bytes: usize,
    measured: bool,
}

impl Replica {
    /// An empty document with the default limits. [`Self::edit`] writes under `client_id` (53 bits), and nobody else may.
    pub fn new(client_id: u64) -> Self {
        Self::with_limits(client_id, Limits::default())
    }

    /// Like [`Self::new`], with other limits.
    pub fn with_limits(client_id: u64, limits: Limits) -> Self {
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
            size: Size { bytes: 0, measured: true },
        }
    }

    /// Restores a document from a snapshot and the updates after it. `limits` bind only what comes later.
    pub fn load<'a>(
        client_id: u64,
        limits: Limits,
        updates: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Refusal> {
        let mut replica = Self::with_limits(client_id, limits);
        let mut batch = Batch::trusted(&mut replica);
        for update in updates {
            batch.add(Incoming { sender: 0, update })?;
        }
        batch.restore();
        if replica.is_waiting() { Err(Refusal::Incomplete) } else { Ok(replica) }
    }

    /// The document, for reading. Write only through [`Self::edit`], and encode only through [`Self::diff`].
    pub fn doc(&self) -> &Doc {
        &self.doc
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
        let mut batch = Batch::new(self);
        let added: Vec<_> = updates.into_iter().map(|incoming| batch.add(incoming)).collect();
        let update = batch.commit(before_change);
        // An update that had to wait may have been completed by a later one.
        let completed = |id| self.times_forgotten() == times_forgotten && self.index.contains(id);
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

    /// Makes the server's own change in one transaction, and returns that transaction's update.
    pub fn edit<T>(&mut self, write: impl FnOnce(&mut TransactionMut) -> T) -> (T, Vec<u8>) {
        let doc = self.doc.clone();
        let mut txn = doc.transact_mut();
        let result = write(&mut txn);
        txn.commit();
        let update = txn.encode_update_v1();
        let mut batch = Batch::trusted(self);
        batch.add(Incoming { sender: 0, update: &update }).expect("yrs writes valid updates");
        batch.record(txn.delete_set());
        (result, update)
    }

    /// Refuses from now on every update that brings new items of these clients.
    pub fn forbid_clients(&mut self, clients: impl IntoIterator<Item = u64>) {
        self.forbidden.extend(clients.into_iter().map(ClientID::new));
    }

    /// Whether any change is held until what it builds on arrives.
    pub fn is_waiting(&self) -> bool {
        !self.held.is_empty()
    }

    /// How often the hold has overflowed. Each time, all held changes were forgotten, and must be sent again.
    pub fn times_forgotten(&self) -> u64 {
        self.held.times_forgotten
    }

    /// Whether nothing was ever written.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// How much of each client's work it has. Held changes do not count.
    pub fn state_vector(&self) -> StateVector {
        self.doc.transact().state_vector()
    }

    /// The payload of sync step 1.
    pub fn encode_state_vector(&self) -> Vec<u8> {
        self.state_vector().encode_v1()
    }

    /// The update that brings a client with this state up to date. It holds every deletion, however old.
    pub fn diff(&self, known: &StateVector) -> Vec<u8> {
        self.verbatim.restore(self.doc.transact().encode_diff_v1(known))
    }

    /// The whole document as one update.
    pub fn snapshot(&self) -> Vec<u8> {
        self.diff(&StateVector::default())
    }
}

#[cfg(test)]
mod tests;
