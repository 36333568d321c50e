//! Looks up ids in what removals list.

use super::removal::Removal;
use crate::items::ItemId;
use std::collections::BTreeMap;
use std::iter::successors;

/// A chain of copies is no longer than this, unless its records are damaged.
const MAX_COPIES: usize = 64;

/// Something for each of several stretches of ids.
pub struct Stretches<T>(pub BTreeMap<ItemId, (u32, T)>);

impl<T> Stretches<T> {
    /// The value, and how far into its stretch the id is.
    pub fn get(&self, id: ItemId) -> Option<(&T, u32)> {
        let (start, (units, value)) = self.0.range(..=id).next_back()?;
        (start.client == id.client && id.clock - start.clock < *units).then(|| (value, id.clock - start.clock))
    }
}

impl Stretches<()> {
    /// The items that are copies.
    pub fn of_targets<'a>(removals: impl Iterator<Item = &'a Removal>) -> Self {
        Self(removals.flat_map(|removal| &removal.copies).map(|(_, units, to)| (*to, (*units, ()))).collect())
    }
}

impl Stretches<ItemId> {
    pub fn of_copies<'a>(removals: impl Iterator<Item = &'a Removal>) -> Self {
        Self(removals.flat_map(|removal| &removal.copies).map(|(from, units, to)| (*from, (*units, *to))).collect())
    }

    pub fn latest_copy(&self, id: ItemId) -> Option<ItemId> {
        let next = |id: &ItemId| self.get(*id).map(|(to, offset)| to.plus(offset));
        successors(Some(id), next).skip(1).take(MAX_COPIES).last()
    }
}
