//! Gathers the valid, ready changes of several updates in causal order, and hands them to yrs in one transaction.

use std::collections::VecDeque;
use std::iter::successors;

use rustc_hash::FxHashSet;
use yrs::updates::decoder::Decode;
use yrs::{BranchID, ClientID, Doc, ID, IdSet, Transact, TransactionMut, Update};

use super::held::{HeldChange, Waiting};
use super::index::TypeNumber;
use super::refusal::Refusal;
use super::state::{ReplicaState, UpdateLimits};
use super::verbatim;
use crate::codec::block::{Block, Kind};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::{self, Deletion};
use crate::codec::scan::{Section, scan};
use crate::codec::{ANY_DEPTH, encode};

/// An edit that mostly deletes may pass the size limit by this fraction of it.
const DELETION_HEADROOM: usize = 16;
/// Such an edit may write this much, and so much more for each character that it removes.
const DELETION_ALLOWANCE: usize = 256;
const BYTES_PER_REMOVED: usize = 4;
/// yrs orders an update in time quadratic in its clients, so it gets no more than this many at once.
const CLIENTS_PER_PIECE: usize = 128;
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

/// Changes that the index has and yrs does not have yet. It must end in `commit`, `restore` or `record`.
pub(super) struct UpdateBatch<'r, 'a> {
    replica: &'r mut ReplicaState,
    /// Whether the server wrote or stored the updates. They were judged once, and must load whatever the rules are now.
    trusted: bool,
    blocks: Vec<Block<'a>>,
    deletions: Vec<Deletion>,
    /// The encoded size of `blocks`, or more.
    bytes: usize,
    touched: Vec<TypeNumber>,
    /// Types with a lower number existed before the batch.
    first_new_type: TypeNumber,
}

/// One client's blocks of an update, while they are put in causal order.
struct ClientQueue<'a> {
    client: ClientID,
    blocks: VecDeque<Block<'a>>,
    /// Whether its first block waits: for the queues above it on the stack, or for a later update.
    waiting: bool,
}

impl<'r, 'a> UpdateBatch<'r, 'a> {
    pub fn new(replica: &'r mut ReplicaState) -> Self {
        let first_new_type = replica.index.type_count();
        Self {
            replica,
            trusted: false,
            blocks: Vec::new(),
            deletions: Vec::new(),
            bytes: 0,
            touched: Vec::new(),
            first_new_type,
        }
    }

    pub fn trusted(replica: &'r mut ReplicaState) -> Self {
        Self { trusted: true, ..Self::new(replica) }
    }

    fn limits(&self) -> UpdateLimits {
        if self.trusted { NO_LIMITS } else { self.replica.limits }
    }

    /// Adds an update, and returns the items that the document must have for all of it to be applied.
    pub fn add(&mut self, Incoming { sender, update }: Incoming<'a>) -> Result<Vec<ID>, Refusal> {
        let scanned = scan(update, self.limits().max_depth)?;
        self.check_clients(&scanned.sections)?;
        let first = self.blocks.len();
        let queues = self.admit_or_roll_back(scanned.sections, &scanned.deletions)?;

        let mut held: Vec<_> = queues.iter().filter_map(|queue| queue.blocks.back().map(Block::last_id)).collect();
        for block in queues.into_iter().flat_map(|queue| queue.blocks) {
            self.admit_or_hold(block, sender);
        }
        for deletion in scanned.deletions {
            held.extend(self.delete_or_hold(deletion, sender));
        }
        let limit = self.limits().max_held_bytes;
        let overfilled = self.replica.held.overfilled_by(sender, limit);
        self.wake_held(first);
        if overfilled { Err(Refusal::TooMuchHeld { limit }) } else { Ok(held) }
    }

    fn check_clients(&self, sections: &[Section]) -> Result<(), Refusal> {
        let ReplicaState { forbidden, index, .. } = &*self.replica;
        let mut last_ids = sections.iter().filter_map(|section| section.blocks.last()).map(Block::last_id);
        match last_ids.find(|id| !self.trusted && forbidden.contains(&id.client) && !index.contains(id)) {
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
        let admitted = self.admit_sections(sections).and_then(|queues| {
            let grew = self.blocks.len() > first;
            if grew { self.check_size(first, &queues, deletions).map(|()| queues) } else { Ok(queues) }
        });
        admitted.inspect_err(|_| {
            self.replica.index.roll_back(checkpoint, &self.blocks[first..]);
            self.blocks.truncate(first);
            self.touched.truncate(touched);
            self.bytes = bytes;
        })
    }

    /// Admits every block that is ready, each after those that it builds on, and returns what is left.
    fn admit_sections(&mut self, sections: Vec<Section<'a>>) -> Result<Vec<ClientQueue<'a>>, Refusal> {
        self.blocks.reserve(sections.iter().map(|section| section.blocks.len()).sum());
        let queue = |Section { client, blocks }| ClientQueue { client, blocks: VecDeque::from(blocks), waiting: false };
        let mut queues: Vec<_> = sections.into_iter().map(queue).collect();
        let mut stack = Vec::new();
        for first in 0..queues.len() {
            let mut current = first;
            while !queues[current].waiting
                && let Some(block) = queues[current].blocks.front_mut()
            {
                if let Some(missing) = self.trim(block).then(|| self.replica.index.missing(block)).flatten() {
                    queues[current].waiting = true;
                    stack.push(current);
                    // With no queue to take it from, the loop ends here and the whole stack stays waiting.
                    current = queues.binary_search_by(|queue| missing.client.cmp(&queue.client)).unwrap_or(current);
                } else if let Some(block) = queues[current].blocks.pop_front() {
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
            self.check_order(&mut block)?;
            let max_depth = self.limits().max_depth;
            let parent = self.replica.index.add(&mut block, max_depth)?;
            self.touched.extend(parent.filter(|parent| self.touched.last() != Some(parent)));
            self.bytes += block.weight();
            self.blocks.push(block);
        }
        Ok(())
    }

    /// Reversed origins put an item in different places, depending on how a reader has split its neighbours.
    fn check_order(&self, block: &mut Block) -> Result<(), Refusal> {
        if self.trusted || !self.replica.index.has_reversed_origins(block) {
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
        if ready.start < ready.end && !self.replica.deleted.covers(&ready) {
            self.deletions.push(ready);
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
        let held =
            self.replica.held.weight() + unready.iter().flat_map(|it| &it.blocks).map(Block::weight).sum::<usize>();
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

    /// Applies the batch, and returns it as one update if it changed anything.
    pub fn commit(mut self, before_change: impl FnOnce(&Doc, &[BranchID])) -> Option<Vec<u8>> {
        if self.blocks.is_empty() && self.deletions.is_empty() {
            return None;
        }
        self.settle_deletions();
        before_change(&self.replica.doc.clone(), &self.touched_types());
        let cuts = self.cut_blocks();
        let mut update = encode::blocks(&self.blocks, &cuts);
        let deleted = self.integrate(&cuts, Some(&update));
        // These are only the new deletions, with those that follow from them.
        encode::append_deletions(&deleted, &mut update);
        Some(update)
    }

    /// Applies the batch to a new document.
    pub fn restore(mut self) {
        self.settle_deletions();
        let cuts = self.cut_blocks();
        self.integrate(&cuts, None);
    }

    /// Takes note of a batch that yrs has made itself.
    pub fn record(mut self, deleted: &IdSet) {
        self.replica.verbatim.keep(&self.blocks);
        self.account(deleted);
    }

    fn settle_deletions(&mut self) {
        // Only a key's last value lives. If a block's earlier ones stayed, yrs would free their parent under them.
        let overwritten =
            self.blocks.iter().filter(|block| block.keyed && block.len > 1 && block.kind != Kind::Deleted);
        self.deletions.extend(overwritten.map(|block| Deletion {
            client: block.id.client,
            start: block.id.clock,
            end: block.end() - 1,
        }));
        deletions::normalize(&mut self.deletions);
    }

    /// Cuts the batch's blocks where its other changes fall inside them, which would take yrs far longer.
    fn cut_blocks(&mut self) -> Cuts {
        let cuts = Cuts::of_changes(&self.blocks, &self.deletions);
        cuts.split_all(&mut self.blocks);
        cuts
    }

    fn touched_types(&mut self) -> Vec<BranchID> {
        let index = &self.replica.index;
        self.touched.extend(self.deletions.iter().flat_map(|deletion| index.types_hit_by(deletion)));
        self.touched.sort_unstable();
        self.touched.dedup();
        let ids = self.touched.iter().map(|&number| (number, index.type_id(number)));
        // To Yjs, every root exists from the start.
        ids.filter(|(number, id)| *number < self.first_new_type || matches!(id, BranchID::Root(_)))
            .map(|(_, id)| id.clone())
            .collect()
    }

    /// Runs the transaction and returns what it deleted. `encoded` is the blocks, if the caller has encoded them.
    fn integrate(&mut self, cuts: &Cuts, encoded: Option<&[u8]>) -> Vec<Deletion> {
        self.replica.verbatim.keep(&self.blocks);
        let replaced = verbatim::use_stand_ins(&mut self.blocks);
        let updates: Vec<_> = match encoded {
            Some(encoded) if !replaced && piece_len(&self.blocks) == self.blocks.len() => vec![encoded.to_vec()],
            _ => pieces(&self.blocks).map(|piece| encode::blocks(piece, cuts)).collect(),
        };
        // yrs is about to need as much memory again.
        self.blocks = Vec::new();
        let doc = self.replica.doc.clone();
        let mut txn = doc.transact_mut();
        let last = updates.len() - 1;
        for (number, mut update) in updates.into_iter().enumerate() {
            encode::append_deletions(if number == last { &self.deletions } else { &[] }, &mut update);
            feed(&mut txn, &update);
        }
        self.account(txn.delete_set())
    }

    fn account(&mut self, deleted: &IdSet) -> Vec<Deletion> {
        let deleted: Vec<_> = Deletion::all_in(deleted).collect();
        for deletion in &deleted {
            self.replica.deleted.insert(*deletion);
            self.replica.verbatim.forget(deletion);
        }
        self.replica.grow(self.bytes + size_of_val(&deleted[..]));
        deleted
    }
}

/// The blocks in the portions that yrs gets, of which there is at least one.
fn pieces<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b [Block<'a>]> {
    let split = |rest: &'b [Block<'a>]| rest.split_at(piece_len(rest));
    successors(Some(split(blocks)), move |(_, rest)| (!rest.is_empty()).then(|| split(rest))).map(|(piece, _)| piece)
}

/// How many of the leading blocks yrs gets at once.
fn piece_len(blocks: &[Block]) -> usize {
    if blocks.len() <= CLIENTS_PER_PIECE {
        return blocks.len();
    }
    let mut clients = FxHashSet::default();
    let overflow = blocks.iter().position(|block| clients.insert(block.id.client) && clients.len() > CLIENTS_PER_PIECE);
    overflow.unwrap_or(blocks.len())
}

/// A failure here is a hole in the guard and leaves the document half changed, so its owner must reload it.
fn feed(txn: &mut TransactionMut, update: &[u8]) {
    let update = Update::decode_v1(update).expect("yrs decodes what the guard wrote");
    txn.apply_update(update).expect("yrs applies what the guard admitted");
}
