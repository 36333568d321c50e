//! What a document has deleted.

use std::ops::Range;

use rustc_hash::FxHashMap;
use yrs::ClientID;

use crate::codec::deletions::Deletion;

/// All that the document has deleted. Every step 2 repeats it, and that must neither cost nor count as a change.
#[derive(Default)]
pub(super) struct Deleted {
    /// Each client's ranges of clocks, in order. No two touch.
    clients: FxHashMap<ClientID, Vec<Range<u32>>>,
    range_count: usize,
}

impl Deleted {
    pub fn range_count(&self) -> usize {
        self.range_count
    }

    /// In order.
    pub fn all(&self) -> Vec<Deletion> {
        let mut clients = Vec::from_iter(&self.clients);
        clients.sort_unstable_by_key(|(client, _)| **client);
        let mut all = Vec::with_capacity(self.range_count);
        for (&client, ranges) in clients {
            all.extend(ranges.iter().map(|range| Deletion { client, start: range.start, end: range.end }));
        }
        all
    }

    /// The parts of the range that are not deleted, in order.
    pub fn gaps_in(&self, range: Deletion) -> impl Iterator<Item = Deletion> {
        let known = self.clients.get(&range.client).map_or(&[][..], Vec::as_slice);
        let known = known[known.partition_point(|known| known.end <= range.start)..].iter();
        let bounds = known.take_while(move |known| known.start < range.end).map(|known| (known.start, known.end));
        let mut from = range.start;
        let gaps = bounds.chain([(range.end, range.end)]).map(move |(end, next)| Deletion {
            start: std::mem::replace(&mut from, next),
            end,
            ..range
        });
        gaps.filter(|gap| gap.start < gap.end)
    }

    /// Adds ranges that are in order, and of which nothing is deleted yet.
    pub fn insert(&mut self, deletions: &[Deletion]) {
        for new in deletions.chunk_by(|a, b| a.client == b.client) {
            let known = self.clients.entry(new[0].client).or_default();
            let first = known.partition_point(|known| known.end < new[0].start);
            let last = known.partition_point(|known| known.start <= new[new.len() - 1].end);
            let mut merged =
                Vec::from_iter(known[first..last].iter().cloned().chain(new.iter().map(|it| it.start..it.end)));
            merged.sort_by_key(|range| range.start);
            merged.dedup_by(|next, kept| {
                let touches = next.start == kept.end;
                if touches {
                    kept.end = next.end;
                }
                touches
            });
            self.range_count = self.range_count + merged.len() - (last - first);
            known.splice(first..last, merged);
        }
    }
}
