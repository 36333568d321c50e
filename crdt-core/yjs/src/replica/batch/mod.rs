//! Gathers the valid, ready changes of several updates, in causal order.

mod commit;

use std::collections::VecDeque;

use yrs::{ClientID, ID};

use super::block::Block;
use super::deletions::Deletion;
use super::held::{Change, Waiting};
use super::index::TypeNumber;
use super::scan::{Section, scan};
use super::{ANY_DEPTH, Incoming, Limits, Refusal, Replica, Size, encode};

const NO_LIMITS: Limits = Limits { max_depth: ANY_DEPTH, max_document_bytes: usize::MAX, max_held_bytes: usize::MAX };

/// Changes that the index has and yrs does not have yet. It must end in `commit`, `restore` or `record`.
pub(super) struct Batch<'r, 'a> {
    replica: &'r mut Replica,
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
        let limit = self.limits().max_held_bytes;
        let overfilled = self.replica.held.overfilled_by(sender, limit);
        self.wake_held(first);
        if overfilled { Err(Refusal::TooMuchHeld { limit }) } else { Ok(held) }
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
        self.blocks.reserve(sections.iter().map(|section| section.blocks.len()).sum());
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
            Some(missing) => self.hold(missing, Waiting { sender, change: Change::Insert(block.into_owned()) }),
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
            self.hold(early.first_id(), Waiting { sender, change: Change::Delete(early) });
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
                Some(Waiting { sender, change: Change::Insert(block) }) => self.admit_or_hold(block, sender),
                Some(Waiting { sender, change: Change::Delete(deletion) }) => _ = self.delete_or_hold(deletion, sender),
                None => next += 1,
            }
        }
    }

    /// The running estimates are too high, so both are measured before an update is refused for them.
    fn check_size(&mut self) -> Result<(), Refusal> {
        let limit = self.limits().max_document_bytes;
        if self.replica.size.bytes + self.bytes <= limit {
            return Ok(());
        }
        if !self.replica.size.measured {
            self.replica.size = Size { bytes: self.replica.snapshot().len(), measured: true };
        }
        self.bytes = encode::blocks(&self.blocks).len();
        if self.replica.size.bytes + self.bytes > limit { Err(Refusal::DocumentTooLarge { limit }) } else { Ok(()) }
    }
}
