//! Finds the formats and attributes that a late update deletes, which is how Yjs removes or lengthens a mark.

use super::removal::{MarkSpan, Removal, Removed, copies_of, range};
use super::stretches::common_ids;
use crate::items::ItemId;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::RepeatedDeletions;

/// A [`MarkSpan`] as it stands in the copy.
pub(super) struct CopiedSpan<'a> {
    pub(super) key: &'a str,
    /// The copies of its characters, in order, and of the one before them.
    pub(super) characters: Vec<ItemId>,
    pub(super) before: Option<ItemId>,
    pub(super) closes: Option<bool>,
}

/// The formats that one sender has deleted in one root.
#[derive(Default)]
pub struct LostFormats<'a> {
    pub(super) openers: Vec<CopiedSpan<'a>>,
    /// The late formats that are left, oldest first. Editors often write two in one place, and later delete one.
    pub(super) survivors: Vec<CopiedSpan<'a>>,
    /// The key of each mark that has lost its closing format, and the copy of its last character.
    pub(super) closers: Vec<(&'a str, ItemId)>,
}

/// The deleted value of an attribute, with all the deletions that it came with.
pub struct LostValue<'a> {
    pub(super) sender: u64,
    pub(super) item: ItemId,
    pub(super) deletions: &'a [Deletion],
}

#[derive(Default)]
pub struct Unsettings<'a> {
    /// By sender and root.
    pub marks: BTreeMap<(u64, &'a str), LostFormats<'a>>,
    pub values: Vec<LostValue<'a>>,
}

/// Gives each only once, and notes that in `record`: a mark may have been set again when its deletion is repeated.
pub fn unsettings<'a, 'r: 'a>(
    repeated: &'a [RepeatedDeletions],
    removals: impl Iterator<Item = &'r Removal> + Clone,
    record: &mut Removal,
) -> Unsettings<'a> {
    let copies = LazyCell::new(|| copies_of(removals.clone()));
    let earlier = LazyCell::new(|| FxHashSet::from_iter(removals.clone().flat_map(|it| &it.carried).copied()));
    let (mut carried, mut found) = (FxHashSet::default(), Unsettings::default());
    let mut is_new = |item: ItemId| !earlier.contains(&item) && carried.insert(item);
    // The record of a late format names copies.
    let copy = |id: ItemId| copies.latest_copy(id).unwrap_or(id);
    let copied = |MarkSpan { key, characters, before, closes, .. }: &'r MarkSpan| {
        let units = characters.iter().flat_map(|(start, units)| (0..*units).map(|unit| start.plus(unit)));
        CopiedSpan { key, characters: units.map(copy).collect(), before: before.map(copy), closes: *closes }
    };
    for RepeatedDeletions { sender, ranges, .. } in repeated {
        let is_deleted = |id: ItemId| contain(ranges, id.into());
        let unseen = removals.clone().flat_map(Removal::removed).filter(|it| !is_deleted(it.place.id));
        for Removed { place, marks, mark_ends, attributes, .. } in unseen {
            for span in marks.iter().filter(|span| is_deleted(span.opener) && is_new(span.opener)) {
                found.marks.entry((*sender, &place.root)).or_default().openers.push(copied(span));
            }
            for end in mark_ends.iter().filter(|end| is_deleted(end.closer) && is_new(end.closer)) {
                found.marks.entry((*sender, &place.root)).or_default().closers.push((&end.key, copy(end.last)));
            }
            let items = attributes.iter().flat_map(|(start, units)| common_ids(ranges, range(*start, *units)));
            let lost = |item| LostValue { sender: *sender, item, deletions: ranges };
            found.values.extend(items.filter(|item| is_new(*item)).map(lost));
        }
    }
    for lost in found.marks.values_mut() {
        let late =
            removals.clone().flat_map(Removal::removed).flat_map(|it| &it.marks).filter(|it| it.closes.is_some());
        lost.survivors
            .extend(late.filter(|it| !earlier.contains(&it.opener) && !carried.contains(&it.opener)).map(copied));
    }
    record.carried.extend(carried);
    found
}
