//! After an accept has written: maps what stays in the fork to the new items, and inverts what went.

use super::prepare::{AcceptedPart, PreparedAccept};
use super::sites::Arrangement;
use crate::api::{ItemRange, Status};
use crate::change::{Action, Change, ChangeId, Edit, Extent, Landing, Mapping, Patch, Rewrite, SeenBlock, Taken};
use crate::fork::{BlockRead, OpenFork};
use crate::items::{ItemId, YElement};
use crate::shared::Blocks;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What takes an accept back.
#[derive(Default)]
pub struct Inverse {
    /// The ids of the blocks that it changed.
    pub blocks: Vec<String>,
    /// Whether a reviewer had reworded any of what was accepted.
    pub is_amended: bool,
    /// The changes of each suggestion that a revert proposes.
    pub suggestions: Vec<Vec<Change>>,
    /// See [`Acceptance::texts`](crate::Acceptance::texts).
    pub texts: Vec<(String, Vec<ItemRange>)>,
    /// Each block that it moved, and its copy.
    pub moves: Vec<(ItemId, ItemId)>,
}

pub fn settle(prepared: PreparedAccept, fork: &mut OpenFork, blocks: &Blocks) -> Inverse {
    let (mut arrangement, mut mapping, mut inverse) = (Arrangement::default(), Mapping::default(), Inverse::default());
    prepared.sites.into_iter().for_each(|site| site.settle(fork, blocks, &mut arrangement));
    for part in &prepared.parts {
        settle_part(part, prepared.lists_texts, fork, blocks, &mut arrangement, &mut mapping, &mut inverse);
    }
    // The accept may have rewritten every word of an anchor, and that must not make its neighbours stale.
    prepared.neighbours.iter().for_each(|id| fork.suggestions.revise(id, |change| change.map(&mapping)));
    fork.commit();
    inverse.suggestions.sort_by_cached_key(|changes| changes.first()?.placed().map(|(_, to)| to.order.clone()));
    let paragraphs = arrangement.paragraphs.into_iter().filter_map(|block| Taken::now(block, blocks));
    inverse.suggestions.extend(paragraphs.map(|from| vec![Change::only(Action::Delete { from })]));
    inverse
}

fn settle_part(
    part: &AcceptedPart,
    lists_texts: bool,
    fork: &mut OpenFork,
    blocks: &Blocks,
    arrangement: &mut Arrangement,
    mapping: &mut Mapping,
    inverse: &mut Inverse,
) {
    let id = &part.suggestion;
    let Some(suggestion) = fork.suggestions.get(id) else { return };
    let now = arrangement.arrived.get(id).copied().or(suggestion.target()).filter(|block| blocks.contains(*block));
    let accepted = || part.changes.iter().filter_map(|change| suggestion.change(*change));
    let mut texts = Vec::new();
    let inverted: Vec<Change> = match &part.rewrite {
        Some(rewrite) => {
            let after = now.and_then(|block| blocks.read_items(block).ok());
            texts.extend(after.iter().filter(|_| lists_texts).flat_map(text_ranges));
            let after = after.map(|block| Arc::new(SeenBlock { block, at: blocks.now() }));
            after.map(|after| invert_edits(accepted(), rewrite, &after, mapping)).unwrap_or_default()
        }
        None => {
            let listed = now.filter(|_| lists_texts);
            for block in listed.into_iter().flat_map(|block| blocks.descendants(Some(block))).chain(listed) {
                texts.extend(blocks.read_items(block).iter().flat_map(text_ranges));
            }
            inverse.moves.extend(suggestion.target().zip(arrangement.arrived.get(id).copied()));
            let (arrived, left) = (now.and_then(|block| Taken::now(block, blocks)), arrangement.left.remove(id));
            Vec::from_iter(suggestion.first().invert(Landing::Rearranged { arrived, left }))
        }
    };
    let added = now.filter(|_| suggestion.target().is_none());
    inverse.blocks.push(added.map_or_else(|| suggestion.block.clone(), |block| blocks.id_of_new(block)));
    inverse.suggestions.push(inverted);
    inverse.texts.extend(
        part.changes.first().filter(|_| lists_texts).map(|change| (suggestion.home_of(*change).0.to_owned(), texts)),
    );
    inverse.is_amended |= part.changes.iter().any(|change| suggestion.amended.contains(&change.number));

    let name = suggestion.block.clone();
    now.into_iter().for_each(|block| adopt(fork, blocks, &name, block, part.is_known));
    fork.suggestions.settle(id, &|change| part.changes.contains(&change), Status::Accepted);
    if part.waiting.is_empty() {
        return;
    }
    let after = part.rewrite.as_ref().and_then(|rewrite| mapping.block(rewrite.block().id));
    let mut places = after.map(|after| extents_by_change(&part.remainder, &after.block)).unwrap_or_default();
    fork.suggestions.revise(id, |change| {
        if part.waiting.contains(&change.id) {
            placed_at(change.map(mapping), places.remove(&change.id))
        } else {
            change
        }
    });
}

/// Ties a waiting change to its new neighbours. After a join, an accepted change may have replaced the old ones.
fn placed_at(mut change: Change, extents: Option<Vec<Extent>>) -> Change {
    if let Action::Edit { edits, .. } = &mut change.action
        && let Some(extents) = extents.filter(|extents| extents.len() == edits.len())
    {
        edits.iter_mut().zip(extents).for_each(|(edit, at)| edit.at = at);
    }
    change
}

fn extents_by_change(patch: &Patch, block: &YElement) -> BTreeMap<ChangeId, Vec<Extent>> {
    let mut extents: BTreeMap<ChangeId, Vec<Extent>> = BTreeMap::new();
    for (change, edit) in Edit::anchor(patch, block) {
        extents.entry(change).or_default().push(edit.at);
    }
    extents
}

fn text_ranges(block: &YElement) -> impl Iterator<Item = ItemRange> {
    block.texts().into_iter().flat_map(|text| &text.runs).map(|run| ItemRange { first: run.start, last: run.last() })
}

/// Also adds to the mapping how their block now reads.
fn invert_edits<'a>(
    accepted: impl Iterator<Item = &'a Change>,
    rewrite: &Rewrite,
    after: &Arc<SeenBlock>,
    mapping: &mut Mapping,
) -> Vec<Change> {
    rewrite.patch.trace_copies(rewrite.block(), &after.block, mapping);
    mapping.add_block(rewrite.block().id, after.clone());
    let mut extents = extents_by_change(&rewrite.patch.landed(), &after.block);
    // A plan can do more than its changes say, as when a new column takes in a teammate's row.
    let mut planned: BTreeMap<ChangeId, Vec<Edit>> = BTreeMap::new();
    for (change, edit) in Edit::anchor(&rewrite.patch, rewrite.block()) {
        planned.entry(change).or_default().push(edit);
    }
    let inverted = accepted.filter_map(|&Change { id, .. }| {
        let done = Change { id, action: Action::Edit { seen: after.clone(), edits: planned.remove(&id)? } };
        done.invert(Landing::Edited(after.clone(), extents.remove(&id)?))
    });
    inverted.collect()
}

/// Lets later operations reach what an accept wrote, by the id that they know.
///
/// If the writer knows the block as it now is, that counts as read. Otherwise it must be read again before a rewrite,
/// which would undo the edit that was merged in, or repeat the accepted one.
fn adopt(fork: &mut OpenFork, blocks: &Blocks, id: &str, block: ItemId, is_known: bool) {
    fork.reads.note_state(id, 0, BlockRead { since: 0, at: is_known.then(|| blocks.now()), block });
    if fork.focus.selected().is_some() {
        let written = blocks.descendants(Some(block)).into_iter().chain([block]).map(|block| blocks.id_of(block));
        written.chain([id.to_owned()]).for_each(|id| fork.focus.extend(id));
    }
}
