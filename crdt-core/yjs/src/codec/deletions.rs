//! Ranges of deleted clocks.

use yrs::{ClientID, ID, IdSet};

/// Some of one client's clocks, never none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deletion {
    pub client: ClientID,
    pub start: u32,
    pub end: u32,
}

impl Deletion {
    pub fn of_item(id: ID) -> Self {
        Self { client: id.client, start: id.clock, end: id.clock + 1 }
    }

    pub fn first_id(&self) -> ID {
        ID::new(self.client, self.start)
    }

    pub fn last_id(&self) -> ID {
        ID::new(self.client, self.end - 1)
    }

    pub fn all_in(set: &IdSet) -> impl Iterator<Item = Self> {
        set.iter().flat_map(|(&client, ranges)| {
            ranges.into_iter().map(move |range| Self { client, start: range.start, end: range.end })
        })
    }
}

/// Sorts the ranges and joins those that touch, as Yjs and yrs expect them.
pub(crate) fn normalize(deletions: &mut Vec<Deletion>) {
    deletions.sort_unstable();
    deletions.dedup_by(|next, kept| {
        let touches = next.client == kept.client && next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

/// Whether an item is in one of these ranges, which are in order.
pub fn contain(ranges: &[Deletion], id: ID) -> bool {
    ranges[..ranges.partition_point(|range| range.first_id() <= id)].last().is_some_and(|range| id <= range.last_id())
}
