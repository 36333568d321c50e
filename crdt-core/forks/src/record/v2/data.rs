//! JSON data: the changes that forks suggest, and the earlier states that their reads showed.

use super::content::StoredId;
use crate::change::Order;
use crate::change::value::{Beside, Deed, EntryLikeness, EntryMark, PathStep, ValueChange};
use crate::items::Weight;
use crate::layout::json::{Datum, HeldAs};
use crate::record::json::decode;
use crate::record::pending::PendingRecords;
use crate::shared::DataHistory;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use yrs::Any;

const PREFIX: &str = "data/";
/// A heavier state is kept in memory only. A writer who needs it after a restart is asked to read again.
const MAX_STORED_WEIGHT: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub enum StoredDatum {
    #[serde(rename = "s")]
    String(Arc<str>),
    /// Any other plain value, in Yjs's own encoding.
    #[serde(rename = "v")]
    Scalar(Vec<u8>),
    #[serde(rename = "t")]
    Text(Arc<str>, Option<StoredId>),
    #[serde(rename = "f")]
    Foreign(Arc<str>),
    #[serde(rename = "o")]
    Object(BTreeMap<Arc<str>, StoredDatum>),
    #[serde(rename = "l")]
    List(Vec<StoredDatum>),
    #[serde(rename = "m")]
    Map(BTreeMap<Arc<str>, StoredDatum>, Option<StoredId>),
    #[serde(rename = "a")]
    Array(Vec<StoredDatum>, Option<StoredId>),
}

impl From<&Datum> for StoredDatum {
    fn from(datum: &Datum) -> Self {
        let item = datum.item().as_ref().map(Into::into);
        match datum {
            Datum::Scalar(Any::String(text)) => Self::String(text.clone()),
            Datum::Scalar(any) => {
                let mut bytes = Vec::new();
                any.encode(&mut bytes);
                Self::Scalar(bytes)
            }
            Datum::Text(text, _) => Self::Text(text.clone(), item),
            Datum::Foreign(text) => Self::Foreign(text.clone()),
            Datum::Object(object) => {
                let fields = object.all_fields.iter().map(|(key, value)| (key.clone(), value.into())).collect();
                if datum.is_shared() { Self::Map(fields, item) } else { Self::Object(fields) }
            }
            Datum::List(list) => {
                let entries = list.entries.iter().map(Into::into).collect();
                if datum.is_shared() { Self::Array(entries, item) } else { Self::List(entries) }
            }
        }
    }
}

impl From<StoredDatum> for Datum {
    fn from(stored: StoredDatum) -> Self {
        let fields = |all: BTreeMap<_, StoredDatum>| all.into_iter().map(|(key, value)| (key, value.into())).collect();
        let entries = |all: Vec<StoredDatum>| all.into_iter().map(Into::into).collect();
        match stored {
            StoredDatum::String(text) => Self::Scalar(Any::String(text)),
            StoredDatum::Scalar(bytes) => {
                Self::Scalar(Any::decode(&mut yrs::encoding::read::Cursor::new(&bytes)).unwrap_or(Any::Null))
            }
            StoredDatum::Text(text, item) => Self::Text(text, item.map(Into::into)),
            StoredDatum::Foreign(text) => Self::Foreign(text),
            StoredDatum::Object(all) => Self::object(HeldAs::Plain, fields(all)),
            StoredDatum::List(all) => Self::list(HeldAs::Plain, entries(all)),
            StoredDatum::Map(all, item) => Self::object(HeldAs::Shared(item.map(Into::into)), fields(all)),
            StoredDatum::Array(all, item) => Self::list(HeldAs::Shared(item.map(Into::into)), entries(all)),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredValueChange {
    path: Vec<StoredStep>,
    deed: StoredDeed,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredStep {
    Key(Arc<str>),
    Entry(StoredMark),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredMark {
    Named(Arc<str>, Option<StoredId>),
    Unnamed { item: Option<StoredId>, index: usize, len: usize, hashes: [u64; 3], unique: bool },
}

/// The entries on its left and right, and its order.
type StoredBeside = (Option<StoredMark>, Option<StoredMark>, Vec<i64>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredDeed {
    Put {
        from: Option<StoredDatum>,
        to: Option<StoredDatum>,
    },
    Insert {
        value: StoredDatum,
        to: StoredBeside,
        token: u64,
    },
    Move {
        to: StoredBeside,
    },
    /// Without `seen`, it saw the same text as the splice before it.
    Splice {
        seen: Option<Arc<str>>,
        range: (usize, usize),
        insert: Arc<str>,
    },
}

impl StoredValueChange {
    /// `last_text` is the text that the suggestion's last splice saw.
    pub fn of(ValueChange { path, deed }: &ValueChange, last_text: &mut Option<Arc<str>>) -> Self {
        let beside =
            |it: &Beside| (it.left.as_ref().map(Into::into), it.right.as_ref().map(Into::into), it.order.0.clone());
        let step = |step: &PathStep| match step {
            PathStep::Key(key) => StoredStep::Key(key.clone()),
            PathStep::Entry(mark) => StoredStep::Entry(mark.into()),
        };
        let deed = match deed {
            Deed::Put { from, to } => {
                StoredDeed::Put { from: from.as_ref().map(Into::into), to: to.as_ref().map(Into::into) }
            }
            Deed::Insert { value, to, token } => {
                StoredDeed::Insert { value: value.into(), to: beside(to), token: *token }
            }
            Deed::Move { to } => StoredDeed::Move { to: beside(to) },
            Deed::Splice { seen, range, insert } => {
                let is_new = last_text.replace(seen.clone()).is_none_or(|last| !Arc::ptr_eq(&last, seen));
                StoredDeed::Splice {
                    seen: is_new.then(|| seen.clone()),
                    range: (range.start, range.end),
                    insert: insert.clone(),
                }
            }
        };
        Self { path: path.iter().map(step).collect(), deed }
    }

    /// None if the record makes no sense.
    pub fn into_change(self, last_text: &mut Option<Arc<str>>) -> Option<ValueChange> {
        let beside = |(left, right, order): StoredBeside| Beside {
            left: left.map(Into::into),
            right: right.map(Into::into),
            order: Order(order),
        };
        let step = |step| match step {
            StoredStep::Key(key) => PathStep::Key(key),
            StoredStep::Entry(mark) => PathStep::Entry(mark.into()),
        };
        let deed = match self.deed {
            StoredDeed::Put { from, to } => Deed::Put { from: from.map(Into::into), to: to.map(Into::into) },
            StoredDeed::Insert { value, to, token } => Deed::Insert { value: value.into(), to: beside(to), token },
            StoredDeed::Move { to } => Deed::Move { to: beside(to) },
            StoredDeed::Splice { seen, range: (start, end), insert } => {
                *last_text = seen.or(last_text.take());
                Deed::Splice {
                    seen: last_text.clone().filter(|text| text.get(start..end).is_some())?,
                    range: start..end,
                    insert,
                }
            }
        };
        Some(ValueChange { path: self.path.into_iter().map(step).collect(), deed })
    }
}

impl From<&EntryMark> for StoredMark {
    fn from(mark: &EntryMark) -> Self {
        match *mark {
            EntryMark::Named { ref id, item } => Self::Named(id.clone(), item.as_ref().map(Into::into)),
            EntryMark::Unnamed(EntryLikeness { item, index, len, hashes, is_unique }) => {
                Self::Unnamed { item: item.as_ref().map(Into::into), index, len, hashes, unique: is_unique }
            }
        }
    }
}

impl From<StoredMark> for EntryMark {
    fn from(mark: StoredMark) -> Self {
        match mark {
            StoredMark::Named(id, item) => Self::Named { id, item: item.map(Into::into) },
            StoredMark::Unnamed { item, index, len, hashes, unique } => {
                Self::Unnamed(EntryLikeness { item: item.map(Into::into), index, len, hashes, is_unique: unique })
            }
        }
    }
}

/// Stores the states that have changed. Without `keep`, it deletes those records.
pub fn save_data(history: &mut DataHistory, keep: bool, records: &mut PendingRecords) {
    for until in history.take_unsaved() {
        let stored = |top: Option<&Datum>| top.filter(|top| top.weight() <= MAX_STORED_WEIGHT).map(StoredDatum::from);
        records.set("", format!("{PREFIX}{until}"), history.stored(until).filter(|_| keep).map(stored));
    }
}

/// Restores one record, if it is of a state. One that cannot be read is forgotten.
pub fn read_data(name: &str, value: &[u8], history: &mut DataHistory) -> Option<u64> {
    let until = name.strip_prefix(PREFIX)?.parse().ok()?;
    history.restore(until, decode::<Option<StoredDatum>>(name, value).ok().flatten().map(Into::into));
    Some(until)
}
