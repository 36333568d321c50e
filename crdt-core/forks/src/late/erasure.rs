//! Carries a late deletion over to the copy of its text.
//!
//! Editors write Enter, and an image or a mention in mid-sentence, by deleting the rest of the text and writing it again.
//! Without the deletion the rest would be there twice.

use super::removal::{Removal, Removed, copies_of};
use super::stretches::common_ids;
use crate::items::{ItemId, TextStep, YChild, YElement, YText};
use crate::layout::Script;
use crate::shared::Blocks;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::{once, repeat};
use yfork_content::Schema;
use yfork_yjs::codec::deletions::contain;
use yfork_yjs::guard::RepeatedDeletions;
use yrs::{Assoc, StickyIndex};

/// The copies of what one sender deleted in one root, without having seen a removal.
#[derive(Default)]
pub struct Erasure {
    /// Of what it deleted inside a removed type.
    pub inside: BTreeSet<ItemId>,
    /// Of what it deleted together with the removed type, as a join or a drag does.
    pub with_type: BTreeSet<ItemId>,
    /// The text that it wrote at the same time as the latter.
    pub written: String,
}

/// By sender and root.
pub fn erasures<'a>(
    repeated: &[RepeatedDeletions],
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> BTreeMap<(u64, &'a str), Erasure> {
    let own_copies = removals.clone().take_while(|_| !repeated.is_empty());
    let own_copies = Vec::from_iter(own_copies.map(|it| LazyCell::new(move || copies_of(once(it)))));
    let (copies, mut erasures) = (LazyCell::new(|| copies_of(removals.clone())), BTreeMap::new());
    for RepeatedDeletions { sender, ranges, written } in repeated {
        // A client that has seen a removal sends its deletions back whenever it connects.
        let is_repeated = |removed: &Removed| contain(ranges, removed.place.id.into());
        let all = || removals.clone().flat_map(Removal::removed);
        let unseen = all().filter(|it| !written.is_empty() && it.is_raced_by(ranges));
        let unseen = FxHashSet::from_iter(unseen.map(|removed| removed.place.id));
        let mut roots = BTreeSet::new();
        for (removed, own) in removals.clone().zip(&own_copies).flat_map(|(it, own)| it.removed().zip(repeat(own))) {
            if is_repeated(removed) && !unseen.contains(&removed.place.id) {
                continue;
            }
            // Its types also held what earlier removals copied, and the sender may have seen those.
            let ids = removed.ranges().flat_map(|range| common_ids(ranges, range)).filter(|id| own.get(*id).is_some());
            let mut ids = ids.filter_map(|id| copies.latest_copy(id)).peekable();
            if ids.peek().is_none() {
                continue;
            }
            let erasure: &mut Erasure = erasures.entry((*sender, &*removed.place.root)).or_default();
            if is_repeated(removed) {
                erasure.with_type.extend(ids);
                erasure.written.extend(roots.insert(&removed.place.root).then_some(written.as_str()));
            } else {
                erasure.inside.extend(ids);
            }
        }
    }
    erasures
}

/// The blocks that hold these items, or did until the items were deleted.
pub(super) fn holders(ids: &BTreeSet<ItemId>, blocks: &Blocks) -> Vec<YElement> {
    let in_order = Vec::from_iter(ids.iter().copied());
    let ends = in_order.chunk_by(|a, b| a.plus(1) == *b).flat_map(|stretch| [stretch[0], stretch[stretch.len() - 1]]);
    let carets = ends.filter_map(|id| blocks.caret(&StickyIndex::from_id(id.into(), Assoc::After)));
    let holders = BTreeSet::from_iter(carets.map(|caret| caret.block));
    holders.into_iter().filter_map(|block| blocks.read_items(block).ok()).collect()
}

/// What deletes those of the characters and inline elements that are still there.
pub fn erase(ids: &BTreeSet<ItemId>, blocks: &Blocks, schema: &Schema) -> Script {
    let mut script = Script::default();
    holders(ids, blocks).iter().for_each(|block| erase_inside(block, ids, schema, &mut script));
    script
}

/// Adds to a script, which may already write in the same texts.
pub(super) fn erase_inside(element: &YElement, ids: &BTreeSet<ItemId>, schema: &Schema, script: &mut Script) {
    for child in &element.children {
        match child {
            YChild::Element(inner) if ids.contains(&inner.id) && schema.is_textblock(&element.name) => {
                script.deletes.push(inner.id);
            }
            YChild::Element(inner) => erase_inside(inner, ids, schema, script),
            YChild::Text(text) if text.ids().any(|id| ids.contains(&id)) => strike(text, ids, script),
            YChild::Text(_) => {}
        }
    }
}

fn strike(text: &YText, ids: &BTreeSet<ItemId>, script: &mut Script) {
    let earlier = script.texts.iter().position(|(id, _)| *id == text.id).map(|at| script.texts.swap_remove(at).1);
    let mut steps = Vec::new();
    for step in earlier.unwrap_or_else(|| text.runs.iter().cloned().map(TextStep::Keep).collect()) {
        let TextStep::Keep(run) = step else {
            steps.push(step);
            continue;
        };
        let pieces = run.cut_by(|id| ids.contains(&id)).into_iter();
        steps
            .extend(pieces.map(|(run, is_erased)| if is_erased { TextStep::Strike(run) } else { TextStep::Keep(run) }));
    }
    script.texts.push((text.id, steps));
}
