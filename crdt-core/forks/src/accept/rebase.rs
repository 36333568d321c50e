//! Proposes stale changes again over today's text, so that the review shows what they would overwrite.

use crate::api::Status;
use crate::change::{Action, BlockAnchor, Change, ChangeId, Differ, Hunk, Patch, SeenBlock, Stale, Taken, apply};
use crate::fork::{OpenFork, Suggestion, change_name, parse_name};
use crate::items::ItemId;
use crate::layout::{random_id, renew_ids};
use crate::preview::Preview;
use crate::shared::Blocks;
use rand::Rng;
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Child, Node, Schema, fit_block};

/// Gives the ids that take the place of `names`. What is not stale keeps its id, and what has nothing left to do goes.
///
/// A suggestion is replaced provisionally. One change of several is replaced for good, inside its suggestion.
pub fn rebase(names: Vec<String>, fork: &mut OpenFork, blocks: &Blocks, rng: &mut impl Rng) -> Vec<String> {
    let (mut result, mut whole) = (Vec::new(), BTreeMap::new());
    for name in names {
        let (preview, (id, change)) = (Preview { blocks, fork }, parse_name(&name));
        let Some(suggestion) = fork.suggestions.get(id) else { continue };
        let is_in_place =
            suggestion.first().seen().is_some() && suggestion.first().standing_block(blocks) == suggestion.target();
        match change {
            _ if change
                .map_or_else(|| preview.stale(suggestion), |it| preview.stale_change(suggestion, it))
                .is_none() =>
            {
                result.push(name);
            }
            Some(change) if is_in_place => result.extend(rebase_change(id, change, fork, blocks)),
            // Blocks that were to stand side by side keep their order.
            _ => {
                let place = suggestion.placed().map(|(_, to)| (to.anchor, to.order.clone()));
                whole.insert((place, suggestion.number, id.to_owned()), change.is_some());
            }
        }
    }
    for ((_, number, id), was_change) in whole {
        let Some(stale) = fork.suggestions.get(&id).cloned() else { continue };
        let proposed = propose_again(&stale, fork, blocks, rng);
        fork.suggestions.supersede(&id);
        if let Some(mut suggestion) =
            proposed.and_then(|(block, changes)| Suggestion::new(random_id(rng), block, changes))
        {
            // It is still the work of the same run, which matters to a retry.
            suggestion.number = number;
            suggestion.inherit_amendments(&stale, fork.schema.get());
            let is_single = was_change && suggestion.changes().len() == 1;
            result.push(if is_single { change_name(&suggestion.id, ChangeId::FIRST) } else { suggestion.id.clone() });
            fork.suggestions.insert(suggestion);
        }
    }
    result
}

fn rebase_change(id: &str, change: ChangeId, fork: &mut OpenFork, blocks: &Blocks) -> Option<String> {
    let today = read_today(fork.suggestions.get(id)?.target()?, fork, blocks)?;
    let (preview, suggestion) = (Preview { blocks, fork }, fork.suggestions.get(id)?);
    let (node, schema) = (today.block.to_node(), preview.schema());
    let stale = [(suggestion.change(change)?, preview.stale_change(suggestion, change)?)];
    let patch = Differ::exact(schema).diff(&node, &overwrite(node.clone(), &stale, suggestion, schema));
    if patch.is_empty() {
        fork.suggestions.settle(id, &|other| other == change, Status::Rejected);
        return None;
    }
    let rebased = Change::whole(ChangeId { revision: change.revision + 1, ..change }, &patch, &today);
    fork.suggestions.revise(id, |other| if other.id == change { rebased.clone() } else { other });
    Some(change_name(id, rebased.id))
}

/// The id of its block, and its new changes.
fn propose_again(
    stale: &Suggestion,
    fork: &mut OpenFork,
    blocks: &Blocks,
    rng: &mut impl Rng,
) -> Option<(String, Vec<Change>)> {
    let now = stale.first().standing_block(blocks);
    let action = match (stale.first().action.clone(), now) {
        (Action::Edit { .. }, Some(now)) => {
            let today = read_today(now, fork, blocks)?;
            let (planned, schema, node) =
                (stale.planned(blocks, &fork.schema), fork.schema.get(), today.block.to_node());
            let collided =
                Vec::from_iter(stale.changes().iter().filter_map(|it| Some((it, *planned.plan.stale.get(&it.id)?))));
            let pending = planned.plan.rewrite.as_ref().map_or(&node, |rewrite| &rewrite.result);
            let patch = Differ::exact(schema).diff(&node, &overwrite(pending.clone(), &collided, stale, schema));
            return Some((stale.block.clone(), Change::all_in(patch, &today, schema)));
        }
        (Action::Edit { seen, .. }, None) => {
            let mut node = as_proposed(stale, &seen, fork.schema.get());
            // People may have put the block's ids to use elsewhere since.
            renew_ids(&mut node, fork.schema.get(), rng);
            let to = fork.place_last(BlockAnchor::After(seen.block.id).nearest(None, blocks), blocks);
            return Some((random_id(rng), vec![Change::only(Action::Add { node, to })]));
        }
        (Action::Add { node, to }, _) if to.has_gained(&node, blocks, fork.schema.get()) => return None,
        (Action::Add { node, to }, _) => Action::Add { node, to: fork.place_last(to.nearest_anchor(blocks), blocks) },
        (Action::Value(_) | Action::Lines(_), _) => return None,
        (Action::Delete { .. }, now) => Action::Delete { from: Taken::now(now?, blocks)? },
        (Action::Move { from: then, mut node, to }, now) => {
            let from = Taken::now(now?, blocks)?;
            // A plain move takes the block as it is today; one that also rewrites it keeps its wording.
            if node == then.node {
                node = from.node.clone();
            } else {
                renew_ids(&mut node, fork.schema.get(), rng);
            }
            Action::Move { from, node, to: fork.place_last(to.nearest_anchor(blocks), blocks) }
        }
    };
    Some((stale.block.clone(), vec![Change::only(action)]))
}

/// A block as it is now, if it can be edited.
pub(super) fn read_today(block: ItemId, fork: &mut OpenFork, blocks: &Blocks) -> Option<Arc<SeenBlock>> {
    let block = blocks.read_items(block).ok()?;
    fork.schema.admit(&block.to_node()).ok()?;
    Some(Arc::new(SeenBlock { block, at: blocks.now() }))
}

/// A block as its writer saw it, with all the changes that were made from that.
///
/// A change that followed a join has people's words in that block, which its new type may be unable to hold.
fn as_proposed(suggestion: &Suggestion, seen: &Arc<SeenBlock>, schema: &Schema) -> Node {
    let patch = Change::patch_as_seen(&Vec::from_iter(suggestion.changes()), seen, schema);
    let proposed = apply(&seen.block.to_node(), &patch);
    // A type that the schema no longer has is left for the writer to replace.
    let is_spoiled = schema.check(&proposed).is_err() && has_only_known_types(&proposed, schema);
    is_spoiled.then(|| fit_block(proposed.clone(), schema)).flatten().unwrap_or(proposed)
}

fn has_only_known_types(node: &Node, schema: &Schema) -> bool {
    schema.has(&node.name)
        && node.children.iter().all(|child| match child {
            Child::Element(inner) => has_only_known_types(inner, schema),
            Child::Text(span) => span.marks.keys().all(|key| schema.has_mark(key)),
        })
}

/// Drops what people wrote in the cells that `ours` fills. Two insertions at one place would otherwise both stay.
fn leave_out_filled(theirs: &mut Patch, ours: &Patch) {
    for hunk in &ours.hunks {
        match hunk {
            Hunk::Descend { index, patch } => theirs.hunks.iter_mut().for_each(|other| match other {
                Hunk::Descend { index: same, patch: inner } if same == index => leave_out_filled(inner, patch),
                _ => {}
            }),
            Hunk::Splice { range, insert, .. } if range.end == 0 && matches!(insert.first(), Some(Child::Text(_))) => {
                theirs.hunks.retain(|other| other.range().end > 0);
            }
            _ => {}
        }
    }
}

/// Forces stale changes into a block. People's edits stay, apart from those that collide with them.
///
/// That needs the block to be an edit of what the writer saw. If it is not, the writer's version takes its place.
fn overwrite(mut block: Node, stale: &[(&Change, Stale)], suggestion: &Suggestion, schema: &Schema) -> Node {
    for seen in suggestion.seen_blocks() {
        let is_due = |(change, why): &&(&Change, Stale)| {
            *why != Stale::AlreadyThere && change.seen().is_some_and(|it| Arc::ptr_eq(it, seen))
        };
        let (changes, reasons): (Vec<&Change>, Vec<Stale>) = stale.iter().filter(is_due).copied().unzip();
        if changes.is_empty() {
            continue;
        }
        let (then, mut patch): (Node, Patch) = (seen.block.to_node(), Change::patch_as_seen(&changes, seen, schema));
        let mut theirs = Differ::exact(schema).diff(&then, &block);
        let filling = stale.iter().filter(is_due).filter(|(_, why)| *why == Stale::Filled).map(|(change, _)| *change);
        leave_out_filled(&mut theirs, &Change::patch_as_seen(&Vec::from_iter(filling), seen, schema));
        patch.absorb(theirs);
        let merged =
            Some(apply(&then, &patch)).filter(|it| !reasons.contains(&Stale::Replaced) && schema.check(it).is_ok());
        block = merged.unwrap_or_else(|| as_proposed(suggestion, seen, schema));
    }
    block
}
