//! Settles the case in which an accept and a person each copied the same block, neither knowing of the other.
//!
//! An accept makes a paragraph a heading, for example, while someone who is offline joins that paragraph to the one
//! above. Both delete it and write its text again. The person's copy stays, since they may be typing in it, and the
//! accept's goes.

use super::erasure::{Erasure, erase_inside, holders};
use super::removal::{Removal, targets_of};
use super::stretches::Stretches;
use crate::items::{ItemId, YChild, YElement, YText};
use crate::layout::{Gap, Rearrangement, Script};
use crate::shared::Blocks;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::iter::successors;
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::Schema;

/// What deletes the accept's copy, in each block of which the sender has written most of the words again.
pub fn drop_second_copy<'a>(
    erasure: &Erasure,
    removals: impl Iterator<Item = &'a Removal>,
    blocks: &Blocks,
    schema: &Schema,
) -> Script {
    let copy = SecondCopy { ids: &erasure.with_type, all_copies: targets_of(removals), schema };
    let written = FxHashSet::from_iter(words(&erasure.written));
    let mut holders = holders(copy.ids, blocks);
    holders.retain(|block| copy.lives_on(block, &written));

    let vacated = BTreeSet::from_iter(holders.iter().filter(|block| copy.vacates(block)).map(|block| block.id));
    let can_leave = |block: &ItemId| {
        let parent = blocks.parent(*block);
        let needs_a_child = parent.is_none_or(|parent| blocks.is_wrapper(parent));
        blocks.descendants(Some(*block)).iter().all(|nested| vacated.contains(nested))
            && !(needs_a_child && blocks.children(parent).all(|sibling| vacated.contains(&sibling)))
    };
    let leaving = BTreeSet::from_iter(vacated.iter().copied().filter(can_leave));

    let mut script = Script::default();
    for block in holders.iter().filter(|block| !leaving.contains(&block.id)) {
        let mut parts = Vec::new();
        let rest = copy.without_vacated_parts(block, &mut parts);
        let rest = if schema.check(&rest.to_node()).is_ok() {
            script.deletes.extend(parts);
            &rest
        } else {
            block
        };
        erase_inside(rest, copy.ids, schema, &mut script);
    }
    blocks.rearrange(departures(&leaving, blocks), &mut script);
    script
}

/// An emoji counts as a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_word_bounds().filter(|word| !word.chars().all(|it| it.is_whitespace() || it.is_ascii_punctuation()))
}

struct SecondCopy<'a> {
    /// The characters and inline elements that are there twice.
    ids: &'a BTreeSet<ItemId>,
    /// All that the server wrote as a copy of people's text.
    all_copies: Stretches<()>,
    schema: &'a Schema,
}

impl SecondCopy<'_> {
    fn lives_on(&self, block: &YElement, written: &FxHashSet<&str>) -> bool {
        let runs = block.texts().into_iter().flat_map(|text| &text.runs);
        let pieces = runs.flat_map(|run| run.cut_by(|id| self.ids.contains(&id))).filter(|(_, is_copy)| *is_copy);
        let pieces = Vec::from_iter(pieces.map(|(run, _)| run.text));
        let words = pieces.iter().flat_map(|text| words(text));
        let (found, missing): (Vec<&str>, Vec<&str>) = words.partition(|word| written.contains(word));
        found.len() > missing.len()
    }

    /// Whether an element is only the copy, with perhaps a few of the accept's own words. Those make no sense alone.
    fn vacates(&self, element: &YElement) -> bool {
        let first_copy = element.texts().into_iter().flat_map(YText::ids).find(|id| self.ids.contains(id));
        let Some(server) = first_copy.map(|id| id.client) else { return false };
        element.leaves(self.schema).into_iter().all(|leaf| {
            let ids = leaf.atoms().into_iter().map(|atom| atom.id());
            let (copied, others): (Vec<_>, Vec<_>) = ids.partition(|id| self.ids.contains(id));
            leaf.id.client == server
                && copied.len() >= others.len()
                && others.iter().all(|id| id.client == server && self.all_copies.get(*id).is_none())
        })
    }

    /// `parts` gets the items, rows or paragraphs that are left out.
    fn without_vacated_parts(&self, element: &YElement, parts: &mut Vec<ItemId>) -> YElement {
        if element.is_leaf(self.schema) {
            return element.clone();
        }
        let (gone, kept): (Vec<_>, Vec<_>) = element.elements().partition(|part| self.vacates(part));
        parts.extend(gone.iter().map(|part| part.id));
        let children = kept.into_iter().map(|part| YChild::Element(self.without_vacated_parts(part, parts))).collect();
        YElement { id: element.id, name: element.name.clone(), attrs: element.attrs.clone(), children }
    }
}

/// One for each row of neighbours that leave. A block that is nested in one of them goes with it.
fn departures(leaving: &BTreeSet<ItemId>, blocks: &Blocks) -> Vec<Rearrangement> {
    let stays = |block: Option<ItemId>| block.is_none_or(|block| !leaving.contains(&block));
    let firsts = leaving.iter().copied().filter(|block| stays(blocks.parent(*block)) && stays(blocks.previous(*block)));
    let departure = |first| {
        let row = Vec::from_iter(successors(Some(first), |it| blocks.next(*it).filter(|next| leaving.contains(next))));
        let right = row.last().and_then(|last| blocks.next(*last));
        let gap = Gap { parent: blocks.parent(first), left: blocks.previous(first), right };
        Rearrangement { gap, leaving: row, arriving: Vec::new() }
    };
    firsts.map(departure).collect()
}
