//! Proposes the inverse of an accept. What people have changed since merges or turns stale, as for any suggestion.

use crate::change::{Action, Change, apply};
use crate::fork::{OpenFork, Suggestion};
use crate::layout::{editor_id, random_id};
use crate::shared::Blocks;
use rand::Rng;

/// Suggests each list of inverted changes, unless people have already done what it would.
pub fn propose_inverse(inverse: Vec<Vec<Change>>, fork: &mut OpenFork, blocks: &Blocks, rng: &mut impl Rng) {
    for mut changes in inverse {
        let Some(block) = block_id(&changes, fork, blocks) else { continue };
        for (_, to) in changes.iter_mut().filter_map(Change::placed_mut) {
            *to = fork.place_last(to.anchor.nearest(None, blocks), blocks);
        }
        let block = block.unwrap_or_else(|| random_id(rng));
        Suggestion::new(random_id(rng), block, changes).into_iter().for_each(|it| fork.suggestions.insert(it));
    }
    fork.commit();
}

/// The id of the block that the changes concern, if it has one. None if they are no longer needed or possible.
fn block_id(changes: &[Change], fork: &mut OpenFork, blocks: &Blocks) -> Option<Option<String>> {
    let first = changes.first()?;
    let standing = first.target().filter(|block| blocks.contains(*block)).map(|block| blocks.id_of(block));
    match &first.action {
        Action::Edit { seen, .. } => {
            let patch = Change::patch_as_seen(&Vec::from_iter(changes), seen, fork.schema.get());
            fork.schema.admit(&apply(&seen.block.to_node(), &patch)).ok().map(|()| standing)
        }
        Action::Add { node, .. } => {
            fork.schema.admit(node).ok()?;
            let named = editor_id(&node.attrs).filter(|_| fork.schema.get().carries_id(&node.name));
            named.is_none_or(|id| blocks.by_editor_id(id).is_none()).then(|| named.map(str::to_owned))
        }
        Action::Delete { .. } | Action::Move { .. } => standing.map(Some),
        Action::Value(_) => None,
    }
}
