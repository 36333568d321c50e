//! Turns a stored log into one update without building the document, which takes several times as long.

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID, StateVector};

use super::block::{Block, Kind, Parent};
use super::deletions::{self, Deletion};
use super::scan::scan;
use super::{ANY_DEPTH, Refusal, encode};

/// A whole document, ready for a client that has none of it.
#[derive(Debug)]
pub struct Folded {
    /// It reads as [`Replica::snapshot`](super::Replica::snapshot) does, and likewise holds no deleted content.
    pub update: Vec<u8>,
    /// The state of a client that has applied it.
    pub state: StateVector,
}

/// Joins the updates that a replica gave out, oldest first. They name every deletion, even those that follow from others.
pub fn fold<'a>(log: impl IntoIterator<Item = &'a [u8]>) -> Result<Folded, Refusal> {
    let (mut clients, mut deleted) = (FxHashMap::<ClientID, Vec<Block>>::default(), Vec::new());
    for update in log {
        let scanned = scan(update, ANY_DEPTH)?;
        for section in scanned.sections {
            clients.entry(section.client).or_default().extend(section.blocks);
        }
        deleted.extend(scanned.deletions);
    }
    deletions::normalize(&mut deleted);
    let (mut blocks, mut state) = (Vec::new(), StateVector::default());
    for block in clients.into_values().flatten() {
        if block.id.clock != state.get(&block.id.client) {
            return Err(Refusal::Incomplete);
        }
        state.set_max(block.id.client, block.end());
        push_erased(block, &deleted, &mut blocks);
    }
    Ok(Folded { update: encode::update(&blocks, &deleted), state })
}

/// Adds the block in parts, of which the deleted ones keep only their place.
fn push_erased<'a>(mut block: Block<'a>, deleted: &[Deletion], out: &mut Vec<Block<'a>>) {
    if let Some(Parent::Nested(parent)) = block.parent
        && next_deletion(deleted, parent).is_some_and(|deletion| deletion.start <= parent.clock)
    {
        // Its key goes too.
        block = Block::collected(block.id, block.len);
    }
    while !matches!(block.kind, Kind::Collected | Kind::Deleted)
        && let Some(deletion) = next_deletion(deleted, block.id).filter(|deletion| deletion.start < block.end())
    {
        let is_deleted = deletion.start <= block.id.clock;
        let edge = if is_deleted { deletion.end } else { deletion.start };
        let rest = (edge < block.end()).then(|| block.split_off(edge - block.id.clock));
        if is_deleted {
            (block.kind, block.content) = (Kind::Deleted, Default::default());
        }
        let Some(rest) = rest else { break };
        out.push(std::mem::replace(&mut block, rest));
    }
    out.push(block);
}

/// The first of the client's deletions that covers `id` or comes after it.
fn next_deletion(deleted: &[Deletion], id: ID) -> Option<&Deletion> {
    let next = deleted.partition_point(|deletion| (deletion.client, deletion.end) <= (id.client, id.clock));
    deleted.get(next).filter(|deletion| deletion.client == id.client)
}
