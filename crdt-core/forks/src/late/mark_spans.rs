//! Notes which format opens each mark of a copied text, while the log still has that text's formats.

use super::removal::{MarkEnd, MarkSpan, Removal};
use super::stretches::Stretches;
use crate::items::{ItemId, TextRun, YElement, YText};
use crate::layout::{Root, is_xml, read_format};
use crate::shared::Copies;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use yfork_yjs::codec::block::Kind;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::{Orphan, Replica};
use yfork_yjs::history::{Owner, Past};

/// Only a text in which thousands of items compete for one place takes more to put in order.
const MAX_ORDERING_STEPS: u64 = 1 << 22;

/// Adds to an edit's removal the marks of the text that it copied. The replica has just taken the edit.
pub fn note_marks(
    removal: &mut Removal,
    before: &[(Root, Vec<YElement>)],
    copies: &Copies,
    deleted: &[Deletion],
    replica: &Replica,
) {
    let is_copied = |run: &TextRun| {
        let last = copies.text.range(..=run.last()).next_back();
        last.is_some_and(|(start, (units, _))| start.plus(*units) > run.start)
    };
    let blocks = before.iter().filter(|(root, _)| is_xml(root.editor)).flat_map(|(_, blocks)| blocks);
    let has_copied_marks = |text: &&YText| text.runs.iter().any(|run| !run.marks.is_empty() && is_copied(run));
    let texts = Vec::from_iter(blocks.flat_map(YElement::texts).filter(has_copied_marks));
    if texts.is_empty() {
        return;
    }
    let items = replica.items_in(&Vec::from_iter(texts.iter().map(|text| text.id.into())));
    let Some(past) = Past::excerpt(replica.log().updates(), &items, MAX_ORDERING_STEPS) else { return };
    let mut deleted = deleted.to_vec();
    deleted.sort_unstable();
    let was_deleted_now = |id: ItemId| contain(&deleted, id.into());
    let has_moved = |id: ItemId| was_deleted_now(id) && copies.item(id).is_some_and(|copy| copy != id);
    let types = types_of(removal);
    for text in texts {
        let order = Order::of(text, &past, |id| was_deleted_now(id) || !replica.is_deleted(id.into()));
        let (mut spans, mut ends) = order.spans(text, is_copied);
        // Editors tidy away a format that the edit left behind, and that changes no mark.
        spans.retain(|span| was_deleted_now(span.opener));
        ends.retain(|end| was_deleted_now(end.closer));
        let removed = match (types.get(text.id), &mut removal.moved) {
            (Some((at, _)), _) => &mut removal.types[*at],
            (None, Some(moved)) => {
                // What is written directly before such a format is then late, as it is before a character.
                let inside =
                    spans.iter().filter(|it| it.before.is_some_and(has_moved) && has_moved(it.characters[0].0));
                moved.items.extend(inside.map(|span| (span.opener, 1)));
                moved
            }
            (None, None) => continue,
        };
        removed.marks.append(&mut spans);
        removed.mark_ends.append(&mut ends);
    }
}

/// Adds to the removal of some orphans the marks that they open or close and the attributes that they set, since their writer may
/// take those back before it hears of the accept.
pub fn note_late_marks(removal: &mut Removal, orphans: &[Orphan], replica: &Replica) {
    let (types, mut closers) = (types_of(removal), FxHashMap::default());
    for (at, Orphan { block, .. }) in orphans.iter().enumerate() {
        let id = ItemId::from(block.id);
        let Some((place, _)) = types.get(id).filter(|_| replica.is_deleted(block.id)) else { continue };
        let removed = &mut removal.types[*place];
        if block.kind == Kind::Values && replica.is_keyed(block.id) {
            removed.attributes.push((id, block.len));
        }
        let Some((key, value)) = (block.kind == Kind::Format).then(|| read_format(&block.content)).flatten() else {
            continue;
        };
        let before = block.origin.map(ItemId::from);
        if value.is_null() {
            removed.mark_ends.extend(before.map(|last| MarkEnd { key: key.clone(), closer: id, last }));
            closers.extend(before.map(|last| (key, (id, last))));
            continue;
        }
        let mut following = orphans[at + 1..].iter().map(|it| &it.block);
        let typed = following.next().filter(|next| next.kind == Kind::Text && next.origin == Some(block.id));
        if let Some(first) = typed.map(|it| it.id).or(block.right_origin) {
            let (characters, previous) = (vec![(first.into(), 1)], closers.get(&key).copied());
            removed.marks.push(MarkSpan { key, opener: id, characters, before, previous });
        }
    }
}

/// The place among a removal's types of the one that held each item.
fn types_of(removal: &Removal) -> Stretches<usize> {
    let types = removal.types.iter().enumerate();
    Stretches::of_overlapping(types.flat_map(|(at, it)| it.items.iter().map(move |(id, units)| (*id, *units, at))))
}

/// A format's place, and its id.
type Format = (usize, ItemId);

/// Where the items of one text stood, counted from its start.
#[derive(Default)]
struct Order {
    /// By the first id of each piece of text.
    letters: BTreeMap<ItemId, usize>,
    /// By key.
    formats: FxHashMap<String, Vec<Format>>,
}

impl Order {
    fn of(text: &YText, past: &Past, was_there: impl Fn(ItemId) -> bool) -> Self {
        let lists = past.lists(Owner::Nested(text.id.into())).filter(|(key, _)| key.is_none());
        let mut order = Self::default();
        for (place, piece) in lists.flat_map(|(_, pieces)| pieces).enumerate() {
            let id = ItemId::from(piece.id);
            if piece.kind == Kind::Text {
                order.letters.insert(id, place);
            } else if piece.kind == Kind::Format
                && was_there(id)
                && let Some((key, _)) = read_format(&piece.content)
            {
                order.formats.entry(key).or_default().push((place, id));
            }
        }
        order
    }

    /// The formats of a key that come before a character, and those that come after it.
    fn around(&self, key: &str, character: ItemId) -> Option<(&[Format], &[Format])> {
        let (formats, (_, place)) = (self.formats.get(key)?, self.letters.range(..=character).next_back()?);
        Some(formats.split_at(formats.partition_point(|(other, _)| other < place)))
    }

    fn spans(&self, text: &YText, is_copied: impl Fn(&TextRun) -> bool) -> (Vec<MarkSpan>, Vec<MarkEnd>) {
        let (mut spans, mut ends) = (Vec::new(), Vec::new());
        for key in BTreeSet::from_iter(text.runs.iter().flat_map(|run| run.marks.keys())) {
            let (mut before, mut previous) = (None, None);
            for runs in text.runs.chunk_by(|a, b| a.marks.get(key) == b.marks.get(key)) {
                let (first, last) = (&runs[0], runs[runs.len() - 1].last());
                if first.marks.contains_key(key) {
                    let characters =
                        Vec::from_iter(runs.iter().filter(|it| is_copied(it)).map(|it| (it.start, it.units())));
                    let opener = self.around(key, first.start).and_then(|(earlier, _)| earlier.last());
                    if let Some(&(_, opener)) = opener.filter(|_| !characters.is_empty()) {
                        spans.push(MarkSpan { key: key.to_owned(), opener, characters, before, previous });
                    }
                    previous = self.around(key, last).and_then(|(_, later)| Some((later.first()?.1, last)));
                    let end = previous.filter(|_| runs.last().is_some_and(&is_copied));
                    ends.extend(end.map(|(closer, last)| MarkEnd { key: key.to_owned(), closer, last }));
                }
                before = Some(last);
            }
        }
        (spans, ends)
    }
}
