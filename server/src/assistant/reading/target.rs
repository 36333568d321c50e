//! The blocks and items that a long job is about.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::items::BlockItem;

/// A block, or one item of a long block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineTarget {
    pub block: String,
    pub item: Option<BlockItem>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TargetSet {
    /// The numbers of short ids such as `b7$`. The set is stored often, and they take little room as ranges.
    #[serde(with = "as_ranges")]
    numbered: BTreeSet<u32>,
    named: BTreeSet<String>,
    items: BTreeMap<String, BTreeSet<BlockItem>>,
}

impl LineTarget {
    /// What a model calls it: `b7$`, or `b7.195$` for that block's 195th item.
    pub fn id(&self) -> String {
        let Some(item) = &self.item else { return self.block.clone() };
        let path = String::from_iter(item.path.iter().map(|index| format!(".{}", index + 1)));
        format!("{}{path}$", self.block.trim_end_matches('$'))
    }
}

fn number_of(block: &str) -> Option<u32> {
    block.strip_prefix('b')?.strip_suffix('$').filter(|digits| !digits.starts_with(['0', '+']))?.parse().ok()
}

impl TargetSet {
    /// A block that is in the set brings all its items with it.
    pub fn contains(&self, LineTarget { block, item }: &LineTarget) -> bool {
        number_of(block).map_or_else(|| self.named.contains(block), |number| self.numbered.contains(&number))
            || item.as_ref().zip(self.items_of(block)).is_some_and(|(item, items)| items.contains(item))
    }

    /// Whether the set has the target's block, or items of it. A read of those also gives what has taken their place.
    pub fn has_block(&self, target: &LineTarget) -> bool {
        self.contains(target) || self.items.contains_key(&target.block)
    }

    pub fn items_of(&self, block: &str) -> Option<&BTreeSet<BlockItem>> {
        self.items.get(block)
    }

    pub fn remove(&mut self, LineTarget { block, item }: &LineTarget) {
        match (item, number_of(block)) {
            (Some(item), _) => self.items.get_mut(block).is_some_and(|items| items.remove(item)),
            (None, Some(number)) => self.numbered.remove(&number),
            (None, None) => self.named.remove(block),
        };
    }
}

impl<'a> Extend<&'a LineTarget> for TargetSet {
    fn extend<T: IntoIterator<Item = &'a LineTarget>>(&mut self, targets: T) {
        for LineTarget { block, item } in targets {
            match (item, number_of(block)) {
                (Some(item), _) => self.items.entry(block.clone()).or_default().insert(item.clone()),
                (None, Some(number)) => self.numbered.insert(number),
                (None, None) => self.named.insert(block.clone()),
            };
        }
    }
}

impl<'a> FromIterator<&'a LineTarget> for TargetSet {
    fn from_iter<T: IntoIterator<Item = &'a LineTarget>>(targets: T) -> Self {
        let mut set = Self::default();
        set.extend(targets);
        set
    }
}

mod as_ranges {
    use super::*;

    pub fn serialize<S: serde::Serializer>(numbers: &BTreeSet<u32>, to: S) -> Result<S::Ok, S::Error> {
        let numbers = Vec::from_iter(numbers);
        to.collect_seq(numbers.chunk_by(|a, b| **a + 1 == **b).map(|run| (run[0], run[run.len() - 1])))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeSet<u32>, D::Error> {
        Ok(Vec::<(u32, u32)>::deserialize(from)?.into_iter().flat_map(|(first, last)| first..=last).collect())
    }
}
