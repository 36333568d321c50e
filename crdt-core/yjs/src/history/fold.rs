//! Turns a stored log into one update without building the document, which takes several times as long.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID, StateVector};

use crate::codec::block::{Block, Kind, Parent};
use crate::codec::deletions::{self, Deletion};
use crate::codec::encode::{self, WrittenSection};
use crate::codec::scan::each_block;
use crate::codec::{ANY_DEPTH, DecodeError};

/// What a client lacks of a document.
#[derive(Debug)]
pub struct Folded {
    /// It reads as [`Replica::snapshot`](crate::guard::Replica::snapshot) does, and likewise holds no deleted content.
    pub update: Vec<u8>,
    /// The state of a client that has applied it.
    pub state: StateVector,
}

/// Joins the updates that a replica gave out, oldest first. They name every deletion, even those that follow from others.
pub fn fold(log: &[impl AsRef<[u8]>]) -> Result<Folded, DecodeError> {
    let mut deleted = Vec::new();
    for update in log {
        deleted.append(&mut each_block(update.as_ref(), ANY_DEPTH, drop)?);
    }
    deletions::normalize(&mut deleted);
    // Such a block is left out whole, since even its key is deleted content.
    let has_deleted_parent = |block: &Block| match block.parent {
        Some(Parent::Nested(parent)) => {
            deletions_from(parent, &deleted).first().is_some_and(|it| it.first_id() <= parent)
        }
        _ => false,
    };
    fold_with(log.iter().map(AsRef::as_ref), &StateVector::default(), &deleted, has_deleted_parent)
}

/// The state of a client that has the whole log.
pub fn state_of(log: &[impl AsRef<[u8]>]) -> Result<StateVector, DecodeError> {
    let mut state = StateVector::default();
    for update in log {
        each_block(update.as_ref(), ANY_DEPTH, |block| state.set_max(block.id.client, block.end()))?;
    }
    Ok(state)
}

/// Like [`fold`], for a client that has the state `known`. The caller knows all the deletions, in order, and which
/// blocks are in deleted types.
pub(crate) fn fold_with<'a>(
    log: impl Iterator<Item = &'a [u8]>,
    known: &StateVector,
    deleted: &'a [Deletion],
    is_collected: impl Fn(&Block) -> bool,
) -> Result<Folded, DecodeError> {
    let (mut clients, mut has_gap) = (FxHashMap::<ClientID, ClientFold>::default(), false);
    for update in log {
        let mut previous = None;
        each_block(update, ANY_DEPTH, |mut block| {
            let id = block.id.client;
            let client = clients.entry(id).or_insert_with(|| ClientFold::new(ID::new(id, known.get(&id)), deleted));
            has_gap |= block.id.clock > client.clock;
            // Content in one update is apart for a reason: a reader would have to split it again.
            if previous.replace(id) == Some(id) && client.run.last().is_some_and(Block::has_content) {
                client.end_run();
            }
            if block.end() > client.clock && is_collected(&block) {
                block = Block::collected(block.id, block.len);
            }
            client.add(block);
        })?;
    }
    if has_gap {
        return Err(DecodeError::Incomplete);
    }

    let state = clients.iter().map(|(id, client)| (*id, client.clock)).collect();
    let mut sections =
        Vec::from_iter(clients.into_values().map(ClientFold::finish).filter(|section| !section.is_empty()));
    sections.sort_unstable_by_key(|section| Reverse(section.first.client));
    Ok(Folded { update: encode::sections(&sections, deleted), state })
}

/// One client's part of the result.
struct ClientFold<'a> {
    /// The next clock expected.
    clock: u32,
    /// The deletions from that clock on, and then those of other clients.
    deleted: &'a [Deletion],
    /// The last keystrokes, each of which continues the one before.
    run: Vec<Block<'a>>,
    written: WrittenSection,
}

impl<'a> ClientFold<'a> {
    fn new(first: ID, deleted: &'a [Deletion]) -> Self {
        Self {
            clock: first.clock,
            deleted: deletions_from(first, deleted),
            run: Vec::new(),
            written: WrittenSection::new(first),
        }
    }

    /// Adds the block in parts, of which the deleted ones keep only their place.
    fn add(&mut self, mut block: Block<'a>) {
        // A write that was tried again may have been stored twice.
        if block.end() <= self.clock {
            return;
        } else if block.id.clock < self.clock {
            block = block.split_off(self.clock - block.id.clock);
        }
        self.clock = block.end();
        while block.has_content()
            && let Some(deletion) = self.next_deletion(block.id).filter(|deletion| deletion.start < block.end())
        {
            let is_deleted = deletion.start <= block.id.clock;
            let edge = if is_deleted { deletion.end } else { deletion.start };
            let rest = (edge < block.end()).then(|| block.split_off(edge - block.id.clock));
            if is_deleted {
                (block.kind, block.content) = (Kind::Deleted, Default::default());
            }
            let Some(rest) = rest else { break };
            self.push(std::mem::replace(&mut block, rest));
        }
        self.push(block);
    }

    /// The first deletion that covers `id` or comes after it. Ids only grow, so those before are dropped.
    fn next_deletion(&mut self, id: ID) -> Option<Deletion> {
        let passed = self.deleted.iter().take_while(|deletion| deletion.last_id() < id).count();
        self.deleted = &self.deleted[passed..];
        self.deleted.first().copied().filter(|deletion| deletion.client == id.client)
    }

    fn push(&mut self, block: Block<'a>) {
        if self.run.last().is_some_and(|last| !last.is_continued_by(&block)) {
            self.end_run();
        }
        self.run.push(block);
    }

    fn end_run(&mut self) {
        if !self.run.is_empty() {
            self.written.push(&self.run);
            self.run.clear();
        }
    }

    fn finish(mut self) -> WrittenSection {
        self.end_run();
        self.written
    }
}

/// The deletions that cover `id` or come after it.
fn deletions_from(id: ID, deleted: &[Deletion]) -> &[Deletion] {
    &deleted[deleted.partition_point(|deletion| deletion.last_id() < id)..]
}
