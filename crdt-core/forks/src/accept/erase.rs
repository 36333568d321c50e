//! Rids a fork of the text that the shared document no longer shows, when a document's history is erased.

use crate::api::Status;
use crate::change::{ChangeId, Mapping, Placement, SeenBlock};
use crate::fork::OpenFork;
use crate::preview::Preview;
use crate::shared::Blocks;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Stale changes hold such text, and are rejected. Pending ones are mapped to their blocks as those are now.
pub fn forget_removed_text(fork: &mut OpenFork, blocks: &Blocks) {
    let preview = Preview { blocks, fork };
    let judged = fork.suggestions.iter().map(|suggestion| {
        let ids = suggestion.changes().iter().map(|change| change.id);
        let stale: BTreeSet<ChangeId> = ids.filter(|id| preview.stale_change(suggestion, *id).is_some()).collect();
        (suggestion.id.clone(), suggestion.first().seen().map(|seen| seen.block.id), stale)
    });
    for (id, edited, stale) in Vec::from_iter(judged) {
        fork.suggestions.settle(&id, &|change| stale.contains(&change), Status::Rejected);
        let mut mapping = Mapping::default();
        if let Some(block) = edited.and_then(|block| blocks.read_items(block).ok()) {
            mapping.add_block(block.id, Arc::new(SeenBlock { block, at: blocks.now() }));
        }
        fork.suggestions.revise(&id, |change| change.map(&mapping));
        fork.suggestions.revise_placement(&id, |to| *to = Placement::new(to.anchor, to.order.clone(), blocks));
    }
    fork.commit();
    fork.retry.take_all();
    fork.focus.forget_text();
}
