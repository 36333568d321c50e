//! Looks up ids in what removals list.

use crate::items::ItemId;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::successors;
use yfork_yjs::codec::deletions::Deletion;

/// A chain of copies is no longer than this, unless its records are damaged.
const MAX_COPIES: usize = 64;

/// Something for each of several stretches of ids.
pub struct Stretches<T>(pub BTreeMap<ItemId, (u32, T)>);

impl<T> Stretches<T> {
    /// Of stretches that overlap, the outer one counts: a later removal lists all that was ever in its types.
    pub fn of_overlapping(stretches: impl Iterator<Item = (ItemId, u32, T)>) -> Self {
        let mut stretches = Vec::from_iter(stretches);
        stretches.sort_by_key(|(start, units, _)| (*start, Reverse(*units)));
        let mut reached = ItemId::default();
        let rest = |(start, units, value): (ItemId, u32, T)| {
            let (start, end) = (start.max(reached), start.plus(units));
            reached = reached.max(end);
            (start < end).then(|| (start, (end.clock - start.clock, value)))
        };
        Self(stretches.into_iter().filter_map(rest).collect())
    }

    /// The value, and how far into its stretch the id is.
    pub fn get(&self, id: ItemId) -> Option<(&T, u32)> {
        let (start, (units, value)) = self.0.range(..=id).next_back()?;
        (start.client == id.client && id.clock - start.clock < *units).then(|| (value, id.clock - start.clock))
    }
}

impl Stretches<ItemId> {
    /// The character that ends a text today, if this is the last item that the text had before it was copied.
    pub fn moved_end(&self, id: ItemId) -> Option<ItemId> {
        let (_, now) = self.0.get(&id).filter(|(units, _)| *units == 0)?;
        Some(self.latest_copy(*now).unwrap_or(*now))
    }

    pub fn latest_copy(&self, id: ItemId) -> Option<ItemId> {
        let next = |id: &ItemId| self.get(*id).map(|(to, offset)| to.plus(offset));
        successors(Some(id), next).skip(1).take(MAX_COPIES).last()
    }
}

/// The ids of `other` that are in these ranges, which are in order.
pub fn common_ids(ranges: &[Deletion], other: Deletion) -> impl Iterator<Item = ItemId> {
    let first = ranges.partition_point(|range| range.last_id() < other.first_id());
    let met = ranges[first..].iter().take_while(move |range| range.first_id() <= other.last_id());
    let clocks = met.flat_map(move |range| range.start.max(other.start)..range.end.min(other.end));
    clocks.map(move |clock| ItemId { client: other.client.get(), clock })
}
