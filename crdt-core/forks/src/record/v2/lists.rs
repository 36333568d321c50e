//! The order in which a read showed the entries of JSON arrays, which an operation's indexes count.

use crate::change::Order;
use crate::change::value::{Hop, ListGap, ListSlot};
use crate::fork::ListsAsRead;
use crate::layout::json::Datum;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use yrs::Any;

#[derive(Serialize, Deserialize)]
pub struct StoredLists(Vec<(Vec<StoredHop>, Vec<StoredSlots>)>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredHop {
    Key(Arc<str>),
    Index(usize),
}

/// An index, and an order.
type StoredGap = (usize, Vec<i64>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredSlots {
    /// The first index of a run, and how many it has.
    Kept(usize, usize),
    Moved(usize, StoredGap),
    /// Only its token. An operation takes the value from the suggestion.
    Added(u64, StoredGap),
}

impl From<&ListsAsRead> for StoredLists {
    fn from(lists: &ListsAsRead) -> Self {
        let hop = |hop: &Hop| match hop {
            Hop::Key(key) => StoredHop::Key(key.clone()),
            Hop::Index(index) => StoredHop::Index(*index),
        };
        let follows =
            |a: &ListSlot, b: &ListSlot| matches!((a, b), (ListSlot::Kept(a), ListSlot::Kept(b)) if a + 1 == *b);
        let run = |run: &[ListSlot]| match &run[0] {
            ListSlot::Kept(first) => StoredSlots::Kept(*first, run.len()),
            ListSlot::Moved(index, gap) => StoredSlots::Moved(*index, (gap.index, gap.order.0.clone())),
            ListSlot::Added { token, gap, .. } => StoredSlots::Added(*token, (gap.index, gap.order.0.clone())),
        };
        Self(Vec::from_iter(
            lists.iter().map(|(at, slots)| (at.iter().map(hop).collect(), slots.chunk_by(follows).map(run).collect())),
        ))
    }
}

impl From<StoredLists> for ListsAsRead {
    fn from(StoredLists(lists): StoredLists) -> Self {
        let hop = |hop| match hop {
            StoredHop::Key(key) => Hop::Key(key),
            StoredHop::Index(index) => Hop::Index(index),
        };
        let gap = |(index, order): StoredGap| ListGap { index, order: Order(order) };
        let slots = |stored| match stored {
            StoredSlots::Kept(first, count) => Vec::from_iter((first..first + count).map(ListSlot::Kept)),
            StoredSlots::Moved(index, to) => vec![ListSlot::Moved(index, gap(to))],
            StoredSlots::Added(token, to) => {
                vec![ListSlot::Added { token, value: Datum::Scalar(Any::Null), gap: gap(to) }]
            }
        };
        let list = |(at, runs): (Vec<StoredHop>, Vec<StoredSlots>)| {
            (Vec::from_iter(at.into_iter().map(hop)), Vec::from_iter(runs.into_iter().flat_map(slots)))
        };
        Arc::new(lists.into_iter().map(list).collect())
    }
}
