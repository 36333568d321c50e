//! Finds the BlockNote blocks that two writers each gave a group for nested blocks, neither knowing of the other.
//!
//! An editor deletes such a block, so it is [renewed](super::renew).

use crate::items::ItemId;
use crate::layout::mentions_group;
use std::collections::BTreeSet;
use std::sync::Arc;
use yfork_yjs::codec::block::Kind;
use yfork_yjs::guard::{BatchOutcome, Holder, Replica, each_block};

/// A key is shorter than this, and an update that writes a block's content is not.
pub(super) const MIN_CONTESTING_BYTES: usize = 48;

/// What one sender's new group has crowded.
pub struct Crowded {
    pub(crate) sender: u64,
    pub(crate) root: Arc<str>,
    /// The block, or else all the groups of the root.
    pub(crate) elements: Vec<ItemId>,
}

pub(super) fn may_add_group(update: &[u8]) -> bool {
    update.len() >= MIN_CONTESTING_BYTES && mentions_group(update)
}

/// It needs no yrs document. A root counts only `after_removal`, when the server's edit may have made an editor start anew.
pub fn crowded(outcome: &BatchOutcome, replica: &Replica, after_removal: bool) -> Vec<Crowded> {
    let Some(update) = outcome.update.as_deref().filter(|update| may_add_group(update)) else { return Vec::new() };
    let (mut types, mut groups) = (BTreeSet::new(), Vec::new());
    each_block(update, |block| {
        if block.kind == Kind::Type {
            types.insert(block.id);
            groups.extend(mentions_group(&block.content).then_some(block.id));
        }
    });
    let crowded = |Holder { id, root, children }| {
        let new = *children.iter().find(|child| types.contains(*child))?;
        let elements = match id {
            Some(block) if children.len() > 2 && !types.contains(&block) => vec![block.into()],
            None if children.len() > 1 && after_removal => children.into_iter().map(ItemId::from).collect(),
            _ => return None,
        };
        Some(Crowded { sender: outcome.sender_of(new), root, elements })
    };
    replica.holders(&groups).into_iter().filter_map(crowded).collect()
}
