//! The records that the store has not been given yet.

use super::json::encode;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A change to what is stored. Keys and values are opaque.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The fork that it belongs to; empty for the document's own records.
    pub fork: String,
    /// Unique within its fork.
    pub key: String,
    /// None deletes the record.
    pub value: Option<Vec<u8>>,
}

impl Record {
    /// Stands for every key of a fork, and only ever deletes.
    pub const ALL: &str = "";
}

/// By fork: the last word on each key.
#[derive(Default)]
pub struct PendingRecords(BTreeMap<String, BTreeMap<String, Option<Vec<u8>>>>);

impl PendingRecords {
    /// Stores a value, or without one deletes the record.
    pub fn set(&mut self, fork: &str, key: impl Into<String>, value: Option<impl Serialize>) {
        self.0.entry(fork.to_owned()).or_default().insert(key.into(), value.map(|value| encode(&value).into_bytes()));
    }

    pub fn delete(&mut self, fork: &str, key: impl Into<String>) {
        self.set(fork, key, None::<()>);
    }

    pub fn delete_all(&mut self, fork: &str) {
        self.0.remove(fork);
        self.delete(fork, Record::ALL);
    }

    /// They must be stored in this order.
    pub fn take(&mut self) -> Vec<Record> {
        let of_fork = |(fork, records): (String, BTreeMap<_, _>)| {
            records.into_iter().map(move |(key, value)| Record { fork: fork.clone(), key, value })
        };
        std::mem::take(&mut self.0).into_iter().flat_map(of_fork).collect()
    }
}
