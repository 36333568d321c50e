//! Ranges of deleted clocks.

use std::collections::BTreeMap;

use yrs::{ClientID, ID, IdSet};

/// Some of one client's clocks, never none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deletion {
    pub client: ClientID,
    pub start: u32,
    pub end: u32,
}

impl Deletion {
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
pub(super) fn normalize(deletions: &mut Vec<Deletion>) {
    deletions.sort_unstable();
    deletions.dedup_by(|next, kept| {
        let touches = next.client == kept.client && next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

/// All that the document has deleted. Every step 2 repeats it, and that must neither cost nor count as a change.
#[derive(Default)]
pub(super) struct Deleted {
    /// The end of each range by its start. No two touch.
    ranges: BTreeMap<ID, u32>,
}

impl Deleted {
    pub fn covers(&self, deletion: &Deletion) -> bool {
        self.last_from(deletion.first_id()).is_some_and(|known| known.end >= deletion.end)
    }

    pub fn insert(&mut self, mut deletion: Deletion) {
        while let Some(known) = self.last_from(ID::new(deletion.client, deletion.end))
            && known.end >= deletion.start
        {
            self.ranges.remove(&known.first_id());
            deletion.start = deletion.start.min(known.start);
            deletion.end = deletion.end.max(known.end);
        }
        self.ranges.insert(deletion.first_id(), deletion.end);
    }

    /// The client's last range that starts at or before `id`.
    fn last_from(&self, id: ID) -> Option<Deletion> {
        let (start, &end) = self.ranges.range(..=id).next_back()?;
        (start.client == id.client).then_some(Deletion { client: id.client, start: start.clock, end })
    }
}
