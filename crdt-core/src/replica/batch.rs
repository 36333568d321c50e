//! Gathers the valid, ready changes of several updates in causal order, and hands them to yrs at once.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use yrs::updates::decoder::Decode;
use yrs::{BranchID, ClientID, Doc, ID, IdSet, Transact, TransactionMut, Update};

use super::block::{Block, Kind};
use super::deletions::{self, Deletion};
use super::held::{Change, Waiting};
use super::index::TypeNumber;
use super::scan::{Section, scan};
use super::{ANY_DEPTH, Incoming, Limits, Refusal, Replica, Size, encode, verbatim};

/// yrs orders an update in time quadratic in its clients, so it gets no more than this many at once.
const CLIENTS_PER_PIECE: usize = 128;

const NO_LIMITS: Limits = Limits { max_depth: ANY_DEPTH, max_document_bytes: usize::MAX, max_held_bytes: usize::MAX };

/// Changes that the index has and yrs does not have yet. It must end in `commit`, `restore` or `record`.
pub(super) struct Batch<'r, 'a> {
    replica: &'r mut Replica,
    /// Whether the server wrote or stored the updates. They were judged once, and must load whatever the rules are now.
    trusted: bool,
    blocks: Vec<Block<'a>>,
    deletions: Vec<Deletion>,
    /// The weight of `blocks`.
    bytes: usize,
    touched: Vec<TypeNumber>,
    /// Types with a lower number existed before the batch.
    first_new_type: TypeNumber,
}

/// One client's blocks of an update, while they are put in causal order.
struct Queue<'a> {
    client: ClientID,
    blocks: VecDeque<Block<'a>>,
    /// Whether its first block waits: for the queues above it on the stack, or for a later update.
    waiting: bool,
}

impl<'r, 'a> Batch<'r, 'a> {
    pub fn new(replica: &'r mut Replica) -> Self {
        let first_new_type = replica.index.type_count();
        let (blocks, deletions, touched) = Default::default();
        Self { replica, trusted: false, blocks, deletions, bytes: 0, touched, first_new_type }
    }

    pub fn trusted(replica: &'r mut Replica) -> Self {
        Self { trusted: true, ..Self::new(replica) }
    }

    fn limits(&self) -> Limits {
        if self.trusted { NO_LIMITS } else { self.replica.limits }
    }

    /// Adds an update, and returns the items that the document must have for all of it to be applied.
    pub fn add(&mut self, Incoming { sender, update }: Incoming<'a>) -> Result<Vec<ID>, Refusal> {
        let scanned = scan(update, self.limits().max_depth)?;
        self.check_clients(&scanned.sections)?;
        let first = self.blocks.len();
        let queues = self.admit_or_roll_back(scanned.sections)?;

        let mut held: Vec<_> = queues.iter().filter_map(|queue| queue.blocks.back().map(Block::last_id)).collect();
        for block in queues.into_iter().flat_map(|queue| queue.blocks) {
            self.admit_or_hold(block, sender);
        }
        for deletion in scanned.deletions {
            held.extend(self.delete_or_hold(deletion, sender));
        }
        self.wake_held(first);
        let limit = self.limits().max_held_bytes;
        if self.replica.held.overfilled_by(sender, limit) { Err(Refusal::TooMuchHeld { limit }) } else { Ok(held) }
    }

    fn check_clients(&self, sections: &[Section]) -> Result<(), Refusal> {
        let Replica { forbidden, index, .. } = &*self.replica;
        let mut last_ids = sections.iter().filter_map(|section| section.blocks.last()).map(Block::last_id);
        match last_ids.find(|id| !self.trusted && forbidden.contains(&id.client) && !index.contains(id)) {
            Some(id) => Err(Refusal::ForbiddenClient(id.client.get())),
            None => Ok(()),
        }
    }

    fn admit_or_roll_back(&mut self, sections: Vec<Section<'a>>) -> Result<Vec<Queue<'a>>, Refusal> {
        let checkpoint = self.replica.index.checkpoint();
        let (first, bytes, touched) = (self.blocks.len(), self.bytes, self.touched.len());
        let admitted = self.admit_sections(sections).and_then(|queues| {
            let grew = self.blocks.len() > first;
            if grew { self.check_size().map(|()| queues) } else { Ok(queues) }
        });
        admitted.inspect_err(|_| {
            self.replica.index.roll_back(checkpoint, &self.blocks[first..]);
            self.blocks.truncate(first);
            self.touched.truncate(touched);
            self.bytes = bytes;
        })
    }

    /// Admits every block that is ready, each after those that it builds on, and returns what is left.
    fn admit_sections(&mut self, sections: Vec<Section<'a>>) -> Result<Vec<Queue<'a>>, Refusal> {
        let queue = |Section { client, blocks }| Queue { client, blocks: VecDeque::from(blocks), waiting: false };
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
            Some(missing) => {
                self.replica.held.insert(missing, Waiting { sender, change: Change::Insert(block.into_owned()) });
            }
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
            self.replica.held.insert(early.first_id(), Waiting { sender, change: Change::Delete(early) });
            early.last_id()
        })
    }

    /// Retries what waited for the blocks from `next` on, including those that the retries admit.
    fn wake_held(&mut self, mut next: usize) {
        while !self.replica.held.is_empty()
            && let Some(arrived) = self.blocks.get(next).map(Block::last_id)
        {
            match self.replica.held.take_waiting_for(arrived) {
                Some(Waiting { sender, change: Change::Insert(block) }) => self.admit_or_hold(block, sender),
                Some(Waiting { sender, change: Change::Delete(deletion) }) => _ = self.delete_or_hold(deletion, sender),
                None => next += 1,
            }
        }
    }

    /// The running estimate only grows, so the document is measured before an update is refused for it.
    fn check_size(&mut self) -> Result<(), Refusal> {
        let limit = self.limits().max_document_bytes;
        if self.replica.size.bytes + self.bytes > limit && !self.replica.size.measured {
            self.replica.size = Size { bytes: self.replica.snapshot().len(), measured: true };
        }
        if self.replica.size.bytes + self.bytes > limit { Err(Refusal::DocumentTooLarge { limit }) } else { Ok(()) }
    }

    /// Applies the batch, and returns it as one update if it changed anything.
    pub fn commit(mut self, before_change: impl FnOnce(&Doc, &[BranchID])) -> Option<Vec<u8>> {
        if self.blocks.is_empty() && self.deletions.is_empty() {
            return None;
        }
        self.settle_deletions();
        before_change(&self.replica.doc.clone(), &self.touched_types());
        let mut update = encode::blocks(&self.blocks);
        let deleted = self.integrate(Some(&update));
        // These are only the new deletions, with those that follow from them.
        encode::append_deletions(&deleted, &mut update);
        Some(update)
    }

    /// Applies the batch to a new document.
    pub fn restore(mut self) {
        self.settle_deletions();
        self.integrate(None);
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
    fn integrate(&mut self, encoded: Option<&[u8]>) -> Vec<Deletion> {
        self.replica.verbatim.keep(&self.blocks);
        let replaced = verbatim::use_stand_ins(&mut self.blocks);
        let doc = self.replica.doc.clone();
        let mut txn = doc.transact_mut();
        let mut rest = &self.blocks[..];
        let mut update = match encoded {
            Some(encoded) if !replaced && piece_len(rest) == rest.len() => encoded.to_vec(),
            _ => loop {
                let (piece, later) = rest.split_at(piece_len(rest));
                if later.is_empty() {
                    break encode::blocks(piece);
                }
                feed(&mut txn, &encode::update(piece, &[]));
                rest = later;
            },
        };
        encode::append_deletions(&self.deletions, &mut update);
        feed(&mut txn, &update);
        self.account(txn.delete_set())
    }

    fn account(&mut self, deleted: &IdSet) -> Vec<Deletion> {
        let deleted: Vec<_> = Deletion::all_in(deleted).collect();
        for deletion in &deleted {
            self.replica.deleted.insert(*deletion);
            self.replica.verbatim.forget(deletion);
        }
        let bytes = self.replica.size.bytes + self.bytes + size_of_val(&deleted[..]);
        self.replica.size = Size { bytes, measured: false };
        deleted
    }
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
