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

/// The last word on each key.
#[derive(Default)]
pub struct PendingRecords(BTreeMap<(String, String), Option<Vec<u8>>>);

impl PendingRecords {
    /// Stores a value, or without one deletes the record.
    pub fn set(&mut self, fork: &str, key: impl Into<String>, value: Option<impl Serialize>) {
        self.0.insert((fork.to_owned(), key.into()), value.map(|value| encode(&value).into_bytes()));
    }

    pub fn delete(&mut self, fork: &str, key: impl Into<String>) {
        self.set(fork, key, None::<()>);
    }

    pub fn take(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.0).into_iter().map(|((fork, key), value)| Record { fork, key, value }).collect()
    }
}
