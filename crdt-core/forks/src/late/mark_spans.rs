//! Notes which format opens each mark of a copied text, while the log still has that text's formats.

use super::gather::LateText;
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
use yrs::ID;

/// Only a text in which thousands of items compete for one place takes more to put in order.
const MAX_ORDERING_STEPS: u64 = 1 << 22;

/// Adds to an edit's removal the marks of the text that it copied. The replica has just taken the edit.
///
/// Gives the updates that must join the edit, which renew the closing format of each mark that it split.
pub fn note_marks(
    removal: &mut Removal,
    before: &[(Root, Vec<YElement>)],
    copies: &Copies,
    deleted: &[Deletion],
    replica: &mut Replica,
) -> Vec<Vec<u8>> {
    let is_copied = |run: &TextRun| {
        let last = copies.text.range(..=run.last()).next_back();
        last.is_some_and(|(start, (units, _))| start.plus(*units) > run.start)
    };
    let blocks = before.iter().filter(|(root, _)| is_xml(root.editor)).flat_map(|(_, blocks)| blocks);
    let has_copied_marks = |text: &&YText| text.runs.iter().any(|run| !run.marks.is_empty() && is_copied(run));
    let texts = Vec::from_iter(blocks.flat_map(YElement::texts).filter(has_copied_marks));
    if texts.is_empty() {
        return Vec::new();
    }
    let items = replica.items_in(&Vec::from_iter(texts.iter().map(|text| text.id.into())));
    let Some(past) = Past::excerpt(replica.log().updates(), &items, MAX_ORDERING_STEPS) else { return Vec::new() };
    let mut deleted = deleted.to_vec();
    deleted.sort_unstable();
    let was_deleted_now = |id: ItemId| contain(&deleted, id.into());
    let has_moved = |id: ItemId| was_deleted_now(id) && copies.item(id).is_some_and(|copy| copy != id);
    let (types, mut renewals) = (types_of(removal), Vec::new());
    for text in texts {
        let mut order = Order::of(text, &past, |id| was_deleted_now(id) || !replica.is_deleted(id.into()));
        let (mut spans, mut ends) = order.spans(text, is_copied);
        // Editors tidy away a format that the edit left behind, and that changes no mark.
        spans.retain(|span| was_deleted_now(span.opener));
        ends.retain(|end| {
            // Whoever removes the mark from the half that stays must not delete the same formats as one who came late.
            let is_split = !was_deleted_now(end.closer) && has_moved(end.last);
            let renewal = order.sources.remove(&end.closer).filter(|_| is_split);
            was_deleted_now(end.closer)
                || renewal.map(|(left, content)| renewals.push((left, end.closer, content))).is_some()
        });
        let removed = match (types.get(text.id), &mut removal.moved) {
            (Some((at, _)), _) => &mut removal.types[*at],
            (None, Some(moved)) => {
                // What is written directly before such a format is then late, as it is before a character.
                let inside =
                    spans.iter().filter(|it| it.before.is_some_and(has_moved) && has_moved(it.characters[0].0));
                moved.items.extend(inside.map(|span| (span.opener, 1)));
                moved.items.extend(ends.iter().filter(|end| has_moved(end.last)).map(|end| (end.closer, 1)));
                moved
            }
            (None, None) => continue,
        };
        removed.marks.append(&mut spans);
        removed.mark_ends.append(&mut ends);
    }
    let renewals = Vec::from_iter(renewals.into_iter().map(|(left, old, content)| (left, old, content.to_vec())));
    renewals.iter().map(|(left, old, content)| replica.renew_format(*left, (*old).into(), content)).collect()
}

/// Adds to the removal of some orphans their formats and the attributes that they set, since their writer may take those
/// back before it hears of the accept.
pub fn note_late_marks(removal: &mut Removal, orphans: &[Orphan], texts: &[LateText], replica: &Replica) {
    let types = types_of(removal);
    let place_of = |id: ItemId| types.get(id).filter(|_| replica.is_deleted(id.into())).map(|(place, _)| *place);
    for Orphan { block, .. } in orphans.iter().filter(|it| it.block.kind == Kind::Values) {
        if let Some(place) = place_of(block.id.into()).filter(|_| replica.is_keyed(block.id)) {
            removal.types[place].attributes.push((block.id.into(), block.len));
        }
    }
    for format in texts.iter().flat_map(|text| &text.formats) {
        place_of(format.opener).into_iter().for_each(|place| removal.types[place].marks.push(format.clone()));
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
struct Order<'a> {
    /// By the first id of each piece of text.
    letters: BTreeMap<ItemId, usize>,
    /// By key.
    formats: FxHashMap<String, Vec<Format>>,
    /// By format: the item before it, and its content.
    sources: FxHashMap<ItemId, (ID, &'a [u8])>,
}

impl<'a> Order<'a> {
    fn of(text: &YText, past: &'a Past, was_there: impl Fn(ItemId) -> bool) -> Self {
        let lists = past.lists(Owner::Nested(text.id.into())).filter(|(key, _)| key.is_none());
        let (mut order, mut left) = (Self::default(), None);
        for (place, piece) in lists.flat_map(|(_, pieces)| pieces).enumerate() {
            let id = ItemId::from(piece.id);
            if piece.kind == Kind::Text {
                order.letters.insert(id, place);
            } else if piece.kind == Kind::Format
                && was_there(id)
                && let Some((key, _)) = read_format(&piece.content)
            {
                order.formats.entry(key).or_default().push((place, id));
                order.sources.extend(left.map(|left| (id, (left, &*piece.content))));
            }
            left = Some(piece.last_id());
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
            let mut before = None;
            for runs in text.runs.chunk_by(|a, b| a.marks.get(key) == b.marks.get(key)) {
                let (first, last) = (&runs[0], runs[runs.len() - 1].last());
                if first.marks.contains_key(key) {
                    let characters =
                        Vec::from_iter(runs.iter().filter(|it| is_copied(it)).map(|it| (it.start, it.units())));
                    let opener = self.around(key, first.start).and_then(|(earlier, _)| earlier.last());
                    if let Some(&(_, opener)) = opener.filter(|_| !characters.is_empty()) {
                        spans.push(MarkSpan { key: key.to_owned(), opener, characters, before, closes: None });
                    }
                    let closer = self.around(key, last).and_then(|(_, later)| Some((later.first()?.1, last)));
                    let end = closer.filter(|_| runs.last().is_some_and(&is_copied));
                    ends.extend(end.map(|(closer, last)| MarkEnd { key: key.to_owned(), closer, last }));
                }
                before = Some(last);
            }
        }
        (spans, ends)
    }
}
