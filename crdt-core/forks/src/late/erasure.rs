//! Carries a late deletion over to the copy of its text.
//!
//! Editors write Enter, and an image or a mention in mid-sentence, by deleting the rest of the text and writing it again.
//! Without the deletion the rest would be there twice.

use super::removal::Removal;
use super::stretches::Stretches;
use crate::items::{ItemId, TextRun, TextStep, YChild, YElement, YText};
use crate::layout::Script;
use crate::shared::Blocks;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use yfork_content::Schema;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::RepeatedDeletions;
use yrs::{Assoc, StickyIndex};

/// By sender and root: the copies of what the sender deleted without having seen a removal.
pub fn erased_copies<'a>(
    repeated: &[RepeatedDeletions],
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> BTreeMap<(u64, String), BTreeSet<ItemId>> {
    let (copies, mut erased) = (LazyCell::new(|| Stretches::of_copies(removals.clone())), BTreeMap::new());
    for RepeatedDeletions { sender, ranges } in repeated {
        // Whoever has seen a removal, and sends its deletions back, sends all of them.
        let unseen = removals.clone().flat_map(Removal::removed).filter(|it| !contain(ranges, it.place.id.into()));
        for removed in unseen {
            let ids = removed.ranges().flat_map(|range| common_ids(ranges, range));
            let ids = Vec::from_iter(ids.filter_map(|id| copies.latest_copy(id)));
            if !ids.is_empty() {
                erased.entry((*sender, removed.place.root.clone())).or_insert_with(BTreeSet::new).extend(ids);
            }
        }
    }
    erased
}

fn common_ids(ranges: &[Deletion], other: Deletion) -> impl Iterator<Item = ItemId> {
    let first = ranges.partition_point(|range| range.last_id() < other.first_id());
    let met = ranges[first..].iter().take_while(move |range| range.first_id() <= other.last_id());
    let clocks = met.flat_map(move |range| range.start.max(other.start)..range.end.min(other.end));
    clocks.map(move |clock| ItemId { client: other.client.get(), clock })
}

/// What deletes those of the characters and inline elements that are still there. None if there are none.
pub fn erase(ids: &BTreeSet<ItemId>, blocks: &Blocks, schema: &Schema) -> Option<Script> {
    let in_order = Vec::from_iter(ids.iter().copied());
    let ends = in_order.chunk_by(|a, b| a.plus(1) == *b).flat_map(|stretch| [stretch[0], stretch[stretch.len() - 1]]);
    let carets = ends.filter_map(|id| blocks.caret(&StickyIndex::from_id(id.into(), Assoc::After)));
    let holders = BTreeSet::from_iter(carets.map(|caret| caret.block));
    let mut script = Script::default();
    for block in holders.into_iter().filter_map(|block| blocks.read_items(block).ok()) {
        erase_inside(&block, ids, schema, &mut script);
    }
    (!script.texts.is_empty() || !script.deletes.is_empty()).then_some(script)
}

fn erase_inside(element: &YElement, ids: &BTreeSet<ItemId>, schema: &Schema, script: &mut Script) {
    for child in &element.children {
        match child {
            YChild::Element(inner) if ids.contains(&inner.id) && schema.is_textblock(&element.name) => {
                script.deletes.push(inner.id);
            }
            YChild::Element(inner) => erase_inside(inner, ids, schema, script),
            YChild::Text(text) => script.texts.extend(strikes(text, ids).map(|steps| (text.id, steps))),
        }
    }
}

fn strikes(text: &YText, ids: &BTreeSet<ItemId>) -> Option<Vec<TextStep>> {
    let mut steps = Vec::new();
    for run in &text.runs {
        let characters = Vec::from_iter(run.atoms().map(|atom| atom.id()).zip(run.text.chars()));
        for piece in characters.chunk_by(|a, b| ids.contains(&a.0) == ids.contains(&b.0)) {
            let run =
                TextRun { start: piece[0].0, text: piece.iter().map(|it| it.1).collect(), marks: run.marks.clone() };
            steps.push(if ids.contains(&run.start) { TextStep::Strike(run) } else { TextStep::Keep(run) });
        }
    }
    steps.iter().any(|step| matches!(step, TextStep::Strike(_))).then_some(steps)
}
