//! What one of the server's own edits deleted.

use super::stretches::Stretches;
use crate::items::{Atom, ItemId, TextRun, YElement};
use crate::layout::{Root, is_xml};
use crate::shared::Copies;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::codec::encode::join_updates;
use yfork_yjs::copies::UpdateOutline;
use yfork_yjs::guard::Replica;
use yrs::BranchID;

/// It names items, and holds no content but its `values`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Removal {
    pub(super) types: Vec<Removed>,
    /// So many units of their text from a first id on, and the first id of their copy. A whole Y.XmlText is
    /// listed with the copy of its last character. An entry of no units is a [`MovedEnd`].
    pub(super) copies: Vec<(ItemId, u32, ItemId)>,
    /// Text that it deleted from a type that stays and wrote again elsewhere, as when it splits a paragraph.
    #[serde(default)]
    pub(super) moved: Option<Removed>,
    /// The formats and attributes whose late deletion has been carried over. Their deleter repeats it when it connects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) carried: Vec<ItemId>,
    /// The plain JSON values that it replaced, each encoded as Yjs does and then in Base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) values: Vec<(ItemId, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Removed {
    pub place: FormerPlace,
    /// The first id and the length of each stretch of items in it. The edit's tombstone comes last.
    pub items: Vec<(ItemId, u32)>,
    /// The marks of the text in it that has a copy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<MarkSpan>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mark_ends: Vec<MarkEnd>,
    /// The stretches of items that were its attributes, if there are copies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<(ItemId, u32)>,
}

/// One mark over characters that stood side by side. An editor removes it by deleting the format that opens it.
///
/// A late format is listed in the same way, whether it opens or closes a mark, with the one character after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MarkSpan {
    pub key: String,
    pub opener: ItemId,
    pub characters: Vec<(ItemId, u32)>,
    /// The character before it.
    pub before: Option<ItemId>,
    /// Only for a late format: whether it closes the mark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closes: Option<bool>,
}

/// The format that closes a mark, and the character before it. An editor deletes that format to lengthen the mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MarkEnd {
    pub key: String,
    pub closer: ItemId,
    pub last: ItemId,
}

/// Where a deleted type was. For moved text only the root counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FormerPlace {
    pub root: String,
    /// None for the root.
    pub parent: Option<ItemId>,
    pub id: ItemId,
}

/// The end of a text as an accept found it, and where that end is now.
pub struct MovedEnd {
    /// The text's last item, which is deleted.
    pub(super) item: ItemId,
    /// The last character of its copy, with the words that the accept wrote after that.
    pub(super) now: ItemId,
}

impl Removal {
    /// Of an edit that the replica has just taken, and whose copies are not known. None if it deleted no type.
    pub fn of(replica: &Replica, update: &[u8]) -> Option<Self> {
        Self::with_copies(replica, &UpdateOutline::of(update), &Copies::default(), "")
    }

    /// The deleted text that lives on in a copy, although its own type is still there.
    pub fn moved_text(&self) -> impl Iterator<Item = Deletion> {
        self.moved.iter().flat_map(Removed::ranges)
    }

    /// Drops the deleted content that it holds, and says whether there was any.
    pub fn forget_values(&mut self) -> bool {
        !std::mem::take(&mut self.values).is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.types.is_empty() && self.carried.is_empty()
    }

    pub(crate) fn with_copies(replica: &Replica, update: &UpdateOutline, copies: &Copies, root: &str) -> Option<Self> {
        let types = Vec::from_iter(replica.removed_types(&update.deletions).into_iter().map(|removed| {
            let parent = if let BranchID::Nested(id) = removed.parent { Some(id.into()) } else { None };
            let place = FormerPlace { root: removed.root.to_string(), parent, id: removed.id.into() };
            let values = removed.values.chunk_by(|a, b| (a.client, a.end) == (b.client, b.start));
            let attributes = values.filter(|_| !copies.text.is_empty());
            let attributes =
                attributes.map(|all| stretch(&Deletion { end: all[all.len() - 1].end, ..all[0] })).collect();
            Removed { attributes, ..Removed::new(place, removed.items.iter().map(stretch).collect()) }
        }));
        let copies = Vec::from_iter(copies.text.iter().filter_map(|(from, (units, to))| Some((*from, *units, (*to)?))));
        let in_order = |mut ranges: Vec<Deletion>| {
            ranges.sort_unstable();
            ranges
        };
        let deleted = in_order(update.deletions.clone());
        let in_types = in_order(types.iter().flat_map(Removed::ranges).collect());
        let is_moved = |(from, units): &(ItemId, u32)| {
            [*from, from.plus(units - 1)]
                .iter()
                .all(|id| contain(&deleted, (*id).into()) && !contain(&in_types, (*id).into()))
        };
        let items = Vec::from_iter(copies.iter().map(|(from, units, _)| (*from, *units)).filter(is_moved));
        let place = items.first().map(|(id, _)| FormerPlace { root: root.to_owned(), parent: None, id: *id });
        let moved = place.map(|place| Removed::new(place, items));
        (!types.is_empty() || moved.is_some()).then_some(Self { types, copies, moved, ..Self::default() })
    }

    /// Notes where each deleted text went, for the images and mentions that are put beside it.
    ///
    /// Also notes the space that a split dropped after the words that it moved, since what ends those is put before it.
    pub(crate) fn note_texts(&mut self, before: &[(Root, Vec<YElement>)], copies: &Copies, replica: &Replica) {
        let mut deleted = Vec::from_iter(self.types.iter().flat_map(Removed::ranges));
        deleted.sort_unstable();
        let blocks = before.iter().filter(|(root, _)| is_xml(root.editor)).flat_map(|(_, blocks)| blocks);
        let moved = self.moved.iter().flat_map(|it| &it.items);
        let moved_ends = FxHashSet::from_iter(moved.map(|(start, units)| start.plus(units - 1)));
        for text in blocks.flat_map(YElement::texts) {
            if contain(&deleted, text.id.into()) {
                let last = text.atoms_from_end().find_map(|it| copies.item(it.id()).filter(|copy| *copy != it.id()));
                self.copies.extend(last.map(|copy| (text.id, 1, copy)));
            } else if let Some(moved) = &mut self.moved {
                let atoms = || text.runs.iter().flat_map(TextRun::atoms);
                // The end of a text is noted by itself.
                for ((last, next), _) in atoms().zip(atoms().skip(1)).zip(atoms().skip(2)) {
                    let is_dropped = |id: ItemId| replica.is_deleted(id.into()) && copies.item(id) == Some(id);
                    if let Atom::Char { id, value: ' ', .. } = next
                        && moved_ends.contains(&last.id().plus(last.units() - 1))
                        && is_dropped(id)
                    {
                        moved.items.push((id, 1));
                    }
                }
            }
        }
    }

    /// Notes the ends of copied texts, and gives the updates that seal those whose type stays.
    pub(crate) fn note_ends(&mut self, ends: Vec<MovedEnd>, replica: &mut Replica) -> Vec<Vec<u8>> {
        let [in_types, moved] = [&self.types[..], self.moved.as_slice()].map(|removed| {
            Stretches(removed.iter().flat_map(|it| &it.items).map(|(start, units)| (*start, (*units, ()))).collect())
        });
        let (copies, mut seals) = (copies_of(std::iter::once(&*self)), Vec::new());
        for MovedEnd { item, now } in ends {
            self.copies.extend(copies.get(item).is_none().then_some((item, 0, now)));
            if let Some(text) = self.moved.as_mut().filter(|_| in_types.get(item).is_none()) {
                text.items.extend(moved.get(item).is_none().then_some((item, 1)));
                seals.push(replica.seal_end(item.into()));
            }
        }
        seals
    }

    /// Adds to the edit's update the `seals` that followed it, and a tombstone if it made copies or deleted a nested element.
    ///
    /// A person who drags a block deletes the same items as an accept that retypes it. Only the tombstone tells their
    /// deletions from those of a client that has seen the accept, and repeats them.
    pub fn end_edit(&mut self, replica: &mut Replica, update: &mut Vec<u8>, mut seals: Vec<Vec<u8>>) {
        if !self.copies.is_empty() || self.types.iter().any(|removed| removed.place.parent.is_some()) {
            let (id, tombstone) = replica.write_tombstone();
            self.types.iter_mut().chain(&mut self.moved).for_each(|removed| removed.items.push((id.into(), 1)));
            seals.push(tombstone);
        }
        if !seals.is_empty() {
            seals.insert(0, std::mem::take(update));
            *update = join_updates(&seals);
        }
    }

    /// Takes in the types that a later edit deleted, and their copies.
    pub(crate) fn append(&mut self, later: Self) {
        self.copies.extend(later.copies);
        self.types.extend(later.types);
    }

    /// Names each renewed block after the one that the editor deletes, so that this deletion erases nothing in the copy.
    pub(crate) fn name_causes(&mut self, doubled: &BTreeMap<ItemId, ItemId>) {
        for place in self.types.iter_mut().map(|removed| &mut removed.place) {
            place.id = doubled.get(&place.id).copied().unwrap_or(place.id);
        }
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = &Removed> {
        self.types.iter().chain(&self.moved)
    }
}

impl Removed {
    pub fn new(place: FormerPlace, items: Vec<(ItemId, u32)>) -> Self {
        Self { place, items, marks: Vec::new(), mark_ends: Vec::new(), attributes: Vec::new() }
    }

    /// Whether these are the deletions of a client that has not seen the edit which deleted the type. The record of late
    /// typing in the same type cannot tell, and says no.
    pub fn is_unknown_to(&self, deletions: &[Deletion]) -> bool {
        let is_first_record = self.ranges().any(|range| contain(&[range], self.place.id.into()));
        is_first_record && self.items.last().is_some_and(|(last, _)| !contain(deletions, (*last).into()))
    }

    /// Whether these deletions take the type too, and their writer had not seen it go.
    pub fn is_raced_by(&self, deletions: &[Deletion]) -> bool {
        contain(deletions, self.place.id.into()) && self.is_unknown_to(deletions)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Deletion> {
        self.items.iter().map(|(start, units)| range(*start, *units))
    }
}

/// The items that are copies.
pub(super) fn targets_of<'a>(removals: impl Iterator<Item = &'a Removal>) -> Stretches<()> {
    let copies = removals.flat_map(|removal| &removal.copies).filter(|(_, units, _)| *units > 0);
    Stretches(copies.map(|(_, units, to)| (*to, (*units, ()))).collect())
}

pub(super) fn copies_of<'a>(removals: impl Iterator<Item = &'a Removal>) -> Stretches<ItemId> {
    Stretches(removals.flat_map(|removal| &removal.copies).map(|(from, units, to)| (*from, (*units, *to))).collect())
}

/// The characters on the left and on the right of each format that is listed, where they are known.
pub(super) fn beside_formats<'a>(
    removals: impl Iterator<Item = &'a Removal>,
) -> FxHashMap<ItemId, [Option<ItemId>; 2]> {
    let mut beside = FxHashMap::default();
    for Removed { marks, mark_ends, .. } in removals.flat_map(Removal::removed) {
        beside.extend(marks.iter().map(|span| (span.opener, [span.before, span.characters.first().map(|it| it.0)])));
        beside.extend(mark_ends.iter().map(|end| (end.closer, [Some(end.last), None])));
    }
    beside
}

pub(super) fn range(start: ItemId, units: u32) -> Deletion {
    Deletion { end: start.clock + units, ..Deletion::of_item(start.into()) }
}

pub(super) fn stretch(range: &Deletion) -> (ItemId, u32) {
    (range.first_id().into(), range.end - range.start)
}
