//! What a document has deleted.

use std::collections::BTreeMap;

use yrs::ID;

use crate::codec::deletions::Deletion;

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

    pub fn range_count(&self) -> usize {
        self.ranges.len()
    }

    /// How many clocks of the range were deleted before.
    pub fn overlap(&self, range: &Deletion) -> u32 {
        let first = self.last_from(range.first_id()).map_or(range.first_id(), |known| known.first_id());
        let known = self.ranges.range(first..=range.last_id());
        known.map(|(start, &end)| end.min(range.end).saturating_sub(start.clock.max(range.start))).sum()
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
