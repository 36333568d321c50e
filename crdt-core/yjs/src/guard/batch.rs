//! Gathers the valid, ready changes of several updates in causal order, and makes one update of them.

use yrs::{BranchID, ClientID, Doc, ID, Transact};

use super::feed::{feed, pieces};
use super::held::{HeldChange, Waiting};
use super::index::TypeNumber;
use super::refusal::Refusal;
use super::state::{ReplicaState, UpdateLimits};
use crate::codec::block::{Block, Kind};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::{self, Deletion};
use crate::codec::scan::{Section, SectionBlocks, scan, scan_rest};
use crate::codec::{ANY_DEPTH, Reader, encode};

/// An edit that mostly deletes may pass the size limit by this fraction of it.
const DELETION_HEADROOM: usize = 16;
/// Such an edit may write this much, and so much more for each character that it removes.
const DELETION_ALLOWANCE: usize = 256;
const BYTES_PER_REMOVED: usize = 4;
/// An item takes some 500 bytes in yrs, and as few as five in an update. So there is a limit on items too, which grows
/// with the limit on size.
const MAX_ITEMS: usize = 2 << 20;
const BYTES_PER_ITEM: usize = 32;
/// Smaller updates are not counted, so people can always type and delete.
const COUNTED_FROM_BYTES: usize = 64 << 10;
/// What is typed beside late text is late too. So many of the latest orphans are looked through for that text.
const ORPHANS_SEARCHED: usize = 256;
const NO_LIMITS: UpdateLimits =
    UpdateLimits { max_depth: ANY_DEPTH, max_document_bytes: usize::MAX, max_held_bytes: usize::MAX };

/// An update from outside.
#[derive(Debug, Clone, Copy)]
pub struct Incoming<'a> {
    /// Any number that tells connections apart, so that the one that overfills the hold is the one refused.
    pub sender: u64,
    /// In the v1 encoding, and unchecked.
    pub update: &'a [u8],
}

/// Something new that a sender has brought. What it repeats of the document does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NewContent {
    /// As in [`Incoming`]. For what was held, it is the sender of an earlier batch.
    pub sender: u64,
    /// It brought this client's items from this one on, up to the client's next contribution. None for a deletion.
    pub first_item: Option<ID>,
}

/// A block that arrived in a type which had been deleted, and so is deleted too, or in text which had been moved. Its
/// writer did not know.
#[derive(Debug, Clone)]
pub struct Orphan {
    pub sender: u64,
    /// As it was sent. What its writer has deleted too has no content, unless it is a format in moved text.
    pub block: Block<'static>,
}

/// All the deletions of an update that deletes something which was deleted already. Its writer may not have known.
#[derive(Debug, Clone)]
pub struct RepeatedDeletions {
    pub sender: u64,
    /// In order.
    pub ranges: Vec<Deletion>,
    /// The new text of the same update, with a line for each stretch that was written in one go.
    pub written: String,
}

/// Where a batch's updates come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UpdateSource {
    Clients,
    /// The server wrote or stored them. They were judged once, and must load whatever the rules are now.
    Server,
    /// Like `Server`, but they go only to the index, so their blocks are not kept, and release nothing that is held.
    Store,
}

/// Changes that have been added to the index and may still be rolled back. It must end in `commit`, `record` or
/// `into_pieces`.
pub(super) struct UpdateBatch<'r, 'a> {
    replica: &'r mut ReplicaState,
    source: UpdateSource,
    blocks: Vec<Block<'a>>,
    deletions: Vec<Deletion>,
    /// What the arrival of the settled blocks deletes.
    implied: Vec<Deletion>,
    /// The encoded size of `blocks`, or more.
    bytes: usize,
    touched: Vec<TypeNumber>,
    /// Types with a lower number existed before the batch.
    first_new_type: TypeNumber,
    /// Whose changes are being admitted.
    sender: u64,
    /// In order, and only of clients' updates.
    pub contributions: Vec<NewContent>,
    orphans: Vec<Orphan>,
    pub repeated: Vec<RepeatedDeletions>,
}

/// One client's blocks of an update, while they are put in causal order.
struct ClientQueue<'a> {
    client: ClientID,
    first: Option<Block<'a>>,
    rest: SectionBlocks<'a>,
    last: Option<ID>,
    /// Whether its first block waits: for the queues above it on the stack, or for a later update.
    waiting: bool,
}

impl<'r, 'a> UpdateBatch<'r, 'a> {
    pub fn new(replica: &'r mut ReplicaState, source: UpdateSource) -> Self {
        let first_new_type = replica.index.type_count();
        Self {
            replica,
            source,
            implied: Vec::new(),
            blocks: Vec::new(),
            deletions: Vec::new(),
            bytes: 0,
            touched: Vec::new(),
            first_new_type,
            sender: 0,
            contributions: Vec::new(),
            orphans: Vec::new(),
            repeated: Vec::new(),
        }
    }

    /// Gives an empty replica the updates of a log. False if one of them came before what it builds on.
    pub fn load_log(replica: &'r mut ReplicaState, updates: impl Iterator<Item = &'a [u8]>) -> Result<bool, Refusal> {
        let (mut batch, mut is_in_order) = (Self::new(replica, UpdateSource::Store), true);
        for update in updates {
            is_in_order &= batch.add(Incoming { sender: 0, update })?.is_empty();
        }
        batch.record();
        Ok(is_in_order)
    }

    fn is_trusted(&self) -> bool {
        self.source != UpdateSource::Clients
    }

    fn limits(&self) -> UpdateLimits {
        if self.is_trusted() { NO_LIMITS } else { self.replica.limits }
    }

    /// Adds an update, and returns the items that the document must have for all of it to be applied.
    pub fn add(&mut self, Incoming { sender, update }: Incoming<'a>) -> Result<Vec<ID>, Refusal> {
        let is_counted = !self.is_trusted() && update.len() >= COUNTED_FROM_BYTES;
        if is_counted {
            Reader::new(update).client_count()?;
        }
        let scanned = match self.source {
            // A stored update is never rolled back, so what is ready need not wait until all of it has been read.
            UpdateSource::Store => {
                scan_rest(update, ANY_DEPTH, |blocks| blocks.read_while(|it| self.load_if_next(it)))?
            }
            _ => scan(update, self.limits().max_depth)?,
        };
        if is_counted {
            self.check_items(&scanned.sections)?;
        }
        self.check_clients(&scanned.sections)?;
        self.sender = sender;
        let first = self.blocks.len();
        let repeats = !self.is_trusted() && self.deletes_again(&scanned.sections, &scanned.deletions);
        let queues = self.admit_or_roll_back(scanned.sections, &scanned.deletions)?;
        if repeats {
            let texts = self.blocks[first..].iter().filter(|block| block.kind == Kind::Text);
            let line = |block: &Block| {
                let goes_on = block.origin.is_some_and(|it| ID::new(it.client, it.clock + 1) == block.id);
                format!("{}{}", if goes_on { "" } else { "\n" }, String::from_utf8_lossy(&block.content))
            };
            let written = texts.map(line).collect();
            self.repeated.push(RepeatedDeletions {
                sender,
                ranges: in_order(scanned.deletions.iter().copied()),
                written,
            });
        }

        let mut held: Vec<_> = queues.iter().filter_map(|queue| queue.first.as_ref().and(queue.last)).collect();
        for block in queues.into_iter().flat_map(|queue| queue.first.into_iter().chain(queue.rest)) {
            self.admit_or_hold(block, sender);
        }
        for deletion in scanned.deletions {
            held.extend(self.delete_or_hold(deletion, sender));
        }
        let limit = self.limits().max_held_bytes;
        let overfilled = self.replica.held.overfilled_by(sender, limit);
        self.wake_held(first);
        if self.source == UpdateSource::Store {
            self.replica.append(update);
        }
        if overfilled { Err(Refusal::TooMuchHeld { limit }) } else { Ok(held) }
    }

    /// Takes a stored block if it is its client's next and misses nothing, and says whether it did.
    fn load_if_next(&mut self, block: &mut Block) -> Result<bool, Refusal> {
        let index = &self.replica.index;
        let is_next = index.clock(block.id.client) == block.id.clock;
        let is_ready = is_next && block.dependencies().all(|id| index.contains(&id));
        if is_ready { self.load(block).map(|()| true) } else { Ok(false) }
    }

    fn load(&mut self, block: &mut Block) -> Result<(), Refusal> {
        self.replica.index.add(block, ANY_DEPTH)?;
        self.replica.index.settle(block, &mut self.implied);
        // A stored log names all its deletions.
        self.implied.clear();
        self.bytes += block.weight();
        Ok(())
    }

    /// An update that brings known items is passed on from elsewhere, so its deletions are not its sender's.
    fn deletes_again(&self, sections: &[Section], deletions: &[Deletion]) -> bool {
        let ReplicaState { index, deleted, .. } = &*self.replica;
        deletions.iter().any(|range| deleted.gaps_in(*range).next() != Some(*range))
            && !sections.iter().filter_map(|section| section.last).any(|id| index.contains(&id))
    }

    /// Counts an update's new items before any is kept in memory.
    fn check_items(&self, sections: &[Section]) -> Result<(), Refusal> {
        let (index, limit) = (&self.replica.index, MAX_ITEMS.max(self.limits().max_document_bytes / BYTES_PER_ITEM));
        let blocks = sections.iter().flat_map(|section| section.blocks.clone());
        let new: usize = blocks.filter(|block| !index.contains(&block.last_id())).map(|block| block.item_cost()).sum();
        if new == 0 || index.item_count() + new <= limit { Ok(()) } else { Err(Refusal::TooManyItems { limit }) }
    }

    fn check_clients(&self, sections: &[Section]) -> Result<(), Refusal> {
        let ReplicaState { forbidden, index, .. } = &*self.replica;
        let mut last_ids = sections.iter().filter_map(|section| section.last);
        match last_ids.find(|id| !self.is_trusted() && forbidden.contains(&id.client) && !index.contains(id)) {
            Some(id) => Err(Refusal::ForbiddenClient(id.client.get())),
            None => Ok(()),
        }
    }

    fn admit_or_roll_back(
        &mut self,
        sections: Vec<Section<'a>>,
        deletions: &[Deletion],
    ) -> Result<Vec<ClientQueue<'a>>, Refusal> {
        let checkpoint = self.replica.index.checkpoint();
        let (first, bytes, touched) = (self.blocks.len(), self.bytes, self.touched.len());
        let (contributions, orphans) = (self.contributions.len(), self.orphans.len());
        let admitted = self.admit_sections(sections).and_then(|queues| {
            let grew = !self.is_trusted() && self.blocks.len() > first;
            if grew { self.check_size(first, &queues, deletions).map(|()| queues) } else { Ok(queues) }
        });
        admitted.inspect_err(|_| {
            self.replica.index.roll_back(checkpoint, &self.blocks[first..]);
            self.blocks.truncate(first);
            self.touched.truncate(touched);
            self.contributions.truncate(contributions);
            self.orphans.truncate(orphans);
            self.bytes = bytes;
        })
    }

    /// Admits every block that is ready, each after those that it builds on, and returns what is left.
    fn admit_sections(&mut self, sections: Vec<Section<'a>>) -> Result<Vec<ClientQueue<'a>>, Refusal> {
        let queue = |Section { client, last, blocks: mut rest }: Section<'a>| ClientQueue {
            client,
            first: rest.next(),
            rest,
            last,
            waiting: false,
        };
        let mut queues: Vec<_> = sections.into_iter().map(queue).collect();
        let mut stack = Vec::new();
        for first in 0..queues.len() {
            let mut current = first;
            while !queues[current].waiting
                && let Some(block) = &mut queues[current].first
            {
                if let Some(missing) = self.trim(block).then(|| self.replica.index.missing(block)).flatten() {
                    queues[current].waiting = true;
                    stack.push(current);
                    // With no queue to take it from, the loop ends here and the whole stack stays waiting.
                    current = queues.binary_search_by(|queue| missing.client.cmp(&queue.client)).unwrap_or(current);
                } else if let Some(block) = queues[current].first.take() {
                    queues[current].first = queues[current].rest.next();
                    self.admit(block)?;
                    current = stack.pop().unwrap_or(first);
                    queues[current].waiting = false;
                }
            }
            stack.clear();
        }
        Ok(queues)
    }

    /// Cuts off the start of the block that the document has already, and tells whether any of it is new.
    fn trim(&self, block: &mut Block) -> bool {
        let known = self.replica.index.clock(block.id.client);
        if block.id.clock < known && known < block.end() {
            *block = block.split_off(known - block.id.clock);
        }
        known < block.end()
    }

    /// Takes a trimmed block that misses nothing, unless the document has it.
    fn admit(&mut self, mut block: Block<'a>) -> Result<(), Refusal> {
        if !self.replica.index.contains(&block.id) {
            if self.source == UpdateSource::Store {
                return self.load(&mut block);
            }
            self.check_order(&mut block)?;
            let max_depth = self.limits().max_depth;
            let sent = (!self.is_trusted() && block.kind != Kind::Collected).then(|| block.clone());
            let parent = self.replica.index.add(&mut block, max_depth)?;
            let is_orphan = |block: &Block| {
                let mut latest = self.orphans.iter().rev().take(ORPHANS_SEARCHED).map(|orphan| orphan.block.range());
                let is_moved = |ranges: &[Deletion]| {
                    block.right_origin.or(block.origin).is_some_and(|id| {
                        deletions::contain(ranges, id) || latest.any(|it| deletions::contain(&[it], id))
                    })
                };
                self.replica.moved.as_deref().is_some_and(is_moved)
                    || parent.is_none_or(|parent| self.replica.index.is_gone(parent, self.first_new_type))
            };
            let orphan = sent.filter(is_orphan).map(|block| Orphan { sender: self.sender, block: block.into_owned() });
            self.orphans.extend(orphan);
            self.bytes += block.weight();
            self.touched.extend(parent.filter(|parent| self.touched.last() != Some(parent)));
            self.note_contribution(self.sender, Some(block.id));
            self.blocks.push(block);
        }
        Ok(())
    }

    fn note_contribution(&mut self, sender: u64, first_item: Option<ID>) {
        let goes_on = self.contributions.last().is_some_and(|last| {
            last.sender == sender
                && first_item.is_none_or(|id| last.first_item.is_some_and(|it| it.client == id.client))
        });
        if !goes_on && !self.is_trusted() {
            self.contributions.push(NewContent { sender, first_item });
        }
    }

    /// Reversed origins put an item in different places, depending on how a reader has split its neighbours.
    fn check_order(&self, block: &mut Block) -> Result<(), Refusal> {
        if self.is_trusted() || !self.replica.index.has_reversed_origins(block) {
            return Ok(());
        }
        // Yjs's undo writes such origins among the copies that it restores. It places the item by the left one alone.
        if block.dependencies().all(|origin| origin.client == block.id.client) {
            block.right_origin = None;
            return Ok(());
        }
        Err(Refusal::ReversedOrigins)
    }

    fn admit_or_hold(&mut self, mut block: Block<'a>, sender: u64) {
        self.sender = sender;
        match self.trim(&mut block).then(|| self.replica.index.missing(&block)).flatten() {
            Some(missing) => self.hold(missing, Waiting { sender, change: HeldChange::Insert(block.into_owned()) }),
            // Its update has been answered, so an invalid block can only be dropped.
            None => _ = self.admit(block),
        }
    }

    /// Takes the part of a deletion whose items exist. If it holds the rest, it returns the last item of that.
    fn delete_or_hold(&mut self, deletion: Deletion, sender: u64) -> Option<ID> {
        let known = self.replica.index.clock(deletion.client).clamp(deletion.start, deletion.end);
        let (ready, early) = (Deletion { end: known, ..deletion }, Deletion { start: known, ..deletion });
        if ready.start < ready.end && self.replica.deleted.gaps_in(ready).next().is_some() {
            self.deletions.push(ready);
            self.note_contribution(sender, None);
        }
        (early.start < early.end).then(|| {
            self.hold(early.first_id(), Waiting { sender, change: HeldChange::Delete(early) });
            early.last_id()
        })
    }

    /// Past the limit all will be forgotten, so a huge update need not be held first.
    fn hold(&mut self, missing: ID, waiting: Waiting) {
        if self.replica.held.bytes() <= self.limits().max_held_bytes {
            self.replica.held.insert(missing, waiting);
        }
    }

    /// Retries what waited for the blocks from `next` on, including those that the retries admit.
    fn wake_held(&mut self, mut next: usize) {
        while !self.replica.held.is_empty()
            && let Some(arrived) = self.blocks.get(next).map(Block::last_id)
        {
            match self.replica.held.take_waiting_for(arrived) {
                Some(Waiting { sender, change: HeldChange::Insert(block) }) => self.admit_or_hold(block, sender),
                Some(Waiting { sender, change: HeldChange::Delete(deletion) }) => {
                    _ = self.delete_or_hold(deletion, sender)
                }
                None => next += 1,
            }
        }
    }

    /// Checks the size of the document with the update that brought the blocks from `first` on, and `deletions`.
    ///
    /// An editor that joins two paragraphs deletes one and writes a copy of its text. So at the limit, an edit that
    /// writes little more than it removes still passes.
    fn check_size(&mut self, first: usize, unready: &[ClientQueue], deletions: &[Deletion]) -> Result<(), Refusal> {
        let limit = self.limits().max_document_bytes;
        // Held changes count, since they are applied with no further check once they are complete.
        let unready = unready.iter().flat_map(|queue| queue.first.clone().into_iter().chain(queue.rest.clone()));
        let held = self.replica.held.weight() + unready.map(|block| block.weight()).sum::<usize>();
        if self.replica.estimated_size() + self.bytes + held <= limit {
            return Ok(());
        }
        let encoded_size = |blocks| encode::blocks(blocks, &Cuts::default()).len();
        self.bytes = encoded_size(&self.blocks);
        let before = self.replica.exact_size();
        let removed = self.replica.removed_by(self.deletions.iter().chain(deletions).copied());
        let after = (before + self.bytes + held).saturating_sub(removed);
        let mostly_deletes = || {
            let removed = self.replica.removed_by(deletions.iter().copied());
            removed > 0 && encoded_size(&self.blocks[first..]) <= DELETION_ALLOWANCE + removed * BYTES_PER_REMOVED
        };
        let fits = after <= limit.max(before) || (after <= limit + limit / DELETION_HEADROOM && mostly_deletes());
        if fits { Ok(()) } else { Err(Refusal::DocumentTooLarge { limit }) }
    }

    /// The orphans so far, in causal order.
    pub fn take_orphans(&mut self) -> Vec<Orphan> {
        if self.orphans.is_empty() {
            return Vec::new();
        }
        let (deleted, mut orphans) = (in_order(self.deletions.iter().copied()), Vec::new());
        let cuts = Cuts::of_all(self.orphans.iter().map(|orphan| &orphan.block), &deleted);
        for Orphan { sender, block } in std::mem::take(&mut self.orphans) {
            cuts.split(block, |mut block| {
                // In a type that stays, Yjs itself deletes a format whose text it finds gone. Its writer does not mean that.
                let is_meant = block.kind != Kind::Format || self.replica.index.is_collected(&block);
                if is_meant && deletions::contain(&deleted, block.id) {
                    (block.kind, block.content) = (Kind::Deleted, Default::default());
                }
                orphans.push(Orphan { sender, block });
            });
        }
        orphans
    }

    /// Applies the batch, and returns it as one update if it changed anything.
    pub fn commit(mut self, before_change: impl FnOnce(&Doc, &[BranchID])) -> Option<Vec<u8>> {
        if self.blocks.is_empty() && self.deletions.is_empty() {
            return None;
        }
        let deleted = self.settle();
        let cuts = self.cut_blocks(&deleted);
        let mut update = encode::blocks(&self.blocks, &cuts);
        encode::append_deletions(&deleted, &mut update);
        self.replica.append(&update);
        if let Some(doc) = self.replica.doc.get().cloned() {
            before_change(&doc, &self.touched_types(&deleted));
            let mut txn = doc.transact_mut();
            pieces(self.blocks, &cuts, &deleted).into_iter().for_each(|piece| feed(&mut txn, &piece));
            debug_assert_eq!(in_order(Deletion::all_in(txn.delete_set())), deleted, "yrs deletes what the index does");
        } else if let Some(missed) = &mut self.replica.missed {
            missed.extend(pieces(self.blocks, &cuts, &deleted));
        }
        Some(update)
    }

    /// Ends a batch that is in the log already.
    pub fn record(mut self) {
        self.settle();
    }

    /// Ends the batch of a whole log, and gives it as yrs must get it.
    pub fn into_pieces(mut self) -> Vec<Vec<u8>> {
        let deleted = self.settle();
        let cuts = self.cut_blocks(&deleted);
        pieces(self.blocks, &cuts, &deleted)
    }

    /// Makes the batch final, and gives all that it newly deletes, whether or not its updates said so.
    fn settle(&mut self) -> Vec<Deletion> {
        if self.source != UpdateSource::Store {
            self.blocks.iter().for_each(|block| self.replica.index.settle(block, &mut self.implied));
        }
        self.deletions.append(&mut self.implied);
        let deleted = self.replica.delete(std::mem::take(&mut self.deletions));
        self.replica.grow(self.bytes + size_of_val(&deleted[..]));
        deleted
    }

    /// Cuts the batch's blocks where its other changes fall inside them, which would take a reader far longer.
    fn cut_blocks(&mut self, deleted: &[Deletion]) -> Cuts {
        let cuts = Cuts::of_changes(&self.blocks, deleted);
        cuts.split_all(&mut self.blocks);
        cuts
    }

    fn touched_types(&mut self, deleted: &[Deletion]) -> Vec<BranchID> {
        let index = &self.replica.index;
        self.touched.extend(deleted.iter().flat_map(|deletion| index.types_hit_by(deletion)));
        self.touched.sort_unstable();
        self.touched.dedup();
        let ids = self.touched.iter().map(|&number| (number, index.type_id(number)));
        // To Yjs, every root exists from the start.
        ids.filter(|(number, id)| *number < self.first_new_type || matches!(id, BranchID::Root(_)))
            .map(|(_, id)| id)
            .collect()
    }
}

fn in_order(ranges: impl Iterator<Item = Deletion>) -> Vec<Deletion> {
    let mut ranges = ranges.collect();
    deletions::normalize(&mut ranges);
    ranges
}
