//! Finds the formats and attributes that a late update deletes, which is how Yjs removes or lengthens a mark.

use super::removal::{MarkEnd, Removal, Removed, copies_of, range};
use super::stretches::common_ids;
use crate::items::ItemId;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::RepeatedDeletions;

/// A mark whose opening format someone has deleted.
pub(super) struct LostMark<'a> {
    pub(super) key: &'a str,
    /// The copies of its characters, in order.
    pub(super) copies: Vec<ItemId>,
    /// While this character has the mark, the deletion has only joined two spans.
    pub(super) previous: Option<ItemId>,
}

/// The formats that one sender has deleted in one root.
#[derive(Default)]
pub struct LostFormats<'a> {
    pub(super) openers: Vec<LostMark<'a>>,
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
    for RepeatedDeletions { sender, ranges, .. } in repeated {
        let is_deleted = |id: ItemId| contain(ranges, id.into());
        let unseen = removals.clone().flat_map(Removal::removed).filter(|it| !is_deleted(it.place.id));
        for Removed { place, marks, mark_ends, attributes, .. } in unseen {
            for span in marks.iter().filter(|span| is_deleted(span.opener)) {
                let units = span.characters.iter().flat_map(|(start, units)| (0..*units).map(|unit| start.plus(unit)));
                let copied =
                    Vec::from_iter(units.filter(|id| !is_deleted(*id)).filter_map(|id| copies.latest_copy(id)));
                if copied.is_empty() || !is_new(span.opener) {
                    continue;
                }
                let joined = span.previous.filter(|(closer, _)| is_deleted(*closer)).map(|(_, last)| last);
                let previous = joined.or(span.before).map(|id| copies.latest_copy(id).unwrap_or(id));
                let lost = LostMark { key: &span.key, copies: copied, previous };
                found.marks.entry((*sender, &place.root)).or_default().openers.push(lost);
            }
            for &MarkEnd { ref key, closer, last } in mark_ends {
                if is_deleted(closer)
                    && !is_deleted(last)
                    && let Some(copy) = copies.latest_copy(last).filter(|_| is_new(closer))
                {
                    found.marks.entry((*sender, &place.root)).or_default().closers.push((key, copy));
                }
            }
            let items = attributes.iter().flat_map(|(start, units)| common_ids(ranges, range(*start, *units)));
            let lost = |item| LostValue { sender: *sender, item, deletions: ranges };
            found.values.extend(items.filter(|item| is_new(*item)).map(lost));
        }
    }
    record.carried.extend(carried);
    found
}
