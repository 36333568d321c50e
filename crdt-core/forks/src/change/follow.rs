//! Takes changes to where people's edits have taken their words.

use super::edit::Edit;
use super::follower::{Follower, words};
use super::mapping::SeenBlock;
use super::placement::{BlockAnchor, Placement};
use super::verbs::{Action, Change, Taken};
use crate::items::{ItemId, YElement};
use crate::shared::{Blocks, Copies, Moment, Trail};
use std::sync::Arc;

/// The changes after the copies that were made since their writers saw the document. None if those concern none of them.
///
/// They may now be in several blocks. A block that is to be taken away was seen at the moment `taken_at`.
pub fn follow(changes: &[Change], taken_at: Moment, blocks: &Blocks) -> Option<Vec<Change>> {
    let mut followed = None;
    for (at, seen) in states(changes) {
        if let Some(trail) = blocks.trail(seen.block.id, seen.at) {
            let today = today(&trail, blocks.now(), |block| blocks.read_items(block).ok());
            let (follower, followed) =
                (Follower::new(&seen.block, &trail, &today), followed.get_or_insert_with(|| changes.to_vec()));
            at.into_iter().for_each(|at| follow_edits(&mut followed[at], &follower));
        }
    }
    match changes {
        [change] if change.seen().is_none() => follow_block(change, taken_at, blocks).map(|change| vec![change]),
        _ => followed,
    }
}

/// Like [`follow`], where nobody saw the copies being made, as when a deletion is undone or an old accept is reverted.
///
/// The words are looked for in `candidates`, and count only with most of their sentence and in items that are `new`.
pub fn recover(
    changes: &[Change],
    candidates: &[YElement],
    is_new: &dyn Fn(ItemId) -> bool,
    blocks: &Blocks,
) -> Option<Vec<Change>> {
    let mut recovered = None;
    for (at, seen) in states(changes) {
        let mut copies = Copies::between(std::slice::from_ref(&seen.block), candidates);
        copies.text.values_mut().for_each(|(units, to)| _ = to.take_if(|to| !is_new(to.plus(*units - 1))));
        let Some(trail) = Trail::of(seen.block.id, [&copies]) else { continue };
        let today = today(&trail, blocks.now(), |block| candidates.iter().find(|it| it.id == block).cloned());
        let follower = Follower::new(&seen.block, &trail, &today);
        for at in at {
            let edits = changes[at].edits();
            let is_sure = edits.iter().all(|edit| follower.finds_context(edit)) && !changes[at].is_lost();
            if let Some(action) = in_one_block(edits, |edit| follower.exactly(edit)).filter(|_| is_sure) {
                recovered.get_or_insert_with(|| changes.to_vec())[at].action = action;
            }
        }
    }
    recovered
}

/// Each state of a block that edits were made from, with the indexes of their changes.
fn states(changes: &[Change]) -> Vec<(Vec<usize>, &Arc<SeenBlock>)> {
    let mut states: Vec<(Vec<usize>, &Arc<SeenBlock>)> = Vec::new();
    for (at, seen) in changes.iter().enumerate().filter_map(|(at, change)| Some((at, change.seen()?))) {
        match states.iter_mut().find(|(_, known)| Arc::ptr_eq(known, seen)) {
            Some((indexes, _)) => indexes.push(at),
            None => states.push((vec![at], seen)),
        }
    }
    states
}

fn today(trail: &Trail, at: Moment, read: impl Fn(ItemId) -> Option<YElement>) -> Vec<Arc<SeenBlock>> {
    let mut blocks = trail.blocks.clone();
    blocks.sort_unstable();
    blocks.dedup();
    blocks.into_iter().filter_map(read).map(|block| Arc::new(SeenBlock { block, at })).collect()
}

/// A change that cannot follow exactly is stale for good, unless nothing that it names has moved.
fn follow_edits(change: &mut Change, follower: &Follower) {
    let (edits, was_lost) = (change.edits(), change.is_lost());
    let exactly = in_one_block(edits, |edit| follower.exactly(edit));
    if exactly.is_none() && !edits.iter().any(|edit| follower.has_moved(edit)) {
        return;
    }
    let is_lost = was_lost || exactly.is_none();
    let roughly = || in_one_block(edits, |edit| follower.exactly(edit).or_else(|| follower.roughly(edit)));
    if let Some(action) = exactly.or_else(roughly) {
        change.action = action;
    }
    change.set_lost(is_lost);
}

fn in_one_block<'a>(edits: &[Edit], find: impl Fn(&Edit) -> Option<(&'a Arc<SeenBlock>, Edit)>) -> Option<Action> {
    let (blocks, edits): (Vec<_>, Vec<_>) = edits.iter().map(find).collect::<Option<_>>()?;
    let seen = *blocks.first()?;
    blocks.iter().all(|block| Arc::ptr_eq(block, seen)).then(|| Action::Edit { seen: seen.clone(), edits })
}

fn follow_block(change: &Change, taken_at: Moment, blocks: &Blocks) -> Option<Change> {
    let from = change.taken().and_then(|from| match blocks.trail(from.block, taken_at)?.blocks[..] {
        [block] => Taken::now(block, blocks).filter(|now| words(&now.node.children) == words(&from.node.children)),
        _ => None,
    });
    let to = change.placed().and_then(|(_, to)| follow_place(to, blocks));
    let mut followed = (from.is_some() || to.is_some()).then(|| change.clone())?;
    from.into_iter().for_each(|from| followed.take_instead(from));
    followed.placed_mut().zip(to).into_iter().for_each(|((_, place), to)| *place = to);
    Some(followed)
}

/// What was to follow a block follows its last words, and what was to precede it precedes its first.
fn follow_place(to: &Placement, blocks: &Blocks) -> Option<Placement> {
    let holders = blocks.trail(to.anchor.block()?, to.seen_at)?.blocks;
    let mut holders = holders.into_iter().filter(|block| blocks.contains(*block));
    let block = if matches!(to.anchor, BlockAnchor::After(_)) { holders.next_back() } else { holders.next() }?;
    Some(Placement::new(to.anchor.map(|_| block), to.order.clone(), blocks))
}
