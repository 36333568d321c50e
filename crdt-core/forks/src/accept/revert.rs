//! Proposes the inverse of an accept. What people have changed since merges or turns stale, as for any suggestion.

use crate::change::{Action, Change, Plan, Taken, apply, recover, words};
use crate::fork::{OpenFork, Suggestion};
use crate::items::{ItemId, YElement};
use crate::layout::{editor_id, random_id};
use crate::shared::Blocks;
use rand::Rng;
use std::cell::LazyCell;
use std::iter::once;
use yfork_content::Schema;

/// Takes inverted changes to where their words are today. No fork need have been open since the accept, so the words
/// are looked for by their content, in the items that are `later` than it.
pub fn find_again(
    inverse: Vec<Vec<Change>>,
    is_later: &dyn Fn(ItemId) -> bool,
    blocks: &Blocks,
    schema: &Schema,
) -> Vec<Vec<Change>> {
    let ends = blocks.state_vector();
    if !ends.iter().any(|(client, end)| *end > 0 && is_later(ItemId { client: client.get(), clock: end - 1 })) {
        return inverse;
    }
    let rewritten = LazyCell::new(|| {
        let has_later = |block: &YElement| {
            is_later(block.id) || block.texts().iter().flat_map(|text| &text.runs).any(|run| is_later(run.last()))
        };
        Vec::from_iter(
            blocks.descendants(None).into_iter().filter_map(|it| blocks.read_items(it).ok()).filter(has_later),
        )
    });
    let find = |mut changes: Vec<Change>| {
        let Some(first) = changes.first_mut() else { return changes };
        if let Some(from) = first.taken().filter(|from| Taken::now(from.block, blocks).as_ref() != Some(from)) {
            let wanted = words(&from.node.children);
            let copies = rewritten.iter().filter_map(|block| Taken::now(block.id, blocks));
            let mut copies = copies.filter(|copy| !wanted.is_empty() && words(&copy.node.children) == wanted);
            copies.next().filter(|_| copies.next().is_none()).into_iter().for_each(|copy| first.take_instead(copy));
        }
        let today = first.seen().map(|seen| (seen, blocks.read_items(seen.block.id).ok()));
        let Some((_, today)) = today.filter(|(seen, today)| today.as_ref() != Some(&seen.block)) else {
            return changes;
        };
        let own = today.filter(|today| !rewritten.contains(today));
        let with_own = own.map(|own| Vec::from_iter(once(own).chain(rewritten.iter().cloned())));
        let Some(mut found) = recover(&changes, with_own.as_ref().unwrap_or(&rewritten), is_later, blocks) else {
            return changes;
        };
        // Words that seem to be both in place and in a copy were either swapped with others, or pasted a second time.
        let stale = Plan::new(&changes, blocks, schema).stale;
        for (old, new) in changes.iter().zip(&mut found).filter(|(old, new)| old.target() != new.target()) {
            new.set_lost(!stale.contains_key(&old.id));
        }
        found
    };
    inverse.into_iter().map(find).collect()
}

/// Suggests each list of inverted changes, unless people have already done what it would.
pub fn propose_inverse(inverse: Vec<Vec<Change>>, fork: &mut OpenFork, blocks: &Blocks, rng: &mut impl Rng) {
    for mut changes in inverse {
        let Some(block) = block_id(&changes, fork, blocks) else { continue };
        for (_, to) in changes.iter_mut().filter_map(Change::placed_mut) {
            *to = fork.place_last(to.nearest_anchor(blocks), blocks);
        }
        let block = block.unwrap_or_else(|| random_id(rng));
        let Some(suggestion) = Suggestion::new(random_id(rng), block, changes) else { continue };
        // People may have parted these changes, or joined their block to another.
        let is_parted = suggestion.changes().iter().any(|change| change.target() != suggestion.target());
        if suggestion.first().seen().is_some() && (is_parted || fork.suggestions.on_block_of(&suggestion).is_some()) {
            let changes = suggestion.changes().to_vec();
            fork.suggestions.insert_moved(suggestion, changes, &|it| blocks.id_of(it));
        } else {
            fork.suggestions.insert(suggestion);
        }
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
        Action::Value(_) | Action::Lines(_) => None,
    }
}
