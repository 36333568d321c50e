//! Finds the place for what is typed at the very end of a text that an accept has copied.
//!
//! Such typing has only a left neighbour, and that often has no copy: it is an erased letter, the end of a mark, or a
//! word that the accept replaced.

use super::removal::{MovedEnd, Removal, targets_of};
use crate::items::{ItemId, TextRun, YChild, YElement, YText};
use crate::layout::{Root, is_xml};
use crate::shared::Copies;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::iter::once;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::Replica;

/// The texts that an accept touched, of which the last character to survive is now a copy in another text.
pub struct CopiedTails(Vec<Tail>);

struct Tail {
    text: ItemId,
    last: ItemId,
    copy: ItemId,
}

impl CopiedTails {
    pub fn of(before: &[(Root, Vec<YElement>)], copies: &Copies, deleted: &[Deletion]) -> Self {
        let mut deleted = deleted.to_vec();
        deleted.sort_unstable();
        let mut texts = Vec::new();
        for (root, blocks) in before {
            blocks.iter().for_each(|block| add_ending_texts(block, is_xml(root.editor), &mut texts));
        }
        let tail = |text: &YText| {
            let is_deleted = |id: ItemId| contain(&deleted, id.into());
            let copy_of = |id: ItemId| copies.item(id).filter(|copy| *copy != id && is_deleted(id));
            let last = text.atoms_from_end().map(|it| it.id()).find(|id| !is_deleted(*id) || copy_of(*id).is_some())?;
            Some(Tail { text: text.id, last, copy: copy_of(last)? })
        };
        Self(texts.into_iter().filter_map(tail).collect())
    }

    /// `blocks`, which hold the copies, and `replica` are as the accept left them.
    pub fn ends(&self, removal: &Removal, blocks: &[YElement], replica: &Replica) -> Vec<MovedEnd> {
        let (copies, all_copies) = (BTreeSet::from_iter(self.0.iter().map(|it| it.copy)), targets_of(once(removal)));
        let mut places = FxHashMap::default();
        for text in blocks.iter().flat_map(YElement::texts) {
            for (at, run) in text.runs.iter().enumerate() {
                for &copy in copies.range(run.start..=run.last()) {
                    let rest_of_run = run.atoms().take_while(|_| copy < run.last()).filter(|it| it.id() > copy);
                    let later =
                        rest_of_run.chain(text.runs[at + 1..].iter().flat_map(TextRun::atoms)).map(|it| it.id());
                    let is_own = |id: &ItemId| id.client == copy.client && *id > copy && all_copies.get(*id).is_none();
                    places.insert(copy, (text.id, later.take_while(is_own).last().unwrap_or(copy)));
                }
            }
        }
        let ends = replica.deleted_ends(&Vec::from_iter(self.0.iter().map(|it| it.last.into())));
        let moved = |(at, item): (usize, yrs::ID)| {
            let (_, now) = places.get(&self.0[at].copy).filter(|(text, _)| *text != self.0[at].text)?;
            Some(MovedEnd { item: item.into(), now: *now })
        };
        ends.into_iter().filter_map(moved).collect()
    }
}

/// Adds the texts that end a Yjs list. In XML each is a list of its own.
fn add_ending_texts<'a>(element: &'a YElement, is_xml: bool, texts: &mut Vec<&'a YText>) {
    for (at, child) in element.children.iter().enumerate() {
        match child {
            YChild::Element(inner) => add_ending_texts(inner, is_xml, texts),
            YChild::Text(text) => texts.extend((is_xml || at + 1 == element.children.len()).then_some(text)),
        }
    }
}
