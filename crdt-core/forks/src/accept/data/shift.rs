//! Where the edits that an accept leaves are in the state after it.

use crate::change::Order;
use crate::change::value::{Deed, Hop, ListGap, ListSlot, ValueEdit, rearranged_lists, value_at};
use crate::layout::json::Datum;
use std::collections::{BTreeMap, HashMap};

/// An array's entries, and where each that stays has gone.
type RearrangedList = (Vec<ListSlot>, HashMap<usize, usize>);

pub struct DataShift<'a> {
    lists: BTreeMap<Vec<Hop>, RearrangedList>,
    by_place: BTreeMap<&'a [Hop], Vec<&'a Deed<ListGap>>>,
    after: &'a Datum,
}

impl<'a> DataShift<'a> {
    pub fn new(accepted: &'a [ValueEdit], before: &Datum, after: &'a Datum) -> Self {
        let lists = rearranged_lists(accepted.iter(), before).into_iter().map(|(at, slots)| {
            let places = slots.iter().enumerate().filter_map(|(index, slot)| Some((slot.origin()?, index))).collect();
            (at, (slots, places))
        });
        let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
        accepted.iter().for_each(|edit| by_place.entry(&edit.at[..]).or_default().push(&edit.deed));
        Self { lists: lists.collect(), by_place, after }
    }

    /// Gaps may have merged, so `rank` says where the edit's place comes among those of all that are left.
    pub fn follow(&self, edit: &ValueEdit, rank: usize) -> Option<ValueEdit> {
        let hop = |(depth, hop): (usize, &Hop)| match (hop, self.lists.get(&edit.at[..depth])) {
            (Hop::Index(index), Some((_, places))) => places.get(index).copied().map(Hop::Index),
            _ => Some(hop.clone()),
        };
        let at = edit.at.iter().enumerate().map(hop).collect::<Option<Vec<_>>>()?;
        let mut deed = edit.deed.placed(|gap| {
            let Some((slots, _)) = self.lists.get(edit.deed.list_path(&edit.at)) else { return Some(gap.clone()) };
            let index = slots.partition_point(|slot| slot.rank() < (gap.index, false, Some(&gap.order)));
            Some(ListGap { index, order: Order(vec![rank as i64]) })
        })?;
        if let Deed::Splice { seen, range, .. } = &mut deed {
            let (mut gained, mut lost) = (0, 0);
            for other in self.by_place.get(&edit.at[..]).into_iter().flatten() {
                if let Deed::Splice { range: theirs, insert, .. } = other
                    && (theirs.start, theirs.end) < (range.start, range.end)
                {
                    (gained, lost) = (gained + insert.len(), lost + theirs.len());
                }
            }
            *range = (range.start + gained).checked_sub(lost)?..(range.end + gained).checked_sub(lost)?;
            *seen = value_at(self.after, &at)?.as_str().filter(|text| text.get(range.clone()).is_some())?.clone();
        }
        Some(ValueEdit { at, deed })
    }
}
