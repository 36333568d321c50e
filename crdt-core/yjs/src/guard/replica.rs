//! The document as the rest of the server uses it.

use std::sync::Arc;

use yrs::{Any, BranchID, ClientID, Doc, ID, StateVector, Transact, TransactionMut};

use super::batch::{Incoming, NewContent, Orphan, RepeatedDeletions, UpdateBatch, UpdateSource};
use super::build::{BuiltDoc, DocBuild};
use super::compaction::{Compacted, Compaction};
use super::feed::feed;
use super::index::{Holder, KeyPlace, RemovedType};
use super::log::UpdateLog;
use super::refusal::Refusal;
use super::state::{ReplicaState, UpdateLimits};
use crate::codec::block::{Block, Kind};
use crate::codec::deletions::{self, Deletion};
use crate::codec::{ANY_DEPTH, DecodeError, encode, scan};
use crate::protocol::state_vector;

/// The most that the bytes of an update, times the items that each may have to pass, can come to in a quick update.
/// The worst such update takes some tens of milliseconds.
const MAX_QUICK_STEPS: usize = 1 << 21;
/// Without yrs, a byte of an update costs as much as passing so many items, and each item is passed at most once.
const STEPS_PER_BYTE: usize = 32;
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
#[derive(Debug, Default)]
pub struct BatchOutcome {
    /// All that changed, as one update to store and relay. `None` if nothing did.
    pub update: Option<Vec<u8>>,
    /// One for each input, in order.
    pub verdicts: Vec<Verdict>,
    /// Who brought what, in the order in which it was applied.
    pub contributions: Vec<NewContent>,
    /// What was written in types that the document had already deleted.
    pub orphans: Vec<Orphan>,
    /// The deletions that may have come too late.
    pub repeated: Vec<RepeatedDeletions>,
}

/// Passes each block of an update that a replica has given out, and gives its deletions, in order.
pub fn each_block<'a>(update: &'a [u8], take: impl FnMut(Block<'a>)) -> Vec<Deletion> {
    let mut deletions = scan::each_block(update, ANY_DEPTH, take).unwrap_or_default();
    deletions.sort_unstable();
    deletions
}

impl BatchOutcome {
    /// Whose update brought one of the batch's items.
    pub fn sender_of(&self, item: ID) -> u64 {
        let is_before = |first: ID| first.client == item.client && first.clock <= item.clock;
        self.contributions.iter().rfind(|it| it.first_item.is_some_and(is_before)).map_or(0, |it| it.sender)
    }

    /// Takes in all of a later batch's outcome but its update.
    pub fn append(&mut self, later: Self) {
        self.verdicts.extend(later.verdicts);
        self.contributions.extend(later.contributions);
        self.orphans.extend(later.orphans);
        self.repeated.extend(later.repeated);
    }
}

/// A Yjs document that is safe to feed with anyone's bytes.
///
/// It is a log of updates and an index of their items. That is all that syncing needs. The yrs document, which takes
/// ten times the memory, is only for reading and editing the content, and can be built and dropped at any time.
pub struct Replica(ReplicaState);

impl Replica {
    /// An empty document with the default limits. [`Self::edit`] writes under `client_id` (53 bits), and nobody else may.
    pub fn new(client_id: u64) -> Self {
        Self::with_limits(client_id, UpdateLimits::default())
    }

    /// Like [`Self::new`], with other limits.
    pub fn with_limits(client_id: u64, limits: UpdateLimits) -> Self {
        let replica = Self::without_doc(client_id, limits);
        replica.doc();
        replica
    }

    /// Like [`Self::with_limits`], with no yrs document until one is asked for.
    pub fn without_doc(client_id: u64, limits: UpdateLimits) -> Self {
        Self(ReplicaState::new(ClientID::new(client_id), limits))
    }

    /// Restores a document from a snapshot and the updates after it. `limits` bind only what comes later.
    pub fn load<'a>(
        client_id: u64,
        limits: UpdateLimits,
        updates: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Refusal> {
        Self::load_without_doc(client_id, limits, updates).inspect(|replica| _ = replica.doc())
    }

    /// Like [`Self::load`], with no yrs document until one is asked for. Its time is in step with the bytes.
    pub fn load_without_doc<'a>(
        client_id: u64,
        limits: UpdateLimits,
        updates: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Refusal> {
        let mut replica = Self::without_doc(client_id, limits);
        if UpdateBatch::load_log(&mut replica.0, updates.into_iter())? {
            replica.0.index.shrink();
            return Ok(replica);
        }
        // A log is read from its start to its end, so these updates must become one.
        let mut whole = Self::without_doc(client_id, limits);
        let mut batch = UpdateBatch::new(&mut whole.0, UpdateSource::Server);
        replica.0.log.updates().try_for_each(|update| batch.add(Incoming { sender: 0, update }).map(drop))?;
        batch.commit(|_, _| {});
        if whole.is_waiting() { Err(DecodeError::Incomplete.into()) } else { Ok(whole) }
    }

    /// The yrs document, for reading. If there is none it is built now, which may take any time.
    /// Write only through [`Self::edit`], and encode only through [`Self::diff`].
    pub fn doc(&self) -> &Doc {
        self.0.doc.get_or_init(|| DocBuild::of(&self.0).run(|| true).expect("it was never told to stop").0)
    }

    /// The yrs document, if there is one.
    pub fn built_doc(&self) -> Option<&Doc> {
        self.0.doc.get()
    }

    /// Begins to build the yrs document elsewhere. Updates go on, and [`Self::finish_build`] must follow.
    pub fn begin_build(&mut self) -> DocBuild {
        self.0.missed = Some(Vec::new());
        DocBuild::of(&self.0)
    }

    pub fn is_building(&self) -> bool {
        self.0.missed.is_some()
    }

    /// Takes the result of the build, if it has one, and gives it the updates that came meanwhile.
    pub fn finish_build(&mut self, built: Option<BuiltDoc>) {
        if let (Some(missed), Some(BuiltDoc(doc))) = (self.0.missed.take(), built) {
            self.0.doc.get_or_init(|| {
                let mut txn = doc.transact_mut();
                missed.iter().for_each(|piece| feed(&mut txn, piece));
                doc.clone()
            });
        }
    }

    /// Gives up the yrs document, to be dropped on any thread. The next one writes under `client_id`, which must be new.
    pub fn take_doc(&mut self, client_id: u64) -> Option<Doc> {
        (self.0.client_id, self.0.missed) = (ClientID::new(client_id), None);
        self.0.forbidden.insert(self.0.client_id);
        self.0.doc.take()
    }

    /// Checks each update, and applies all that is valid and ready in one transaction.
    ///
    /// If there is any, and there is a yrs document, `before_change` runs first, with no transaction open. It gets the
    /// existing types that are about to gain or lose a child or an attribute, or to be deleted. Some may turn out
    /// unchanged, or be gone already.
    pub fn apply<'a>(
        &mut self,
        updates: impl IntoIterator<Item = Incoming<'a>>,
        before_change: impl FnOnce(&Doc, &[BranchID]),
    ) -> BatchOutcome {
        let times_forgotten = self.times_forgotten();
        let mut batch = UpdateBatch::new(&mut self.0, UpdateSource::Clients);
        let added: Vec<_> = updates.into_iter().map(|incoming| batch.add(incoming)).collect();
        let (contributions, orphans) = (std::mem::take(&mut batch.contributions), batch.take_orphans());
        let repeated = std::mem::take(&mut batch.repeated);
        let update = batch.commit(before_change);
        // An update that had to wait may have been completed by a later one.
        let completed = |id| self.times_forgotten() == times_forgotten && self.0.index.contains(id);
        let verdicts = added.iter().map(|added| match added {
            Ok(held) if held.iter().all(completed) => Verdict::Applied,
            Ok(_) => Verdict::Held,
            Err(refusal) => Verdict::Refused(refusal.clone()),
        });
        BatchOutcome { update, verdicts: verdicts.collect(), contributions, orphans, repeated }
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
        let items = index.item_count() + deleted.range_count();
        let steps = match self.built_doc() {
            Some(_) => bytes.saturating_mul(bytes + items + size / BYTES_PER_STEP),
            None => bytes.saturating_mul(STEPS_PER_BYTE).saturating_add(items),
        };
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
        let doc = self.doc().clone();
        let mut txn = doc.transact_mut();
        let result = write(&mut txn);
        txn.commit();
        let update = txn.encode_update_v1();
        let mut batch = UpdateBatch::new(&mut self.0, UpdateSource::Server);
        batch.add(Incoming { sender: 0, update: &update }).expect("yrs writes valid updates");
        batch.record();
        self.0.append(&update);
        (result, update)
    }

    /// Writes an item that is deleted from the start and is in no type, and gives its id and its update.
    ///
    /// A client that has the item lists it among its deletions, which shows that it has the edits before it too.
    pub fn write_tombstone(&mut self) -> (ID, Vec<u8>) {
        let id = self.next_own_item();
        (id, self.write_item(Block::collected(id, 1), id))
    }

    /// Writes a deleted item after the last one of a list, and gives its update.
    ///
    /// From then on, only someone who has not seen this writes directly after that last item.
    pub fn seal_end(&mut self, end: ID) -> Vec<u8> {
        let id = self.next_own_item();
        self.write_item(Block { origin: Some(end), kind: Kind::Deleted, ..Block::collected(id, 1) }, id)
    }

    /// Writes a format again just before itself, deletes the old one, and gives the update. `left` is the item before it.
    ///
    /// From then on, only someone who has not seen this deletes the old one.
    pub fn renew_format(&mut self, left: ID, old: ID, content: &[u8]) -> Vec<u8> {
        let block = Block { origin: Some(left), right_origin: Some(old), ..Block::collected(self.next_own_item(), 1) };
        self.write_item(Block { kind: Kind::Format, content: content.into(), ..block }, old)
    }

    /// For an edit that changes nothing that is shown.
    fn write_item(&mut self, block: Block, deleted: ID) -> Vec<u8> {
        let update = encode::update(&[block], &[Deletion::of_item(deleted)]);
        let mut batch = UpdateBatch::new(&mut self.0, UpdateSource::Server);
        batch.add(Incoming { sender: 0, update: &update }).expect("the server writes valid updates");
        batch.commit(|_, _| {});
        update
    }

    /// The deleted items that end the lists which hold these items, each with the place of its own among them.
    pub fn deleted_ends(&self, members: &[ID]) -> Vec<(usize, ID)> {
        let mut ends = self.0.index.list_ends(members);
        ends.retain(|(_, end)| self.is_deleted(*end));
        ends
    }

    pub fn is_deleted(&self, item: ID) -> bool {
        self.0.deleted.gaps_in(Deletion::of_item(item)).next().is_none()
    }

    /// Whether an item is a value of a map key or an attribute.
    pub fn is_keyed(&self, item: ID) -> bool {
        self.0.index.is_keyed(item)
    }

    /// The type in whose list an item is, even if it is deleted.
    pub fn list_of(&self, item: ID) -> Option<BranchID> {
        self.0.index.list_of(item)
    }

    /// Where each of these values is, even in a deleted type. All must be [keyed](Self::is_keyed).
    pub fn key_places(&self, values: &[&Block]) -> Vec<Option<KeyPlace>> {
        self.0.index.key_places(values)
    }

    /// The value that a key has now, given one that it has had. None if the key has been removed.
    pub fn shown_value(&self, value: ID) -> Option<ID> {
        self.0.index.last_value(value).filter(|last| !self.is_deleted(*last))
    }

    /// All that was ever written directly in these types, in order.
    pub fn items_in(&self, types: &[ID]) -> Vec<Deletion> {
        self.0.index.items_in(types)
    }

    /// The types that hold these items.
    pub fn holders(&self, items: &[ID]) -> Vec<Holder> {
        self.0.index.holders(items)
    }

    /// Writes a plain value between two origins in place of the `old` ones, and gives the update. A key's value has only
    /// the left origin. It needs no yrs document. `before_change` is as in [`Self::apply`].
    pub fn replace_values(
        &mut self,
        old: &[ID],
        new: &Any,
        [origin, right_origin]: [Option<ID>; 2],
        before_change: impl FnOnce(&Doc, &[BranchID]),
    ) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        new.encode(&mut content);
        let (block, keyed) = (Block::collected(self.next_own_item(), 1), right_origin.is_none());
        let block = Block { origin, right_origin, keyed, kind: Kind::Values, content: content.into(), ..block };
        let mut deleted = Vec::from_iter(old.iter().copied().map(Deletion::of_item));
        deletions::normalize(&mut deleted);
        let update = encode::update(&[block], &deleted);
        let mut batch = UpdateBatch::new(&mut self.0, UpdateSource::Server);
        batch.add(Incoming { sender: 0, update: &update }).ok()?;
        batch.commit(before_change)
    }

    /// Names deleted text that lives on in a copy, in order. What is typed into it from now on counts as an orphan.
    ///
    /// Yjs writes after all deleted items at a place, so only someone who still saw the text writes directly before it.
    /// Where the text ends its list, [`Self::seal_end`] must have followed it.
    pub fn watch_moved_text(&mut self, ranges: Arc<[Deletion]>) {
        self.0.moved = Some(ranges);
    }

    /// The outermost types among the deletions of the edit that was just applied.
    pub fn removed_types(&self, deletions: &[Deletion]) -> Vec<RemovedType> {
        self.0.index.removed_types(deletions)
    }

    /// The id of the first item that [`Self::edit`] will write.
    pub fn next_own_item(&self) -> ID {
        ID::new(self.0.client_id, self.0.index.clock(self.0.client_id))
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
        self.0.index.clocks().collect()
    }

    /// The payload of sync step 1.
    pub fn encode_state_vector(&self) -> Vec<u8> {
        state_vector::encode(self.0.index.clocks())
    }

    /// How many clocks a client in this state lacks.
    pub fn missing_clocks(&self, known: &StateVector) -> u64 {
        let all: u64 = self.0.index.clocks().map(|(_, clock)| u64::from(clock)).sum();
        all - known.iter().map(|(client, clock)| u64::from(self.0.index.clock(*client).min(*clock))).sum::<u64>()
    }

    /// The updates that make up the document.
    pub fn log(&self) -> &UpdateLog {
        &self.0.log
    }

    /// The update that brings a client with this state up to date. It holds every deletion, however old.
    pub fn diff(&self, known: &StateVector) -> Vec<u8> {
        self.0.diff(known)
    }

    /// The whole document as one update.
    pub fn snapshot(&self) -> Vec<u8> {
        self.diff(&StateVector::default())
    }

    /// Like [`Self::snapshot`], which then takes the place of the log.
    pub fn compact(&mut self) -> Vec<u8> {
        self.0.compact()
    }

    /// Begins to compact the log elsewhere. Updates go on. Only one compaction may be under way at a time.
    pub fn begin_compaction(&mut self) -> Compaction {
        Compaction::begin(&mut self.0)
    }

    /// Makes the log the snapshot, followed by the updates that came meanwhile. False if [`Self::compact`] came first.
    pub fn finish_compaction(&mut self, compacted: Compacted) -> bool {
        compacted.finish(&mut self.0)
    }
}
